"""Applies and merges patches on files held in memory. git does the work, with no fuzz."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import cache

from fxpatch.git import scratch
from fxpatch.patch import Patch

Files = Mapping[str, bytes]
"""Repository path to content. A path that is not a key does not exist."""
Changes = dict[str, bytes | None]


class Conflict(Exception):
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = list(paths)


def blob_id(content: bytes | None) -> str:
    if content is None:
        return ""
    return hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()


def updated(files: Files, changes: Mapping[str, bytes | None]) -> dict[str, bytes]:
    return {path: content for path, content in {**files, **changes}.items() if content is not None}


def difference(before: Files, after: Files) -> Changes:
    return {path: after.get(path) for path in sorted({*before, *after}) if before.get(path) != after.get(path)}


def _is_crlf(content: bytes) -> bool:
    return 0 < content.count(b"\r\n") == content.count(b"\n")


def with_lf(files: Files) -> dict[str, bytes]:
    return {path: text.replace(b"\r\n", b"\n") if _is_crlf(text) else text for path, text in files.items()}


def with_endings_of(originals: Files, changes: Changes) -> Changes:
    """Undoes `with_lf`. A new file follows the others."""
    crlf = {path: _is_crlf(content) for path, content in originals.items()}
    return {
        path: content.replace(b"\n", b"\r\n") if content and crlf.get(path, all(crlf.values())) else content
        for path, content in changes.items()
    }


@cache
def _git_apply(diff: str, paths: tuple[str, ...], contents: tuple[bytes | None, ...], reverse: bool) -> Changes | None:
    with scratch(updated({}, dict(zip(paths, contents, strict=True)))) as git:
        options = ["--whitespace=nowarn", *(f"--include={path}" for path in paths), *["--reverse"] * reverse]
        result = git.attempt("apply", *options, stdin=diff.encode())
        # Running out of room says nothing about the patch.
        if b"No space left" in result.stderr or result.returncode < 0:
            raise OSError(f"git apply could not finish: {result.stderr.decode(errors='replace').strip()}")
        if result.returncode:
            return None
        return {path: (git.folder / path).read_bytes() if (git.folder / path).exists() else None for path in paths}


def _apply(files: Files, patch: Patch, paths: tuple[str, ...], reverse: bool) -> Files | None:
    changes = _git_apply(patch.diff, paths, tuple(map(files.get, paths)), reverse)
    return None if changes is None else updated(files, changes)


def applied(files: Files, patch: Patch) -> Files | None:
    """The files with the patch, or None unless every hunk fits exactly. A test that is there already stays."""
    return _apply(files, patch, tuple(p for p in patch.paths if p not in patch.new_tests or p not in files), False)


def unapplied(files: Files, patch: Patch) -> Files | None:
    return _apply(files, patch, patch.code_paths, True)


def merged(files: Files, before: Files, after: Files, paths: Iterable[str]) -> Files:
    """Merges the change from `before` to `after` into `files`, three-way."""
    changes: Changes = {}
    conflicts = []
    for path in paths:
        ours, base, theirs = files.get(path), before.get(path), after.get(path)
        if theirs in (ours, base):
            continue
        if ours == base:
            changes[path] = theirs
        elif ours is None or base is None or theirs is None:
            conflicts.append(path)
        else:
            with scratch({"ours": ours, "base": base, "theirs": theirs}) as git:
                result = git.attempt("merge-file", "--stdout", "ours", "base", "theirs")
            changes[path] = result.stdout
            conflicts += [path] * bool(result.returncode)
    if conflicts:
        raise Conflict(conflicts)
    return updated(files, changes)
