"""Torch-TensorRT's and ExecuTorch's subclasses partition alike on the faster base class."""

import importlib
import importlib.util

import pytest
from torch.fx.passes.infra.partitioner import CapabilityBasedPartitioner
from torch.fx.passes.operator_support import create_op_support

from tests.patches.pytorch.cuts import all_but, listing
from tests.patches.pytorch.models import decoder
from tests.patches.pytorch.random_cuts import lacking

pytestmark = pytest.mark.since("2.13")

SUPPORT = create_op_support(lambda _, node: all_but("attention", "rsqrt")(node))


@pytest.fixture(scope="module")
def gm():
    return decoder(2).graph_module


def needs(package):
    return pytest.mark.skipif(importlib.util.find_spec(package) is None, reason=f"this release has no {package}")


def check_same_partitions(make, monkeypatch):
    fast = listing(make().propose_partitions())
    slow_base = lacking("partitioner-linear-time", "partitioner").partitioner.CapabilityBasedPartitioner
    for method in "__init__", "_is_node_supported", "propose_partitions":
        monkeypatch.setattr(CapabilityBasedPartitioner, method, getattr(slow_base, method))
    assert len(fast) > 1
    assert fast == listing(make().propose_partitions())


@needs("torch_tensorrt")
def test_tensorrt_partitioner(gm, monkeypatch):
    if not importlib.import_module("tests.patches.tensorrt.machine").WHOLE_PACKAGE:
        pytest.skip("torch_tensorrt needs TensorRT to import")
    from torch_tensorrt.dynamo.partitioning._global_partitioner import TRTPartitioner

    check_same_partitions(lambda: TRTPartitioner(gm, SUPPORT, min_block_size=3), monkeypatch)


@needs("executorch")
@pytest.mark.parametrize("grouped", [False, True])
def test_executorch_group_partitioner(gm, grouped, monkeypatch):
    from executorch.exir.backend.canonical_partitioners.group_partitioner import GroupBasedPartitioner

    groups = [[node, *node.users] for node in gm.graph.nodes if grouped and node.name.startswith("silu")]
    check_same_partitions(lambda: GroupBasedPartitioner(gm, SUPPORT, True, node_groups=groups), monkeypatch)
