"""Builds parent and partition graphs by hand, with exact control of names. Needs torch alone."""

import inspect

import torch
from torch import fx, nn

from tests.patches.tensorrt.machine import exporter

aten = torch.ops.aten
inline, transform = exporter.inline_torch_modules, exporter.transform


class Builder(fx.proxy.GraphAppendingTracer):
    def input(self, name, *default):
        return self.create_proxy("placeholder", name, default, {})

    def attr(self, target):
        return self.create_proxy("get_attr", target, (), {})

    def call(self, target, /, *args, **kwargs):
        return self.create_proxy("call_module", target, args, kwargs)

    def gpu(self, index, /, *args, **kwargs):
        return self.call(f"_run_on_gpu_{index}", *args, **kwargs)

    def finish(self, result, attributes):
        self.graph.output(self.create_arg(result))
        return fx.GraphModule(attributes, self.graph)


def build(function, *partitions, **attributes):
    """The graph of `function(builder, inputs...)`, which calls partition i as `builder.gpu(i, ...)`."""
    builder = Builder(fx.Graph())
    _, *parameters = inspect.signature(function).parameters.values()
    inputs = [builder.input(p.name, *([] if p.default is p.empty else [p.default])) for p in parameters]
    attributes |= {f"_run_on_gpu_{index}": partition for index, partition in enumerate(partitions)}
    return builder.finish(function(builder, *inputs), attributes)


def named(name, value):
    value.node._rename(name)
    return value


def filled(value):
    return nn.Parameter(torch.full((3,), float(value)))


def inputs_for(module, device="cpu"):
    """The same tensors on every call, each unlike the others."""
    count = len(module.graph.find_nodes(op="placeholder"))
    return [torch.linspace(index + 1, 3 * index + 2, 3, device=device) for index in range(count)]


def run(module, device="cpu"):
    """Runs the graph as it stands, whether or not its code has been generated again."""
    return fx.Interpreter(module).run(*inputs_for(module, device))
