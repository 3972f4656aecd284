"""Works out what each chosen patch does to a target's files. Every kind of target goes through here."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache, partial

from fxpatch.catalog import Series
from fxpatch.choose import Choice
from fxpatch.mark import mark_of
from fxpatch.merge import Changes, Conflict, Files, applied, difference, merged, unapplied
from fxpatch.patch import Patch
from fxpatch.stock import stages


class State(StrEnum):
    APPLIED = "applied"
    NEEDED = "needed"
    NOT_NEEDED = "not needed"
    CONFLICTS = "conflicts"


@dataclass(frozen=True)
class Step:
    patch: Patch
    state: State
    detail: str = ""
    changes: Changes = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    nearest: Series
    steps: list[Step]

    def having(self, state: State) -> list[Step]:
        return [step for step in self.steps if step.state is state]

    @property
    def changes(self) -> Changes:
        return {path: content for step in self.steps for path, content in step.changes.items()}


def with_requirements(ids: Iterable[str], patches: Iterable[Patch]) -> set[str]:
    requires = {patch.id: patch.requires for patch in patches}
    found, pending = set(), list(ids)
    while pending:
        if (patch_id := pending.pop()) not in found:
            found.add(patch_id)
            pending += requires.get(patch_id, [])
    return found


def with_dependents(patch: Patch, patches: Collection[Patch]) -> set[str]:
    return {other.id for other in patches if patch.id in with_requirements([other.id], patches)}


def whole(series: Series) -> Choice:
    return Choice(series, dict.fromkeys(series.patches, series))


def make_plan(choice: Choice, files: Files, only: Collection[str] | None = None, marks: Collection[str] = ()) -> Plan:
    """`only` holds patch ids. `marks` are the trailers of a fork's commits, which vouch for lines edited since."""
    stages_of = cache(lambda series: stages(series, *choice.stores))

    def merge(files: Files, patch: Patch, *, reverse: bool = False) -> Files:
        series = choice.sources[patch]
        position = series.patches.index(patch)
        before, after = stages_of(series)[position : position + 2]
        if reverse:
            return merged(files, after, before, patch.code_paths)
        return merged(files, before, after, [p for p in patch.paths if p not in patch.new_tests or p not in files])

    present = _present(list(choice.sources), files, merge)
    steps = []
    for patch in choice.sources:
        if only is not None and patch.id not in only:
            continue
        if patch in present:
            steps.append(Step(patch, State.APPLIED))
            continue
        try:
            straight = applied(files, patch)
            after = merge(files, patch) if straight is None else straight
        except Conflict as conflict:
            if mark_of(patch) in marks:
                steps.append(Step(patch, State.APPLIED, "committed, and its lines were edited since"))
            else:
                steps.append(Step(patch, State.CONFLICTS, ", ".join(conflict.paths)))
            continue
        steps.append(Step(patch, State.NEEDED, "three-way" * (straight is None), difference(files, after)))
        files = after
    return Plan(choice.nearest, steps)


def _present(patches: list[Patch], files: Files, merge: Callable[..., Files]) -> set[Patch]:
    """Takes patches off from the top, because a later one can hide the lines of an earlier one."""
    present, peeled = _peel(patches, files, unapplied)
    state: Files | None = peeled
    for patch in patches:
        state = None if state is None else applied(state, patch)
    # Merging needs upstream's text, which may mean a download.
    return present if state is not None else _peel(patches, files, partial(_unmerged, merge))[0]


def _peel(
    patches: list[Patch], files: Files, take_off: Callable[[Files, Patch], Files | None]
) -> tuple[set[Patch], Files]:
    present = set()
    for patch in reversed(patches):
        if (without := take_off(files, patch)) is not None:
            present.add(patch)
            files = without
    return present, files


def _unmerged(merge: Callable[..., Files], files: Files, patch: Patch) -> Files | None:
    if (without := unapplied(files, patch)) is not None:
        return without
    without = None
    with suppress(Conflict):
        if difference(files, merge(files, patch)).keys().isdisjoint(patch.code_paths):
            without = files
            without = merge(files, patch, reverse=True)
    return without
