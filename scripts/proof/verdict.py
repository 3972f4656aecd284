"""Decides from recorded test results whether a patch is proved."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from packaging.version import Version

from proof.claims import Claim
from proof.recorder import Result

STOCK, WITHOUT, PATCHED = "stock", "without", "patched"
_WHERE = {STOCK: "on stock", WITHOUT: "with the patch left out", PATCHED: "with the series"}


@dataclass(frozen=True)
class Run:
    named: list[Result]
    own: list[Result]
    """Of the regression test inside the patch."""
    crash: str = ""
    """pytest's output, if it could not run the tests."""


def objections(claim: Claim, runs: Mapping[str, Run], release: str) -> Iterator[str]:
    for state, run in runs.items():
        if run.crash:
            yield f"The tests did not run {_WHERE[state]}:\n{run.crash}"
        elif state == PATCHED:
            yield from _must_pass(run)
        elif not claim.benchmarks and not (claim.companion and state == STOCK):
            yield from _must_fail(run, _WHERE[state], release)


def _ran(results: list[Result]) -> list[Result]:
    return [result for result in results if result.outcome != "skipped"]


def _must_pass(run: Run) -> Iterator[str]:
    for title, results in ("named test", _ran(run.named)), ("test inside the patch", _ran(run.own)):
        if not results:
            yield f"No {title} ran with the series."
        for result in results:
            if result.outcome != "passed":
                yield f"{result.name} fails with the series: {result.message}"


def _must_fail(run: Run, where: str, release: str) -> Iterator[str]:
    named = [
        each for each in _ran(run.named) if not each.fixed_upstream or Version(release) < Version(each.fixed_upstream)
    ]
    for title, results in ("named test", named), ("test inside the patch", run.own):
        if not any(result.outcome == "fault" for result in results):
            yield f"No {title} shows the fault {where}. Has upstream absorbed the patch?"
    for result in named:
        if result.outcome == "passed":
            yield f"{result.name} passes {where}."
    for result in named + run.own:
        if result.outcome == "error":
            yield f"{result.name} breaks {where}, but not from the fault: {result.message}"
