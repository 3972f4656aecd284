"""Writes series, pins and patches back to the patches folder, as one transaction."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from packaging.version import Version

from fxpatch import transaction
from fxpatch.catalog import PACKAGED, Catalog, Pin, Series
from fxpatch.checkout import import_commit
from fxpatch.disk import locked
from fxpatch.errors import Refusal
from fxpatch.git import scratch
from fxpatch.merge import Files, applied, difference
from fxpatch.patch import Patch
from fxpatch.transaction import Content

# Spelled out, because git's defaults are free to change.
_FORMAT = (
    "-1 --stdout --keep-subject --zero-commit --no-signature --full-index --no-renames --unified=3"
    " --diff-algorithm=myers --indent-heuristic --stat=72"
)


@contextmanager
def editing(catalog: Catalog) -> Iterator[Catalog]:
    """Gives the catalog as it is once no one else is writing to it."""
    if catalog.root == PACKAGED:
        raise Refusal(
            "This fxpatch is an installed copy, and its patches are not for editing.",
            "Name the patches folder of a clone: fxpatch --patches DIR ...",
        )
    with locked(catalog.root):
        transaction.recover(catalog.root)
        yield Catalog(catalog.root)


def patch_for(catalog: Catalog, pin: Pin, name: str, message: str, date: str, before: Files, after: Files) -> Patch:
    """A stored patch that says and does the same, or else a new one that has yet to get its file name."""
    for stored in catalog.patches(pin.project):
        if stored.name == name and stored.message == message and applied(before, stored) == after:
            return stored
    paths = difference(before, after).keys()
    old, new = ({path: files[path] for path in paths if path in files} for files in (before, after))
    with scratch({}) as git:
        git("init", "-q")
        parent = import_commit(git, "refs/heads/old", old, "old")
        commit = import_commit(git, "refs/heads/new", new, message + "\n", date, parent)
        text = git.output("format-patch", *_FORMAT.split(), commit).decode(errors="replace")
    patch = Patch(pin.project, f"{name}@new.patch", text.replace("\r", ""))
    if patch.message != message:
        raise Refusal(
            f"The message of {name} would not survive as a patch. Nothing was written.",
            "Give it a one-line subject, then a blank line, and no line that is `---`.",
        )
    if "GIT binary patch" in text or applied(before, patch) != after:
        raise Refusal(f"{name} changes a file that is not UTF-8 text with LF line ends. Nothing was written.")
    return patch


def save_series(catalog: Catalog, pin: Pin, patches: Sequence[Patch]) -> dict[str, str]:
    """Returns what happened to each file that changed."""
    others = [series for series in catalog.series(pin.project) if series.pin.version != pin.version]
    everything = sorted([*others, Series(pin, tuple(patches))], key=lambda series: Version(series.pin.version))
    named = _name_files(catalog, everything)
    stored = catalog.patches(pin.project)

    files: dict[str, bytes | None] = {patch.filename: None for patch in stored}
    files |= {patch.filename: patch.text.encode() for patch in named.values()}
    for patch in set(stored) & set(named.values()):
        del files[patch.filename]
    listed = {series.pin.version: series.dump() for series in catalog.series(pin.project)}
    for series in everything:
        listing = Series(series.pin, tuple(named[patch] for patch in series.patches)).dump()
        if listing != listed.get(series.pin.version):
            files[catalog.series_path(series.pin).name] = listing
    if pin != catalog.pin(pin.project, pin.version):
        files[catalog.pin_path(pin).name] = pin.dump()

    paths = {catalog.folder(pin.project) / name: content for name, content in files.items()}
    outcome = {p.name: "removed" if new is None else "updated" if p.exists() else "added" for p, new in paths.items()}
    transaction.commit(catalog.root, [{path: None if new is None else Content(new) for path, new in paths.items()}])
    return outcome


def save_pin(catalog: Catalog, pin: Pin) -> None:
    transaction.commit(catalog.root, [{catalog.pin_path(pin): Content(pin.dump())}])


def _name_files(catalog: Catalog, everything: list[Series]) -> dict[Patch, Patch]:
    """A patch's oldest form is NAME.patch, and each variant is named for the first version that lists it."""
    named: dict[Patch, Patch] = {}
    for series in everything:
        for patch in series.patches:
            if patch not in named:
                variant = f"@{series.pin.version}" * any(other.name == patch.name for other in named)
                named[patch] = replace(patch, filename=f"{patch.name}{variant}.patch")
    listed = {patch.filename for series in everything for patch in catalog.patches(series.pin.project)}
    for patch in named.values():
        if patch.filename not in listed and catalog.patch_path(patch).exists():
            raise Refusal(f"{catalog.patch_path(patch)} is in no series, and in the way. Move it, then run again.")
    return named
