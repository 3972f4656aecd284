"""Lowering returns a new program and leaves the old one as it was."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.executorch.lowering import ROUTES, Model, all_but, edge_program, load_in_runtime
from tests.patches.wiring import wiring


def with_constants(program):
    return f"{wiring(program.graph_module)}\n# constants: {sorted(program.constants)}"


def projection():
    return Model(
        lambda self, x: nn.functional.linear(x, self.weight, self.bias),
        weight=torch.randn(3, 3),
        bias=nn.Buffer(torch.randn(3), persistent=False),
    )


@pytest.mark.fixed_upstream("2.14")
def test_xnnpack_leaves_the_exported_program_whole():
    model, x = projection(), torch.randn(2, 3)
    program = torch.export.export(model, (x,))
    to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()])
    assert_expected_inline(
        with_constants(program),
        """\
def forward(b_bias, c_weight, x):
    linear = linear(x, c_weight, b_bias)
    return [linear]
# constants: ['bias', 'weight']""",
    )
    assert_close(program.module()(x), model(x))


@pytest.mark.parametrize("route", ROUTES)
def test_an_edge_program_can_be_lowered_twice(route):
    model, x = projection(), torch.randn(2, 3)
    program = edge_program(model, x)
    for _ in range(2):
        lowered = route(program, all_but())
        assert_expected_inline(
            with_constants(program),
            """\
def forward(b_bias, c_weight, x):
    permute_copy = permute_copy(c_weight, [1, 0])
    addmm = addmm(b_bias, x, permute_copy)
    return [addmm]
# constants: ['bias', 'weight']""",
        )
        assert not lowered.constants
        assert_close(lowered.module()(x), model(x))


@pytest.mark.fixed_upstream("2.14")
def test_one_program_serves_a_lowered_method_and_a_portable_one():
    model, x = projection(), torch.randn(2, 3)
    programs = dict.fromkeys(("lowered", "portable"), torch.export.export(model, (x,)))
    edge = to_edge_transform_and_lower(programs, partitioner={"lowered": [XnnpackPartitioner()]})
    methods = load_in_runtime(edge.to_executorch().buffer)
    assert_close({name: method(x) for name, method in methods.items()}, {name: [model(x)] for name in programs})
