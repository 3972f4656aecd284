"""Times each fxpatch command as a user runs it, on a large package and a small one."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fxpatch.catalog import Catalog, Series
from fxpatch.checkout import BASE
from fxpatch.download import source_wheel
from fxpatch.errors import Refusal
from fxpatch.git import Git

REPEATS = 3


def measure_commands(release: list[Series]) -> Iterator[dict[str, Any]]:
    wheels = {series: source_wheel(series.pin, whole=True) for series in release}
    by_size = sorted(release, key=lambda series: wheels[series].stat().st_size)
    with tempfile.TemporaryDirectory(prefix="fxpatch-benchmark-") as name:
        folder = Path(name)
        shutil.copytree(Catalog().root, folder / "patches")
        for series in dict.fromkeys([by_size[-1], by_size[0]]):
            yield from _wheel(series, wheels[series], folder)
            yield from _checkout(series, folder)
        yield from _environment(list(wheels.values()), folder)
        for command in ("list", "lint"):
            yield _row(command, "all patches", [_fxpatch(folder, command) for _ in range(REPEATS)])


def _run(*command: object, expected: int = 0) -> tuple[float, float]:
    """Wall seconds and peak megabytes."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        if process.returncode != expected:
            output.seek(0)
            raise Refusal(f"{' '.join(map(str, command))} failed:", output.read().decode(errors="replace"))
    return seconds, usage.ru_maxrss / 1024


def _fxpatch(folder: Path, *arguments: object, expected: int = 0) -> tuple[float, float]:
    return _run(sys.executable, "-m", "fxpatch", "--patches", folder / "patches", *arguments, expected=expected)


def _row(command: str, target: str, runs: list[tuple[float, float]]) -> dict[str, Any]:
    return {"command": command, "target": target, "seconds": min(runs)[0], "megabytes": max(each[1] for each in runs)}


def _wheel(series: Series, wheel: Path, folder: Path) -> Iterator[dict[str, Any]]:
    target, out = f"{series}, {wheel.stat().st_size / 1e6:.0f} MB", folder / "out"
    runs = []
    for _ in range(REPEATS):
        runs.append(_fxpatch(folder, "wheel", wheel, "-o", out))
        shutil.rmtree(out)
    unpack = _run(sys.executable, "-m", "wheel", "unpack", wheel, "-d", out)
    pack = _run(sys.executable, "-m", "wheel", "pack", next(out.iterdir()), "-d", out)
    shutil.rmtree(out)
    yield _row("wheel", target, runs) | {"baseline": unpack[0] + pack[0]}


def _checkout(series: Series, folder: Path) -> Iterator[dict[str, Any]]:
    project, work = series.pin.project.name, folder / "work"
    release = next(
        name for name, pins in Catalog().releases().items() if pins.get(series.pin.project) == series.pin.version
    )
    runs: dict[str, list[tuple[float, float]]] = {}
    for _ in range(REPEATS):
        timed = {"checkout": _fxpatch(folder, "checkout", project, work, "--release", release)}
        timed["export"] = _fxpatch(folder, "export", work)
        Git(work)("reset", "-q", "--hard", BASE)
        timed |= _cycle(folder, work)
        timed["rebase --dry-run"] = _fxpatch(folder, "rebase", project, series.pin.version, "--dry-run")
        shutil.rmtree(work)
        for command, run in timed.items():
            runs.setdefault(command, []).append(run)
    yield from (_row(command, f"checkout of {series}", each) for command, each in runs.items())


def _environment(wheels: list[Path], folder: Path) -> Iterator[dict[str, Any]]:
    venv.create(env := folder / "env", symlinks=True)
    for wheel in wheels:
        shutil.unpack_archive(wheel, sysconfig.get_path("purelib", "venv", {"base": env}), "zip")
    cycles = [_cycle(folder, env) for _ in range(REPEATS)]
    yield from (
        _row(command, "environment with the release", [each[command] for each in cycles]) for command in cycles[0]
    )


def _cycle(folder: Path, target: Path) -> dict[str, tuple[float, float]]:
    return {
        "status, stock": _fxpatch(folder, "status", target, expected=1),
        "apply": _fxpatch(folder, "apply", target),
        "status, patched": _fxpatch(folder, "status", target),
        "revert": _fxpatch(folder, "revert", target),
    }
