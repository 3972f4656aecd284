"""What `status` and `apply` do alike for a git checkout and an installed environment."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from packaging.version import Version

from fxpatch.catalog import Catalog
from fxpatch.choose import Choice, choose
from fxpatch.errors import Refusal
from fxpatch.merge import Files, with_lf
from fxpatch.plan import Plan, State, Step, make_plan, with_requirements
from fxpatch.projects import Project
from fxpatch.stock import BlobStore


@dataclass(frozen=True)
class Sources:
    """One project's files, as a target holds them."""

    project: Project
    files: Files
    version: str = ""
    stores: tuple[BlobStore, ...] = ()
    marks: Collection[str] = ()


def plan_target(catalog: Catalog, target: Sequence[Sources], only: Sequence[str] = ()) -> list[Plan]:
    """One plan for each project, which also lists the patches that it does not need."""
    choices = [
        choose(catalog.series(each.project), with_lf(each.files), each.version.partition("+")[0], *each.stores)
        for each in target
    ]
    wanted = _wanted(catalog, choices, only) if only else None
    plans = []
    for each, choice in zip(target, choices, strict=True):
        plan = make_plan(choice, with_lf(each.files), wanted, each.marks)
        plan.steps.extend(step for step in _not_needed(catalog, choice) if wanted is None or step.patch.id in wanted)
        plans.append(plan)
    return plans


def companion_notes(plans: Sequence[Plan]) -> list[str]:
    """Names the patches that these plans require of projects that they do not cover."""
    covered = {plan.nearest.pin.project.name for plan in plans}
    notes = []
    for step in (step for plan in plans for step in plan.steps if step.state is not State.NOT_NEEDED):
        for other in sorted({required.partition("/")[0] for required in step.patch.requires} - covered):
            names = ", ".join(required for required in step.patch.requires if required.startswith(f"{other}/"))
            notes.append(f"If you use {other}, run fxpatch on it too: {step.patch.id} needs {names}.")
    return notes


def conflict_lines(plans: Sequence[Plan]) -> list[str]:
    return [f"{step.patch.id} conflicts in {step.detail}." for plan in plans for step in plan.having(State.CONFLICTS)]


def _wanted(catalog: Catalog, choices: list[Choice], only: Sequence[str]) -> set[str]:
    ids = [catalog.resolve(name) for name in only]
    for patch_id in ids:
        if (project := patch_id.partition("/")[0]) not in {choice.nearest.pin.project.name for choice in choices}:
            raise Refusal(f"{patch_id} patches {project}, which this target does not hold. Nothing was changed.")
    return with_requirements(ids, [patch for choice in choices for patch in choice.sources])


def _not_needed(catalog: Catalog, choice: Choice) -> list[Step]:
    pin, chosen = choice.nearest.pin, {patch.name for patch in choice.sources}
    steps: dict[str, Step] = {}
    for series in catalog.series(pin.project):
        later = Version(series.pin.version) > Version(pin.version)
        detail = f"carried to {series.pin.version} and later" if later else "upstream has its own fix"
        for patch in series.patches:
            if patch.name not in chosen:
                steps.setdefault(patch.name, Step(patch, State.NOT_NEEDED, detail))
    return list(steps.values())
