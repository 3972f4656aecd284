"""A partition's placeholders against the parent's nodes of the same name. Needs no TensorRT."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch import fx
from torch._subclasses import FakeTensorMode
from torch.fx.passes.fake_tensor_prop import FakeTensorProp

from tests.patches.tensorrt.graphs import aten, build, inline, named, run
from tests.patches.wiring import wiring

pytestmark = pytest.mark.fixed_upstream("2.14")


def namesake_after_the_call():
    return build(
        lambda g, x, y: aten.add.Tensor(g.gpu(0, aten.sin.default(x)), named("h", aten.cos.default(y))),
        build(lambda g, h: aten.neg.default(h)),
    )


def namesake_before_the_call():
    return build(
        lambda g, x, y: aten.add.Tensor(named("h", aten.cos.default(y)), g.gpu(0, aten.sin.default(x))),
        build(lambda g, h: aten.neg.default(h)),
    )


def partial_match():
    return build(
        lambda g, x, y: g.gpu(0, x, aten.sin.default(y)),
        build(lambda g, x, h: aten.sub.Tensor(x, h)),
    )


def right_names_in_another_order():
    return build(
        lambda g, x, y: aten.relu.default(g.gpu(0, y, x)),
        build(lambda g, y, x: aten.sub.Tensor(y, x)),
    )


def formula(module, *arguments):
    """The module's result as nested (operator, operands...), with each call to a partition written out."""
    arguments, values = iter(arguments), {}
    for node in module.graph.nodes:
        operands = fx.map_arg(node.args, values.__getitem__)
        if node.op == "placeholder":
            values[node] = next(arguments)
        elif node.op == "call_module":
            values[node] = formula(module.get_submodule(node.target), *operands)
        else:
            values[node] = (node.target, *operands)
    return operands[0]


class Inlined:
    def __init__(self, parent, device):
        self.parent, self.device = parent, device
        self.inputs = parent.graph.find_nodes(op="placeholder")
        self.arguments = parent.graph.find_nodes(op="call_module")[0].args
        self.formula, self.output = formula(parent, *self.inputs), run(parent, device)
        self.wiring = wiring(inline(parent))

    def assert_sound(self):
        graph = self.parent.graph
        graph.lint()
        assert graph.find_nodes(op="placeholder") == self.inputs, "a placeholder strayed"
        assert all(node.users and node in graph.nodes for node in self.arguments), "an argument was orphaned"
        assert formula(self.parent, *self.inputs) == self.formula, "a node reads something other than the argument"
        torch.testing.assert_close(run(self.parent, self.device), self.output, rtol=0, atol=0)


def test_namesake_after_the_call(device):
    inlined = Inlined(namesake_after_the_call(), device)
    assert_expected_inline(
        inlined.wiring,
        """\
def forward(x, y):
    sin = sin(x)
    neg = neg(sin)
    cos = cos(y)
    add = add(neg, cos)
    return add""",
    )
    inlined.assert_sound()


def test_namesake_before_the_call(device):
    inlined = Inlined(namesake_before_the_call(), device)
    assert_expected_inline(
        inlined.wiring,
        """\
def forward(x, y):
    cos = cos(y)
    sin = sin(x)
    neg = neg(sin)
    add = add(cos, neg)
    return add""",
    )
    inlined.assert_sound()


def test_partial_match(device):
    inlined = Inlined(partial_match(), device)
    assert_expected_inline(
        inlined.wiring,
        """\
def forward(x, y):
    sin = sin(y)
    sub = sub(x, sin)
    return sub""",
    )
    inlined.assert_sound()


def test_right_names_in_another_order(device):
    inlined = Inlined(right_names_in_another_order(), device)
    assert_expected_inline(
        inlined.wiring,
        """\
def forward(x, y):
    sub = sub(y, x)
    relu = relu(sub)
    return relu""",
    )
    inlined.assert_sound()


def test_all_four_on_fake_cuda_tensors():
    parents = [namesake_after_the_call(), namesake_before_the_call(), partial_match(), right_names_in_another_order()]
    with FakeTensorMode() as mode:
        inputs = [torch.empty(3, device="cuda:0") for _ in "xy"]
    for parent in parents:
        FakeTensorProp(parent, mode).propagate_dont_convert_inputs(*inputs)
        for node in parent._run_on_gpu_0.graph.nodes:
            node.meta["val"] = inputs[0]

    graphs = [wiring(inline(parent), devices=True) for parent in parents]
    assert_expected_inline(
        "\n".join(graphs),
        """\
def forward(x: 'cuda:0', y: 'cuda:0'):
    sin = sin(x)
    neg = neg(sin)
    cos = cos(y)
    add = add(neg, cos)
    return add
def forward(x: 'cuda:0', y: 'cuda:0'):
    cos = cos(y)
    sin = sin(x)
    neg = neg(sin)
    add = add(cos, neg)
    return add
def forward(x: 'cuda:0', y: 'cuda:0'):
    sin = sin(y)
    sub = sub(x, sin)
    return sub
def forward(x: 'cuda:0', y: 'cuda:0'):
    sub = sub(y, x)
    relu = relu(sub)
    return relu""",
    )
    for parent in parents:
        assert FakeTensorProp(parent, mode).propagate_dont_convert_inputs(*inputs).device == torch.device("cuda:0")
