"""Cutting a random graph, once or twice, keeps its values, its signature and its input order."""

from random import Random

import pytest
from hypothesis import given, note

from tests.patches.fuzzing import seeded
from tests.patches.pytorch.cuts import generated_code
from tests.patches.pytorch.random_cuts import by_fuser, by_split_module, by_tags
from tests.patches.pytorch.random_graphs import random_sample, seeds
from tests.patches.releases import at_least

CUTS = [by_fuser, by_split_module, by_tags]


def check_input_order(gm, call):
    arguments = [node for node in gm.graph.nodes if node.op == "placeholder" and node in call.args]
    assert [node for node in call.args if node.op == "placeholder"] == arguments

    graph = gm.get_submodule(call.target).graph
    slots = graph.find_nodes(op="placeholder")
    first_uses = dict.fromkeys(source for node in graph.nodes for source in node.all_input_nodes if source in slots)
    for argument, slot, first_use in zip(call.args, slots, first_uses, strict=True):
        assert argument.op == "placeholder" or slot is first_use


@pytest.mark.parametrize("first", CUTS)
@seeded(150)
@given(seed=seeds)
def test_cut_twice(first, seed):
    random = Random(seed)
    sample = random_sample(seed)
    gm = sample.gm
    sample.check(gm)
    for cut in first, random.choice(CUTS):
        # The fuser of 2.11 refuses a partition that nothing uses.
        if cut is by_fuser and not at_least("2.12"):
            gm.graph.eliminate_dead_code(lambda node: node.op in ("placeholder", "output"))
        note("".join(generated_code(gm).values()))
        earlier = set(gm.children())
        gm = cut(gm, random)
        sample.check(gm)
        if cut is by_fuser:
            for call in gm.graph.find_nodes(op="call_module"):
                if gm.get_submodule(call.target.split(".")[0]) not in earlier:
                    check_input_order(gm, call)
