"""A pytest plugin that lets tests of torch_tensorrt run with no GPU: `-p tests.patches.tensorrt.plugin`."""

from contextlib import nullcontext

import pytest

from tests.patches.tensorrt import machine


def engines():
    """A context in which engines build and run: TensorRT's where it can, otherwise stand-ins."""
    if machine.REAL_ENGINES or not machine.WHOLE_PACKAGE:
        return nullcontext()
    from tests.patches.tensorrt.stand_in import stand_in_engines

    return stand_in_engines()


def pytest_collection():
    """Sets the stand-ins' lasting constants before the import of a patch's own test can copy them."""
    with engines():
        pass


@pytest.fixture(autouse=True, scope="module")
def _engines():
    with engines():
        yield
