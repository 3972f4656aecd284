"""BERT and Llama, cut by several partitioners."""

import pytest
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge, to_edge_transform_and_lower
from executorch.exir.backend.canonical_partitioners.all_node_partitioner import AllNodePartitioner
from torch.testing import assert_close

from tests.patches.executorch.contracts import check_boundaries
from tests.patches.executorch.interpreter import Method
from tests.patches.executorch.lowering import UserOrderBackend, WiringBackend, all_but, delegates, load_in_runtime
from tests.patches.executorch.models import INPUTS, exported

pytestmark = pytest.mark.parametrize("name", ["bert", "llama"])


def test_every_delegate_gets_its_inputs_in_order(name):
    source, expected = exported(name)
    edge = to_edge(source)
    whole = edge.to_backend(AllNodePartitioner(WiringBackend.__name__, []))
    ((lowered, _),) = delegates(whole.exported_program())
    assert lowered.original_module.graph_signature.user_inputs == ("input_ids", "attention_mask")

    first = edge.to_backend(all_but("_softmax", "bmm"))
    both = first.to_backend(all_but("_softmax", backend=UserOrderBackend))
    assert 1 < len(delegates(first.exported_program())) < len(delegates(both.exported_program()))
    for manager in whole, first, both:
        check_boundaries(manager.exported_program())
        assert_close(Method(manager.exported_program())(*INPUTS), [expected])


def test_xnnpack_matches_eager(name):
    source, expected = exported(name)
    edge = to_edge_transform_and_lower(source, partitioner=[XnnpackPartitioner()])
    assert len(delegates(edge.exported_program())) > 1
    check_boundaries(edge.exported_program())
    assert_close(load_in_runtime(edge.to_executorch().buffer)["forward"](*INPUTS), [expected], atol=1e-4, rtol=1e-4)
