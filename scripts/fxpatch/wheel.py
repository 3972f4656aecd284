"""Patches one wheel. Members that do not change are copied as they are compressed."""

import re
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import zipremove
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion

from fxpatch import sbom
from fxpatch.archive import Archive, open_wheel, sha256_of
from fxpatch.catalog import Catalog, all_paths
from fxpatch.errors import Refusal
from fxpatch.merge import Changes, with_endings_of
from fxpatch.plan import Plan, State
from fxpatch.projects import PROJECTS, project_of_distribution
from fxpatch.record import rewrite_record
from fxpatch.target import Sources, conflict_lines, plan_target

_PATCHED = re.compile(r"[+.]fxpatch\.\d+$")


@dataclass(frozen=True)
class Built:
    path: Path
    plan: Plan
    already_patched: bool


def patch_wheel(catalog: Catalog, source: Path, folder: Path, sha256: str | None = None) -> Built:
    """Writes the patched wheel into `folder`. `sha256` is the source's, if the caller has just checked it."""
    try:
        name, parsed, _, _ = parse_wheel_filename(source.name)
    except (InvalidWheelFilename, InvalidVersion):
        raise Refusal(f"{source.name} is not named like a wheel. Give it back its original name.") from None
    if not (project := project_of_distribution(name)):
        supported = ", ".join(each for project in PROJECTS.values() for each in project.distributions)
        raise Refusal(f"{source.name} is not supported: fxpatch patches {supported}.")

    with open_wheel(source) as wheel:
        files = wheel.files(project, all_paths(catalog.patches(project)))
        if not files:
            raise Refusal(f"{source.name} is not supported: it has none of the files that fxpatch patches.")
        (plan,) = plan_target(catalog, [Sources(project, files, str(parsed))])
        if _PATCHED.search(str(parsed)):
            if plan.having(State.NEEDED) or plan.having(State.CONFLICTS):
                raise Refusal(f"{source.name} is already patched, with another series. Give its stock wheel instead.")
            return Built(shutil.copyfile(source, folder / source.name), plan, already_patched=True)
        if conflicts := conflict_lines([plan]):
            raise Refusal(f"{source.name} is not supported. It is nearest to {plan.nearest}, but:", *conflicts)
        if plan.nearest.needs_new_revision:
            raise Refusal(
                f"{catalog.series_path(plan.nearest.pin)} or one of its patches changed, and the revision did not.",
                "Undo that, or run `fxpatch lint --fix`: two different wheels must not share a version.",
            )

        version = f"{parsed}{'.' if parsed.local else '+'}fxpatch.{plan.nearest.pin.revision}"
        distribution, _, tags = source.name.split("-", 2)
        target = folder / f"{distribution}-{version}-{tags}"
        with ThreadPoolExecutor() as pool:
            hashing = pool.submit(lambda: sha256 or sha256_of(source))
            shutil.copyfile(source, target)
        patches = [step.patch for step in plan.having(State.NEEDED)]
        document = sbom.sbom(name, version, str(parsed), source.name, hashing.result(), patches)
        endings = with_endings_of(files, plan.changes)
        changes = {member: content for path, content in endings.items() if (member := project.wheel_path(path))}
        _edit(wheel, target, version, changes | {f"{wheel.dist_info}/{sbom.PATH}": document})
    return Built(target, plan, already_patched=False)


def _edit(wheel: Archive, target: Path, version: str, changes: Changes) -> None:
    """Turns `target`, a copy of `wheel`, into the patched wheel."""
    stem = wheel.dist_info.removesuffix(".dist-info")
    versioned = f"{stem}.dist-info/", f"{stem}.data/"

    def renamed(member: str) -> str:
        return f"{stem.partition('-')[0]}-{version}{member[len(stem) :]}" if member.startswith(versioned) else member

    metadata, record = f"{wheel.dist_info}/METADATA", f"{wheel.dist_info}/RECORD"
    text, count = re.subn(rb"(?mi)^Version:[^\r\n]*", f"Version: {version}".encode(), wheel.read(metadata), count=1)
    if not count:
        raise Refusal(f"{wheel.path.name} is not a wheel: its METADATA has no version.")
    # A signature of the old RECORD cannot hold for the new one.
    changes = changes | {metadata: text, f"{record}.jws": None, f"{record}.p7s": None}
    rows = {renamed(member): content for member, content in changes.items()}
    changes[record] = rewrite_record(wheel.read(record), rows, renamed)

    # Given a path that it fails to open, zipfile would start an empty archive in its place.
    with target.open("r+b") as file, zipremove.ZipFile(file, "a") as archive:
        outdated = [
            info for info in archive.infolist() if info.filename in changes or info.filename.startswith(versioned)
        ]
        for info in outdated:
            if info.filename not in changes:
                archive.copy(info, renamed(info.filename))
        removed = [archive.remove(info) for info in outdated]
        for member, content in changes.items():
            if content is not None:
                like = wheel.zip.NameToInfo.get(member) or wheel.zip.getinfo(metadata)
                archive.writestr(_stored(renamed(member), like), content)
        archive.repack(removed)


def _stored(name: str, like: zipfile.ZipInfo) -> zipfile.ZipInfo:
    """Not compressed, because zlib builds differ in their output."""
    info = zipfile.ZipInfo(name, like.date_time)
    info.create_system, info.external_attr = like.create_system, like.external_attr
    return info
