"""Patches the packages of a Python environment in place, as one transaction."""

import json
import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from fxpatch import transaction
from fxpatch.catalog import Catalog, all_paths
from fxpatch.disk import locked
from fxpatch.errors import Refusal
from fxpatch.merge import with_endings_of
from fxpatch.patch import leaves_tree
from fxpatch.plan import Plan, State
from fxpatch.projects import PROJECTS, Project, project_of_distribution
from fxpatch.record import rewrite_record
from fxpatch.target import Sources, conflict_lines, plan_target
from fxpatch.transaction import Batch, Content, decode, encode, fingerprint

# In the .dist-info folder and listed in RECORD, so an upgrade or an uninstall takes it along.
UNDO = "fxpatch-undo.json"
_INTERPRETERS = ("bin/python", "bin/python3", "Scripts/python.exe", "python.exe")
# sys.path[0] is the current folder.
_PROBE = "import sys; del sys.path[0]; import json; print(json.dumps([sys.prefix, sys.base_prefix, sys.path]))"


def find_interpreter(target: Path) -> Path | None:
    return next((path for path in (target, *(target / name for name in _INTERPRETERS)) if path.is_file()), None)


@dataclass(frozen=True)
class Installed:
    project: Project
    dist_info: Path

    @property
    def site(self) -> Path:
        return self.dist_info.parent

    @property
    def version(self) -> str:
        return self.dist_info.stem.partition("-")[2]

    def path(self, repository_path: str) -> Path | None:
        member = self.project.wheel_path(repository_path)
        return self.site / member if member else None

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.site).as_posix()

    def undo(self) -> dict[str, object] | None:
        """What `apply` recorded, unless the package has been installed over since."""
        undo, record = self.dist_info / UNDO, self.dist_info / "RECORD"
        if not undo.exists() or (record.exists() and self.name_of(undo).encode() not in record.read_bytes()):
            return None
        stored: dict[str, object] = transaction.read_versioned(undo)
        return stored


class Environment:
    def __init__(self, interpreter: Path) -> None:
        self.interpreter = interpreter
        try:
            # Not resolved: a virtual environment's interpreter is a link to its base's.
            command = [str(interpreter.absolute()), "-E", "-B", "-c", _PROBE]
            answer = subprocess.run(command, capture_output=True, check=True, stdin=subprocess.DEVNULL, timeout=60)
            prefix, base_prefix, folders = json.loads(answer.stdout.splitlines()[-1])
        except (OSError, subprocess.SubprocessError, ValueError, IndexError):
            raise Refusal(f"{interpreter} does not run as a Python interpreter. Nothing was changed.") from None
        self._virtual_prefix = Path(prefix).resolve() if prefix != base_prefix else None
        self._sites = list(dict.fromkeys(Path(folder).resolve() for folder in folders if os.path.isdir(folder)))

    def status(self, catalog: Catalog) -> list[Plan]:
        return plan_target(catalog, [_sources(catalog, package) for package in self._packages()])

    def apply(self, catalog: Catalog, only: Sequence[str]) -> list[Plan]:
        with self._writing() as packages:
            sources = [_sources(catalog, package) for package in packages]
            plans = plan_target(catalog, sources, only)
            if conflicts := conflict_lines(plans):
                raise Refusal(
                    *conflicts,
                    "Nothing was changed. If an earlier fxpatch patched these files, run `fxpatch revert` first.",
                    "Otherwise reinstall the package, or name the patches that fit with --only.",
                )
            work = zip(packages, sources, plans, strict=True)
            self._commit(packages, [_patch(*each) for each in work if each[2].changes])
        return plans

    def revert(self) -> list[str]:
        with self._writing() as packages:
            reverted: list[str] = []
            batches: list[Batch] = []
            for package in packages:
                if undo := package.undo():
                    reverted += _patch_ids(undo)
                    batches.append(_restore(package, undo))
                elif (package.dist_info / UNDO).exists():
                    batches.append({package.dist_info / UNDO: None})
            self._commit(packages, batches)
        return reverted

    def _packages(self) -> list[Installed]:
        found: dict[Project, Installed] = {}
        for site in self._sites:
            for dist_info in sorted(site.glob("*.dist-info")):
                if project := project_of_distribution(dist_info.name.partition("-")[0]):
                    first = found.setdefault(project, Installed(project, dist_info))
                    if first.site == site and first.dist_info != dist_info:
                        raise Refusal(
                            f"{first.dist_info.name} and {dist_info.name} both claim the same files in {site}.",
                            "Nothing was changed. Uninstall both, then install one.",
                        )
        if not found:
            raise Refusal(f"{self.interpreter} has none of torch, torch-tensorrt and executorch installed.")
        return [found[project] for project in PROJECTS.values() if project in found]

    @contextmanager
    def _writing(self) -> Iterator[list[Installed]]:
        packages = self._packages()
        own = {p.site for p in packages if not self._virtual_prefix or p.site.is_relative_to(self._virtual_prefix)}
        with ExitStack() as locks:
            for site in sorted(own):
                locks.enter_context(locked(site))
            for site in sorted(own):
                transaction.recover(site)
            yield packages

    def _commit(self, packages: list[Installed], batches: list[Batch]) -> None:
        paths = [path for batch in batches for path in batch]
        for path in paths:
            if self._virtual_prefix and not path.parent.resolve().is_relative_to(self._virtual_prefix):
                raise Refusal(
                    f"{path} lies outside this virtual environment, so other environments may share it.",
                    "Nothing was changed. Run fxpatch on the interpreter that owns it first.",
                )
        if paths:
            transaction.commit(next(p.site for p in packages if paths[0].is_relative_to(p.site)), batches)


