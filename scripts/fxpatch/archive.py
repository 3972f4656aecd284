"""Opens a wheel for reading, after checking that it is one."""

import hashlib
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from fxpatch.errors import Refusal
from fxpatch.patch import leaves_tree
from fxpatch.projects import Project

# Members that we unpack are Python sources and metadata. The largest real one is under 2 MiB.
MAX_MEMBER_BYTES = 32 << 20


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Archive:
    path: Path
    zip: zipfile.ZipFile
    dist_info: str

    def read(self, member: str) -> bytes:
        if self.zip.getinfo(member).file_size > MAX_MEMBER_BYTES:
            raise Refusal(f"{self.path.name}: {member} is over the limit of {MAX_MEMBER_BYTES >> 20} MiB.")
        return self.zip.read(member)

    def files(self, project: Project, paths: Iterable[str]) -> dict[str, bytes]:
        """Those of the repository's `paths` that the wheel holds."""
        members = {path: project.wheel_path(path) for path in paths}
        return {path: self.read(name) for path, name in members.items() if name and name in self.zip.NameToInfo}


@contextmanager
def open_wheel(path: Path) -> Iterator[Archive]:
    try:
        with zipfile.ZipFile(path) as file:
            yield Archive(path, file, _check_members(path, file.namelist()))
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise Refusal(f"{path.name} is cut off or damaged ({error}). Download or build it again.") from None


def _check_members(path: Path, names: list[str]) -> str:
    for name, count in Counter(names).items():
        if count > 1:
            raise Refusal(f"{path.name} holds {name} {count} times, so it is not a valid wheel.")
        # Parsing 13,000 paths would be a fifth of the time it takes to patch torch.
        if (".." in name or ":" in name or "\\" in name or name.startswith("/")) and leaves_tree(name):
            raise Refusal(f"{path.name} has a member whose path leaves the tree: {name!r}.")
    folders = {top for name in names if (top := name.partition("/")[0]).endswith(".dist-info")}
    if len(folders) != 1 or not {f"{min(folders)}/{name}" for name in ("METADATA", "RECORD")} <= set(names):
        raise Refusal(f"{path.name} is not a wheel: it needs one .dist-info folder, with METADATA and RECORD.")
    return folders.pop()
