"""Replaces several files as one step that survives a kill.

The journal holds every new file whole. Until it is in place nothing has changed, and from then on any later run
can finish the work.
"""

import base64
import hashlib
import json
import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fxpatch.disk import write_synced
from fxpatch.errors import Refusal

JOURNAL = ".fxpatch-journal"
FORMAT = 1


@dataclass(frozen=True)
class Content:
    data: bytes
    mode: int | None = None
    mtime_ns: int | None = None

    @classmethod
    def of(cls, path: Path) -> "Content | None":
        if not path.is_file():
            return None
        status = path.stat()
        return cls(path.read_bytes(), stat.S_IMODE(status.st_mode), status.st_mtime_ns)


Batch = Mapping[Path, Content | None]
"""Files that belong together, such as one package's. None deletes a file."""


def encode(content: Content | None) -> Any:
    return content and [base64.b64encode(content.data).decode(), content.mode, content.mtime_ns]


def decode(value: Any) -> Content | None:
    return None if value is None else Content(base64.b64decode(value[0]), value[1], value[2])


def fingerprint(content: Content | None) -> str | None:
    return None if content is None else hashlib.sha256(content.data).hexdigest()


def read_versioned(path: Path) -> Any:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] == FORMAT:
            return stored
    except (ValueError, KeyError, TypeError):
        pass
    raise Refusal(f"{path} is damaged, or a later fxpatch wrote it. Nothing was changed. Upgrade or reinstall.")


def commit(folder: Path, batches: list[Batch]) -> None:
    """The caller holds the lock on `folder`, and has called `recover`."""
    after = {path: content for batch in batches for path, content in batch.items()}
    before = {path: Content.of(path) for path in after}
    entries = [
        {os.path.relpath(path, folder): [fingerprint(before[path]), encode(after[path])] for path in batch}
        for batch in batches
    ]
    journal = folder / JOURNAL
    try:
        _write({journal: Content(json.dumps({"format": FORMAT, "batches": entries}).encode())})
        _write(after)
    except BaseException:
        # If even this fails the journal stays, and the next run finishes the work.
        _write({path: old for path, old in before.items() if fingerprint(Content.of(path)) != fingerprint(old)})
        journal.unlink(missing_ok=True)
        raise
    journal.unlink()


def recover(folder: Path) -> None:
    """Finishes what a killed run began, but for batches whose files someone has replaced since."""
    journal = folder / JOURNAL
    _staged(journal).unlink(missing_ok=True)
    if not journal.exists():
        return
    for entries in read_versioned(journal)["batches"]:
        batch = {folder / name: decode(after) for name, (_, after) in entries.items()}
        for path in batch:
            _staged(path).unlink(missing_ok=True)
        if all(
            fingerprint(Content.of(folder / name)) in (before, fingerprint(batch[folder / name]))
            for name, (before, _) in entries.items()
            if not name.endswith(".pyc")  # Any import since may have rewritten these.
        ):
            _write(batch)
    journal.unlink()


def _staged(path: Path) -> Path:
    return path.with_name(f".{path.name}.fxpatch-new")


def _write(files: Batch) -> None:
    """Renames into place, so a hard link's other names keep their content."""
    try:
        for path, content in files.items():
            if content is not None:
                _stage(path, content)
        for path, content in files.items():
            if content is None:
                path.unlink(missing_ok=True)
            else:
                _staged(path).replace(path)
    finally:
        for path in files:
            with suppress(OSError):
                _staged(path).unlink(missing_ok=True)
                os.removedirs(path.parent)  # An empty folder would still import, as a namespace package.


def _stage(path: Path, content: Content) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_synced(staged := _staged(path), content.data)
    if content.mode is not None:
        staged.chmod(content.mode)
    if content.mtime_ns is not None:
        os.utime(staged, ns=(content.mtime_ns, content.mtime_ns))
