"""A backend gets the model's inputs in the model's order."""

import pytest
import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from expecttest import assert_expected_inline
from torch import nn
from torch.testing import assert_close

from tests.patches.executorch.lowering import all_but, delegates, load_in_runtime, seen_by_backend


class MaskFirst(nn.Module):
    def forward(self, input_ids, attention_mask):
        return attention_mask.sigmoid() - input_ids


class BesideAnIntermediate(nn.Module):
    def forward(self, input_ids, attention_mask):
        return input_ids.cumsum(0) * attention_mask - input_ids


def lower(model, partitioner):
    inputs = torch.randn(2, 3), torch.randn(2, 3)
    return to_edge_transform_and_lower(torch.export.export(model, inputs), partitioner=[partitioner]), inputs


@pytest.mark.fixed_upstream("2.14")
def test_preprocess_sees_the_inputs_in_order():
    edge, inputs = lower(MaskFirst(), all_but())
    assert_expected_inline(
        seen_by_backend(edge.exported_program()),
        """\
def forward(input_ids, attention_mask):
    sigmoid = sigmoid(attention_mask)
    sub = sub(sigmoid, input_ids)
    return [sub]""",
    )
    assert_close(edge.exported_program().module()(*inputs), MaskFirst()(*inputs))


def test_preprocess_sees_the_inputs_in_order_beside_an_intermediate():
    edge, inputs = lower(BesideAnIntermediate(), all_but("cumsum"))
    assert_expected_inline(
        seen_by_backend(edge.exported_program()),
        """\
def forward(aten_cumsum_default, input_ids, attention_mask):
    mul = mul(aten_cumsum_default, attention_mask)
    sub = sub(mul, input_ids)
    return [sub]""",
    )
    assert_close(edge.exported_program().module()(*inputs), BesideAnIntermediate()(*inputs))


@pytest.mark.parametrize("model", [MaskFirst(), BesideAnIntermediate()], ids=lambda model: type(model).__name__)
def test_xnnpack_runs_the_ordered_delegate(model):
    edge, inputs = lower(model, XnnpackPartitioner())
    ((lowered, _),) = delegates(edge.exported_program())
    assert lowered.original_module.graph_signature.user_inputs[-2:] == ("input_ids", "attention_mask")
    assert_close(load_in_runtime(edge.to_executorch().buffer)["forward"](*inputs), [model(*inputs)])
