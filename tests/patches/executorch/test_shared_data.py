"""Weights and state that both sides of a cut use."""

import pytest
import torch
from executorch.exir.backend.backend_api import to_backend
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.executorch.interpreter import two_runs
from tests.patches.executorch.lowering import Model, delegates, edge_program, lower_as_method, named
from tests.patches.wiring import wiring

X = torch.linspace(1, 2, 3)


def lower(forward, partitioner, **attributes):
    source = edge_program(Model(forward, **attributes), X)
    expected = two_runs(source, X)
    return lower_as_method(source, partitioner), expected


def weight():
    return nn.Parameter(torch.randn(3))


def state():
    return nn.Buffer(torch.ones(3))


def test_a_weight_named_like_a_copy():
    try:
        program, expected = lower(
            lambda self, x: (x * self.w - self.w) / self.w_copy_0, named("sub"), w=weight(), w_copy_0=weight()
        )
    except SyntaxError as error:
        pytest.fail(f"Lowering generated invalid code: {error}")
    assert_expected_inline(
        wiring(program.graph_module),
        """\
def forward(p_w, p_w_copy_0, x):
    mul = mul(x, p_w)
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, mul)
    getitem = getitem(executorch_call_delegate, 0)
    div = div(getitem, p_w_copy_0)
    return [div]""",
    )
    assert_close(two_runs(program, X), expected)


def test_a_weight_in_a_list():
    program, expected = lower(lambda self, x: torch.cat([x * self.w, self.w]), named("cat"), w=weight())
    assert_expected_inline(
        wiring(program.graph_module),
        """\
def forward(p_w, x):
    mul = mul(x, p_w)
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, mul)
    getitem = getitem(executorch_call_delegate, 0)
    return [getitem]""",
    )
    assert_close(two_runs(program, X), expected)


def test_a_weight_that_is_also_returned():
    program, expected = lower(lambda self, x: (x * self.w, self.w), named("mul"), w=weight())
    assert_close(two_runs(program, X), expected)


def test_a_weight_that_the_last_delegate_reads_twice():
    source = edge_program(Model(lambda self, x: x * self.w - self.w - self.w, w=weight()), X)
    program = to_backend(source, named("mul", "sub"))
    assert_expected_inline(
        wiring(program.graph_module),
        """\
def forward(x):
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, x)
    getitem = getitem(executorch_call_delegate, 0)
    executorch_call_delegate_1 = executorch_call_delegate(self.lowered_module_1, getitem)
    getitem_1 = getitem(executorch_call_delegate_1, 0)
    return [getitem_1]""",
    )
    assert_close(two_runs(program, X), two_runs(source, X))


def write_after_two_steps(self, x):
    product = self.state * x
    self.state.copy_(product.sigmoid())
    return product


def test_a_buffer_written_two_steps_later_is_no_constant():
    program, expected = lower(write_after_two_steps, named("mul", own_state=False), state=state())
    ((lowered, _),) = delegates(program)
    assert_expected_inline(
        f"{lowered.processed_bytes.decode()}\n# the delegate owns {list(lowered.original_module.state_dict)}",
        """\
def forward(b_state, x):
    mul = mul(b_state, x)
    return [mul]
# the delegate owns []""",
    )
    assert_close(two_runs(program, X), expected)


def test_a_buffer_read_outside_the_delegate_stays_in_the_program():
    def forward(self, x):
        self.state.add_(before := self.state * x)
        return before

    program, expected = lower(forward, named("add"), state=state())
    assert_expected_inline(
        wiring(program.graph_module),
        """\
def forward(b_state, x):
    mul = mul(b_state, x)
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, b_state, mul)
    getitem = getitem(executorch_call_delegate, 0)
    return [getitem, mul]""",
    )
    assert_close(two_runs(program, X), expected)


def test_a_buffer_whose_new_value_is_read_outside_stays_in_the_program():
    program, expected = lower(lambda self, x: self.state.add_(x).sin(), named("add"), state=state())
    assert_close(two_runs(program, X), expected)


def test_a_delegate_with_every_use_owns_the_buffer():
    def forward(self, x):
        self.state.copy_((self.state * x).sigmoid())
        return self.state.neg()

    program, expected = lower(forward, named("aten"), state=state())
    assert not program.state_dict
    assert_close(two_runs(program, X), expected)
