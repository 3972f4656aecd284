"""split_module and split_by_tags keep a graph's attributes and its signature."""

import inspect

import pytest
import torch
from expecttest import assert_expected_inline
from torch import fx, nn
from torch.fx.passes.split_module import split_module
from torch.fx.passes.split_utils import split_by_tags
from torch.testing import assert_close

from tests.patches.pytorch.cuts import comments, trace
from tests.patches.wiring import wiring

X, Y = torch.arange(4.0), torch.tensor([3.0, -1.0, 0.5, 7.0])


def weight():
    return nn.Parameter(torch.randn(4))


def split_whole(gm, **options):
    return split_module(gm, gm, lambda node: 0, **options)


def tag_whole(gm):
    for node in gm.graph.nodes:
        node.tag = "head"
    return split_by_tags(gm, ["head"])


def with_signature(gm):
    return wiring(gm, submodules=False) + comments([f"called as forward{inspect.signature(gm.forward)}"])


def dot_and_underscore(fc, block_fc):
    return trace(lambda self, a: self.block_fc(self.block.fc(a)), block=nn.ModuleDict({"fc": fc}), block_fc=block_fc)


def test_dot_and_underscore():
    gm, qualnames = dot_and_underscore(nn.Linear(4, 4), nn.Linear(4, 4)), {}
    split = split_whole(gm, qualname_map=qualnames)
    assert_expected_inline(
        wiring(split) + comments(f"{new} was {old}" for new, old in qualnames.items()),
        """\
def forward(a):
    submod_0 = submod_0(a)
    return submod_0
def submod_0(a):
    block_fc = block_fc(a)
    block_fc_1 = block_fc_(block_fc)
    return block_fc_1
# submod_0.block_fc was block.fc
# submod_0.block_fc_ was block_fc""",
    )
    assert_close(split(X), gm(X))


def test_dot_and_underscore_of_one_module_share_a_name():
    tied = nn.Linear(4, 4)
    assert list(split_whole(dot_and_underscore(tied, tied)).submod_0._modules) == ["block_fc"]


def test_flattened_name_is_the_parent_of_a_module_that_is_read():
    called = nn.Sequential(nn.Tanh())
    root = {"a.b": called, "a_b.0": nn.Sigmoid()}
    graph = fx.Graph()
    value = graph.call_module("a.b", (graph.placeholder("x"),))
    graph.output(graph.call_method("forward", (graph.get_attr("a_b.0"), value)))
    assert_close(split_whole(fx.GraphModule(root, graph))(X), X.tanh().sigmoid())
    assert isinstance(called[0], nn.Tanh)


@pytest.mark.parametrize("keep_original_order", [False, True])
def test_parameter_named_like_a_partition(keep_original_order):
    gm, qualnames = trace(lambda self, a: a - self.submod_0, submod_0=weight()), {}
    split = split_whole(gm, qualname_map=qualnames, keep_original_order=keep_original_order)
    assert_close(split(X), gm(X))
    assert qualnames == {"submod_0_": "submod_0"}


def test_attribute_under_the_name_of_a_partition():
    inner = nn.ModuleDict({"fc": nn.Linear(4, 4)})
    gm = trace(lambda self, a: self.fc(a) * self.submod_0.fc.bias, fc=nn.Linear(4, 4), submod_0=inner)
    expected = gm(X)
    split = split_whole(gm)
    assert_expected_inline(
        wiring(split),
        """\
def forward(a):
    submod_0 = submod_0(a, self.submod_0_.fc.bias)
    return submod_0
def submod_0(a, submod_0_fc_bias):
    fc = fc(a)
    mul = mul(fc, submod_0_fc_bias)
    return mul""",
    )
    assert_close(split(X), expected)


def test_harmless_attribute_under_the_name_of_a_partition_keeps_it():
    gm = trace(lambda self, a: a * self.submod_0.bias, submod_0=nn.Linear(4, 4))
    split = split_whole(gm)
    assert list(split.state_dict()) == ["submod_0.bias"]
    assert_close(split(X), gm(X))


def test_original_order_returns_an_attribute():
    gm = trace(lambda self, a: (a + 1, self.w), w=weight())
    split = split_whole(gm, keep_original_order=True)
    assert_expected_inline(
        wiring(split),
        """\
def forward(a):
    submod_0 = submod_0(a)
    return [submod_0, self.w]
def submod_0(a):
    add = add(a, 1)
    return add""",
    )
    assert_close(split(X), gm(X))


def test_original_order_when_the_first_partition_needs_the_second():
    gm = trace(lambda self, a: (a.sin() - a.cos(), a.tanh()))
    split = split_module(gm, gm, lambda node: {"cos": 1, "tanh": 2}.get(node.name, 0), keep_original_order=True)
    assert_expected_inline(
        wiring(split, submodules=False),
        """\
def forward(a):
    submod_1 = submod_1(a)
    submod_0 = submod_0(a, submod_1)
    submod_2 = submod_2(a)
    return [submod_0, submod_2]""",
    )
    assert_close(split(X), gm(X))


def test_original_node_names_keep_the_signature():
    split = split_whole(trace(lambda self, input, *rest: input - rest[0]), keep_original_node_name=True)
    assert_expected_inline(
        with_signature(split),
        """\
def forward(input_1, _rest):
    submod_0 = submod_0(_rest, input_1)
    return submod_0
# called as forward(input, *rest)""",
    )
    assert_close(split(X, Y), X - Y)


def test_tags_keep_a_keyword_and_a_default():
    split = tag_whole(trace(lambda self, input, scale=2.0: input * scale))
    assert_expected_inline(
        with_signature(split),
        """\
def forward(input_1, scale):
    head = head(input_1, scale)
    return head
# called as forward(input, scale=2.0)""",
    )
    assert_close(split(input=X), X * 2)


def test_tags_keep_starred_arguments():
    split = tag_whole(trace(lambda self, *rest, **named: rest[0] - named["y"]))
    assert_close(split(X, y=Y), X - Y)


def test_returned_attribute_named_like_a_tag():
    gm = trace(lambda self, a: (a + 1, self.head, self.head_), head=weight(), head_=weight())
    split = tag_whole(gm)
    assert_expected_inline(
        wiring(split),
        """\
def forward(a):
    head = head(a)
    return [head, self.head_, self.head__]
def head(a):
    add = add(a, 1)
    return add""",
    )
    assert_close(split(X), gm(X))
