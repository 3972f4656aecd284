"""The collision tests must run on a machine that has no TensorRT at all."""

import subprocess
import sys
from pathlib import Path

HIDE_AND_TEST = """
import sys, pytest
sys.modules.update(dict.fromkeys(["tensorrt", "tensorrt_rtx", "dllist", "psutil"]))
sys.exit(pytest.main(["-q", "-p", "no:cacheprovider", sys.argv[1]]))
"""


def test_collisions_need_only_torch():
    tests = Path(__file__).with_name("test_collisions.py")
    done = subprocess.run([sys.executable, "-c", HIDE_AND_TEST, tests], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
