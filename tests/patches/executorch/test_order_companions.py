"""Code that took the fuser's order of first use for granted."""

import importlib
import sys
from unittest import mock

import pytest
import torch
from executorch.backends.samsung.serialization.compile_options import gen_samsung_backend_compile_spec
from executorch.exir.backend.backend_api import to_backend
from executorch.exir.backend.utils import replace_quantized_partition_with_op
from executorch.exir.dialects._ops import ops
from expecttest import assert_expected_inline
from torch import fx
from torch.fx.passes.utils.source_matcher_utils import SourcePartition
from torch.testing import assert_close

from tests.patches.executorch.lowering import Model, all_but, delegates, edge_program, lower_as_method, seen_by_backend
from tests.patches.wiring import wiring


def quantized_difference(graph, left, right):
    """Adds a quantized `left - right`, and returns its result and its partition."""
    quantized, scheme = ops.edge.quantized_decomposed, (1.0, 0, -128, 127, torch.int8)
    operands = [graph.call_function(quantized.dequantize_per_tensor.default, (x, *scheme)) for x in (left, right)]
    sub = graph.call_function(ops.edge.aten.sub.Tensor, tuple(operands))
    result = graph.call_function(quantized.quantize_per_tensor.default, (sub, *scheme))
    result.meta["val"] = torch.empty(3, dtype=torch.int8)
    return result, SourcePartition([sub], torch.sub)


def test_quantized_replacements_keep_their_operands():
    graph = fx.Graph()
    a, b, c = map(graph.placeholder, "abc")
    first, first_partition = quantized_difference(graph, b, a)
    second, second_partition = quantized_difference(graph, c, first)
    graph.output(second)
    module, inputs = fx.GraphModule({}, graph), torch.randint(-20, 20, (3, 3), dtype=torch.int8)
    expected = module(*inputs)

    for partition in first_partition, second_partition:
        replace_quantized_partition_with_op(module, partition, torch.ops.aten.sub.Tensor)

    assert_expected_inline(
        wiring(module),
        """\
def forward(a, b, c):
    sub = sub(b, a)
    sub_1 = sub(c, sub)
    return sub_1""",
    )
    assert_close(module(*inputs), expected)


def test_constants_come_before_the_inputs_of_a_delegate():
    model, x = Model(lambda self, x: x - self.offset, offset=torch.randn(3)), torch.randn(3)
    program = to_backend(edge_program(model, x), all_but())
    assert_expected_inline(
        seen_by_backend(program),
        """\
def forward(c_offset, x):
    sub = sub(x, c_offset)
    return [sub]""",
    )
    ((lowered, _),) = delegates(program)
    delegate = lowered.original_module
    assert_close(delegate.graph_module(*delegate._graph_module_flat_inputs((x,), {}))[0], model(x))


@pytest.fixture
def samsung():
    """Samsung's real backend, and the graph that it builds in a stand-in for the SDK, which no wheel ships."""
    sdk, package = mock.MagicMock(), "executorch.backends.samsung"
    sdk.PyGraphWrapperAdaptor.PyEnnTensorWrapper.side_effect = lambda name, *_: name
    graph = sdk.PyGraphWrapperAdaptor.PyEnnGraphWrapper.return_value
    graph.DefineTensor.side_effect = lambda name: name
    sdk.PyEnnWrapperAdaptor.EnnWrapper.return_value.Compile.return_value = b"-"
    modules = {
        f"{package}.python.{name}": getattr(sdk, name) for name in ("PyGraphWrapperAdaptor", "PyEnnWrapperAdaptor")
    }
    modules[f"{package}.python"] = sdk
    # Restoring all of sys.modules would also unload the operator libraries that the backend imports.
    sys.modules.update(modules)
    with mock.patch.object(importlib.import_module(package), "python", sdk, create=True):
        yield importlib.import_module(f"{package}.enn_preprocess"), graph
    # The backend's modules hold on to this stand-in, so they go with it.
    for name in [name for name in sys.modules if name.startswith(package)]:
        del sys.modules[name]


def test_samsung_compiles_for_the_arguments_of_the_call(samsung):
    preprocess, graph = samsung
    options = [gen_samsung_backend_compile_spec("E9955")]
    program = edge_program(Model(lambda _, x, y: y - x), torch.randn(3), torch.randn(3))
    program = lower_as_method(program, all_but(backend=preprocess.EnnBackend, compile_specs=options))
    ((compiled_for,),) = (call.args for call in graph.SetGraphInputTensors.call_args_list)
    assert_expected_inline(
        f"{wiring(program.graph_module)}\n# compiled for {compiled_for}",
        """\
def forward(x, y):
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, x, y)
    getitem = getitem(executorch_call_delegate, 0)
    return [getitem]
# compiled for ['x', 'y']""",
    )
    ((_, call),) = delegates(program)
    assert compiled_for == [node.name for node in call.args[1:]]
