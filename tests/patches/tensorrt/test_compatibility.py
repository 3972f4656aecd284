"""Patched and stock packages, side by side."""

import json
import subprocess
import sys

import pytest

from tests.patches.tensorrt import compatibility


@pytest.mark.since("2.13")
def test_stock_loads_our_programs_and_its_own_keep_their_interface(tmp_path):
    from proof.variants import variant

    compatibility.save_all(tmp_path)
    with variant(()) as stock:
        done = subprocess.run([sys.executable, "-m", compatibility.__name__, tmp_path], env=stock, capture_output=True)

    assert done.returncode == 0, done.stderr.decode()
    assert compatibility.interfaces() == json.loads((tmp_path / "interfaces.json").read_text())
