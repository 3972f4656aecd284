"""Generated code reads every argument before a local can overwrite it."""

import re

import pytest
import torch
from expecttest import assert_expected_inline
from torch import fx
from torch.testing import assert_close

from tests.patches.pytorch.cuts import all_but, comments, fuse, model, trace
from tests.patches.wiring import wiring

A, B, C = torch.arange(12.0).reshape(3, 4) ** 2


def copied_arguments(gm):
    return re.findall(r"^    (\w+ = \w+)$", gm.code, re.MULTILINE)


def test_input_and_input_1():
    exported = torch.export.export(model(lambda self, input, input_1: input - input_1), (A, B)).graph_module
    gm = fuse(exported, all_but())
    assert_expected_inline(
        wiring(gm, submodules=False) + comments(copied_arguments(gm)),
        """\
def forward(input_1, input_2):
    fused_0 = fused_0(input_1, input_2)
    return [fused_0]
# input_2 = input
# input_3 = input_1""",
    )
    assert_close(gm(A, B), (A - B,))


@pytest.mark.parametrize(
    "forward",
    [lambda self, X, x, x_1: X - x * x_1, lambda self, input, input_1, *input_2: input - input_1 * input_2[0]],
    ids=["case", "starred"],
)
def test_a_chain_of_clashes(forward):
    assert_close(trace(forward)(A, B, C), A - B * C)


def test_a_result_is_named_like_a_later_argument():
    graph = fx.Graph()
    negated = graph.call_function(torch.neg, (graph.placeholder("a"),))
    graph.output(graph.call_function(torch.sub, (negated, graph.placeholder("neg"))))
    assert_close(fx.GraphModule({}, graph)(A, neg=B), -A - B)


def test_harmless_clashes_keep_their_code():
    assert copied_arguments(trace(lambda self, input, input_1: -input)) == ["input_1 = input", "input_2 = input_1"]
    assert copied_arguments(trace(lambda self, x, X: x - X)) == ["x_1 = X"]
