"""Proposing and fusing partitions in torch.fx."""

import functools
from collections.abc import Callable

from torch.fx import GraphModule, Node
from torch.fx.passes.utils.fuser_utils import fuse_by_partitions

from benchmark.case import Case
from tests.patches.pytorch.cuts import all_but, make_partitioner
from tests.patches.pytorch.models import chain, decoder

SUPPORTED = all_but("attention", "rsqrt")


def _propose(gm: GraphModule) -> Callable[[], object]:
    # Stock works out reachability in the constructor, so that is timed too.
    return lambda: make_partitioner(gm, SUPPORTED).propose_partitions()


@functools.cache
def _propose_decoder(layers: int) -> Callable[[], object]:
    return _propose(decoder(layers).graph_module)


def _propose_chain(nodes: int) -> Callable[[], object]:
    return _propose(chain(nodes, 100))


def _fuse_chain(nodes: int, step: int) -> Callable[[], object]:
    gm = chain(nodes, 10)
    calls: list[Node] = list(gm.graph.nodes)[1:-1]
    partitions = [dict.fromkeys(calls[start : start + 9]) for start in range(0, nodes, 10)][::step]
    return lambda: fuse_by_partitions(gm, partitions)


CASES: list[Case] = [
    Case(
        "propose-decoder",
        "propose_partitions, decoder with attention and rsqrt unsupported",
        "layers",
        (1, 8, 16, 32),
        _propose_decoder,
    ),
    Case(
        "propose-chain",
        "propose_partitions, chain with 100 nodes to a partition",
        "nodes",
        (50, 1_000, 3_000, 10_000),
        _propose_chain,
    ),
    Case(
        "fuse-chain",
        "fuse_by_partitions, chain with 10 nodes to a partition, first to last",
        "nodes",
        (50, 1_000, 3_000, 10_000),
        functools.partial(_fuse_chain, step=1),
        proof_size=3_000,
    ),
    Case(
        "fuse-chain-backwards",
        "fuse_by_partitions, the same from last to first, as propose_partitions lists them",
        "nodes",
        (50, 1_000, 3_000, 10_000),
        functools.partial(_fuse_chain, step=-1),
    ),
]
