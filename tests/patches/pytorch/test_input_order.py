"""The fuser keeps the parent's placeholders in order, and moves nothing else."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch import fx, nn
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.passes.backends.cudagraphs import partition_cudagraphs
from torch.fx.passes.utils.fuser_utils import fuse_as_graphmodule
from torch.testing import assert_close

from tests.patches.pytorch.cuts import all_but, fuse, model, trace
from tests.patches.wiring import wiring


def mask_first(self, input_ids, attention_mask):
    return attention_mask.sigmoid() - input_ids


def beside_an_intermediate(self, input_ids, attention_mask):
    return input_ids.cumsum(0) * attention_mask - input_ids


def check_values(fused, eager, device):
    inputs = torch.randn(2, 4, device=device)
    assert_close(fused(*inputs), eager(*inputs))


@pytest.mark.fixed_upstream("2.14")
def test_placeholders_alone(device):
    fused = fuse(trace(mask_first), all_but())
    assert_expected_inline(
        wiring(fused),
        """\
def forward(input_ids, attention_mask):
    fused_0 = fused_0(input_ids, attention_mask)
    return fused_0
def fused_0(input_ids, attention_mask):
    sigmoid = sigmoid(attention_mask)
    sub = sub(sigmoid, input_ids)
    return sub""",
    )
    check_values(fused, model(mask_first), device)


def test_beside_an_intermediate(device):
    fused = fuse(trace(beside_an_intermediate), all_but("cumsum"))
    assert_expected_inline(
        wiring(fused),
        """\
def forward(input_ids, attention_mask):
    cumsum = cumsum(input_ids, 0)
    fused_0 = fused_0(cumsum, input_ids, attention_mask)
    return fused_0
def fused_0(cumsum, input_ids, attention_mask):
    mul = mul(cumsum, attention_mask)
    sub = sub(mul, input_ids)
    return sub""",
    )
    check_values(fused, model(beside_an_intermediate), device)


def test_around_an_attribute(device):
    eager = model(
        lambda self, input_ids, attention_mask: attention_mask * self.w - input_ids,
        w=nn.Parameter(torch.randn(4, device=device)),
    )
    fused = fuse(fx.symbolic_trace(eager), all_but())
    assert_expected_inline(
        wiring(fused),
        """\
def forward(input_ids, attention_mask):
    fused_0 = fused_0(input_ids, self.w, attention_mask)
    return fused_0
def fused_0(input_ids, w, attention_mask):
    mul = mul(attention_mask, w)
    sub = sub(mul, input_ids)
    return sub""",
    )
    check_values(fused, eager, device)


def test_on_fake_cuda_tensors():
    with FakeTensorMode():
        inputs = torch.empty(4, device="cuda:0"), torch.empty(4, device="cuda:0")
    exported = torch.export.export(model(beside_an_intermediate), inputs).graph_module
    assert_expected_inline(
        wiring(fuse(exported, all_but("cumsum")), devices=True),
        """\
def forward(input_ids: 'cuda:0', attention_mask: 'cuda:0'):
    cumsum = cumsum(input_ids, 0)
    fused_0 = fused_0(cumsum, input_ids, attention_mask)
    return [fused_0]
def fused_0(cumsum: 'cuda:0', input_ids: 'cuda:0', attention_mask: 'cuda:0'):
    mul = mul(cumsum, attention_mask)
    sub = sub(mul, input_ids)
    return sub""",
    )


@pytest.mark.cuda
def test_through_the_cudagraphs_partitioner():
    fused = partition_cudagraphs(trace(mask_first), list(torch.randn(2, 4, device="cuda")))
    assert [node.name for node in fused.fused_0.graph.find_nodes(op="placeholder")] == ["input_ids", "attention_mask"]
    check_values(fused, model(mask_first), "cuda")


def test_placeholders_that_were_inserted_or_moved():
    gm = trace(lambda self, a, b: a * a.relu() - b)
    a, b, _, product, difference, output = gm.graph.nodes
    with gm.graph.inserting_after(a):
        inserted = gm.graph.placeholder("inserted")
    with gm.graph.inserting_before(output):
        output.args = (gm.graph.call_function(torch.add, (difference, inserted)),)
    a.prepend(b)

    _, inputs, _ = fuse_as_graphmodule(gm, [product, difference, output.args[0]], "fused")
    assert [node.name for node in inputs] == ["b", "relu", "a", "inserted"]


def test_intermediates_and_outputs_stay_in_order_of_use():
    def forward(self, a):
        early, late = a.cumsum(0), a.cumprod(0)
        difference = late - early
        return difference.sin(), difference

    assert_expected_inline(
        wiring(fuse(trace(forward), all_but("cum"))),
        """\
def forward(a):
    cumsum = cumsum(a, 0)
    cumprod = cumprod(a, 0)
    fused_0 = fused_0(cumprod, cumsum)
    getitem = getitem(fused_0, 0)
    getitem_1 = getitem(fused_0, 1)
    return [getitem_1, getitem]
def fused_0(cumprod, cumsum):
    sub = sub(cumprod, cumsum)
    sin = sin(sub)
    return [sub, sin]""",
    )


def test_the_graph_is_not_walked(monkeypatch):
    gm = trace(beside_an_intermediate)
    nodes = list(gm.graph.nodes)[3:-1]

    class Unwalkable(fx.Graph):
        nodes = find_nodes = property(lambda _: pytest.fail("walked the parent graph"))

    monkeypatch.setattr(gm.graph, "__class__", Unwalkable)
    _, inputs, _ = fuse_as_graphmodule(gm, nodes, "fused")
    assert [node.name for node in inputs] == ["cumsum", "input_ids", "attention_mask"]
