"""Cuts a graph at random places, with random options. `upstream` holds the modules that do it."""

from types import SimpleNamespace

from torch.fx.passes import split_module, split_utils
from torch.fx.passes.infra import partitioner
from torch.fx.passes.utils import fuser_utils

from tests.patches.baseline import without_patch
from tests.patches.pytorch.cuts import CALLS, make_partitioner
from tests.patches.releases import at_least

INSTALLED = SimpleNamespace(
    partitioner=partitioner, fuser_utils=fuser_utils, split_module=split_module, split_utils=split_utils
)


def lacking(patch, module):
    """INSTALLED, with one of its modules as it is without the patch."""
    older = without_patch(f"pytorch/{patch}", getattr(INSTALLED, module).__name__)
    return SimpleNamespace(**vars(INSTALLED) | {module: older})


def propose(gm, random, upstream=INSTALLED, keep_small=False):
    ops, share = random.choice([CALLS, (*CALLS, "get_attr")]), random.uniform(0.4, 1)
    supported = {node for node in gm.graph.nodes if node.op in ops and random.random() < share}
    options = {"allows_single_node_partition": random.random() < 0.7 or keep_small}
    if at_least("2.13"):
        options["skip_horizontal_fusion"] = random.random() < 0.4
    return make_partitioner(gm, supported.__contains__, upstream.partitioner, **options).propose_partitions()


def by_fuser(gm, random, upstream=INSTALLED, keep_small=False):
    partitions = [partition.nodes for partition in propose(gm, random, upstream, keep_small)]
    return upstream.fuser_utils.fuse_by_partitions(gm, partitions, always_return_tuple=random.random() < 0.3)


def by_split_module(gm, random, upstream=INSTALLED):
    layers, labels = _layers(gm, random), random.sample(range(4), 4)
    flags = "keep_original_order", "keep_original_node_name", "keep_original_input_name"
    options = {flag: random.random() < 0.5 for flag in flags}
    return upstream.split_module.split_module(gm, gm, lambda node: labels[layers[node]], **options)


def by_tags(gm, random, upstream=INSTALLED):
    tags = random.sample(["head", "w", "fc", "submod_0", "fused_0", "x"], 4)
    for node, layer in _layers(gm, random).items():
        node.tag = tags[layer]
    return upstream.split_utils.split_by_tags(gm, tags, return_tuple=random.random() < 0.3)


def _layers(gm, random):
    """A layer from 0 to 3 for each call, and never one before that of an input."""
    layers = {}
    for node in gm.graph.nodes:
        if node.op in CALLS:
            earliest = max((layers.get(source, 0) for source in node.all_input_nodes), default=0)
            layers[node] = min(3, earliest + random.choice([0, 0, 0, 1, 2]))
    return layers
