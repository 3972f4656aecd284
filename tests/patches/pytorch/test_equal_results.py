"""The speed patches change no partition, no generated code and no refusal."""

import copy
from random import Random

import pytest
from hypothesis import given

from tests.patches.fuzzing import seeded
from tests.patches.pytorch.cuts import CALLS, all_but, generated_code, listing, make_partitioner
from tests.patches.pytorch.models import decoder, encoder
from tests.patches.pytorch.random_cuts import INSTALLED, by_fuser, lacking, propose
from tests.patches.pytorch.random_graphs import random_sample, seeds

pytestmark = pytest.mark.since("2.13")

UNSUPPORTED = [("attention", "rsqrt"), ("linear",), ("add", "transpose")]


def slow_partitioner():
    return lacking("partitioner-linear-time", "partitioner")


def slow_fuser():
    return lacking("fuser-linear-time", "fuser_utils")


@pytest.fixture(scope="module", params=[decoder, encoder])
def exported(request):
    return request.param(2).graph_module


def in_full(partitions):
    return [(partition.id, list(partition.nodes.items())) for partition in partitions]


@seeded(300)
@given(seed=seeds)
def test_partitions_of_random_graphs(seed):
    gm = random_sample(seed, max_steps=60).gm
    assert in_full(propose(gm, Random(seed))) == in_full(propose(gm, Random(seed), slow_partitioner()))


@pytest.mark.parametrize("skip", [False, True])
def test_partitions_of_models(exported, skip):
    for words in UNSUPPORTED:
        fast, slow = (
            make_partitioner(exported, all_but(*words), upstream.partitioner, skip_horizontal_fusion=skip)
            for upstream in (INSTALLED, slow_partitioner())
        )
        assert in_full(fast.propose_partitions()) == in_full(slow.propose_partitions())


def test_subclasses_keep_the_dependency_viewer_and_their_support_check():
    gm = random_sample(0).gm

    def outcome(base):
        class Subclass(base):
            def _is_node_supported(self, node):
                return node.op in CALLS and len(self.dependency_viewer.downstreams_of(node)) % 3 > 0

        return listing(Subclass(gm, None, True).propose_partitions())

    expected = outcome(slow_partitioner().partitioner.CapabilityBasedPartitioner)
    assert expected
    assert outcome(INSTALLED.partitioner.CapabilityBasedPartitioner) == expected


def fused_state(gm):
    return list(generated_code(gm).items()), list(gm.state_dict())


@seeded(100)
@given(seed=seeds)
def test_fused_random_graphs(seed):
    fast, slow = (
        by_fuser(random_sample(seed, max_steps=30).gm, Random(seed), upstream) for upstream in (INSTALLED, slow_fuser())
    )
    assert fused_state(fast) == fused_state(slow)


def test_fused_models(exported):
    def fused(upstream, words):
        gm = copy.deepcopy(exported)
        partitions = make_partitioner(gm, all_but(*words)).propose_partitions()
        return fused_state(upstream.fuser_utils.fuse_by_partitions(gm, [each.nodes for each in partitions]))

    for words in UNSUPPORTED:
        assert fused(INSTALLED, words) == fused(slow_fuser(), words)


def arbitrary_partitions(seed):
    """Often cyclic, and now and then overlapping."""
    gm, random = random_sample(seed).gm, Random(seed)
    calls = [node for node in gm.graph.nodes if node.op in CALLS]
    owners = [random.sample(range(6), 2 if random.random() < 0.02 else 1) for _ in calls]
    groups = ([node for node, owner in zip(calls, owners, strict=True) if group in owner] for group in range(4))
    return gm, [group for group in groups if group]


def fuse_together(fuser, gm, partitions):
    fuser.fuse_by_partitions(gm, [dict.fromkeys(nodes) for nodes in partitions])


def fuse_one_by_one(fuser, gm, partitions):
    for number, nodes in enumerate(partitions):
        fuser.insert_subgm(gm, *fuser.fuse_as_graphmodule(gm, nodes, f"part_{number}"))
        fuser.erase_nodes(gm, nodes)


@pytest.mark.parametrize("fuse", [fuse_together, fuse_one_by_one])
@seeded(100)
@given(seed=seeds)
def test_refusals(fuse, seed):
    def outcome(upstream):
        gm, partitions = arbitrary_partitions(seed)
        try:
            fuse(upstream.fuser_utils, gm, partitions)
        except (AssertionError, KeyError) as refusal:
            return repr(refusal), str(gm.graph)
        return None, str(gm.graph)

    assert outcome(INSTALLED) == outcome(slow_fuser())
