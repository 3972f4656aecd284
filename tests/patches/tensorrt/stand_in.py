"""Engines for a machine that cannot run TensorRT: an engine is its partition's graph, run by PyTorch.

Like a real engine, it is self-contained bytes, takes tensors by position, and returns fresh tensors.
"""

import importlib
import io
import operator
import pickle
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from unittest import mock

import sympy
import torch
import torch_tensorrt
from torch import fx
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis
from torch_tensorrt.dynamo.conversion import _conversion
from torch_tensorrt.dynamo.runtime import TorchTensorRTModule

from tests.patches.releases import at_least
from tests.patches.tensorrt.machine import pretend_gpu

CPU = torch.device("cpu")


class _Pickler(pickle.Pickler):
    def reducer_override(self, value):
        return (_find_operator, (str(value),)) if isinstance(value, torch._ops.OpOverload) else NotImplemented


def _find_operator(name):
    return operator.attrgetter(name)(torch.ops)


def serialize(partition):
    graph = fx.Graph()
    graph.output(graph.graph_copy(partition.graph, {}))
    steps = [
        (node.name, node.op, node.target, fx.map_arg((node.args, node.kwargs), lambda n: sympy.Symbol(n.name)))
        for node in graph.nodes
    ]
    weights = {n.target: operator.attrgetter(n.target)(partition) for n in graph.find_nodes(op="get_attr")}
    is_number = [not isinstance(n.meta["val"], torch.Tensor) for n in graph.find_nodes(op="placeholder")]
    plan = io.BytesIO()
    _Pickler(plan).dump((steps, weights, is_number))
    return plan.getvalue()


@lru_cache(maxsize=256)
def _deserialize(plan):
    steps, weights, is_number = pickle.loads(plan)
    graph, nodes = fx.Graph(), {}
    for name, op, target, arguments in steps:
        args, kwargs = fx.node.map_aggregate(arguments, lambda a: nodes[a.name] if isinstance(a, sympy.Symbol) else a)
        nodes[name] = graph.create_node(op, target, args, kwargs)
    return fx.GraphModule(weights, graph), is_number


@torch.no_grad()
def execute(plan, tensors):
    partition, is_number = _deserialize(bytes(plan))
    results = fx.Interpreter(partition).run(*(t.item() if n else t for t, n in zip(tensors, is_number, strict=True)))
    results = results if isinstance(results, tuple | list) else [results]
    return [torch.as_tensor(result).clone(memory_format=torch.contiguous_format) for result in results]


def output_shapes(expressions, input_shapes):
    sizes = {
        expression: size
        for described, shape in zip(expressions["inputs"], input_shapes, strict=True)
        for expression, size in zip(described["shape_exprs"], shape, strict=False)
    }

    def evaluate(size):
        return size if isinstance(size, int) else sympy_interp(PythonReferenceAnalysis, sizes, size)

    return [[evaluate(size) for size in described["shape_exprs"]] for described in expressions["outputs"]]


def _build(partition, *_, **__):
    expressions = _conversion.extract_symbolic_shape_expressions(partition)
    known = {
        "serialized_engine": serialize(partition),
        "input_names": [node.target for node in partition.graph.find_nodes(op="placeholder")],
        "output_names": [f"output{index}" for index, _ in enumerate(expressions["outputs"])],
        "requires_output_allocator": False,
        "requires_native_multidevice": False,
        "symbolic_shape_expressions": expressions,
    }
    return _conversion.SerializedInterpreterResult(**known)


def _set_up(engine):
    engine._target_device = CPU
    engine.output_dtypes = [described["dtype"] for described in engine.symbolic_shape_expressions["outputs"]]


def _python_runtime():
    from torch_tensorrt.dynamo.runtime._TRTEngine import TRTEngine

    return [
        (_conversion, "interpret_module_to_result", _build),
        (TorchTensorRTModule, "_resolve_target_device", lambda _: CPU),
        (TRTEngine, "_setup_engine", _set_up),
        (TRTEngine, "execute", lambda engine, tensors: execute(engine.serialized_engine, tensors)),
        (TRTEngine, "infer_outputs", lambda engine, shapes: output_shapes(engine.symbolic_shape_expressions, shapes)),
    ]


def _register_placeholder_op():
    """Registers the op that stands for an engine in cross-compiled and ExecuTorch programs."""
    register_fake = torch.library.register_fake

    def except_for_engines(op):
        return (lambda kernel: kernel) if op == "tensorrt::execute_engine" else register_fake(op)

    # Upstream imports this module only with libtorchtrt, whose engine class it also describes.
    with (
        mock.patch("torch.library.register_fake", except_for_engines),
        mock.patch("torch._library.register_fake_class"),
    ):
        importlib.import_module("torch_tensorrt.dynamo.runtime.meta_ops.register_meta_ops")


@contextmanager
def stand_in_engines():
    _register_placeholder_op()
    if at_least("2.13"):
        runtime = _python_runtime()
    else:
        from tests.patches.tensorrt.stand_in_runtime import REPLACEMENTS as runtime
    convert = torch_tensorrt.Device.to
    placement = [
        (torch.Tensor, "cuda", lambda tensor, *_, **__: tensor),
        (torch_tensorrt.Device, "to", lambda self, to, **k: CPU if to is torch.device else convert(self, to, **k)),
    ]
    with pretend_gpu(), ExitStack() as stack:
        for owner, name, replacement in placement + runtime:
            stack.enter_context(mock.patch.object(owner, name, replacement))
        yield
