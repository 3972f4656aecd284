"""Random models through compile, save and load, against eager."""

import operator

import pytest
import torch
from torch import nn

from tests.patches.tensorrt.hybrid import PARTITIONERS, ROUTES, Hybrid, weight

pytest.importorskip("hypothesis")

from hypothesis import given
from hypothesis import strategies as st

from tests.patches.fuzzing import seeded

# Each step, with the operators that can be left to PyTorch to cut the graph there.
STEPS = {
    "sub.Tensor": lambda a, b, w: a - b,
    "mul.Tensor": lambda a, b, w: a * w,
    "add.Tensor": lambda a, b, w: a + w.cos(),
    "sigmoid.default": lambda a, b, w: a.sigmoid(),
    "maximum.default": lambda a, b, w: torch.maximum(a, torch.arange(4)),
    "max.dim": lambda a, b, w: b / (1 + a.max(1, keepdim=True).values.abs()),
    "sym_size.int": lambda a, b, w: a.reshape(b.shape[0], 2, 2).flip(1).flatten(1),
    "flip.default": lambda a, b, w: a.reshape(a.shape[0], 2, 2).flip(2).flatten(1),
}
ATTRIBUTES = ["w", "W", "w_1", "w_gpu_0", "w_gpu_1", "tied", "a.b", "a_b", "a.cache", "cache", "total", "x", "sub"]
ARGUMENTS = [("x", "y"), ("y", "x"), ("w", "sub"), ("getitem", "mul"), ("a_b", "x_1")]
CONSTANTS = [None, 3]


class RandomModel(nn.Module):
    def __init__(self, steps, outputs):
        super().__init__()
        self.steps, self.outputs = steps, outputs
        self.a = nn.ParameterDict({"b": weight()})
        for name in "w", "W", "w_1", "w_gpu_0", "w_gpu_1", "a_b", "x":
            self.register_parameter(name, weight())
        self.tied = self.w
        self.sub = torch.randn(4)
        self.register_buffer("total", torch.randn(4))
        for owner in self, self.a:
            owner.register_buffer("cache", torch.randn(4), persistent=False)

    def compute(self, *values):
        for step, left, right, attribute in self.steps:
            operands = values[-1 - left % len(values)], values[right % len(values)]
            values = *values, STEPS[step](*operands, operator.attrgetter(attribute)(self))
        return values[-1], *(self.output(choice, values) for choice in self.outputs)

    def output(self, choice, values):
        if choice in CONSTANTS:
            return choice
        return operator.attrgetter(choice)(self) if choice in ATTRIBUTES else values[choice % len(values)]


def with_arguments(names):
    """A subclass whose forward has these argument names, which become the names of nodes."""
    arguments = ", ".join(names)
    return type("Named", (RandomModel,), {"forward": eval(f"lambda self, {arguments}: self.compute({arguments})")})


steps = st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 1), st.integers(0, 5), st.sampled_from(ATTRIBUTES))


@seeded(20)
@given(
    steps=st.lists(steps, min_size=2, max_size=5),
    outputs=st.lists(st.sampled_from(ATTRIBUTES) | st.sampled_from(CONSTANTS) | st.integers(4, 9), max_size=2),
    names=st.sampled_from(ARGUMENTS),
    left_to_pytorch=st.sets(st.integers(0, 4), min_size=1, max_size=2),
    partitioner=st.sampled_from(PARTITIONERS),
    min_block_size=st.sampled_from([1, 1, 2]),
    dynamic=st.sampled_from([False, False, True]),
    route=st.sampled_from(ROUTES),
)
def test_saved_model_matches_eager(steps, outputs, names, left_to_pytorch, route, partitioner, min_block_size, dynamic):
    torch.manual_seed(0)
    in_torch = [steps[index % len(steps)][0] for index in left_to_pytorch]
    model = with_arguments(names)(steps, outputs)
    hybrid = Hybrid(model, in_torch, partitioner=partitioner, dynamic=dynamic, min_block_size=min_block_size)

    hybrid.assert_matches_eager(hybrid.compiled)
    hybrid.assert_matches_eager(hybrid.reloaded(route).module())
