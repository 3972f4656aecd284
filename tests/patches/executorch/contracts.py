"""What holds at the boundary of every delegate."""

import operator

from torch.export.graph_signature import InputKind

from tests.patches.executorch.lowering import UserOrderBackend, delegates


def check_boundaries(program):
    assert program.graph_signature.input_specs == sorted(program.graph_signature.input_specs, key=_is_user_input)
    for lowered, call in delegates(program):
        signature = lowered.original_module.graph_signature
        assert signature.input_specs == sorted(signature.input_specs, key=_is_user_input)
        assert len(signature.user_inputs) == len(call.args) - 1
        _check_input_order(call)
        assert len(call.meta["val"]) == len(signature.user_outputs)
        for user in call.users:
            assert user.target is operator.getitem
            assert call.meta["val"][user.args[1]].shape == user.meta["val"].shape
        if lowered.backend_id == UserOrderBackend.__name__:
            _check_output_order(program, call)


def _is_user_input(spec):
    return spec.kind == InputKind.USER_INPUT


def _check_input_order(call):
    passed = [arg for arg in call.args if arg.op == "placeholder"]
    assert passed == [node for node in call.graph.nodes if node in passed]


def _check_output_order(program, call):
    returned = call.graph.output_node().args[0]
    if call.graph is program.graph:
        returned = returned[len(program.graph_signature.buffers_to_mutate) :]
    slots = [node.args[1] for node in dict.fromkeys(returned) if node in call.users]
    assert slots == sorted(slots)
