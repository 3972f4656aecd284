"""A backend that sets `preserve_output_order` gets the outputs in the user's order."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
from executorch.exir import to_edge_transform_and_lower
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.executorch.interpreter import two_runs
from tests.patches.executorch.lowering import (
    ROUTES,
    Model,
    UserOrderBackend,
    all_but,
    delegates,
    edge_program,
    load_in_runtime,
    lower_as_method,
    seen_by_backend,
)

X = torch.linspace(-1, 1, 3)


def gate(_, x):
    h = x.sigmoid()
    return h * x, h


def returned_by_delegate(model, route=lower_as_method, refused=(), **options):
    source = edge_program(model, X)
    program = route(source, all_but(*refused, **options))
    assert_close(two_runs(program, X), two_runs(source, X))
    return [line.strip() for line in seen_by_backend(program).splitlines() if "return" in line]


def test_outputs_come_in_the_users_order():
    program = lower_as_method(edge_program(Model(gate), X), all_but(backend=UserOrderBackend))
    assert_expected_inline(
        seen_by_backend(program),
        """\
def forward(x):
    sigmoid = sigmoid(x)
    mul = mul(sigmoid, x)
    return [mul, sigmoid]""",
    )
    assert_close(program.module()(X), gate(None, X))


@pytest.mark.parametrize("route", ROUTES)
def test_an_intermediate_keeps_its_slot(route):
    def forward(_, x):
        first = x.sin()
        second = first.cos()
        third = second.exp()
        return third, second.cumsum(0), first, third

    found = returned_by_delegate(Model(forward), route, ["cumsum"], backend=UserOrderBackend)
    assert found == ["return [exp, cos, sin]"]


def test_a_mutation_does_not_count_as_the_users_first_output():
    def forward(self, x):
        new = self.total.add_(x)
        return new.sin(), new.cos().exp(), new

    model = Model(forward, total=nn.Buffer(torch.zeros(3)))
    assert returned_by_delegate(model, backend=UserOrderBackend, own_state=False) == ["return [sin, exp, add]"]


def test_an_owned_mutation_stays_first():
    model = Model(lambda self, x: gate(self, self.total.add_(x)), total=nn.Buffer(torch.zeros(3)))
    assert returned_by_delegate(model, backend=UserOrderBackend) == ["return [add, mul, sigmoid]"]


def test_a_branch_gives_the_order_under_control_flow():
    model = Model(lambda _, x: torch.cond(x.sum() > 0, lambda x: gate(_, x), lambda x: gate(_, x)[::-1], (x,)))
    found = returned_by_delegate(model, refused=["sum", "gt"], backend=UserOrderBackend)
    assert found == ["return [mul, sigmoid]", "return [sigmoid, mul]"]


def test_other_backends_keep_the_order_of_computation():
    assert returned_by_delegate(Model(gate)) == ["return [sigmoid, mul]"]


def test_xnnpack_runs_reordered_outputs(monkeypatch):
    monkeypatch.setattr(XnnpackBackend, "preserve_output_order", True, raising=False)
    edge = to_edge_transform_and_lower(torch.export.export(Model(gate), (X,)), partitioner=[XnnpackPartitioner()])
    ((lowered, _),) = delegates(edge.exported_program())
    assert lowered.original_module.graph_signature.user_outputs == ("aten_mul_tensor", "aten_sigmoid_default")
    assert_close(load_in_runtime(edge.to_executorch().buffer)["forward"](X), list(gate(None, X)))
