"""A runtime cache saves itself when it is collected, which can be in the middle of another model's trace."""

from types import SimpleNamespace

import pytest
import torch
from expecttest import assert_expected_inline

from tests.patches.tensorrt.hybrid import Model
from tests.patches.wiring import wiring

# isort: split
from torch_tensorrt import runtime

pytestmark = pytest.mark.since("2.13")


def export_while_dropping(caches):
    def function(m, x, y):
        caches.clear()
        return x - y

    return torch.export.export(Model(function), (torch.ones(3), torch.ones(3)))


def test_collected_cache_adds_no_node(tmp_path):
    program = export_while_dropping([runtime.RuntimeCache(str(tmp_path / "cache"), autosave_on_del=True)])

    assert_expected_inline(
        wiring(program.graph_module),
        """\
def forward(x, y):
    sub = sub(x, y)
    return [sub]""",
    )


def test_collected_cache_is_still_written(tmp_path):
    caches = [runtime.RuntimeCache(str(path := tmp_path / "cache"), autosave_on_del=True)]
    kernels = torch.tensor(list(b"kernels"), dtype=torch.uint8)
    caches[0]._handle = SimpleNamespace(path=str(path), serialize=lambda: kernels)

    export_while_dropping(caches)

    assert path.exists() and path.read_bytes() == b"kernels"
