"""Large inputs for the speed patches' tests and benchmarks."""

import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.export.graph_signature import (
    ExportGraphSignature,
    InputKind,
    InputSpec,
    OutputKind,
    OutputSpec,
    TensorArgument,
)

from tests.patches.tensorrt.graphs import aten, build


def _linear(name):
    def forward(g, x):
        return aten.linear.default(x, g.attr(f"{name}.weight"), g.attr(f"{name}.bias"))

    layer = nn.Linear(3, 3)
    return forward, {f"{name}.weight": layer.weight, f"{name}.bias": layer.bias}


def chain_of_partitions(count):
    """A parent that calls `count` partitions in turn, each a linear layer with two weights."""

    def forward(g, x):
        for index in range(count):
            x = g.gpu(index, x)
        return (x,)

    layers = [_linear(f"layers.{index}") for index in range(count)]
    return build(forward, *(build(layer, **weights) for layer, weights in layers))


def chain_of_layers(count):
    """The same layers in one flat graph."""
    layers = [_linear(f"layers.{index}") for index in range(count)]

    def forward(g, x):
        for layer, _ in layers:
            x = layer(g, x)
        return (x,)

    return build(forward, **{name: value for _, weights in layers for name, value in weights.items()})


def unlifted_signature(module):
    """Describes the module's inputs as three floats each, and returns the signature that `lift` starts from."""
    inputs, outputs = module.graph.find_nodes(op="placeholder"), module.graph.output_node().args[0]
    with FakeTensorMode():
        for node in inputs:
            node.meta["val"] = torch.empty(3)
    return ExportGraphSignature(
        [InputSpec(InputKind.USER_INPUT, TensorArgument(node.name), None) for node in inputs],
        [OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(node.name), None) for node in outputs],
    )
