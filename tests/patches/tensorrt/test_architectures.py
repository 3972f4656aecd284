"""Real architectures at small size, through compile, save and load."""

import os

import pytest

from tests.patches.tensorrt.architectures import IN_TORCH
from tests.patches.tensorrt.hybrid import Hybrid

SETTINGS = [("fast", False), ("global", True), ("fast", True), ("global", False)]
# The quick mode takes each architecture's first two sets of operators; the long mode takes all four.
COMBINATIONS = [
    pytest.param(architecture, in_torch, *settings, id=f"{architecture.__name__}-{'+'.join(in_torch)}")
    for architecture, sets in IN_TORCH.items()
    for in_torch, settings in zip(sets if os.environ.get("FXPATCH_EXAMPLES") else sets[:2], SETTINGS, strict=False)
]


@pytest.mark.parametrize(("architecture", "in_torch", "partitioner", "dynamic"), COMBINATIONS)
def test_saved_architecture_matches_eager(architecture, in_torch, partitioner, dynamic):
    model, inputs = architecture()
    hybrid = Hybrid(model, in_torch, inputs=inputs, partitioner=partitioner, dynamic=dynamic)

    operators = {str(node.target).removeprefix("aten.") for node in hybrid.inlined().graph.nodes}
    assert "tensorrt.execute_engine.default" in operators
    assert operators & set(in_torch)
    hybrid.assert_round_trips()
