"""Finds the snapshots in the tests' sources, now and at a base commit."""

import ast
from collections.abc import Mapping
from pathlib import Path

from fxpatch.errors import Refusal
from fxpatch.git import Git

Key = tuple[str, str, int]
"""File, test function, and which of its snapshots."""


def changed_since(root: Path, base: str) -> dict[Key, tuple[str | None, str | None]]:
    git = Git(root)
    if not git.succeeds("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}"):
        raise Refusal(f"{base} is not a commit of this clone. Fetch it, then run again.")
    names = git.fields("ls-tree", "-r", "-z", "--name-only", base, "--", "tests/patches")
    old = _snapshots(git.blobs({name: f"{base}:{name}" for name in names if name.endswith(".py")}))
    new = _snapshots(
        {path.relative_to(root).as_posix(): path.read_bytes() for path in root.glob("tests/patches/**/*.py")}
    )
    return {key: (old.get(key), new.get(key)) for key in sorted({*old, *new}) if old.get(key) != new.get(key)}


def _snapshots(files: Mapping[str, bytes]) -> dict[Key, str]:
    found = {}
    for path, source in files.items():
        for function in (each for each in ast.walk(ast.parse(source)) if isinstance(each, ast.FunctionDef)):
            calls = (each for each in ast.walk(function) if isinstance(each, ast.Call))
            literals = [call.args[1] for call in calls if ast.unparse(call.func).endswith("assert_expected_inline")]
            for index, literal in enumerate(sorted(literals, key=lambda each: each.lineno)):
                if isinstance(literal, ast.Constant):
                    found[path, function.name, index] = str(literal.value)
    return found
