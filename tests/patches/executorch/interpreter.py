"""Runs a program and its delegates, each with its own copy of the state that it owns, as a runtime does."""

import torch
from executorch.exir.delegate import executorch_call_delegate
from torch import fx
from torch.export.graph_signature import InputKind, OutputKind


class Method:
    def __init__(self, program):
        self.program = program
        self.state = {**program.state_dict, **program.constants}
        self.delegates = {}

    @torch.no_grad()
    def __call__(self, *inputs):
        signature, inputs = self.program.graph_signature, list(inputs)
        values = [
            inputs.pop(0) if spec.kind == InputKind.USER_INPUT else self.state[spec.target]
            for spec in signature.input_specs
        ]
        assert not inputs
        results = []
        for spec, value in zip(signature.output_specs, self._run(self.program.graph_module, values), strict=True):
            if spec.kind == OutputKind.BUFFER_MUTATION:
                self.state[spec.target] = value
            else:
                results.append(value)
        return results

    def _run(self, module, inputs):
        values = dict(zip((node for node in module.graph.nodes if node.op == "placeholder"), inputs, strict=True))
        for node in module.graph.nodes:
            args, kwargs = fx.map_arg((node.args, node.kwargs), values.__getitem__)
            if node.op == "output":
                return args[0]
            if node.op == "get_attr":
                values[node] = getattr(module, node.target)
            elif node.target is executorch_call_delegate:
                values[node] = self.delegates.setdefault(args[0], Method(args[0].original_module))(*args[1:])
            elif node.target is torch.ops.higher_order.cond:
                values[node] = self._run(args[1] if args[0] else args[2], args[3])
            elif node.op == "call_function":
                values[node] = node.target(*args, **kwargs)


def two_runs(program, *inputs):
    """The second run shows whether state was kept."""
    method = Method(program)
    return [method(*inputs), method(*inputs)]
