"""Chooses, by content, the patches for a project's files, and sees which they have already."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from fxpatch.catalog import Series, code_paths
from fxpatch.errors import Refusal
from fxpatch.merge import Files, applied, blob_id, unapplied
from fxpatch.patch import Patch
from fxpatch.stock import BlobStore, stock_files


@dataclass(frozen=True)
class Choice:
    nearest: Series
    sources: dict[Patch, Series]
    """The patches in order, each with the series that it is taken from."""
    stores: tuple[BlobStore, ...] = ()


@dataclass(frozen=True)
class _Trial:
    """A series tried on the files with no merging."""

    series: Series
    peeled: Files
    """The files without the patches that they have."""
    misfits: frozenset[Patch]

    def patches(self, group: set[str]) -> list[Patch]:
        return [patch for patch in self.series.patches if group.issuperset(patch.code_paths)]

    def fitting(self, group: set[str]) -> int:
        return sum(patch not in self.misfits for patch in self.patches(group))

    def store(self, blobs: Mapping[str, str]) -> Files:
        return {path: self.peeled[path] for path in blobs if path in self.peeled}


def choose(candidates: Sequence[Series], files: Files, hint: str = "", *stores: BlobStore) -> Choice:
    """`hint` is the version that the files claim to be. It only breaks ties."""
    if not candidates:
        raise Refusal("The patches folder has no series for this project.")
    paths = set(code_paths(patch for series in candidates for patch in series.patches))

    def rank(series: Series, content: Files) -> tuple[int, bool]:
        return _stock_count(series, content, paths), series.pin.version == hint

    trials = []
    for series in sorted(candidates, key=lambda s: (s.pin.version == hint, rank(s, files)))[::-1]:
        trials.append(trial := _try(series, files))
        if _stock_count(series, trial.peeled, paths) == len(paths):
            return Choice(series, dict.fromkeys(series.patches, series), (trial.store, *stores))

    # A vendor's build or a fork can hold one file from this version and another from the next.
    stores = (*(trial.store for trial in trials), *stores)
    trials.sort(key=lambda t: (rank(t.series, t.peeled), len(t.series.patches)), reverse=True)
    sources: dict[Patch, Series] = {}
    for group in _groups(patch for series in candidates for patch in series.patches):
        trial = _nearest(trials, group, stores)
        sources |= dict.fromkeys(trial.patches(group), trial.series)
    nearest = max((trial.series for trial in trials), key=list(sources.values()).count)
    in_order = [patch for trial in trials for patch in trial.series.patches if sources.get(patch) is trial.series]
    return Choice(nearest, {patch: sources[patch] for patch in in_order}, stores)


def _try(series: Series, files: Files) -> _Trial:
    for patch in reversed(series.patches):
        if (without := unapplied(files, patch)) is not None:
            files = without
    peeled, misfits = files, set()
    for patch in series.patches:
        if (after := applied(files, patch)) is None:
            misfits.add(patch)
        else:
            files = after
    return _Trial(series, peeled, frozenset(misfits))


def _stock_count(series: Series, files: Files, paths: set[str]) -> int:
    return sum(series.pin.files.get(path) == blob_id(files.get(path)) for path in paths)


def _groups(patches: Iterable[Patch]) -> list[set[str]]:
    """Sets of files that no patch crosses."""
    groups: list[set[str]] = []
    for patch in patches:
        joined = set(patch.code_paths).union(*(group for group in groups if not group.isdisjoint(patch.code_paths)))
        groups = [group for group in groups if group.isdisjoint(joined)] + [joined]
    return groups


def _nearest(trials: list[_Trial], group: set[str], stores: tuple[BlobStore, ...]) -> _Trial:
    for trial in trials:
        if _stock_count(trial.series, trial.peeled, group) == len(group):
            return trial
    best = max(trials, key=lambda trial: trial.fitting(group))
    if 0 < best.fitting(group) == len(best.patches(group)):
        return best

    # Patches that do not fit may have drifted or been absorbed. Only upstream's text can tell which.
    def distance(trial: _Trial) -> int:
        stock = stock_files(trial.series.pin, group, *stores)
        return sum(len(_lines(stock, path) ^ _lines(trial.peeled, path)) for path in group)

    return min(trials, key=distance)


def _lines(files: Files, path: str) -> set[bytes]:
    return set(files.get(path, b"").splitlines())
