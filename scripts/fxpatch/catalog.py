"""Reads the patches folder: releases, pins, series and patches."""

import hashlib
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w
from packaging.version import InvalidVersion, Version

from fxpatch.errors import Refusal
from fxpatch.patch import NAME, Patch
from fxpatch.projects import PROJECTS, Project, project_named

PIN_FORMAT = 1
PACKAGED = Path(__file__).parent / "patches"


@dataclass(frozen=True)
class Pin:
    project: Project
    version: str
    wheels: dict[str, str]
    """File name to SHA-256."""
    files: dict[str, str] = field(default_factory=dict)
    """Repository path to git blob id, which is empty where this version has no such file."""
    commit: str = ""
    revision: int = 0
    digest: str = ""
    """Of the series, when the revision was last raised."""

    def __str__(self) -> str:
        return f"{self.project.name} {self.version}"

    @property
    def tag(self) -> str:
        return f"v{self.version}"

    def dump(self) -> bytes:
        values = {"format": PIN_FORMAT, "commit": self.commit, "revision": self.revision, "digest": self.digest}
        tables = {"files": dict(sorted(self.files.items())), "wheels": dict(sorted(self.wheels.items()))}
        return tomli_w.dumps(values | tables).encode()


@dataclass(frozen=True, eq=False)
class Series:
    pin: Pin
    patches: tuple[Patch, ...]

    def __str__(self) -> str:
        return str(self.pin)

    @property
    def digest(self) -> str:
        return hashlib.sha256("".join(patch.sha256 for patch in self.patches).encode()).hexdigest()

    @property
    def needs_new_revision(self) -> bool:
        return self.digest != self.pin.digest

    def dump(self) -> bytes:
        return "".join(f"{patch.filename}\n" for patch in self.patches).encode()


def code_paths(patches: Iterable[Patch]) -> list[str]:
    return sorted({path for patch in patches for path in patch.code_paths})


def all_paths(patches: Iterable[Patch]) -> list[str]:
    return sorted({path for patch in patches for path in patch.paths})


def parse_version(text: str, source: object) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise Refusal(f"{source}: {text!r} is not a version.") from None


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8. Save it as UTF-8.") from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path} is not valid TOML: {error}") from None


def _is_table(value: object, pattern: str) -> bool:
    return isinstance(value, dict) and all(isinstance(v, str) and re.fullmatch(pattern, v) for v in value.values())


class Catalog:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or (PACKAGED if PACKAGED.is_dir() else Path(__file__).parents[2] / "patches")
        if not (self.root / "releases.toml").is_file():
            raise Refusal(f"{self.root} is not a patches folder: it has no releases.toml.")
        self._series: dict[Project, list[Series]] = {}

    def folder(self, project: Project) -> Path:
        return self.root / project.name

    def pin_path(self, pin: Pin) -> Path:
        return self.folder(pin.project) / f"{pin.version}.toml"

    def series_path(self, pin: Pin) -> Path:
        return self.pin_path(pin).with_suffix(".series")

    def patch_path(self, patch: Patch) -> Path:
        return self.folder(patch.project) / patch.filename

    def pins(self, project: Project) -> list[Pin]:
        """Oldest first."""
        paths = sorted(self.folder(project).glob("*.toml"), key=lambda path: parse_version(path.stem, path))
        return [self._read_pin(project, path) for path in paths]

    def pin(self, project: Project, version: str) -> Pin | None:
        return next((pin for pin in self.pins(project) if pin.version == version), None)

    def series(self, project: Project) -> list[Series]:
        """Oldest first."""
        if project not in self._series:
            pins = [pin for pin in self.pins(project) if self.series_path(pin).exists()]
            self._series[project] = [Series(pin, self._read_series(pin)) for pin in pins]
        return self._series[project]

    def series_for(self, project: Project, version: str) -> Series:
        known = {series.pin.version: series for series in self.series(project)}
        if version not in known:
            raise Refusal(f"There is no series for {project.name} {version}. There is one for {', '.join(known)}.")
        return known[version]

    def patches(self, project: Project) -> list[Patch]:
        """Every variant that a series lists."""
        return list(dict.fromkeys(patch for series in self.series(project) for patch in series.patches))

    def releases(self) -> dict[str, dict[Project, str]]:
        """Oldest first."""
        path = self.root / "releases.toml"
        tables = _read_toml(path)
        for name, versions in tables.items():
            if not _is_table(versions, r"\S+"):
                raise Refusal(f'{path}: write release {name} as ["X.Y"], then lines like pytorch = "X.Y.Z".')
        names = sorted(tables, key=lambda name: parse_version(name, path))
        return {name: {project_named(key): version for key, version in tables[name].items()} for name in names}

    def release(self, name: str | None) -> list[Series]:
        """With no name, the newest release that has every project."""
        releases = self.releases()
        name = name or max(reversed(releases), key=lambda name: len(releases[name]), default="")
        if name not in releases:
            raise Refusal(f"Unknown release {name}. Choose from {', '.join(releases)}.")
        return [self.series_for(project, version) for project, version in releases[name].items()]

    def resolve(self, name: str) -> str:
        """A patch's id, from that id, its name or its file name."""
        project, _, stem = name.lower().removeprefix("patches/").rpartition("/")
        stem = stem.removesuffix(".patch").partition("@")[0]
        for candidate in PROJECTS.values():
            if project in ("", candidate.name) and any(patch.name == stem for patch in self.patches(candidate)):
                return f"{candidate.name}/{stem}"
        raise Refusal(f"There is no patch named {name}. Nothing was changed. `fxpatch list` shows the names.")

    def _read_pin(self, project: Project, path: Path) -> Pin:
        values = _read_toml(path)
        if (found := values.pop("format", None)) != PIN_FORMAT:
            raise Refusal(f"{path} has format {found!r}, and this fxpatch reads `format = {PIN_FORMAT}`.")
        kinds = {"wheels": dict, "files": dict, "commit": str, "revision": int, "digest": str}
        for key, value in values.items():
            if type(value) is not kinds.get(key):
                raise Refusal(f"{path}: {key} is not a key of a pin, or its value is of the wrong type.")
        if not values.get("wheels") or not _is_table(values["wheels"], "[0-9a-f]{64}"):
            raise Refusal(f"{path}: [wheels] must give each wheel's SHA-256, as 64 lower-case hex digits.")
        if not _is_table(values.get("files", {}), "|[0-9a-f]{40}"):
            raise Refusal(f"{path}: [files] must give each file's blob id, as 40 lower-case hex digits.")
        return Pin(project, path.stem, **values)

    def _read_series(self, pin: Pin) -> tuple[Patch, ...]:
        path = self.series_path(pin)
        patches: dict[str, Patch] = {}
        for number, line in enumerate(_read_text(path).splitlines(), 1):
            if not (filename := line.strip()) or filename.startswith("#"):
                continue
            if not re.fullmatch(rf"{NAME}(@[\w.]+)?\.patch", filename) or not (path.parent / filename).is_file():
                raise Refusal(f"{path}, line {number}: there is no patch file {filename!r} beside the series.")
            patch = Patch(pin.project, filename, _read_text(path.parent / filename))
            if patches.setdefault(patch.name, patch) is not patch:
                raise Refusal(f"{path}, line {number}: {patch.name} is listed twice.")
        return tuple(patches.values())
