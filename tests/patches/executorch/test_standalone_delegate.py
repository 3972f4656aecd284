"""`LoweredBackendModule.program()` takes and returns what the delegate does."""

import torch
from executorch.backends.xnnpack.xnnpack_preprocess import XnnpackBackend
from executorch.exir.backend.backend_api import to_backend
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.executorch.lowering import Model, WiringBackend, edge_program, load_in_runtime


def test_an_owned_constant_is_not_an_input():
    model, x = Model(lambda self, x: x - self.offset, offset=torch.randn(3)), torch.randn(3)
    lowered = to_backend(XnnpackBackend.__name__, edge_program(model, x), [])
    assert_close(load_in_runtime(lowered.buffer())["forward"](x), [model(x)])


def test_an_owned_mutation_is_not_an_output():
    model = Model(lambda self, x: self.total.add_(x).repeat(2), total=nn.Buffer(torch.zeros(3)))
    lowered = to_backend(WiringBackend.__name__, edge_program(model, torch.ones(3)), [])
    (plan,) = lowered.program().execution_plan
    facts = f"# the program takes {len(plan.inputs)} and returns {len(plan.outputs)}"
    assert_expected_inline(
        f"{lowered.processed_bytes.decode()}\n{facts}",
        """\
def forward(b_total, x):
    add = add(b_total, x)
    repeat = repeat(add, [2])
    return [add, repeat]
# the program takes 1 and returns 1""",
    )
    assert [plan.values[index].val.sizes for index in plan.outputs] == [[6]]
