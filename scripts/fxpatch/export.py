"""Writes a checkout's commits back as patches."""

import re
from dataclasses import replace
from pathlib import Path

from fxpatch.catalog import Catalog, Pin, code_paths
from fxpatch.checkout import BASE
from fxpatch.errors import Refusal
from fxpatch.mark import MARK
from fxpatch.merge import blob_id
from fxpatch.patch import Patch
from fxpatch.projects import project_named
from fxpatch.repository import Repository
from fxpatch.store import editing, patch_for, save_series


def export(catalog: Catalog, folder: Path) -> dict[str, str]:
    """Returns what happened to each file that changed."""
    repository = Repository(folder)
    project, version = (repository.git.setting("--local", f"fxpatch.{key}") for key in ("project", "version"))
    if not project or not repository.git.succeeds("merge-base", "--is-ancestor", BASE, "HEAD"):
        raise Refusal(f"{folder} is not a checkout that fxpatch made, or HEAD has left its base. Nothing was written.")
    repository.check_idle()
    if dirty := repository.uncommitted("-uno"):
        raise Refusal(f"There is uncommitted work in {', '.join(dirty)}. Nothing was written. Commit or stash it.")
    if repository.git("rev-list", "--merges", f"{BASE}..HEAD"):
        raise Refusal(f"A merge commit cannot be a patch. Nothing was written. Run `git rebase {BASE}` first.")

    with editing(catalog) as catalog:
        if not (pin := catalog.pin(project_named(project), version)):
            raise Refusal(f"{catalog.root} has no pin for {project} {version}. Nothing was written.")
        patches: dict[str, Patch] = {}
        for commit in repository.git("rev-list", "--reverse", f"{BASE}..HEAD").split():
            patch = _patch_of(catalog, pin, repository, commit)
            if patches.setdefault(patch.name, patch) is not patch:
                raise Refusal(f"Two commits are both {patch.name}. Nothing was written. Squash them, or rename one.")
        paths = code_paths(patches.values())
        stock = repository.files(BASE, paths)
        pin = replace(pin, files={path: blob_id(stock.get(path)) for path in paths} | pin.files)
        return save_series(catalog, pin, list(patches.values()))


def _patch_of(catalog: Catalog, pin: Pin, repository: Repository, commit: str) -> Patch:
    options = "-1", "--encoding=UTF-8", "--no-notes", "--date=raw", "--format=%ad%n%B"
    date, _, marked = repository.git("log", *options, commit, "--").partition("\n")
    message = "\n".join(line.rstrip() for line in MARK.sub("", marked).strip().splitlines())
    subject = message.partition("\n")[0]
    if subject.startswith(("fixup! ", "squash! ", "amend! ")):
        raise Refusal(f"`{subject}` is not squashed. Nothing was written. Run `git rebase -i --autosquash {BASE}`.")
    if re.search("^Fxpatch:", message, re.MULTILINE | re.IGNORECASE):
        raise Refusal(f"Write the trailer of `{subject}` as `Fxpatch: {pin.project.name}/lower-case-name`.")

    entries = repository.git("diff-tree", "-r", "--no-renames", f"{commit}^", commit).splitlines()
    modes = [set(entry[1:].split()[:2]) for entry in entries]
    if not modes or not all(pair in ({"100644"}, {"100755"}) or pair == {"000000", "100644"} for pair in modes):
        raise Refusal(f"`{subject}` is empty, or changes a link or a file's mode. Nothing was written.")
    paths = repository.changed_paths(f"{commit}^", commit)
    before, after = repository.files(f"{commit}^", paths), repository.files(commit, paths)
    return patch_for(catalog, pin, _name(catalog, pin, marked, subject), message, date, before, after)


def _name(catalog: Catalog, pin: Pin, marked: str, subject: str) -> str:
    """From the trailer; else that of the patch with this subject, as after a plain `git am`; else from the subject."""
    if mark := MARK.search(marked):
        return mark["id"].partition("/")[2]
    for patch in catalog.patches(pin.project):
        if patch.subject == subject:
            return patch.name
    summary = re.sub(r"^(\[.*?\]|\w+(\(.*?\))?:)\s*", "", subject)
    return "-".join(re.findall("[a-z0-9]+", summary.lower())[:6]) or "patch"