def _sources(catalog: Catalog, package: Installed) -> Sources:
    paths = {name: package.path(name) for name in all_paths(catalog.patches(package.project))}
    files = {name: path.read_bytes() for name, path in paths.items() if path and path.is_file()}
    if not files:
        raise Refusal(
            f"{package.dist_info.name} has none of the files that fxpatch patches. Nothing was changed.",
            "If it is an editable install, run fxpatch on its git checkout.",
        )
    return Sources(package.project, files, package.version)


def _bytecode(paths: Sequence[Path]) -> list[Path]:
    """Python checks bytecode by size and whole seconds, or not at all, so it cannot be left to notice."""
    return [cached for path in paths for cached in (path.parent / "__pycache__").glob(f"{path.stem}.*.pyc")]


def _patch_ids(undo: dict[str, object]) -> list[str]:
    ids = undo["patches"]
    assert isinstance(ids, list)
    return ids


def _entries(package: Installed, undo: dict[str, object]) -> dict[str, list[object]]:
    """Name to [the original, the fingerprint that we left], after checking that we would overwrite no one's edit."""
    entries = undo["files"]
    assert isinstance(entries, dict)
    for name, (original, left) in entries.items():
        expected = (left, fingerprint(decode(original)))
        if leaves_tree(name) or (left and fingerprint(Content.of(package.site / name)) not in expected):
            raise Refusal(
                f"{package.site / name} has changed since fxpatch patched it. Nothing was changed.",
                f"Undo that edit, or reinstall {package.project.distributions[0]}.",
            )
    return entries


def _patch(package: Installed, sources: Sources, plan: Plan) -> Batch:
    changes = {
        path: new for name, new in with_endings_of(sources.files, plan.changes).items() if (path := package.path(name))
    }
    changes |= dict.fromkeys(_bytecode(list(changes)))
    record, undo_path = package.dist_info / "RECORD", package.dist_info / UNDO

    earlier = package.undo() or {"patches": [], "files": {}}
    entries = _entries(package, earlier)
    for path, new in changes.items():
        original = entries.get(package.name_of(path), [encode(Content.of(path))])[0]
        entries[package.name_of(path)] = [original, fingerprint(None if new is None else Content(new))]
    if record.exists():
        # RECORD holds the hash of the undo file, so that cannot hold the hash of RECORD.
        entries.setdefault(package.name_of(record), [encode(Content.of(record)), None])
    patch_ids = _patch_ids(earlier) + [step.patch.id for step in plan.having(State.NEEDED)]
    changes[undo_path] = json.dumps({"format": transaction.FORMAT, "patches": patch_ids, "files": entries}).encode()
    if record.exists():
        changes[record] = rewrite_record(record.read_bytes(), {package.name_of(p): new for p, new in changes.items()})

    def content(path: Path, data: bytes) -> Content:
        # A new file is as readable as its package, whatever our umask.
        like = Content.of(path) or Content.of(package.dist_info / "METADATA")
        return Content(data, like.mode if like else None)

    return {path: None if new is None else content(path, new) for path, new in changes.items()}


def _restore(package: Installed, undo: dict[str, object]) -> Batch:
    originals = {package.site / name: decode(original) for name, (original, _) in _entries(package, undo).items()}
    return dict.fromkeys(_bytecode(list(originals))) | originals | {package.dist_info / UNDO: None}
