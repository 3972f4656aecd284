"""The engine cache, whose key leaned on the first-use order of a partition's inputs."""

import pytest
import torch
from expecttest import assert_expected_inline

from tests.patches.tensorrt.graphs import aten, build
from tests.patches.tensorrt.hybrid import Model
from tests.patches.wiring import wiring

# isort: split
from torch_tensorrt.dynamo import CompilationSettings, partitioning
from torch_tensorrt.dynamo._engine_cache import BaseEngineCache
from torch_tensorrt.dynamo.conversion._ConverterRegistry import DYNAMO_CONVERTERS


def partition_and_key(function):
    module = torch.export.export(Model(function), (torch.ones(3), torch.ones(3))).module(check_guards=False)
    parent, _ = partitioning.global_partition(module, min_block_size=1)
    inputs = partitioning.construct_submodule_inputs(parent._run_on_acc_0)
    return parent, BaseEngineCache.get_hash(parent._run_on_acc_0, inputs, CompilationSettings())


@pytest.mark.fixed_upstream("2.15")
def test_cache_does_not_serve_the_mirror_image(monkeypatch):
    # The registry keeps the operators that the last compile left to PyTorch.
    monkeypatch.setattr(DYNAMO_CONVERTERS, "disallowed_targets", set())
    cached, cached_key = partition_and_key(lambda m, x, y: x - y)
    parent, key = partition_and_key(lambda m, x, y: y - x)
    if key == cached_key:
        parent._run_on_acc_0 = cached._run_on_acc_0

    assert_expected_inline(
        wiring(parent),
        """\
def forward(x, y):
    run_on_acc_0 = _run_on_acc_0(x, y)
    return [run_on_acc_0]
def _run_on_acc_0(x, y):
    sub = sub(y, x)
    return sub""",
    )
    assert parent(torch.ones(3), torch.zeros(3)).tolist() == [-1, -1, -1]


def test_cache_key_follows_edges_and_not_names():
    def key(function):
        return BaseEngineCache.get_hash(build(function), [], CompilationSettings())

    original = key(lambda g, x, y: aten.mul.Tensor(aten.sub.Tensor(x, y), x))
    assert key(lambda g, p, q: aten.mul.Tensor(aten.sub.Tensor(p, q), p)) == original
    assert key(lambda g, x, y: aten.mul.Tensor(aten.sub.Tensor(x, y), y)) != original
