"""Backends and partitioners that let a test choose the cuts and see what was delegated."""

from functools import partial
from types import MethodType

import torch
from executorch.exir import to_edge
from executorch.exir.backend.backend_api import MethodProgramsPartitionerSpec, to_backend
from executorch.exir.backend.backend_details import BackendDetails, PreprocessResult
from executorch.exir.backend.partitioner import DelegationSpec, Partitioner, PartitionResult
from executorch.exir.backend.utils import tag_constant_data, tag_mutated_buffer
from executorch.exir.graph_module import get_control_flow_submodules
from executorch.exir.lowered_backend_module import get_lowered_submodules
from executorch.runtime import Runtime
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from tests.patches.wiring import wiring


class WiringBackend(BackendDetails):
    """Its blob is the wiring of the program that `preprocess` was given."""

    @staticmethod
    def preprocess(program, compile_specs):
        return PreprocessResult(wiring(program.graph_module).encode())


class UserOrderBackend(BackendDetails):
    preserve_output_order = True
    preprocess = staticmethod(WiringBackend.preprocess)


class Cut(Partitioner):
    """Delegates each group of nodes that `groups` yields for a graph, also under control flow."""

    def __init__(self, groups, backend=WiringBackend, own_state=True, compile_specs=()):
        super().__init__()
        self.groups, self.own_state = groups, own_state
        self.delegation = DelegationSpec(backend.__name__, list(compile_specs))

    def partition(self, program):
        tags = {}
        for module in graph_modules(program.graph_module):
            for group in self.groups(module):
                tag = f"tag{len(tags)}"
                tags[tag] = self.delegation
                for node in group:
                    node.meta["delegation_tag"] = tag
        tag_constant_data(program)
        if self.own_state:
            tag_mutated_buffer(program)
        return PartitionResult(program, tags)


def all_but(*refused, **options):
    """Delegates the ATen operators that are not named, in partitions as large as they can be."""

    def supported(_, node):
        if node.op == "call_function" and node.target.__name__ == "getitem":
            node = node.args[0]
        namespace, _, name = getattr(getattr(node.target, "_schema", None), "name", "").partition("::")
        return namespace in ("aten", "dim_order_ops") and name not in refused

    def groups(module):
        partitioner = CapabilityBasedPartitioner(module, create_op_support(supported), True)
        return [partition.nodes for partition in partitioner.propose_partitions()]

    return Cut(groups, **options)


def named(*words, **options):
    """One partition for each word, of the operators whose names hold it."""

    def groups(module):
        operators = [node for node in module.graph.nodes if node.op == "call_function"]
        return [[node for node in operators if word in node.name] for word in words]

    return Cut(groups, **options)


def graph_modules(module):
    yield module
    for _, child, _ in get_control_flow_submodules(module):
        yield from graph_modules(child)


def edge_program(model, *inputs, **options):
    return to_edge(torch.export.export(model, inputs, **options)).exported_program()


def lower_as_method(program, partitioner):
    """The route of `to_edge_transform_and_lower`, which shares little code with `to_backend(program, ...)`."""
    return to_backend(MethodProgramsPartitionerSpec({"forward": program}, {"forward": partitioner}))["forward"]


ROUTES = (to_backend, lower_as_method)


def delegates(program):
    """Each lowered module with its call."""
    return [found[1:] for module in graph_modules(program.graph_module) for found in get_lowered_submodules(module)]


def seen_by_backend(program):
    return "\n".join(lowered.processed_bytes.decode() for lowered, _ in delegates(program))


def load_in_runtime(pte):
    """Each method by its name, as a function that runs it in ExecuTorch's own runtime."""
    program = Runtime.get().load_program(pte)
    return {name: partial(_execute, program, name) for name in program.method_names}


def _execute(program, name, *inputs):
    return program.load_method(name).execute(inputs)


class Model(torch.nn.Module):
    """Runs `function(self, *inputs)`, with the given parameters, buffers and constants as attributes."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.forward = MethodType(function, self)
        for name, value in attributes.items():
            setattr(self, name, value)
