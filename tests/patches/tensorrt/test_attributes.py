"""Weights, buffers and modules as they move from a partition to its parent."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch import nn

from tests.patches.tensorrt.graphs import aten, build, filled, inline, run, transform
from tests.patches.wiring import wiring


def scale(target, value):
    return build(lambda g, p: aten.mul.Tensor(p, g.attr(target)), **{target: value})


def in_turn(first, second):
    return build(lambda g, x: g.gpu(1, g.gpu(0, x)), first, second)


def with_state(module):
    return f"{wiring(module)}\n# state dict: {sorted(key for key in module.state_dict() if '_run_on' not in key)}"


def test_siblings_with_weights_of_one_name():
    parent = in_turn(scale("w", filled(2)), scale("w", filled(5)))
    inlined = transform(parent)
    assert_expected_inline(
        with_state(inlined),
        """\
def forward(x):
    mul = mul(x, self.w)
    mul_1 = mul(mul, self.w_gpu_1)
    return mul_1
# state dict: ['w', 'w_gpu_1']""",
    )
    assert torch.equal(run(inlined), run(parent))


def test_parent_with_a_weight_of_that_name():
    parent = build(lambda g, x: aten.add.Tensor(g.gpu(0, x), g.attr("w")), scale("w", filled(2)), w=filled(5))
    inlined = transform(parent)
    assert_expected_inline(
        with_state(inlined),
        """\
def forward(x):
    mul = mul(x, self.w_gpu_0)
    add = add(mul, self.w)
    return add
# state dict: ['w', 'w_gpu_0']""",
    )
    assert torch.equal(run(inlined), run(parent))


def test_tied_weights_and_a_nested_module():
    shared = filled(2)
    partition = build(
        lambda g, p: g.call("fc", aten.addcmul.default(p, g.attr("u"), g.attr("v"))),
        u=shared,
        v=shared,
        fc=nn.Linear(3, 3),
    )
    parent = build(lambda g, x: g.gpu(0, x), partition)
    expected = run(parent)
    assert_expected_inline(
        with_state(inline(parent)),
        """\
def forward(x):
    addcmul = addcmul(x, self.u, self.v)
    fc = fc(addcmul)
    return fc
# state dict: ['fc.bias', 'fc.weight', 'u', 'v']""",
    )
    assert parent.u is parent.v
    assert torch.equal(run(parent), expected)


def test_shared_weight_keeps_its_one_name():
    shared = filled(2)
    assert list(transform(in_turn(scale("a.w", shared), scale("a.w", shared))).state_dict()) == ["a.w"]


@pytest.mark.parametrize(
    ("first", "second", "keys"),
    [("a", "a.w", ["a", "a_w_gpu_1"]), ("a.w", "a", ["a.w", "a_gpu_1"]), ("a.v", "a.w", ["a.v", "a.w"])],
)
def test_paths_that_overlap(first, second, keys):
    parent = in_turn(scale(first, filled(2)), scale(second, filled(5)))
    inlined = transform(parent)
    assert sorted(inlined.state_dict()) == keys
    assert torch.equal(run(inlined), run(parent))


def test_a_module_that_is_called_gains_no_children():
    stack = nn.Sequential(nn.Tanh())
    parent = in_turn(
        build(lambda g, p: g.call("stack", p), stack=stack),
        build(lambda g, p: g.call("stack.1", p), **{"stack.1": nn.Sigmoid()}),
    )
    assert torch.equal(run(transform(parent)), run(parent))


def non_persistent(module, name):
    module.register_buffer(name, getattr(module, name), persistent=False)
    return module


def test_partitions_buffer_stays_non_persistent():
    parent = in_turn(non_persistent(scale("cache", torch.ones(3)), "cache"), scale("total", torch.ones(3)))
    assert list(transform(parent).state_dict()) == ["total"]


@pytest.mark.fixed_upstream("2.14")
def test_parents_buffer_stays_non_persistent():
    parent = non_persistent(scale("cache", torch.ones(3)), "cache")
    assert_expected_inline(
        with_state(transform(parent)),
        """\
def forward(p):
    mul = mul(p, self.cache)
    return mul
# state dict: []""",
    )
