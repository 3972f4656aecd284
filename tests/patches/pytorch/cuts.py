"""Short ways to build a model and to cut its graph."""

import itertools
from contextlib import contextmanager
from unittest import mock

from torch import fx, nn
from torch.fx.passes.infra import partitioner
from torch.fx.passes.operator_support import create_op_support

CALLS = ("call_function", "call_method", "call_module")


def trace(forward, **attributes):
    """Traces `forward(self, ...)` as the method of a module that has these attributes."""
    return fx.symbolic_trace(model(forward, **attributes))


def model(forward, **attributes):
    module = type("Model", (nn.Module,), {"forward": forward})()
    for name, value in attributes.items():
        setattr(module, name, value)
    return module


def all_but(*words):
    """Supports every call whose name holds none of the words."""
    return lambda node: node.op in CALLS and not any(word in node.name for word in words)


def make_partitioner(gm, supported, upstream=partitioner, **options):
    options.setdefault("allows_single_node_partition", True)
    return upstream.CapabilityBasedPartitioner(gm, create_op_support(lambda _, node: supported(node)), **options)


def fuse(gm, supported, **options):
    return make_partitioner(gm, supported, **options).partition_and_fuse()


@contextmanager
def bound_moves(upstream=partitioner):
    """Turns a node that moves between partitions forever into a failure."""
    moves, add_node = itertools.count(), upstream.Partition.add_node

    def counted(partition, node, *order):
        assert next(moves) < 100, f"{node} never settles"
        add_node(partition, node, *order)

    with mock.patch.object(upstream.Partition, "add_node", counted):
        yield


def listing(partitions):
    return [(partition.id, [node.name for node in partition.nodes]) for partition in partitions]


def generated_code(gm):
    return {name: module.code for name, module in gm.named_modules() if isinstance(module, fx.GraphModule)}


def comments(lines):
    return "".join(f"\n# {line}" for line in lines)
