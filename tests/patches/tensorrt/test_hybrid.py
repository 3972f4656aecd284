"""Models that run partly in PyTorch, through real compile, save and load."""

import pytest
import torch
from expecttest import assert_expected_inline
from torch import nn
from torch._higher_order_ops import map as map_rows
from torch._higher_order_ops import while_loop

from tests.patches.tensorrt.hybrid import PARTITIONERS, Hybrid, Model, weight
from tests.patches.wiring import wiring


@pytest.mark.fixed_upstream("2.14")
def test_partition_reads_its_inputs_in_reverse():
    hybrid = Hybrid(Model(lambda m, x, y: (y - x).relu()), ["sub.Tensor"], dynamic=True)
    assert_expected_inline(
        wiring(hybrid.inlined()),
        """\
def forward(x, y):
    sub = sub(y, x)
    execute_engine = execute_engine([sub], self._run_on_acc_1_engine)
    getitem = getitem(execute_engine, 0)
    return [getitem]""",
    )
    hybrid.assert_round_trips()


def test_returned_weight_beside_one_of_a_like_name():
    model = Model(lambda m, x, y: ((x + y) * m.w, m.W), W=weight(), w=weight())
    hybrid = Hybrid(model, ["mul.Tensor"], dynamic=True)
    assert_expected_inline(
        wiring(hybrid.inlined()),
        """\
def forward(x, y):
    execute_engine = execute_engine([x, y], self._run_on_acc_0_engine)
    getitem = getitem(execute_engine, 0)
    mul = mul(getitem, self.w_gpu_1)
    return [mul, self.w]""",
    )
    hybrid.assert_round_trips()


def branch(m, x, y):
    return torch.cond(y.sum() > 0, torch.sin, torch.cos, (x + y,))


def loop(m, x, y):
    start = torch.zeros((), device=x.device), x + y
    return while_loop(lambda i, t: i < 3, lambda i, t: (i + 1, t * 2), start)[1].sigmoid()


def rows(m, x, y):
    return map_rows(lambda row: row.flip(0), x + y).sigmoid()


@pytest.mark.parametrize("partitioner", PARTITIONERS)
@pytest.mark.parametrize("function", [branch, loop, rows])
def test_control_flow_left_to_pytorch(function, partitioner):
    Hybrid(Model(function), ["sin.default", "flip.default"], partitioner=partitioner).assert_round_trips()


def test_global_partitioner_leaves_branches_beside_their_cond():
    hybrid = Hybrid(Model(branch), ["sin.default", "sum.dim_IntList", "sum.default", "gt.Scalar"], partitioner="global")
    assert_expected_inline(
        wiring(hybrid.compiled, submodules=False),
        """\
def forward(x, y):
    sum = sum(y)
    gt = gt(sum, 0)
    run_on_acc_0 = _run_on_acc_0(x, y)
    cond = cond(gt, self.true_graph_0, self.false_graph_0, [run_on_acc_0])
    getitem = getitem(cond, 0)
    return [getitem]""",
    )
    hybrid.assert_matches_eager(hybrid.compiled)


@pytest.mark.fixed_upstream("2.15")
def test_global_partitioner_keeps_a_folded_constant():
    model = Model(lambda m, x, y: (x * m.w.t()).add(y).sin(), w=weight(4, 3))
    hybrid = Hybrid(model, ["mul.Tensor"], partitioner="global", min_block_size=2)
    kept = hasattr(hybrid.compiled, "_frozen_param0")
    assert_expected_inline(
        f"{wiring(hybrid.compiled)}\n# has _frozen_param0: {kept}",
        """\
def forward(x, y):
    mul = mul(x, self._frozen_param0)
    run_on_acc_0 = _run_on_acc_0(mul, y)
    return [run_on_acc_0]
# has _frozen_param0: True""",
    )
    hybrid.assert_matches_eager(hybrid.compiled)


@pytest.mark.fixed_upstream("2.15")
def test_constants_among_the_compiled_outputs():
    hybrid = Hybrid(Model(lambda m, x, y: (x + y, None, 3)))
    assert_expected_inline(
        wiring(hybrid.compiled),
        """\
def forward(x, y):
    run_on_acc_0 = _run_on_acc_0(x, y)
    return [run_on_acc_0, None, 3]""",
    )
    hybrid.assert_matches_eager(hybrid.compiled)


@pytest.mark.since("2.13")
@pytest.mark.parametrize("route", ["inlined", "legacy"])
def test_saved_weights_load_by_their_own_names(route):
    model = Model(lambda m, x, y: m.block(m.block(x + y).relu()), block=nn.Sequential(nn.Linear(4, 4)))
    hybrid = Hybrid(model, ["linear.default"])
    module = hybrid.reloaded(route).module()

    model.block[0].reset_parameters()
    module.load_state_dict(model.state_dict())
    hybrid.assert_matches_eager(module)
