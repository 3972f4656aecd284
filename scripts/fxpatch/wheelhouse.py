"""Fills an output folder with a set of patched wheels, their checksums and their constraints, or leaves it alone."""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from fxpatch.archive import sha256_of
from fxpatch.catalog import Catalog
from fxpatch.disk import staging
from fxpatch.download import fetch, wheel_for
from fxpatch.errors import Refusal
from fxpatch.wheel import Built, patch_wheel

CONSTRAINTS, CHECKSUMS = "constraints.txt", "SHA256SUMS"
_HEADER = "# Written by fxpatch: these wheels are patched to work together.\n"
_CHECKSUM = re.compile(r"([0-9a-f]{64})  (\S+fxpatch\.\d+-\S+\.whl)")


def fetch_release(
    catalog: Catalog, release: str | None, python: tuple[int, ...] | None
) -> tuple[dict[Path, str | None], list[str]]:
    """The stock wheels with their hashes, and a note for each project that has none for this platform."""
    wheels: dict[Path, str | None] = {}
    notes = []
    for series in catalog.release(release):
        if filename := wheel_for(series.pin, python):
            wheels[fetch(series.pin, filename)] = series.pin.wheels[filename]
        else:
            notes.append(f"{series} has no wheel for this platform and Python, so the set lacks it.")
    if not wheels:
        raise Refusal(*notes, "Choose another Python with --python, or name wheel files.")
    return wheels, notes


def build(catalog: Catalog, wheels: Mapping[Path, str | None], folder: Path, *, extend: bool) -> list[Built]:
    """With `extend`, the set keeps the other packages that an earlier run put in `folder`."""
    if len({path.name for path in wheels}) < len(wheels):
        raise Refusal("Two of these wheels have the same file name. Give each its own output folder.")
    with staging(folder) as partial:
        earlier = _earlier_checksums(folder)
        with ThreadPoolExecutor() as pool:
            built = list(pool.map(lambda path: patch_wheel(catalog, path, partial, wheels[path]), wheels))
        checksums = {each.path.name: sha256_of(each.path) for each in built}
        versions = _versions(checksums)
        for filename, digest in earlier.items():
            name, version, _, _ = parse_wheel_filename(filename)
            if extend and (folder / filename).is_file() and versions.setdefault(name, str(version)) == str(version):
                checksums.setdefault(filename, digest)

        # `==` would also admit another local build of the same version.
        constraints = _HEADER + "".join(f"{name}==={version}\n" for name, version in sorted(versions.items()))
        (partial / CONSTRAINTS).write_bytes(constraints.encode())
        (partial / CHECKSUMS).write_bytes(
            "".join(f"{sha}  {name}\n" for name, sha in sorted(checksums.items())).encode()
        )
        # uv unpacks a wheel again whenever its file is new, so an equal one stays.
        names = [each.path.name for each in built]
        changed = [
            name for name in names if not (folder / name).is_file() or sha256_of(folder / name) != checksums[name]
        ]
        _publish(partial, folder, [*changed, CHECKSUMS, CONSTRAINTS])
    return [replace(each, path=folder / each.path.name) for each in built]


def _publish(partial: Path, folder: Path, names: list[str]) -> None:
    new = [name for name in names if not (folder / name).exists()]
    try:
        for name in names:
            (partial / name).replace(folder / name)
    except BaseException:
        for name in new:
            (folder / name).unlink(missing_ok=True)
        raise


def _versions(filenames: Mapping[str, str]) -> dict[str, str]:
    versions: dict[str, str] = {}
    for filename in filenames:
        name, version, _, _ = parse_wheel_filename(filename)
        if versions.setdefault(name, str(version)) != str(version):
            raise Refusal(f"One set cannot pin both {name} {versions[name]} and {version}. Give each its own folder.")
    return versions


def _earlier_checksums(folder: Path) -> dict[str, str]:
    """Also refuses to overwrite a file of the user's that has one of our two names."""
    constraints, checksums = (
        path.read_text(errors="replace") if path.exists() else "" for path in (folder / CONSTRAINTS, folder / CHECKSUMS)
    )
    for name, foreign in (
        (CONSTRAINTS, constraints and not constraints.startswith(_HEADER)),
        (CHECKSUMS, _CHECKSUM.sub("", checksums).strip()),
    ):
        if foreign:
            raise Refusal(f"{folder / name} was not written by fxpatch. Move it, or choose another output folder.")
    return {filename: digest for digest, filename in _CHECKSUM.findall(checksums)}
