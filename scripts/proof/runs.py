"""Runs the tests of some patches in one process, on one variant of the installed release."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from fxpatch.patch import Patch
from fxpatch.stock import stages
from proof.claims import Claim
from proof.recorder import Result
from proof.variants import ROOT, installed_series, variant
from proof.verdict import Run


def run_claims(claims: Sequence[Claim], only: Collection[str] | None) -> dict[str, Run]:
    """The claims are of one project. Returns each patch's share of the results."""
    with tempfile.TemporaryDirectory(prefix="fxpatch-proof-") as name, variant(only) as variables:
        folder = Path(name).resolve()
        own = {claim.patch.id: _write_own_tests(claim.patch, folder) for claim in claims}
        tests = dict.fromkeys(test for claim in claims for test in (*claim.tests, *own[claim.patch.id]))
        command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-c", str(ROOT / "pyproject.toml")]
        command += ["-p", "no:cacheprovider", "-p", "proof.recorder", f"--record={folder / 'results.json'}"]
        if claims[0].patch.project.name == "torch-tensorrt":
            command += ["-p", "tests.patches.tensorrt.plugin"]
        variables.pop("EXPECTTEST_ACCEPT", None)
        # A fault may be a hang, but a test is expected to cut that short itself.
        done = subprocess.run(
            [*command, *tests], cwd=folder, env=variables, capture_output=True, text=True, timeout=1800
        )
        if not (folder / "results.json").exists():
            return {claim.patch.id: Run([], [], (done.stdout + done.stderr)[-2000:] or "no output") for claim in claims}
        results = [Result(**each) for each in json.loads((folder / "results.json").read_text())]
    return {c.patch.id: Run(_among(results, c.tests), _among(results, own[c.patch.id])) for c in claims}


def _write_own_tests(patch: Patch, folder: Path) -> list[str]:
    (series,) = (series for series in installed_series() if patch in series.patches)
    files = stages(series)[-1]
    for path in patch.new_tests:
        (folder / Path(path).name).write_bytes(files[path])
    return [str(folder / Path(path).name) for path in patch.new_tests]


def _among(results: list[Result], tests: Sequence[str]) -> list[Result]:
    starts = tuple(test + boundary for test in tests for boundary in ("::", "["))
    return [result for result in results if f"{result.path}::{result.name}::".startswith(starts)]
