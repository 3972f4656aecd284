"""What the command prints: tables for people, JSON for programs."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fxpatch.catalog import Catalog
from fxpatch.plan import Plan, State
from fxpatch.projects import PROJECTS


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """One line a row whatever the terminal's width, so that grep works on it."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def describe_plan(plan: Plan, words: Mapping[State, str] | None = None) -> dict[str, Any]:
    """`words` rename the states, for a plan that has been carried out."""
    words = words or {state: state.value for state in State}
    return {
        "project": plan.nearest.pin.project.name,
        "nearest": plan.nearest.pin.version,
        "patches": [{"id": step.patch.id, "state": words[step.state], "detail": step.detail} for step in plan.steps],
    }


def describe_catalog(catalog: Catalog) -> dict[str, Any]:
    releases = catalog.releases()
    patches: dict[str, dict[str, Any]] = {}
    for project in PROJECTS.values():
        for patch in catalog.patches(project):
            status = "".join(patch.trailers("Upstream-Status"))
            patches.setdefault(
                patch.id,
                {
                    "id": patch.id,
                    "subject": patch.subject,
                    "status": status,
                    "requires": patch.requires,
                    "releases": {},
                },
            )
    for release in releases:
        for series in catalog.release(release):
            for patch in series.patches:
                patches[patch.id]["releases"][release] = patch.filename
    return {
        "releases": {name: {p.name: version for p, version in versions.items()} for name, versions in releases.items()},
        "patches": list(patches.values()),
    }
