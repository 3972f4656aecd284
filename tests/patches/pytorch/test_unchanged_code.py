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


def code_after(cut, seed, upstream):
    sample = random_sample(seed, dead_code=False)
    gm = cut(sample.gm, Random(seed), upstream)
    sample.check(gm)
    return generated_code(gm)


def before_and_after(patch, module, cut, seed):
    older = lacking(patch, module)
    try:
        with bound_moves(older.partitioner):
            before = code_after(cut, seed, older)
    except (AssertionError, AttributeError, IndexError, KeyError, RuntimeError, TypeError):
        before = None
    assume(before)
    return before, code_after(cut, seed, INSTALLED)


@pytest.mark.parametrize(
    ("patch", "module", "cut"),
    [
        ("fuser-unique-names", "fuser_utils", by_fuser),
        ("partitioner-computed-index", "partitioner", by_fuser),
        pytest.param("partitioner-stale-reachability", "partitioner", by_fuser, marks=pytest.mark.since("2.13")),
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
    assert before == after


@seeded(40)
@given(seed=seeds)
def test_same_code_but_for_input_order(seed):
    before, after = (
        {name: sorted(sorted(re.findall(r"\w+", line)) for line in code.splitlines()) for name, code in side.items()}
        for side in before_and_after("fuser-input-order", "fuser_utils", by_fuser, seed)
    )
    assert before == after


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
