"""Locks and staging folders that leave nothing behind."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK = ".fxpatch-lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits for any other run on `folder`. A killed run's lock is released by the system."""
    from filelock import FileLock, Timeout  # Slow to import, and `status` takes no lock.

    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        print(f"Waiting for another fxpatch to finish in {folder}", file=sys.stderr)
        lock.acquire()
    try:
        yield
    finally:
        # filelock retries when it wins a file that was unlinked. On Windows it unlinks the file itself.
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Locks `folder` and gives an empty folder inside it, from which finished work is renamed into place.

    Whatever a killed run left there is dropped, and folders made for work that failed are removed again.
    """
    missing = [parent for parent in (folder, *folder.parents) if not parent.exists()]
    partial = folder / ".fxpatch-partial"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            try:
                yield partial
            finally:
                shutil.rmtree(partial, ignore_errors=True)
    except BaseException:
        for parent in missing:
            with suppress(OSError):
                parent.rmdir()
        raise


def write_synced(path: Path, content: bytes) -> None:
    """Writes a new file, never through a link that stands at `path`."""
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
