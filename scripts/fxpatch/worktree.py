"""Moves a checkout's HEAD, index and files to another commit, as one step that survives a kill."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from fxpatch.disk import locked, write_synced
from fxpatch.errors import Refusal
from fxpatch.git import Git
from fxpatch.merge import with_lf
from fxpatch.repository import Repository

_OUR_LOCK = b"Held by fxpatch, whose next run removes it.\n"


class Worktree:
    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._journal = repository.git_dir / "fxpatch-move"

    @contextmanager
    def writing(self) -> Iterator[str]:
        """Gives HEAD, once the checkout is ours alone and whole."""
        with locked(self.repository.git_dir):
            self.repository.check_idle()
            self._recover()
            yield self.repository.head()

    def move(self, old: str, new: str, reason: str) -> None:
        paths = self.repository.changed_paths(old, new)
        if paths and (dirty := self.repository.uncommitted("--ignored", "--", *paths)):
            raise Refusal(
                f"There is uncommitted work in {', '.join(dirty)}, which this would change.",
                "The checkout is as it was. Commit or stash that work, then run again.",
            )
        try:
            with self._index() as git:
                git.attempt("update-index", "-q", "--refresh")
                git("read-tree", "--dry-run", "-m", "-u", "--no-recurse-submodules", old, new)
                write_synced(self._journal, f"{old} {new}\n".encode())
                git("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
                # git only warns when it cannot delete a file.
                if paths and (stuck := git.fields("ls-files", "-z", "--others", "--modified", "--", *paths)):
                    raise Refusal(f"git could not write {', '.join(stuck)}.")
            self.repository.git("update-ref", "-m", reason, "HEAD", new, old)
        except Refusal as refusal:
            raise Refusal(str(refusal), "The checkout is as it was. Mend that, then run again.") from None
        finally:
            self._recover()

    @contextmanager
    def _index(self) -> Iterator[Git]:
        """Holds git's index lock and works on a copy. A killed git's own lock could not be told from a live one's."""
        index, lock, copy = (self.repository.git_dir / name for name in ("index", "index.lock", "fxpatch-index"))
        try:
            file = lock.open("xb")
        except FileExistsError:
            raise Refusal(f"Another git is running here, or one crashed and left {lock}.") from None
        try:
            with file:
                file.write(_OUR_LOCK)
            # With its time, which git compares with the files' own.
            shutil.copy2(index, copy)
            git = self.repository.git
            yield Git(git.folder, {**git.environment, "GIT_INDEX_FILE": str(copy)})
            copy.replace(index)
        finally:
            self._release_index()

    def _release_index(self) -> None:
        for name in ("fxpatch-index.lock", "fxpatch-index", "index.lock"):
            (self.repository.git_dir / name).unlink(missing_ok=True)

    def _recover(self) -> None:
        """Takes back a move that did not reach HEAD."""
        lock = self.repository.git_dir / "index.lock"
        if lock.exists() and lock.read_bytes() == _OUR_LOCK:
            self._release_index()
        if self._journal.exists():
            journal = self._journal.read_text()
            if journal.endswith("\n") and (ends := journal.split())[0] == self.repository.head():
                self._take_back(ends[0], ends[1])
            self._journal.unlink()

    def _take_back(self, old: str, new: str) -> None:
        if not (paths := self.repository.changed_paths(old, new)):
            return
        root = self.repository.git.folder
        before, after = (with_lf(self.repository.files(commit, paths)) for commit in (old, new))
        on_disk = with_lf({path: (root / path).read_bytes() for path in paths if (root / path).is_file()})
        for path, content in on_disk.items():
            # A file that git was cut off in is the start of one of the two.
            if not any(files.get(path, b"").startswith(content) for files in (before, after)):
                raise Refusal(
                    f"An earlier fxpatch was interrupted here, and {path} has been edited since.",
                    "Move that file elsewhere, then run again.",
                )
        for path in on_disk.keys() - before.keys():
            (root / path).unlink()
        with self._index() as git:
            git("reset", "-q", old, "--", *paths)
            if stale := git.fields("ls-files", "-z", "--modified", "--", *paths):
                git("checkout-index", "--force", "--index", "--", *stale)
