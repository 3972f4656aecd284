"""Random edge programs with hostile names, and random cuts of them.

They are built node by node, because exporting one takes longer than lowering it.
"""

import operator
import random

import torch
from executorch.exir.dialects._ops import ops
from executorch.exir.verification.verifier import EXIREdgeDialectVerifier
from hypothesis import strategies as st
from torch import fx
from torch._subclasses import FakeTensorMode
from torch.export import ExportedProgram
from torch.export.graph_signature import (
    ExportGraphSignature,
    InputKind,
    InputSpec,
    OutputKind,
    OutputSpec,
    TensorArgument,
)

from tests.patches.executorch.lowering import Cut

aten = ops.edge.aten
NAMES = [
    *("w", "w_1", "w_copy_0", "w_copy_1", "x", "input_1", "getitem", "getitem_1", "getitem_3"),
    *("lowered_module_0", "lowered_module_1", "fused_tag0", "executorch_call_delegate", "output"),
]
SEEDS = st.integers(0, 2**32)
TENSOR_TYPES = ((2, torch.float32), (4, torch.float32), ((), torch.bool))
VERIFIER = EXIREdgeDialectVerifier(class_only=True)


class _Builder:
    def __init__(self, rng, fake):
        self.rng, self.fake = rng, fake
        self.graph, self.children, self.values = fx.Graph(), {}, []

    def node(self, op, target, args=(), val=None):
        name = self.rng.choice(NAMES) if self.rng.random() < 0.3 and op == "call_function" else None
        node = self.graph.create_node(op, target, args, name=name)
        node.meta.update(val=self.fake(2) if val is None else val, debug_handle=len(self.graph.nodes))
        return node

    def call(self, target, *args, val=None):
        return self.node("call_function", target, args, val)

    def placeholder(self, prefix=""):
        node = self.node("placeholder", prefix + self.rng.choice(NAMES))
        node.target = node.name
        self.values.append(node)
        return node

    def unpack(self, node):
        return [self.call(operator.getitem, node, index) for index in range(len(node.meta["val"]))]

    def compute(self, steps, depth):
        """Adds `steps` operations and returns their results."""
        start = len(self.values)
        for _ in range(steps):
            a, b = self.rng.choice(self.values), self.rng.choice(self.values)
            self.values += self.operation(a, b, self.rng.random(), depth)
        return self.values[start:]

    def operation(self, a, b, dice, depth):
        pair = [self.fake(2), self.fake(2)]
        if dice < 0.5:
            return [self.call(aten.sub.Tensor, a, b)]
        if dice < 0.75:
            return [self.call(aten.sigmoid.default, a)]
        if dice < 0.8:
            return [self.call(aten.full.default, [2], dice)]
        if dice < 0.93 or depth == 2:
            joined = self.call(aten.cat.default, [a, b], val=self.fake(4))
            return self.unpack(self.call(aten.split_with_sizes_copy.default, joined, [2, 2], val=pair))
        test = self.call(aten.any.default, a, val=self.fake((), torch.bool))
        branches = [self.branch(depth + 1) for _ in range(2)]
        return self.unpack(self.call(torch.ops.higher_order.cond, test, *branches, (a, b), val=pair))

    def branch(self, depth):
        builder = _Builder(self.rng, self.fake)
        builder.placeholder()
        builder.placeholder()
        name = f"branch_{len(self.children)}"
        self.children[name] = builder.finish(self.rng.sample(builder.compute(3, depth), 2))
        return self.graph.get_attr(name)

    def finish(self, results):
        self.graph.output(tuple(results)).meta["val"] = tuple(node.meta["val"] for node in results)
        for node in reversed(self.graph.nodes):
            if not node.users and node.op not in ("placeholder", "output"):
                self.graph.erase_node(node)
        return fx.GraphModule(self.children, self.graph)


def random_program(seed, steps=12):
    """An edge program, and inputs for it."""
    rng, generator, mode = random.Random(seed), torch.Generator().manual_seed(seed), FakeTensorMode()
    fakes = {(shape, dtype): mode.from_tensor(torch.zeros(shape, dtype=dtype)) for shape, dtype in TENSOR_TYPES}
    builder = _Builder(rng, lambda shape, dtype=torch.float32: fakes[shape, dtype])
    specs, state, constants, inputs = [], {}, {}, []
    for kind in (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR, InputKind.USER_INPUT):
        for _ in range(rng.randint(0, 2) + (kind == InputKind.USER_INPUT)):
            value, target = torch.randn(2, generator=generator), f"t{len(specs)}"
            persistent = rng.random() < 0.5 if kind == InputKind.BUFFER else None
            if kind == InputKind.USER_INPUT:
                inputs.append(value)
                target = None
            elif kind == InputKind.PARAMETER:
                state[target] = torch.nn.Parameter(value)
            else:
                (state if persistent else constants)[target] = value
            # Export gives every lifted tensor a prefix.
            node = builder.placeholder("p_" if target else "")
            specs.append(InputSpec(kind, TensorArgument(node.name), target, persistent))
    computed = builder.compute(rng.randint(2, steps), 0)
    mutated = [spec.target for spec in specs if spec.kind == InputKind.BUFFER and rng.random() < 0.5]
    outputs = [(OutputKind.BUFFER_MUTATION, *write) for write in zip(rng.sample(computed, 2), mutated, strict=False)]
    returned = [computed[-1], *rng.choices(computed, k=rng.randint(0, 3)), rng.choice(builder.values)]
    outputs += [(OutputKind.USER_OUTPUT, node, None) for node in rng.sample(returned, len(returned))]
    module = builder.finish([node for _, node, _ in outputs])
    signature = ExportGraphSignature(
        specs, [OutputSpec(kind, TensorArgument(node.name), target) for kind, node, target in outputs]
    )
    return ExportedProgram(
        module, module.graph, signature, state, {}, [], None, constants, verifiers=[VERIFIER]
    ), inputs


def random_cut(seed, cycles=False, **options):
    """Delegates random sets of operators, in random order. With `cycles`, some sets are invalid."""

    def groups(module):
        rng, found = random.Random(seed + len(module.graph.nodes)), [[]]
        for node in _random_topological_order(module.graph, rng):
            if not hasattr(node.target, "_schema") or rng.random() < 0.25:
                if node.op == "call_function" and node.target is not operator.getitem:
                    found.append([])
                continue
            if rng.random() < 0.2:
                found.append([])
            current = rng.randrange(len(found)) if cycles and rng.random() < 0.2 else -1
            found[current] += [node, *(user for user in node.users if user.target is operator.getitem)]
        return rng.sample(found, len(found))

    return Cut(groups, **options)


def _random_topological_order(graph, rng):
    rank = {}
    for node in graph.nodes:
        rank[node] = max((rank[arg] for arg in node.all_input_nodes), default=0) + rng.randint(1, 3)
    return sorted(rank, key=rank.__getitem__)
