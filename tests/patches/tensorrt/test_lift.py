"""The legacy exporter (retrace=False), which lifts attributes and writes the signature itself."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch import nn

from tests.patches.tensorrt.hybrid import Hybrid, Model, weight, with_signature
from tests.patches.wiring import wiring


def unpartitioned(model, **options):
    """Too small for an engine, so that the test also runs where a stand-in engine cannot be lifted."""
    return Hybrid(model, min_block_size=99, **options)


def assert_saves(hybrid):
    hybrid.assert_matches_eager(hybrid.reloaded("legacy").module())


@pytest.mark.fixed_upstream("2.14")
def test_returned_weight():
    hybrid = unpartitioned(Model(lambda m, x, y: (x + y, m.W), W=weight()))
    assert_expected_inline(
        with_signature(hybrid.lifted()),
        """\
def forward(w_1, x, y):
    add = add(x, y)
    return [add, w_1]
# w_1: parameter W""",
    )
    assert_saves(hybrid)


@pytest.mark.fixed_upstream("2.14")
def test_names_that_differ_by_a_dot():
    model = Model(lambda m, x, y: x * m.a.b + m.a_b, a=nn.ParameterDict({"b": weight()}), a_b=weight())
    hybrid = unpartitioned(model)
    program = hybrid.lifted()
    arguments = [node.target for node in program.graph.find_nodes(op="placeholder")]
    assert_expected_inline(
        f"{with_signature(program)}\n# forward() takes {', '.join(arguments)}",
        """\
def forward(a_b_2, a_b_3, x, y):
    mul = mul(x, a_b_3)
    add = add(mul, a_b_2)
    return [add]
# a_b_2: parameter a_b
# a_b_3: parameter a.b
# forward() takes a_b_2, a_b_3, x, y""",
    )
    weights = [program.state_dict[name] for name in program.graph_signature.parameters]
    torch.testing.assert_close(program.graph_module(*weights, *hybrid.inputs), (model(*hybrid.inputs),))


@pytest.mark.fixed_upstream("2.14")
def test_weight_is_described_as_it_is():
    hybrid = unpartitioned(Model(lambda m, x, y: x * m.w, w=nn.Parameter(torch.randn(4, 3).half().t())))
    program = hybrid.lifted()
    value = program.graph.find_nodes(op="placeholder")[0].meta["val"]
    assert_expected_inline(
        f"{wiring(program.graph_module)}\n# {value.dtype}, strides {value.stride()}",
        """\
def forward(w_1, x, y):
    mul = mul(x, w_1)
    return [mul]
# torch.float16, strides (1, 3)""",
    )
    assert value.device == hybrid.model.w.device


def test_nested_buffers():
    rope = nn.Module()
    rope.register_buffer("cache", torch.randn(4), persistent=False)
    rope.register_buffer("total", torch.randn(4))
    hybrid = unpartitioned(Model(lambda m, x, y: x * m.rope.cache + m.rope.total, rope=rope))
    assert_expected_inline(
        with_signature(hybrid.lifted()),
        """\
def forward(rope_cache_1, rope_total_1, x, y):
    mul = mul(x, rope_cache_1)
    add = add(mul, rope_total_1)
    return [add]
# rope_cache_1: buffer rope.cache, not persistent
# rope_total_1: buffer rope.total""",
    )
    assert list(hybrid.reloaded("legacy").state_dict) == ["rope.total"]
    assert_saves(hybrid)


def test_second_name_of_a_tied_weight():
    hybrid = unpartitioned(Model(lambda m, x, y: x * m.w, w=weight()))
    hybrid.compiled.tied = hybrid.compiled.w
    hybrid.compiled.graph.find_nodes(op="get_attr")[0].target = "tied"
    assert_saves(hybrid)


@pytest.mark.fixed_upstream("2.14")
def test_integer_constant():
    hybrid = unpartitioned(Model(lambda m, x, y: x * torch.arange(4, device=x.device)))
    assert_expected_inline(
        with_signature(hybrid.lifted()),
        """\
def forward(_frozen_param0_1, x, y):
    mul = mul(x, _frozen_param0_1)
    return [mul]
# _frozen_param0_1: parameter _frozen_param0""",
    )
    assert_saves(hybrid)


def test_branches_stay_attributes():
    hybrid = unpartitioned(Model(lambda m, x, y: torch.cond(y.sum() > 0, torch.sin, torch.cos, (x,))))
    inputs = [spec.target for spec in hybrid.lifted().graph_signature.input_specs]
    assert inputs == ["x", "y"]
    assert_saves(hybrid)


def test_constant_input():
    hybrid = unpartitioned(Model(lambda m, x, y: y * m.w + x, w=weight()), inputs=(3, torch.randn(4)))
    assert_expected_inline(
        with_signature(hybrid.lifted()),
        """\
def forward(w_1, x, y):
    mul = mul(y, w_1)
    add = add(mul, 3)
    return [add]
# w_1: parameter w
# x: constant 3""",
    )
    assert_saves(hybrid)


def test_constant_outputs():
    hybrid = unpartitioned(Model(lambda m, x, y: (None, x + y, 1.5)))
    assert_expected_inline(
        with_signature(hybrid.lifted()),
        """\
def forward(x, y):
    add = add(x, y)
    return [None, add, 1.5]""",
    )
    assert_saves(hybrid)


@pytest.mark.fixed_upstream("2.15")
def test_dynamic_shapes_with_a_weight_ahead_of_the_inputs():
    hybrid = unpartitioned(Model(lambda m, x, y: x * m.w + y, w=weight()), dynamic=True)
    program = hybrid.lifted()
    assert_expected_inline(
        f"{wiring(program.graph_module)}\n# ranges: {[*program.range_constraints.values()]}",
        """\
def forward(w_1, x, y):
    mul = mul(x, w_1)
    add = add(mul, y)
    return [add]
# ranges: [VR[2, 8]]""",
    )
    assert_saves(hybrid)


def test_data_dependent_size():
    hybrid = unpartitioned(Model(lambda m, x, y: (x > y).nonzero()))
    program = hybrid.lifted()
    assert_expected_inline(
        f"{wiring(program.graph_module)}\n# ranges: {[*program.range_constraints.values()]}",
        """\
def forward(x, y):
    gt = gt(x, y)
    nonzero = nonzero(gt)
    return [nonzero]
# ranges: [VR[0, 12]]""",
    )
    assert_saves(hybrid)


@pytest.mark.fixed_upstream("2.15")
def test_casts_around_a_truncated_engine():
    inputs = torch.randn(3, 4).double(), torch.randn(3, 4)
    hybrid = Hybrid(Model(lambda m, x, y: x + y), inputs=inputs, truncate_double=True)
    graph = hybrid.lifted().graph
    casts = graph.find_nodes(op="call_function", target=torch.ops.aten._to_copy.default)
    assert_expected_inline(
        f"{wiring(graph.owning_module)}\n# casts give {[n.meta['val'].dtype for n in casts]}",
        """\
def forward(_run_on_acc_0_engine_1, x, y):
    to_copy = _to_copy(x, dtype=torch.float32)
    execute_engine = execute_engine([to_copy, y], _run_on_acc_0_engine_1)
    getitem = getitem(execute_engine, 0)
    to_copy_1 = _to_copy(getitem, dtype=torch.float64)
    return [to_copy_1]
# casts give [torch.float32, torch.float64]""",
    )
