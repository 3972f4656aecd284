"""propose_partitions returns, and what it proposes can be fused."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch.testing import assert_close

from tests.patches.pytorch.cuts import all_but, bound_moves, comments, listing, make_partitioner, model, trace
from tests.patches.wiring import wiring

X, INDEX = torch.arange(4.0), torch.tensor([1])


class Proposal:
    def __init__(self, forward, supported, **options):
        self.eager = model(forward)
        self.partitioner = make_partitioner(trace(forward), supported, **options)
        with bound_moves():
            self.partitions = self.partitioner.propose_partitions()

    def __str__(self):
        members = (f"partition: {sorted(partition.nodes)}" for partition in self.partitions)
        return wiring(self.partitioner.graph_module) + comments(members)

    def check_values(self, *inputs):
        assert_close(self.partitioner.fuse_partitions(self.partitions)(*inputs), self.eager(*inputs))


def test_index_is_computed_and_used_again():
    def forward(self, a, i):
        j = i + 1
        return a[j] * j

    proposal = Proposal(forward, all_but())
    assert_expected_inline(
        str(proposal),
        """\
def forward(a, i):
    add = add(i, 1)
    getitem = getitem(a, add)
    mul = mul(getitem, add)
    return mul
# partition: [add, getitem, mul]""",
    )
    proposal.check_values(X, INDEX)


@pytest.mark.parametrize(
    "forward",
    [lambda self, a, i: a[i + 1], lambda self, a, i: a[: i + 1] * 2, lambda self, a, i: a.split(2)[i] * 2],
    ids=["index", "slice", "tuple"],
)
def test_container_and_index_both_claim_the_getitem(forward):
    Proposal(forward, all_but()).check_values(X, INDEX)


def test_index_comes_through_another_partition():
    def forward(self, a, i):
        parts, j = a.split(1), i.abs()
        return parts[j.clone().neg().clone()]

    Proposal(forward, all_but("clone")).check_values(X, INDEX)


def test_getitem_still_follows_its_tuple_where_it_can():
    proposal = Proposal(lambda self, a, i: a.split(2)[i] * i, all_but("getitem", "mul"))
    assert listing(proposal.partitions) == [(0, ["split", "getitem"])]
    proposal.check_values(X, INDEX)


@pytest.mark.since("2.13")
def test_no_cycle_without_horizontal_fusion():
    def forward(self, x):
        a = x.exp()
        b, c = a.sin(), a.cos()
        d = c - a
        e = b.tanh()
        unsupported = e * a
        return e + c, unsupported / d

    proposal = Proposal(forward, all_but("mul"), skip_horizontal_fusion=True)
    assert_expected_inline(
        str(proposal),
        """\
def forward(x):
    exp = exp(x)
    sin = sin(exp)
    cos = cos(exp)
    sub = sub(cos, exp)
    tanh = tanh(sin)
    mul = mul(tanh, exp)
    add = add(tanh, cos)
    truediv = truediv(mul, sub)
    return [add, truediv]
# partition: [exp, sin, cos, tanh, add]
# partition: [sub, truediv]""",
    )
    proposal.check_values(X)
