"""Times a case with the whole series, and beside that with fewer patches."""

import json
import subprocess
import sys
from collections.abc import Collection
from typing import Any

from fxpatch.errors import Refusal
from proof.claims import SUITES
from proof.variants import variant


def case_names(project: str) -> list[str]:
    return _ask_worker(None, SUITES[project])


def measure_case(project: str, name: str, baseline: Collection[str], *, quick: bool = False) -> list[dict[str, Any]]:
    """`baseline` holds the patches of the slow side. `quick` takes one small size."""
    arguments = SUITES[project], name, "quick" if quick else "all"
    return [
        {key: after[key] for key in ("name", "title", "unit", "size")}
        | {"seconds": [before["seconds"], after["seconds"]], "megabytes": [before["megabytes"], after["megabytes"]]}
        | {"ratio": before["seconds"] / after["seconds"]}
        for before, after in zip(_ask_worker(baseline, *arguments), _ask_worker(None, *arguments), strict=True)
    ]


def _ask_worker(only: Collection[str] | None, *arguments: str) -> list[Any]:
    with variant(only) as variables:
        command = [sys.executable, "-m", "benchmark.worker", *arguments]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise Refusal(f"The benchmark {' '.join(arguments)} failed:", done.stderr[-2000:])
    return list(json.loads(done.stdout.splitlines()[-1]))
