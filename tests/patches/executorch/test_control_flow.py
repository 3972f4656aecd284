"""Two partitioners in turn, inside the branches of a `cond`."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch.testing import assert_close

from tests.patches.executorch.lowering import (
    ROUTES,
    Model,
    edge_program,
    graph_modules,
    lower_as_method,
    named,
    seen_by_backend,
)


def branching():
    """Before 1.5, only the results of a delegate with several outputs inherit its tag: here, sin and sinh."""
    return Model(lambda _, x: torch.cond(x.sum() > 0, lambda x: x.sin().exp() + x.sinh(), lambda x: x.neg(), (x,)))


def test_a_second_partitioner_takes_only_its_own_nodes():
    model, x = branching(), torch.ones(3)
    program = lower_as_method(lower_as_method(edge_program(model, x), named("sin")), named("exp"))
    assert_expected_inline(
        seen_by_backend(program),
        """\
def forward(x):
    sin = sin(x)
    sinh = sinh(x)
    return [sin, sinh]
def forward(getitem):
    exp = exp(getitem)
    return [exp]""",
    )
    assert_close([program.module()(x), program.module()(-x)], [x.sin().exp() + x.sinh(), x])


@pytest.mark.parametrize("route", ROUTES)
def test_no_tag_outlives_lowering(route):
    program = route(edge_program(branching(), torch.ones(3)), named("sum", "sin", "neg"))
    nodes = [node for module in graph_modules(program.graph_module) for node in module.graph.nodes]
    assert [node for node in nodes if "delegation_tag" in node.meta] == []
