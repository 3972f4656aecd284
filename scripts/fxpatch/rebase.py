"""Carries a series to another version of its upstream."""

from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from pathlib import Path

from packaging.version import Version

from fxpatch.catalog import Catalog, Pin, Series, code_paths
from fxpatch.checkout import start_rebase
from fxpatch.errors import Refusal
from fxpatch.index import published, with_commit
from fxpatch.merge import blob_id, updated
from fxpatch.plan import Plan, State, make_plan, whole
from fxpatch.projects import Project
from fxpatch.stock import stock_files
from fxpatch.store import editing, patch_for, save_pin, save_series

OUTCOMES = {State.NEEDED: "kept", State.APPLIED: "absorbed", State.CONFLICTS: "conflicting"}


@dataclass(frozen=True)
class Rebased:
    pin: Pin
    plan: Plan


def try_rebase(catalog: Catalog, project: Project, version: str | None, source: str | None) -> Rebased:
    """Writes nothing. With no version, takes the newest on the index."""
    pin = (catalog.pin(project, version) if version else None) or published(project, version)
    pin = catalog.pin(project, pin.version) or with_commit(pin)
    series = catalog.series_for(project, source) if source else _nearest(catalog, pin)
    paths = code_paths(catalog.patches(project))
    stock = stock_files(pin, paths)
    pin = replace(pin, files={path: blob_id(stock.get(path)) for path in paths} | pin.files)
    return Rebased(pin, make_plan(whole(series), stock))


def rebase(catalog: Catalog, project: Project, version: str | None, source: str | None, into: Path | None) -> Rebased:
    """Writes the pin and the series. On a conflict it writes nothing, or with `into` the pin and a checkout."""
    with editing(catalog) as catalog:
        result = try_rebase(catalog, project, version, source)
        pin, plan = result.pin, result.plan
        if catalog.series_path(pin).exists():
            raise Refusal(f"{pin} has a series already. Nothing was written. Use --dry-run, or edit it in a checkout.")
        if not plan.having(State.CONFLICTS):
            _save(catalog, pin, plan)
        elif into:
            start_rebase(plan.nearest, pin, into, [step.patch for step in plan.having(State.APPLIED)])
            save_pin(catalog, pin)
    return result


def _nearest(catalog: Catalog, pin: Pin) -> Series:
    candidates = catalog.series(pin.project)
    if not candidates:
        raise Refusal(f"There is no series of {pin.project.name} to carry.")
    return ([series for series in candidates if Version(series.pin.version) <= Version(pin.version)] or candidates[:1])[
        -1
    ]


def _save(catalog: Catalog, pin: Pin, plan: Plan) -> None:
    files, patches = stock_files(pin, pin.files), []
    for step in plan.having(State.NEEDED):
        patch, after = step.patch, updated(files, step.changes)
        date = parsedate_to_datetime(patch.header("Date"))
        patches.append(
            patch_for(catalog, pin, patch.name, patch.message, f"{date.timestamp():.0f} {date:%z}", files, after)
        )
        files = after
    save_series(catalog, replace(pin, revision=1, digest=Series(pin, tuple(patches)).digest), patches)
