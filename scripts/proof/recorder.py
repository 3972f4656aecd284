"""A pytest plugin that records how each test ended, and the snapshots that it took."""

import json
import re
import traceback
from collections.abc import Generator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import expecttest
import pytest

_UPSTREAM = re.compile(r"[/\\](torch|torch_tensorrt|executorch)[/\\]|^<eval_with_key>")


@dataclass
class Result:
    path: str
    name: str
    outcome: str = "passed"
    """passed, skipped, fault, or error for a failure that says nothing about the fault."""
    message: str = ""
    fixed_upstream: str = ""
    snapshots: list[str] = field(default_factory=list)


_results: dict[str, Result] = {}
_running: list[Result] = []


def is_fault(error: BaseException, test_file: Path) -> bool:
    """An assertion, or anything but a failed import that upstream's code raised for the test."""
    if isinstance(error, ImportError | SyntaxError):
        return False
    if isinstance(error, AssertionError | pytest.fail.Exception):
        return True
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    below = files[files.index(str(test_file)) :] if str(test_file) in files else []
    return any(_UPSTREAM.search(name) for name in below if Path(name).parent != test_file.parent)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--record", type=Path, help="write each test's result here")


def pytest_configure() -> None:
    compare = expecttest.assert_expected_inline

    def record(actual: str, expect: str, skip: int = 0, **options: Any) -> None:
        _running[-1].snapshots.append(actual)
        compare(actual, expect, skip + 1, **options)

    expecttest.assert_expected_inline = record


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> None:
    mark = item.get_closest_marker("fixed_upstream")
    _running[:] = [Result(str(item.path), item.nodeid.partition("::")[2], fixed_upstream=mark.args[0] if mark else "")]
    _results[f"{item.path}::{_running[0].name}"] = _running[0]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    result = _running[-1]
    if report.skipped and result.outcome == "passed":
        result.outcome = "skipped"
    elif report.failed and result.outcome != "error":
        error = call.excinfo.value if call.excinfo else RuntimeError(report.longreprtext)
        result.outcome = "fault" if call.when == "call" and is_fault(error, item.path) else "error"
        result.message = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
    return report


def pytest_sessionfinish(session: pytest.Session, exitstatus: int) -> None:
    # With no file, the proof knows that collection or pytest itself failed.
    if exitstatus in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        session.config.getoption("--record").write_text(json.dumps([asdict(each) for each in _results.values()]))
