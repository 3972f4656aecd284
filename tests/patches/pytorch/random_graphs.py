"""Random functional graphs with hostile names, each with values worked out while it is built."""

import inspect
import operator
import random
from dataclasses import dataclass

import torch
from hypothesis import strategies
from torch import fx, nn
from torch.testing import assert_close

from tests.patches.pytorch.cuts import CALLS

seeds = strategies.integers(0, 2**32)

# Builtins, names that differ by case or suffix, and names that nodes and cuts generate.
ARGUMENTS = ["input", "input_1", "input_2", "X", "x", "x_1", "sum", "sub", "getitem", "fused_0", "submod_0", "arg_0"]
PATHS = [
    *["w", "fc", "head", "head_", "fused_0", "fused_1.fc", "submod_0", "submod_1", "submod_0.fc", "submod_1.w"],
    *["block.fc", "block_fc", "block_fc_", "block_fc.weight", "a.b_c", "a_b.c", "a.b"],
]


class Scale(nn.Module):
    def __init__(self, weight):
        super().__init__()
        self.weight = weight

    def forward(self, x):
        return x * self.weight


@dataclass
class Sample:
    gm: fx.GraphModule
    inputs: list
    outputs: object
    signature: inspect.Signature

    def check(self, gm):
        gm.graph.lint()
        assert inspect.signature(gm.forward) == self.signature
        assert all(not module._modules for module in gm.modules() if isinstance(module, Scale))
        assert_close(gm(*self.inputs), self.outputs, rtol=0, atol=0)


def random_sample(seed, *, max_steps=14, dead_code=True):
    return _Builder(seed).build(max_steps, dead_code)


class _Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.graph = fx.Graph()
        self.values = {}
        self.inputs = []
        self.tensors, self.indices, self.factors = [], [], [0.5]
        self.attributes = {}
        for path in self.random.sample(PATHS, 6):
            if not any(path.startswith(f"{other}.") or other.startswith(f"{path}.") for other in self.attributes):
                weight = nn.Parameter(self.tensor(), requires_grad=False)
                self.attributes[path] = self.random.choice([weight, Scale(weight)])

    def tensor(self):
        return torch.tensor([self.random.uniform(-1, 1) for _ in range(4)], dtype=torch.float64)

    def pick(self):
        return self.random.choice(self.tensors[-3:] if self.random.random() < 0.5 else self.tensors)

    def add(self, op, target, value, args=(), kwargs=None):
        node = self.graph.create_node(op, target, args, kwargs)
        self.values[node] = value
        return node

    def call(self, function, *args, **kwargs):
        values, named_values = fx.map_arg((args, kwargs), self.values.get)
        return self.add("call_function", function, function(*values, **named_values), args, kwargs)

    def argument(self, name, value):
        self.inputs.append(value)
        node = self.add("placeholder", name, value)
        # Export names a placeholder after its argument, even where fx would not.
        if self.random.random() < 0.3 and name.islower() and all(other.name != name for other in self.graph.nodes):
            node._rename(name)
            node.name = name
        return node

    def last_argument(self, name):
        kind = self.random.choice(["index", "default", "starred"])
        if kind == "index":
            self.indices.append(self.argument(name, self.tensor().argsort()))
        elif kind == "default":
            self.factors.append(self.add("placeholder", name, 3.0, (3.0,)))
        else:
            self.inputs.append(self.tensor())
            self.tensors.append(self.call(operator.getitem, self.add("placeholder", f"*{name}", self.inputs[-1:]), 0))

    def attribute(self):
        path, held = self.random.choice(list(self.attributes.items()))
        if not isinstance(held, Scale):
            return self.add("get_attr", path, held)
        x, use = self.pick(), self.random.choice(["call", "call", "weight", "method"])
        if use == "weight":
            return self.add("get_attr", f"{path}.weight", held.weight)
        if use == "method":
            return self.add("call_method", "forward", held(self.values[x]), (self.add("get_attr", path, held), x))
        return self.add("call_module", path, held(self.values[x]), (x,))

    def step(self):
        kind = self.random.choice(["sin", "sub", "sub", "keyword", "scale", "sort", "index", "attribute", "attribute"])
        if kind == "sin":
            return self.call(torch.sin, self.pick())
        if kind == "keyword":
            return self.call(torch.add, self.pick(), other=self.pick(), alpha=3)
        if kind == "scale":
            return self.call(operator.mul, self.pick(), self.random.choice(self.factors))
        if kind == "sort":
            pair = self.call(torch.sort, self.pick())
            self.indices.append(self.call(operator.getitem, pair, 1))
            return self.call(operator.getitem, pair, 0)
        if kind == "index" and self.indices:
            return self.call(operator.getitem, self.pick(), self.random.choice(self.indices))
        if kind == "attribute":
            return self.attribute()
        return self.call(operator.sub, self.pick(), self.pick())

    def build(self, max_steps, dead_code):
        *names, last = self.random.sample(ARGUMENTS, self.random.randint(2, 5))
        for name in names:
            self.tensors.append(self.argument(name, self.tensor()))
            if self.random.random() < 0.1:
                self.tensors.append(self.step())
        self.last_argument(last)
        for _ in range(self.random.randint(1, max_steps)):
            self.tensors.append(self.step())

        results = [self.tensors[-1], {"other": self.pick()}, None]
        if not dead_code:
            results += [node for node in self.graph.nodes if node.op in CALLS and not node.users]
        self.graph.output(results)
        root = {node.target: self.values[node] for node in self.graph.find_nodes(op="get_attr")} | self.attributes
        gm = fx.GraphModule(root, self.graph)
        return Sample(gm, self.inputs, fx.map_arg(results, self.values.get), inspect.signature(gm.forward))
