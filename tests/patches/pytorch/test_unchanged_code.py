"""A graph that is cut correctly without a fix gets the same code with it."""

import re
from random import Random

import pytest
from hypothesis import assume, given
from torch import fx

from tests.patches.baseline import without_patch
from tests.patches.fuzzing import seeded
from tests.patches.pytorch.cuts import bound_moves, generated_code
from tests.patches.pytorch.random_cuts import INSTALLED, by_fuser, by_split_module, by_tags, lacking
from tests.patches.pytorch.random_graphs import random_sample, seeds


def by_fusing_all(gm, random, upstream):
    """Dropping a small partition can hide that the proposal had a cycle."""
    return by_fuser(gm, random, upstream, keep_small=True)


def checked_cut(cut, seed, upstream):
    sample = random_sample(seed, dead_code=False)
    gm = cut(sample.gm, Random(seed), upstream)
    sample.check(gm)
    return gm


def before_and_after(patch, module, cut, seed):
    older = lacking(patch, module)
    try:
        with bound_moves(older.partitioner):
            before = checked_cut(cut, seed, older)
    except (AssertionError, AttributeError, IndexError, KeyError, RuntimeError, TypeError):
        before = None
    assume(before is not None)
    return before, checked_cut(cut, seed, INSTALLED)


@pytest.mark.parametrize(
    ("patch", "module", "cut"),
    [
        ("fuser-unique-names", "fuser_utils", by_fuser),
        ("partitioner-computed-index", "partitioner", by_fusing_all),
        pytest.param("partitioner-stale-reachability", "partitioner", by_fusing_all, marks=pytest.mark.since("2.13")),
        ("split-module-flat-names", "split_module", by_split_module),
        ("split-module-attribute-clash", "split_module", by_split_module),
        ("split-module-returned-attribute", "split_module", by_split_module),
        ("split-module-partition-order", "split_module", by_split_module),
        ("split-module-signature", "split_module", by_split_module),
        ("split-by-tags-signature", "split_utils", by_tags),
        ("split-by-tags-attribute-clash", "split_utils", by_tags),
    ],
)
@seeded(40)
@given(seed=seeds)
def test_same_code(patch, module, cut, seed):
    before, after = before_and_after(patch, module, cut, seed)
    assert generated_code(before) == generated_code(after)


def without_input_order(gm):
    def label(node):
        return node.target if node.op == "placeholder" else node.name

    def arguments(node):
        labels = fx.map_arg(node.args, label)
        return sorted(labels) if node.op == "call_module" else labels

    return {
        name: [(node.name, node.target, arguments(node)) for node in module.graph.nodes if node.op != "placeholder"]
        for name, module in gm.named_modules()
        if isinstance(module, fx.GraphModule)
    }


@seeded(40)
@given(seed=seeds)
def test_same_nodes_but_for_input_order(seed):
    before, after = before_and_after("fuser-input-order", "fuser_utils", by_fuser, seed)
    assert without_input_order(before) == without_input_order(after)


@seeded(100)
@given(seed=seeds)
def test_same_code_where_no_argument_was_shadowed(seed):
    sample = random_sample(seed, dead_code=False)
    older = without_patch("pytorch/codegen-shadowed-arguments", fx.graph.__name__)
    before = older.Graph.python_code(sample.gm.graph, "self").src
    assigned = re.findall(r"^    (\w+) = ", before, re.MULTILINE)
    read = [node for node in sample.gm.graph.find_nodes(op="placeholder") if node.users]
    assume(not any(node.target.lstrip("*") in assigned for node in read))
    assert before == sample.gm.code
