"""A user's git repository: reads commits, writes them with plumbing, and moves HEAD in one recoverable step."""

import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from fxpatch.disk import locked, write_synced
from fxpatch.errors import Refusal
from fxpatch.git import Git
from fxpatch.merge import Changes, Files, with_lf
from fxpatch.patch import AUTHOR_EMAIL, AUTHOR_NAME

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "am or rebase",
}


def project_identity(role: str) -> dict[str, str]:
    return {f"GIT_{role}_NAME": AUTHOR_NAME, f"GIT_{role}_EMAIL": AUTHOR_EMAIL}


class Repository:
    def __init__(self, folder: Path) -> None:
        self.git = Git(Path(Git(folder)("rev-parse", "--show-toplevel")))
        self.git_dir = Path(self.git("rev-parse", "--absolute-git-dir"))
        self._journal = self.git_dir / "fxpatch-move"
        self._sign = self.git.setting("--type=bool", "commit.gpgSign") == "true"

    def head(self) -> str:
        return self.git("rev-parse", "--verify", "HEAD^{commit}")

    def files(self, commit: str, paths: Iterable[str]) -> Files:
        return self.git.blobs({path: f"{commit}:{path}" for path in paths})

    def changed_paths(self, old: str, new: str) -> list[str]:
        return self.git.fields("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)

    def uncommitted(self, *options: str) -> list[str]:
        return [line[3:] for line in self.git.fields("status", "--porcelain", "-z", "--no-renames", "-uall", *options)]

    def check_idle(self) -> None:
        for name, operation in _UNFINISHED.items():
            if (self.git_dir / name).exists():
                raise Refusal(f"A git {operation} is in progress. Nothing was changed. Finish or abort it first.")

    @contextmanager
    def writing(self) -> Iterator[str]:
        """Gives HEAD, once the repository is ours alone and whole."""
        with locked(self.git_dir):
            self.check_idle()
            self._recover()
            yield self.head()

    def commit(self, parent: str, changes: Changes, message: str, date: str | None = None) -> str:
        """Makes a commit by the project that no ref points at. The index and the work tree stay as they are."""
        entries = self.git.fields("ls-tree", "-z", parent, "--", *changes)
        modes = {entry.partition("\t")[2]: entry.split()[0] for entry in entries}
        lines = []
        for path, content in changes.items():
            blob = self.git("hash-object", "-w", "--stdin", stdin=content or b"")
            lines.append(f"{'0' if content is None else modes.get(path, '100644')} {blob}\t{path}\0")
        with tempfile.TemporaryDirectory(prefix="fxpatch-") as folder:
            index = str(Path(folder, "index"))
            self.git("read-tree", parent, GIT_INDEX_FILE=index)
            self.git("update-index", "-z", "--index-info", stdin="".join(lines).encode(), GIT_INDEX_FILE=index)
            tree = self.git("write-tree", GIT_INDEX_FILE=index)
        identity = project_identity("AUTHOR") | ({"GIT_AUTHOR_DATE": date} if date else {})
        if not self.git.succeeds("var", "GIT_COMMITTER_IDENT"):
            identity |= project_identity("COMMITTER")
        command = "-c", "i18n.commitEncoding=UTF-8", "commit-tree", tree, "-p", parent
        if self._sign:
            signed = self.git.attempt(*command, "-S", stdin=message.encode(), **identity)
            if not signed.returncode:
                return signed.stdout.decode().strip()
            print("git could not sign with your key, so these commits are unsigned.", file=sys.stderr)
            self._sign = False
        return self.git(*command, "--no-gpg-sign", stdin=message.encode(), **identity)

    def move(self, old: str, new: str, reason: str) -> None:
        """Moves HEAD, the index and the work tree from `old` to `new`, or leaves all three as they were."""
        paths = self.changed_paths(old, new)
        if paths and (dirty := self.uncommitted("--ignored", "--", *paths)):
            raise Refusal(
                f"There is uncommitted work in {', '.join(dirty)}, which this would change.",
                "The checkout is as it was. Commit or stash that work, then run again.",
            )
        self.git.attempt("update-index", "-q", "--refresh")
        self.git("read-tree", "--dry-run", "-m", "-u", "--no-recurse-submodules", old, new)
        try:
            write_synced(self._journal, f"{old} {new}\n".encode())
            self.git("read-tree", "-m", "-u", "--no-recurse-submodules", old, new)
            # git only warns when it cannot delete a file.
            if paths and (stuck := self.git.fields("ls-files", "-z", "--others", "--modified", "--", *paths)):
                raise Refusal(f"git could not write {', '.join(stuck)}.")
            self.git("update-ref", "-m", reason, "HEAD", new, old)
        except Refusal as refusal:
            raise Refusal(str(refusal), "The checkout is as it was. Mend that, then run again.") from None
        finally:
            self._recover()

    def _recover(self) -> None:
        """Takes back a move that did not reach HEAD."""
        if not self._journal.exists():
            return
        journal = self._journal.read_text()
        if journal.endswith("\n") and (ends := journal.split())[0] == self.head():
            self._take_back(ends[0], ends[1])
        self._journal.unlink()

    def _take_back(self, old: str, new: str) -> None:
        if not (paths := self.changed_paths(old, new)):
            return
        before, after = with_lf(self.files(old, paths)), with_lf(self.files(new, paths))
        on_disk = {path: file.read_bytes() for path in paths if (file := self.git.folder / path).is_file()}
        for path, content in with_lf(on_disk).items():
            # A file that git was cut off in is the start of one of the two.
            if not any(files.get(path, b"").startswith(content) for files in (before, after)):
                raise Refusal(
                    f"An earlier fxpatch was interrupted here, and {path} has been edited since.",
                    f"Save that edit elsewhere and run `git checkout HEAD -- {path}`, then run again.",
                )
        self.git("reset", "-q", old, "--", *paths)
        for path in on_disk.keys() - before.keys():
            (self.git.folder / path).unlink()
        if stale := self.git.fields("ls-files", "-z", "--modified", "--", *paths):
            self.git("checkout-index", "--force", "--index", "--", *stale)
