"""What a delegate's call returns, and what the metadata says that it returns."""

import pytest
import torch
from executorch.exir import EdgeProgramManager
from executorch.exir.backend.backend_api import to_backend
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.executorch.interpreter import two_runs
from tests.patches.executorch.lowering import ROUTES, Model, all_but, delegates, edge_program, lower_as_method, named
from tests.patches.wiring import wiring


def accumulate(self, x):
    self.total.add_(x)
    return self.total.sum()


def accumulator():
    return edge_program(Model(accumulate, total=nn.Buffer(torch.zeros(3))), torch.ones(3))


def shapes(node):
    return [list(value.shape) for value in node.meta["val"]]


def test_an_owned_mutation_is_not_among_the_outputs():
    program = lower_as_method(accumulator(), all_but())
    ((_, call),) = delegates(program)
    facts = f"# call yields {shapes(call)}\n# program yields {shapes(program.graph.output_node())}"
    assert_expected_inline(
        f"{wiring(program.graph_module)}\n{facts}",
        """\
def forward(x):
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, x)
    getitem = getitem(executorch_call_delegate, 0)
    return [getitem]
# call yields [[]]
# program yields [[]]""",
    )
    assert_close(two_runs(program, torch.ones(3)), [[torch.tensor(3.0)], [torch.tensor(6.0)]])


def test_a_delegate_does_not_describe_the_outputs_of_its_parent():
    program = to_backend(edge_program(Model(lambda _, x: x.sin().sum()), torch.ones(3)), named("sin"))
    ((lowered, _),) = delegates(program)
    assert shapes(lowered.original_module.graph.output_node()) == [[3]]
    assert shapes(program.graph.output_node()) == [[]]


def doubled_rows():
    shapes = [{0: torch.export.Dim("rows", max=8)}]
    return edge_program(Model(lambda _, x: x.view(x.shape[0] * 2)), torch.ones(3, 2), dynamic_shapes=shapes)


def test_a_size_is_unpacked_from_the_results():
    program = lower_as_method(doubled_rows(), named("sym_size"))
    assert_expected_inline(
        wiring(program.graph_module),
        """\
def forward(x):
    executorch_call_delegate = executorch_call_delegate(self.lowered_module_0, x)
    getitem = getitem(executorch_call_delegate, 0)
    mul = mul(getitem, 2)
    view_copy = view_copy(x, [mul])
    return [view_copy]""",
    )
    assert_close(program.module()(torch.ones(4, 2)), torch.ones(8))


@pytest.mark.parametrize("route", ROUTES)
def test_a_delegated_size_is_emitted(route):
    emitted = EdgeProgramManager(route(doubled_rows(), named("sym_size"))).to_executorch().executorch_program
    assert len(emitted.execution_plan[0].delegates) == 1
