"""One patch file: what `git format-patch` wrote, and what its trailers say."""

import email.parser
import email.policy
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath, PureWindowsPath

from fxpatch.errors import Refusal
from fxpatch.projects import Project

AUTHOR_NAME, AUTHOR_EMAIL = "fxpatch", "fxpatch@fxpatch.invalid"
NAME = r"[a-z0-9]+(?:-[a-z0-9]+)*"


def leaves_tree(path: str) -> bool:
    return "\\" in path or bool(PureWindowsPath(path).anchor) or ".." in PurePosixPath(path).parts


def is_test(path: str) -> bool:
    return not {"test", "tests"}.isdisjoint(path.split("/")[:-1])


@dataclass(frozen=True)
class Patch:
    project: Project
    filename: str
    """NAME.patch, or NAME@VERSION.patch for a variant."""
    text: str

    @property
    def name(self) -> str:
        return self.filename.removesuffix(".patch").partition("@")[0]

    @property
    def id(self) -> str:
        return f"{self.project.name}/{self.name}"

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @cached_property
    def _parts(self) -> tuple[str, str, str]:
        parts = re.fullmatch(r"From \w+ .*?\n(.*?\n)\n(.*?)^---\n.*?^(diff --git .*)", self.text, re.DOTALL | re.M)
        if not parts:
            raise Refusal(f"{self.project.name}/{self.filename} is not the output of git format-patch.")
        return parts[1], parts[2], parts[3]

    def header(self, name: str) -> str:
        return str(email.parser.HeaderParser(policy=email.policy.default).parsestr(self._parts[0])[name] or "")

    @cached_property
    def subject(self) -> str:
        return self.header("Subject")

    @property
    def message(self) -> str:
        return f"{self.subject}\n\n{self._parts[1]}".strip()

    @property
    def diff(self) -> str:
        return self._parts[2]

    def trailers(self, key: str) -> list[str]:
        last_paragraph = self._parts[1].strip().rpartition("\n\n")[2]
        return re.findall(rf"^{key}: *(.*\S)", last_paragraph, re.MULTILINE | re.IGNORECASE)

    @property
    def requires(self) -> list[str]:
        return [name if "/" in name else f"{self.project.name}/{name}" for name in self.trailers("Requires")]

    @cached_property
    def paths(self) -> tuple[str, ...]:
        paths = []
        for line in re.findall(r"^diff --git .*", self.diff, re.MULTILINE):
            match = re.fullmatch(r"diff --git a/(.+) b/\1", line)
            if not match or leaves_tree(match[1]):
                raise Refusal(f"{self.project.name}/{self.filename} renames a file or leaves the tree: {line}")
            paths.append(match[1])
        return tuple(paths)

    @cached_property
    def new_tests(self) -> tuple[str, ...]:
        created = re.findall(r"^diff --git a/(.+) b/\1\nnew file mode", self.diff, re.MULTILINE)
        return tuple(filter(is_test, created))

    @cached_property
    def code_paths(self) -> tuple[str, ...]:
        """The files that decide whether a target has the patch: it may have the fix without the test."""
        return tuple(path for path in self.paths if path not in self.new_tests)
