"""Takes a model through Torch-TensorRT's compile, save and load."""

import copy
import tempfile
from functools import cached_property
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.export.graph_signature import ConstantArgument
from torch.utils._pytree import tree_map_only, tree_structure

from tests.patches.releases import at_least
from tests.patches.tensorrt.machine import ENGINE_DEVICE, REAL_ENGINES, WHOLE_PACKAGE, exporter
from tests.patches.wiring import wiring

if not WHOLE_PACKAGE:
    pytest.skip("needs TensorRT or TensorRT-RTX", allow_module_level=True)

import torch_tensorrt

SAVE_OPTIONS = {
    "default": {},
    "inlined": {"retrace": False, "use_legacy_exporter": False},
    "legacy": {"retrace": False},
}
# Before 2.13, only libtorchtrt has an engine object that the legacy exporter can lift.
ROUTES = [route for route in SAVE_OPTIONS if route != "legacy" or REAL_ENGINES or at_least("2.13")]
PARTITIONERS = ["fast", "global"]


class Model(nn.Module):
    """Computes `function(self, x, y)`."""

    def __init__(self, function, **attributes):
        super().__init__()
        self.function = function
        for name, value in attributes.items():
            setattr(self, name, value)

    def forward(self, x, y):
        return self.function(self, x, y)


def weight(*shape):
    return nn.Parameter(torch.randn(shape or 4))


def with_signature(program):
    """The program's wiring, and what its signature says of everything but the user's tensors."""
    lines = [wiring(program.graph_module)]
    for spec in program.graph_signature.input_specs:
        if spec.kind.name != "USER_INPUT":
            flag = ", not persistent" if spec.persistent is False else ""
            lines.append(f"# {spec.arg.name}: {spec.kind.name.lower()} {spec.target}{flag}")
        elif isinstance(spec.arg, ConstantArgument):
            lines.append(f"# {spec.arg.name}: constant {spec.arg.value}")
    return "\n".join(lines)


class Hybrid:
    """A model compiled with the named aten operators left to PyTorch."""

    def __init__(self, model, in_torch=(), *, inputs=None, partitioner="fast", dynamic=False, **settings):
        self.model = model.eval().to(ENGINE_DEVICE)
        self.inputs = tree_map_only(
            torch.Tensor, lambda tensor: tensor.to(ENGINE_DEVICE), inputs or (torch.randn(3, 4), torch.randn(3, 4))
        )
        batch = {0: torch.export.Dim("batch", min=2, max=8)}
        self.shapes = (batch,) * len(self.inputs) if dynamic else None
        self.program = torch.export.export(copy.deepcopy(self.model), self.inputs, dynamic_shapes=self.shapes)
        self.settings = {
            "torch_executed_ops": {f"torch.ops.aten.{name}" for name in in_torch},
            "use_fast_partitioner": partitioner == "fast",
            "min_block_size": 1,
            "disable_tf32": True,
        } | settings

    @cached_property
    def compiled(self):
        return torch_tensorrt.dynamo.compile(self.program, arg_inputs=self.inputs, **self.settings)

    def inlined(self):
        return exporter.transform(self.compiled)

    def lifted(self):
        """The legacy exporter's program, before it is written."""
        return exporter.export(
            self.compiled, arg_inputs=self.inputs, dynamic_shapes=self.shapes, use_legacy_exporter=True
        )

    def save(self, path, route):
        # save() refuses any other example input, and the legacy exporter needs none.
        inputs = self.inputs if all(isinstance(value, torch.Tensor) for value in self.inputs) else None
        torch_tensorrt.save(
            self.compiled, str(path), arg_inputs=inputs, dynamic_shapes=self.shapes, **SAVE_OPTIONS[route]
        )

    def reloaded(self, route):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.pt2")
            self.save(path, route)
            return torch.export.load(path)

    @torch.no_grad()
    def assert_matches_eager(self, module):
        other_batch = [tuple(torch.cat([tensor, tensor[:1]]) for tensor in self.inputs)] if self.shapes else []
        for inputs in [self.inputs, *other_batch]:
            actual, expected = module(*inputs), self.model(*inputs)
            assert tree_structure(actual) == tree_structure(expected)
            tolerance = 1e-2 if REAL_ENGINES else 1e-4
            torch.testing.assert_close(actual, expected, atol=tolerance, rtol=tolerance)

    def assert_round_trips(self):
        self.assert_matches_eager(self.compiled)
        for route in ROUTES:
            self.assert_matches_eager(self.reloaded(route).module())
