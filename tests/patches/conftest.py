"""What the three suites share: devices, releases and seeds."""

import importlib.util

import pytest
import torch

from tests.patches.releases import at_least

# Some releases have torch alone.
collect_ignore = [
    folder
    for folder, package in {"executorch": "executorch", "tensorrt": "torch_tensorrt"}.items()
    if importlib.util.find_spec(package) is None
]

# Read before any harness replaces the CUDA probes.
HAS_GPU = torch.cuda.is_available()


def pytest_runtest_setup(item):
    for mark in item.iter_markers("since"):
        if not at_least(mark.args[0]):
            pytest.skip(f"carried to release {mark.args[0]} and later")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item):
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _gpu(request):
    if request.node.get_closest_marker("cuda") and not HAS_GPU:
        stop = pytest.fail if request.config.getoption("--require-cuda") else pytest.skip
        stop("no CUDA device")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    return torch.device(request.param)
