"""Runs the backend tests that ExecuTorch's wheel ships, and fails on any that only stock passes.

Arguments, if any, replace the default paths inside the `executorch` package.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

import pytest

from fxpatch.errors import Refusal
from proof.variants import variant

# The operators of the suite that take or yield several tensors, where order can go wrong.
_OPERATORS = "add", "cat", "div", "index_put", "linear", "masked_fill", "split", "stack", "sub"

# From 1.6 on, the wheel ships only the operator suite.
DEFAULT_PATHS = (
    "exir/backend/test",
    "exir/program/test/test_fake_program.py",
    "exir/tests/test_delegate.py",
    *(f"backends/test/suite/operators/test_{name}.py" for name in _OPERATORS),
)


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """This module is also a plugin. Of the suite's flows it keeps plain XNNPACK, which the wheel can run."""
    items[:] = [
        item
        for item in items
        if all(mark.name == "flow_xnnpack" for mark in item.iter_markers() if mark.name.startswith("flow_"))
    ]


def pytest_runtest_setup() -> None:
    """Both sides draw the same random inputs."""
    import torch

    torch.manual_seed(0)


def outcomes(only: Collection[str] | None, paths: Sequence[str]) -> dict[str, str]:
    with variant(only) as variables, tempfile.TemporaryDirectory(prefix="fxpatch-backends-") as folder:
        package = Path(variables["PYTHONPATH"].split(os.pathsep)[0], "executorch")
        shipped = [str(package / path) for path in paths if (package / path).exists()]
        if not shipped:
            raise Refusal(f"The wheel has none of these tests: {', '.join(paths)}")
        record = Path(folder, "results.json")
        command = [sys.executable, "-m", "pytest", "-q", "--tb=line", "--continue-on-collection-errors"]
        command += ["-c", os.devnull, f"--rootdir={package}", "-p", "no:cacheprovider"]
        command += ["-p", "proof.backend_tests", "-p", "proof.recorder", f"--record={record}"]
        done = subprocess.run([*command, *shipped], cwd=folder, env=variables, capture_output=True, text=True)
        if not record.exists():
            raise Refusal("pytest did not finish:", (done.stdout + done.stderr)[-2000:])
        return {
            f"{Path(result['path']).relative_to(package)}::{result['name']}": result["outcome"]
            for result in json.loads(record.read_text())
        }


def main(paths: Sequence[str]) -> int:
    stock, patched = outcomes((), paths), outcomes(None, paths)
    for title, side in ("stock", stock), ("patched", patched):
        print(f"{title}: {list(side.values()).count('passed')} of {len(side)} tests pass")
    passing = [name for name, outcome in stock.items() if outcome == "passed"]
    if not passing:
        print("No test passes on stock, so the comparison shows nothing.")
    broken = [name for name in passing if patched.get(name) != "passed"]
    for name in broken:
        print(f"Only stock passes {name}")
    return int(bool(broken) or not passing)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:] or DEFAULT_PATHS))
    except Refusal as refusal:
        sys.exit(str(refusal))
