"""What each patch claims: the tests that it names in its suite's proofs.toml."""

import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from fxpatch.patch import Patch
from proof.variants import ROOT

SUITES = {"pytorch": "pytorch", "torch-tensorrt": "tensorrt", "executorch": "executorch"}


@dataclass(frozen=True)
class Claim:
    patch: Patch
    tests: tuple[str, ...]
    """pytest's names for them, with absolute paths."""
    companion: bool = False
    benchmarks: tuple[str, ...] = ()


def manifest(project: str) -> Path:
    return ROOT / "tests/patches" / SUITES[project] / "proofs.toml"


def claim_of(patch: Patch, projects: Collection[str]) -> Claim:
    """A test in another project's suite counts only where the release has that project."""
    absent = {manifest(project).parent.resolve() for project in SUITES if project not in projects}
    path = manifest(patch.project.name)
    entry = tomllib.loads(path.read_text(encoding="utf-8")).get(patch.name, {})
    split = [test.partition("::") for test in entry.get("tests", [])]
    located = [((path.parent / file).resolve(), separator + name) for file, separator, name in split]
    tests = tuple(f"{file}{name}" for file, name in located if file.parent not in absent)
    return Claim(patch, tests, entry.get("companion", False), tuple(entry.get("benchmarks", [])))
