"""A fused submodule replaces nothing that the graph needs."""

import torch
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.pytorch.cuts import all_but, fuse, trace
from tests.patches.wiring import wiring

X = torch.arange(4.0)


def test_fusing_twice():
    gm = fuse(trace(lambda self, a: a.sin().cos()), all_but("cos"))
    gm = fuse(gm, all_but("fused"))
    assert_expected_inline(
        wiring(gm),
        """\
def forward(a):
    fused_0 = fused_0(a)
    fused_1 = fused_1(fused_0)
    return fused_1
def fused_0(a):
    sin = sin(a)
    return sin
def fused_1(fused_0):
    cos = cos(fused_0)
    return cos""",
    )
    assert_close(gm(X), X.sin().cos())


def test_a_parameter_has_the_name():
    w = nn.Parameter(torch.randn(4))
    gm = fuse(trace(lambda self, a: a - self.fused_0, fused_0=w), all_but())
    assert_close(gm(X), X - w)


def test_only_a_weight_of_the_namesake_is_read():
    norm = nn.LayerNorm(4)
    gm = fuse(trace(lambda self, a: a - self.fused_0.weight, fused_0=norm), all_but())
    assert_close(gm(X), X - norm.weight)


def test_a_name_is_reused_once_its_submodule_is_absorbed():
    gm = fuse(trace(lambda self, a: a.sin().cos()), all_but("cos"))
    gm = fuse(gm, all_but())
    assert [name for name, _ in gm.named_modules()] == ["", "fused_0", "fused_0.fused_0"]
    assert_close(gm(X), X.sin().cos())
