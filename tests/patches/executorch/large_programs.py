"""A long edge program, built node by node because exporting it takes longer than lowering it."""

import torch
from executorch.exir.dialects._ops import ops
from executorch.exir.verification.verifier import EXIREdgeDialectVerifier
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

aten = ops.edge.aten


def chain(nodes):
    """Of every ten operations, the first reads a weight and the last is a cumsum."""
    graph, value = fx.Graph(), FakeTensorMode().from_tensor(torch.zeros(4))
    weights = [graph.placeholder(f"p_w{index}") for index in range(nodes // 10)]
    specs = [InputSpec(InputKind.PARAMETER, TensorArgument(node.name), node.name) for node in weights]
    specs.append(InputSpec(InputKind.USER_INPUT, TensorArgument("x"), None))
    x = graph.placeholder("x")
    for weight in weights:
        x = graph.call_function(aten.mul.Tensor, (x, weight))
        for _ in range(8):
            x = graph.call_function(aten.sigmoid.default, (x,))
        x = graph.call_function(aten.cumsum.default, (x, 0))
    for handle, node in enumerate(graph.nodes):
        node.meta.update(val=value, debug_handle=handle)
    graph.output((x,))
    signature = ExportGraphSignature(specs, [OutputSpec(OutputKind.USER_OUTPUT, TensorArgument(x.name), None)])
    state = {node.name: torch.nn.Parameter(torch.ones(4)) for node in weights}
    verifiers = [EXIREdgeDialectVerifier(class_only=True)]
    return ExportedProgram(fx.GraphModule({}, graph), graph, signature, state, {}, [], verifiers=verifiers)


def runs_between_cumsums(module):
    """The partitions that a capability-based partitioner finds, without the time that it takes."""
    runs = [[]]
    for node in module.graph.nodes:
        if node.target is aten.cumsum.default:
            runs.append([])
        elif node.op == "call_function":
            runs[-1].append(node)
    return runs[:-1]
