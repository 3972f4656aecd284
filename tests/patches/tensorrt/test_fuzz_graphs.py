"""Random parents and partitions with hostile names: inlining never changes what they compute."""

import copy

import pytest
import torch
from torch import fx

from tests.patches.tensorrt.graphs import inputs_for, transform

pytest.importorskip("hypothesis")

from hypothesis import given

from tests.patches.fuzzing import seeded
from tests.patches.tensorrt.random_graphs import parents


def neutrally_named(parent):
    parent = copy.deepcopy(parent)
    for module in parent.modules():
        if isinstance(module, fx.GraphModule):
            for node in module.graph.nodes:
                if node.op != "placeholder":
                    node._rename("node")
            module.recompile()
    return parent


def state(module):
    return {tuple(tensor.flatten().tolist()) for tensor in module.state_dict().values()}


@seeded(150)
@given(parents())
@torch.no_grad()
def test_inlining_keeps_results_whatever_the_names(parent):
    expected = parent(*inputs_for(parent))
    inlined, renamed = transform(parent), transform(neutrally_named(parent))

    for module in inlined, renamed:
        assert not any(isinstance(child, fx.GraphModule) for child in module.children())
        torch.testing.assert_close(module(*inputs_for(parent)), expected, rtol=0, atol=0)
    assert [node.target for node in inlined.graph.nodes] == [node.target for node in renamed.graph.nodes]
    assert state(inlined) <= state(parent)
