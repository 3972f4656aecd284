"""Checks patches, series and pins against each other."""

import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from fxpatch.catalog import Catalog, Series, code_paths
from fxpatch.choose import choose
from fxpatch.errors import Refusal
from fxpatch.merge import blob_id
from fxpatch.patch import AUTHOR_EMAIL, Patch
from fxpatch.plan import State, make_plan, whole, with_dependents, with_requirements
from fxpatch.projects import PROJECTS, Project
from fxpatch.stock import stages, stock_files
from fxpatch.store import editing, save_pin

_STATUS = r"Pending|(Submitted|Backport|Denied|Inactive-Upstream|Inappropriate)( \[.+\])?"


def lint(catalog: Catalog, projects: list[Project]) -> list[str]:
    findings = list(_check_releases(catalog))
    for project in projects:
        try:
            findings += _check_folder(catalog, project)
            findings += (
                f"{project.name}/{p.filename}: {text}"
                for p in catalog.patches(project)
                for text in _check_patch(catalog, p)
            )
            for series in catalog.series(project):
                findings += (f"{series}: {text}" for text in _check_series(catalog, series))
        except Refusal as refusal:
            findings.append(str(refusal))
    return findings


def refresh_pins(catalog: Catalog, projects: list[Project]) -> list[str]:
    """Records the blob ids that are missing, and raises the revision of each series that changed."""
    done = []
    with editing(catalog) as catalog:
        for project in projects:
            paths = code_paths(catalog.patches(project))
            for series in catalog.series(project):
                stock = stock_files(series.pin, paths)
                revision = series.pin.revision + series.needs_new_revision
                files = {path: blob_id(stock.get(path)) for path in paths}
                if (pin := replace(series.pin, files=files, revision=revision, digest=series.digest)) != series.pin:
                    save_pin(catalog, pin)
                    done.append(f"Updated the pin of {pin}, at revision {revision}.")
    return done


def _check_releases(catalog: Catalog) -> Iterator[str]:
    for name, versions in catalog.releases().items():
        for project, version in versions.items():
            if not (catalog.folder(project) / f"{version}.series").exists():
                yield f"Release {name}: {project.name} {version} has no series."


def _check_folder(catalog: Catalog, project: Project) -> Iterator[str]:
    used = {catalog.patch_path(patch) for patch in catalog.patches(project)} | {catalog.folder(project) / "LICENSE"}
    released = {versions.get(project) for versions in catalog.releases().values()}
    for series in catalog.series(project):
        used |= {catalog.pin_path(series.pin), catalog.series_path(series.pin)}
        if series.pin.version not in released:
            yield f"{series}: no release in releases.toml has it, so nothing tests it."
    for path in sorted(set(catalog.folder(project).iterdir()) - used):
        yield f"{project.name}/{path.name}: an orphan. A patch needs a series that lists it, and a series its pin."


def _check_patch(catalog: Catalog, patch: Patch) -> Iterator[str]:
    status = patch.trailers("Upstream-Status")
    if len(status) != 1 or not re.fullmatch(_STATUS, status[0]):
        yield "needs one trailer such as `Upstream-Status: Pending`."
    if AUTHOR_EMAIL not in patch.header("From") or patch.trailers("(?:Signed-off-by|Co-authored-by)"):
        yield "names a person. The author is the project."
    if patch.message.count("\n\n") < 2:
        yield "has no message between its subject and its trailers."
    if not patch.new_tests or not patch.code_paths:
        yield "must change code, and add a regression test as a new file in upstream's test tree."
    for required in patch.requires:
        project, _, name = required.partition("/")
        if project not in PROJECTS or name not in {other.name for other in catalog.patches(PROJECTS[project])}:
            yield f"requires {required}, which no series lists."


def _check_series(catalog: Catalog, series: Series) -> Iterator[str]:
    pin, paths = series.pin, code_paths(catalog.patches(series.pin.project))
    for filename in pin.wheels:
        try:
            name, version, _, _ = parse_wheel_filename(filename)
        except InvalidWheelFilename:
            yield f"its pin lists {filename}, which is not a wheel."
            return
        if (name, str(version)) != (pin.project.distributions[0], pin.version):
            yield f"its pin lists {filename}, which is another package or version."
    if series.needs_new_revision:
        yield f"the patches changed while the revision stayed at {pin.revision}. Run `fxpatch lint --fix`."
    if set(paths) != pin.files.keys():
        yield "its pin does not list the files that are patched. Run `fxpatch lint --fix`."
    stages(series)
    stock = stock_files(pin, paths)
    if tuple(choose(catalog.series(pin.project), stock).sources) != series.patches:
        yield "its stock files cannot be told from those of a version with other patches."

    ids = [patch.id for patch in series.patches]
    for position, patch in enumerate(series.patches):
        if later := set(patch.requires) & set(ids[position:]):
            yield f"{patch.name} requires {', '.join(sorted(later))}, which must come before it."
        subsets = {
            f"with only {patch.name} and what it requires": with_requirements([patch.id], series.patches),
            f"without {patch.name} and what requires it": set(ids) - with_dependents(patch, series.patches),
        }
        for title, only in subsets.items():
            for step in make_plan(whole(series), stock, only).steps:
                if step.state is not State.NEEDED:
                    yield f"{title}, {step.patch.name} does not apply. Is a `Requires:` missing?"
