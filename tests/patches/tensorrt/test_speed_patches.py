"""A speed patch changes no result: the series with it against the series without it."""

import pytest

from tests.patches.tensorrt import architectures, workloads
from tests.patches.tensorrt.hybrid import Hybrid
from tests.patches.tensorrt.machine import exporter

pytest.importorskip("hypothesis")

from hypothesis import given

from tests.patches.baseline import without_patch
from tests.patches.fuzzing import seeded
from tests.patches.tensorrt.random_graphs import parents

pytestmark = pytest.mark.since("2.13")


def contents(tensors):
    return [(name, type(value), value.tolist()) for name, value in tensors if hasattr(value, "tolist")]


def inlined(version, parent):
    module = version.transform(parent)
    return module.code, contents(module.state_dict(keep_vars=True).items()), contents(module.named_buffers())


def lifted(version, parent):
    module = exporter.transform(parent)
    module, signature, state_dict, constants = version.lift(module, workloads.unlifted_signature(module))
    return str(module.graph), str(signature), contents(state_dict.items()), contents(constants.items())


STEPS = {"inline": inlined, "lift": lifted}


def assert_same(step, parent):
    slow = without_patch(f"torch-tensorrt/{step}-linear-time", exporter.__name__)
    assert STEPS[step](exporter, parent) == STEPS[step](slow, parent)


@pytest.fixture(scope="module")
def decoder():
    model, inputs = architectures.decoder()
    return Hybrid(model, ["linear.default", "mul.Tensor"], inputs=inputs).compiled


@pytest.mark.parametrize("step", STEPS)
@seeded(40)
@given(parents())
def test_random_graphs(step, parent):
    assert_same(step, parent)


@pytest.mark.parametrize("step", STEPS)
def test_real_model(step, decoder):
    assert_same(step, decoder)
