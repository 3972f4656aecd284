"""A hypothesis strategy for parents and partitions whose names are chosen to collide."""

import torch
from hypothesis import strategies as st
from torch import fx, nn

from tests.patches.tensorrt.graphs import Builder, aten, filled, named

INPUT_NAMES = ["x", "y", "x_1", "add", "w", "getitem"]
NODE_NAMES = [*INPUT_NAMES, "input", "sum", "a_b", "_run_on_gpu_0", "_run_on_gpu_1", "_run_on_acc_0"]
# No attribute in one of these groups can stand beside another of that group in one module.
ATTRIBUTES = [["w"], ["W"], ["w_1"], ["w_gpu_0", "w_gpu_1"], ["a_b"], ["a", "a.b", "a.b.c", "a.0"], ["fc.weight", "fc"]]
RESULTS = {
    "one": (lambda a, b: a, lambda result: [result]),
    "pair": (lambda a, b: (a, b), lambda result: [result[1], result[0]]),
    "list": (lambda a, b: [a, b], lambda result: [result[-1]]),
    "whole": (lambda a, b: (a, b), lambda result: [aten.sum.dim_IntList(aten.stack.default(result), [0])]),
    "nested": (lambda a, b: {"k": (a, (b,))}, lambda result: [result["k"][1][0], result["k"][0]]),
}


class RandomModule:
    def __init__(self, draw, shared, partitions=()):
        self.draw, self.shared, self.partitions = draw, shared, partitions
        self.builder = Builder(fx.Graph())
        self.attributes, self.non_persistent = {}, []
        self.targets = [self.pick(group) for group in ATTRIBUTES]
        self.inputs = draw(st.lists(st.sampled_from(INPUT_NAMES), min_size=1, max_size=3, unique=True))
        self.values = [self.builder.input(name) for name in self.inputs]
        self.scale = self.builder.input("scale", 0.5) if not partitions and draw(st.booleans()) else 2.0
        for _ in range(draw(st.integers(0, 4))):
            self.pick([self.compute, self.read, self.write, *[self.call] * len(partitions)])()
        if partitions:
            self.call()
        self.result = "all" if partitions else self.pick(list(RESULTS))
        result = tuple(self.values) if partitions else RESULTS[self.result][0](self.values[-1], self.pick(self.values))
        self.module = self.builder.finish(result, self.attributes)
        for path, _, name in (target.rpartition(".") for target in self.non_persistent):
            owner = self.module.get_submodule(path)
            owner.register_buffer(name, getattr(owner, name), persistent=False)

    def pick(self, options):
        return options[self.draw(st.integers(0, len(options) - 1))]

    def name(self, value):
        return named(self.pick(NODE_NAMES), value)

    def compute(self):
        operator = self.pick([aten.sub.Tensor, aten.atan2.default])
        left = aten.mul.Tensor(self.pick(self.values), self.scale)
        self.values.append(self.name(operator(left, self.pick(self.values))))

    def write(self):
        aten.add_.Tensor(self.pick(self.values), 1.0)

    def read(self):
        target = self.pick(self.targets)
        if target not in self.attributes:
            self.attributes[target] = nn.Linear(3, 3) if target == "fc" else self.tensor(target)
        value = self.pick(self.values)
        read = self.builder.call(target, value) if target == "fc" else aten.sub.Tensor(self.builder.attr(target), value)
        self.values.append(self.name(read))

    def tensor(self, target):
        kind = self.pick(["shared", "parameter", "buffer", "non-persistent"])
        if kind == "shared":
            return self.pick(self.shared)
        if kind == "non-persistent":
            self.non_persistent.append(target)
        return nn.Parameter(torch.randn(3)) if kind == "parameter" else torch.randn(3)

    def call(self):
        index = self.draw(st.integers(0, len(self.partitions) - 1))
        partition = self.partitions[index]
        self.attributes[f"_run_on_gpu_{index}"] = partition.module
        arguments = [(name, self.pick(self.values)) for name in partition.inputs]
        split = self.draw(st.integers(0, len(arguments)))
        positional, keywords = [value for _, value in arguments[:split]], dict(reversed(arguments[split:]))
        result = self.name(self.builder.gpu(index, *positional, **keywords))
        if self.draw(st.integers(0, 4)):
            self.values += RESULTS[partition.result][1](result)


@st.composite
def parents(draw):
    torch.manual_seed(0)
    shared = [filled(2), filled(3)]
    partitions = [RandomModule(draw, shared) for _ in range(draw(st.integers(1, 3)))]
    return RandomModule(draw, shared, partitions).module
