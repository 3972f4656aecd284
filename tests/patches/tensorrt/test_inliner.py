"""Calls and results of every form, and what is left once they are inlined."""

import pytest
import torch
from expecttest import assert_expected_inline

from tests.patches.tensorrt.graphs import aten, build, inline, inputs_for, named, run, transform
from tests.patches.wiring import wiring


def subtract():
    return build(lambda g, p, q=2.0: aten.sub.Tensor(p, q))


def sin_and_cos(pack=tuple):
    return build(lambda g, p: pack([aten.sin.default(p), aten.cos.default(p)]))


def test_keywords_and_defaults():
    parent = build(lambda g, x, y: aten.mul.Tensor(g.gpu(0, q=x, p=y), g.gpu(1, x)), subtract(), subtract())
    expected = run(parent)
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x, y):
    sub = sub(y, x)
    sub_1 = sub(x, 2.0)
    mul = mul(sub, sub_1)
    return mul""",
    )
    assert torch.equal(run(parent), expected)


def test_input_passed_through():
    parent = build(lambda g, x, y: aten.neg.default(g.gpu(0, x, y)), build(lambda g, p, q: q))
    expected = run(parent)
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x, y):
    neg = neg(y)
    return neg""",
    )
    assert torch.equal(run(parent), expected)


def test_call_that_does_not_fit_is_refused():
    with pytest.raises(TypeError, match="too many positional arguments"):
        inline(build(lambda g, x: g.gpu(0, x, x, x), subtract()))


def test_partition_called_twice():
    parent = build(lambda g, x, y: g.gpu(0, g.gpu(0, x, y), x), subtract())
    expected = run(parent)
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x, y):
    sub = sub(x, y)
    sub_1 = sub(sub, x)
    return sub_1""",
    )
    assert torch.equal(run(parent), expected)


def test_calls_named_after_each_other():
    def swapped(g, x):
        first = g.create_proxy("call_module", "_run_on_gpu_0", (x,), {}, name="_run_on_gpu_1")
        return g.create_proxy("call_module", "_run_on_gpu_1", (first,), {}, name="_run_on_gpu_0")

    parent = build(swapped, build(lambda g, p: aten.sin.default(p)), build(lambda g, q: aten.exp.default(q)))
    expected = run(parent)
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x):
    sin = sin(x)
    exp = exp(sin)
    return exp""",
    )
    assert torch.equal(run(parent), expected)


def test_renamed_call():
    parent = build(lambda g, x, y: named("difference", g.gpu(0, x, y)), subtract())
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x, y):
    sub = sub(x, y)
    return sub""",
    )


def test_tuple_used_whole():
    parent = build(lambda g, x: aten.cat.default(g.gpu(0, x)), sin_and_cos())
    expected = run(parent)
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x):
    sin = sin(x)
    cos = cos(x)
    cat = cat([sin, cos])
    return cat""",
    )
    assert torch.equal(run(parent), expected)


def test_nested_result_and_slice():
    def pick(g, x):
        pair = g.gpu(0, x)["pair"]
        return aten.sub.Tensor(pair[-1], aten.cat.default(pair[:1]))

    parent = build(pick, sin_and_cos(lambda pair: {"pair": pair}))
    expected = run(parent)
    assert_expected_inline(
        wiring(inline(parent)),
        """\
def forward(x):
    sin = sin(x)
    cos = cos(x)
    getitem = getitem([sin, cos], ...)
    cat = cat(getitem)
    sub = sub(cos, cat)
    return sub""",
    )
    assert torch.equal(run(parent), expected)


def test_in_place_write_with_an_unused_result():
    def write_then_read(g, x, y):
        g.gpu(0, y)
        g.gpu(1, y, x)
        return aten.mul.Tensor(x, y)

    parent = build(write_then_read, build(lambda g, p: aten.add_.Tensor(p, 1.0)), subtract())
    inlined = transform(parent)
    assert_expected_inline(
        wiring(inlined),
        """\
def forward(x, y):
    add = add_(y, 1.0)
    mul = mul(x, y)
    return mul""",
    )
    assert torch.equal(run(inlined), run(parent))


def test_generated_code_follows_the_graph():
    parent = build(lambda g, x, y: g.gpu(0, x, y), subtract())
    inlined = transform(parent)
    stale = "_run_on_gpu_0" in inlined.code
    assert_expected_inline(
        f"{wiring(inlined)}\n# forward() calls the deleted partition: {stale}",
        """\
def forward(x, y):
    sub = sub(x, y)
    return sub
# forward() calls the deleted partition: False""",
    )
    assert torch.equal(inlined(*inputs_for(parent)), run(parent))
