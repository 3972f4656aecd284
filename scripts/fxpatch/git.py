"""Runs git: in a user's repository with their settings, or in a scratch folder with none."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fxpatch.errors import Refusal

# A hook or an alias that calls us exports these, and they would point git at another repository.
_REDIRECTS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
_NO_SURPRISES = (f"core.hooksPath={os.devnull}", "log.showSignature=false", "color.ui=false", "gc.auto=0")


def _user_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTS}


@dataclass(frozen=True)
class Git:
    folder: Path
    environment: Mapping[str, str] = field(default_factory=_user_environment)

    def attempt(self, *args: str, stdin: bytes = b"", **variables: str) -> subprocess.CompletedProcess[bytes]:
        settings = [part for setting in _NO_SURPRISES for part in ("-c", setting)]
        command = ["git", "-C", str(self.folder), "--no-optional-locks", *settings, *args]
        try:
            return subprocess.run(command, input=stdin, capture_output=True, env={**self.environment, **variables})
        except FileNotFoundError:
            raise Refusal("git is not on PATH. Nothing was changed. Install git and run again.") from None

    def succeeds(self, *args: str, stdin: bytes = b"") -> bool:
        return self.attempt(*args, stdin=stdin).returncode == 0

    def output(self, *args: str, stdin: bytes = b"", **variables: str) -> bytes:
        result = self.attempt(*args, stdin=stdin, **variables)
        if result.returncode:
            raise Refusal(f"git {args[0]} failed:", result.stderr.decode(errors="replace").strip())
        return result.stdout

    def __call__(self, *args: str, stdin: bytes = b"", **variables: str) -> str:
        return self.output(*args, stdin=stdin, **variables).decode(errors="replace").removesuffix("\n")

    def fields(self, *args: str) -> list[str]:
        """The output of a command that was given -z."""
        return self(*args).split("\0")[:-1]

    def setting(self, *args: str) -> str:
        return self.attempt("config", *args).stdout.decode(errors="replace").strip()

    def blobs(self, names: Mapping[str, str]) -> dict[str, bytes]:
        """Looks up each value of `names` as an object, and leaves out those that are no blob here."""
        stream = self.output("cat-file", "--batch", stdin="".join(f"{name}\n" for name in names.values()).encode())
        found, position = {}, 0
        for key in names:
            end = stream.index(b"\n", position)
            header, position = stream[position:end].split(), end + 1
            if header[-1].isdigit():
                if header[1] == b"blob":
                    found[key] = stream[position : position + int(header[-1])]
                position += int(header[-1]) + 1
        return found


def isolated(folder: Path) -> Git:
    """A git that reads no configuration, so that its output is the same for every user."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "XDG_"))}
    environment |= {
        "HOME": str(folder),
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_ATTR_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(folder.resolve().parent),
    }
    return Git(folder, environment)


@contextmanager
def scratch(files: Mapping[str, bytes]) -> Iterator[Git]:
    """A temporary folder that holds `files`."""
    with tempfile.TemporaryDirectory(prefix="fxpatch-") as folder:
        for name, content in files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(content)
        yield isolated(Path(folder))
