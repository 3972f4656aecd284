"""A user's git repository: reads its commits, and writes new ones with plumbing."""

import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

from fxpatch.errors import Refusal
from fxpatch.git import Git
from fxpatch.mark import marked_message
from fxpatch.merge import Changes, Files, updated
from fxpatch.patch import AUTHOR_EMAIL, AUTHOR_NAME, Patch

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

    def commit_patch(self, parent: str, changes: Changes, patch: Patch) -> str:
        message = marked_message(patch, self.files(parent, changes), updated({}, changes))
        return self.commit(parent, changes, message, patch.header("Date"))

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
