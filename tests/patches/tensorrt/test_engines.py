"""What goes into and comes out of an engine once its module is inlined."""

import operator
from types import SimpleNamespace

import pytest
import torch
from expecttest import assert_expected_inline

from tests.patches.tensorrt.graphs import named
from tests.patches.tensorrt.hybrid import PARTITIONERS, Hybrid, Model
from tests.patches.tensorrt.machine import exporter
from tests.patches.wiring import wiring


def with_output_shapes(module):
    reads = module.graph.find_nodes(op="call_function", target=operator.getitem)
    shapes = [
        f"# output {node.args[1]} has shape {list(getattr(node.meta['val'], 'shape', 'unknown'))}" for node in reads
    ]
    return "\n".join([wiring(module), *shapes])


def two_outputs_read_in_reverse():
    hybrid = Hybrid(Model(lambda m, x, y: (x + y, x.sum(0))))
    first, second = hybrid.compiled.graph.find_nodes(op="call_function", target=operator.getitem)
    first.prepend(second)
    return hybrid


@pytest.mark.fixed_upstream("2.15")
def test_one_output_under_the_global_partitioner():
    hybrid = Hybrid(Model(lambda m, x, y: x.relu() - y), ["sub.Tensor"], partitioner="global")
    assert_expected_inline(
        wiring(hybrid.inlined()),
        """\
def forward(x, y):
    execute_engine = execute_engine([x], self._run_on_acc_0_engine)
    getitem = getitem(execute_engine, 0)
    sub = sub(getitem, y)
    return [sub]""",
    )
    hybrid.assert_round_trips()


@pytest.mark.fixed_upstream("2.15")
def test_outputs_are_described_by_index():
    hybrid = two_outputs_read_in_reverse()
    assert_expected_inline(
        with_output_shapes(hybrid.inlined()),
        """\
def forward(x, y):
    execute_engine = execute_engine([x, y], self._run_on_acc_0_engine)
    getitem = getitem(execute_engine, 1)
    getitem_1 = getitem(execute_engine, 0)
    return [getitem_1, getitem]
# output 1 has shape [4]
# output 0 has shape [3, 4]""",
    )
    hybrid.assert_round_trips()


@pytest.mark.since("2.13")
def test_cross_compiled_outputs_are_described_by_index():
    module = exporter.transform(two_outputs_read_in_reverse().compiled, cross_compile_module=True)
    exporter.replace_execute_engine_no_op_node(SimpleNamespace(graph_module=module))
    assert_expected_inline(
        with_output_shapes(module),
        """\
def forward(x, y):
    execute_engine = execute_engine([x, y], self._run_on_acc_0_engine)
    getitem = getitem(execute_engine, 1)
    getitem_1 = getitem(execute_engine, 0)
    return [getitem_1, getitem]
# output 1 has shape [4]
# output 0 has shape [3, 4]""",
    )


def test_renamed_engine_call():
    hybrid = Hybrid(Model(lambda m, x, y: x + y))
    (call,) = hybrid.compiled.graph.find_nodes(op="call_module")
    named("engine", torch.fx.Proxy(call))
    assert_expected_inline(
        wiring(hybrid.inlined()),
        """\
def forward(x, y):
    execute_engine = execute_engine([x, y], self._run_on_acc_0_engine)
    getitem = getitem(execute_engine, 0)
    return [getitem]""",
    )


@pytest.mark.fixed_upstream("2.15")
def test_size_passed_into_an_engine():
    hybrid = Hybrid(Model(lambda m, x, y: x[:, :1].expand(x.shape[0], 2)), ["sym_size.int"], dynamic=True)
    inlined = hybrid.inlined()
    # 2.15 gives the tensor rank one, which is no part of the wiring.
    for node in inlined.graph.find_nodes(op="call_function", target=torch.ops.aten.unsqueeze.default):
        node.replace_all_uses_with(node.args[0])
        inlined.graph.erase_node(node)
    assert_expected_inline(
        wiring(inlined),
        """\
def forward(x, y):
    sym_size = sym_size(y, 0)
    scalar_tensor = scalar_tensor(sym_size, dtype=torch.int64, device=...)
    execute_engine = execute_engine([x, scalar_tensor], self._run_on_acc_1_engine)
    getitem = getitem(execute_engine, 0)
    return [getitem]""",
    )
    hybrid.assert_round_trips()


@pytest.mark.fixed_upstream("2.15")
def test_size_read_from_an_engine():
    hybrid = Hybrid(Model(lambda m, x, y: x.new_ones(x.shape[0], 1)), ["full.default"], dynamic=True)
    assert_expected_inline(
        wiring(hybrid.inlined()),
        """\
def forward(x, y):
    execute_engine = execute_engine([y], self._run_on_acc_0_engine)
    getitem = getitem(execute_engine, 0)
    item = item(getitem)
    full = full([item, 1], 1, dtype=torch.float32, layout=..., device=..., pin_memory=False)
    return [full]""",
    )
    hybrid.assert_round_trips()


@pytest.mark.parametrize("partitioner", PARTITIONERS)
def test_size_passed_between_engines(partitioner):
    model = Model(lambda m, x, y: (x.reshape(x.shape[0], 2, 2) * 2).reshape(x.shape[0], 4))
    Hybrid(model, ["mul.Tensor"], partitioner=partitioner, dynamic=True).assert_round_trips()
