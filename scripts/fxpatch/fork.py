"""Patches a git checkout of an upstream with ordinary commits."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from fxpatch.catalog import Catalog, all_paths
from fxpatch.errors import Refusal
from fxpatch.mark import MARK, lines_hash, mark_of
from fxpatch.merge import Conflict, Files, difference, merged, with_endings_of
from fxpatch.plan import Plan, State
from fxpatch.projects import PROJECTS
from fxpatch.repository import Repository
from fxpatch.target import Sources, conflict_lines, plan_target
from fxpatch.worktree import Worktree

_REVERTS = re.compile(r"^(?:Fxpatch-Reverts: (\S+)|This reverts commit (\w+))", re.MULTILINE)


@dataclass(frozen=True)
class _Marked:
    """A commit whose trailer names a patch."""

    commit: str
    subject: str
    patch_id: str
    mark: str
    lines: str | None
    """None where the user resolved the patch by hand, and the commit is theirs."""


class Fork:
    def __init__(self, folder: Path) -> None:
        self.repository = Repository(folder)
        self.worktree = Worktree(self.repository)
        self.git = self.repository.git
        markers = {project.marker: project for project in PROJECTS.values()}
        found = self.git.fields("ls-tree", "-z", "-d", "--name-only", "HEAD", "--", *markers)
        if len(found) != 1:
            raise Refusal(
                f"{self.git.folder} is not a checkout of one of {', '.join(PROJECTS)}.",
                f"Nothing was changed. Its HEAD must hold exactly one of the folders {', '.join(markers)}.",
            )
        self.project = markers[found[0]]

    def status(self, catalog: Catalog) -> list[Plan]:
        return self._plan(catalog, self.repository.head(), ())[1]

    def apply(self, catalog: Catalog, only: Sequence[str]) -> list[Plan]:
        with self.worktree.writing() as head:
            sources, plans = self._plan(catalog, head, only)
            if conflict_lines(plans):
                raise Refusal(*conflict_lines(plans), "The checkout is as it was.", *self._by_hand(catalog, plans[0]))
            tip = head
            for step in plans[0].having(State.NEEDED):
                changes = with_endings_of(sources.files, step.changes)
                tip = self.repository.commit_patch(tip, changes, step.patch)
            if tip != head:
                self.worktree.move(head, tip, "fxpatch apply")
        return plans

    def revert(self) -> list[str]:
        with self.worktree.writing() as head:
            ours = [marked for marked in self._marked() if marked.lines]
            if not ours:
                return []
            changes = [self._change_of(marked) for marked in ours]
            commits = [marked.commit for marked in ours]
            if self.git("rev-list", f"-{len(commits)}", head).split() == commits and not self._is_shared(commits[-1]):
                tip = self.git("rev-parse", f"{commits[-1]}^")
            else:
                tip = head
                for marked, (original, patched) in zip(ours, changes, strict=True):
                    tip = self._revert(tip, marked, original, patched)
            self.worktree.move(head, tip, "fxpatch revert")
        return [marked.patch_id for marked in ours]

    def _plan(self, catalog: Catalog, head: str, only: Sequence[str]) -> tuple[Sources, list[Plan]]:
        files = self.repository.files(head, all_paths(catalog.patches(self.project)))
        version = self.repository.files(head, ["version.txt"]).get("version.txt", b"").decode(errors="replace")
        sources = Sources(self.project, files, version.strip(), (self.git.blobs,))
        plans = plan_target(catalog, [sources], only)
        # Searching a long history takes a second or two, and only a conflict needs it.
        if conflict_lines(plans) and (marks := {marked.mark for marked in self._marked()}):
            plans = plan_target(catalog, [Sources(self.project, files, sources.version, sources.stores, marks)], only)
        return sources, plans

    def _marked(self) -> list[_Marked]:
        """Newest first, without those that were reverted."""
        options = "-z", "--topo-order", "--no-merges", "--encoding=UTF-8", "--format=%H%n%B", "--no-notes"
        log = self.git.fields("log", *options, "-E", "--grep=^(Fxpatch|This reverts commit)", "HEAD", "--")
        found, settled = [], set()
        for commit, message in (entry.split("\n", 1) for entry in log):
            if commit in settled:
                continue
            settled |= {name for pair in _REVERTS.findall(message) for name in pair}
            for mark in MARK.finditer(message):
                if mark["id"] not in settled:
                    settled.add(mark["id"])
                    found.append(_Marked(commit, message.partition("\n")[0], mark["id"], mark["mark"], mark["lines"]))
        return found

    def _is_shared(self, commit: str) -> bool:
        """Whether a ref but the current branch has it, so that dropping it would rewrite known history."""
        branch = self.git("rev-parse", "--symbolic-full-name", "HEAD")
        return bool(set(self.git("for-each-ref", "--format=%(refname)", "--contains", commit).split()) - {branch})

    def _change_of(self, marked: _Marked) -> tuple[Files, Files]:
        """The files before and after the commit, which must hold nothing but what we put in it."""
        if not self.git.succeeds("rev-parse", "--verify", parent := f"{marked.commit}^"):
            raise Refusal(
                f"This shallow clone ends at {marked.patch_id}, so it lacks what came before.",
                "The checkout is as it was. Run `git fetch --deepen=100`, then run again.",
            )
        paths = self.repository.changed_paths(parent, marked.commit)
        original, patched = self.repository.files(parent, paths), self.repository.files(marked.commit, paths)
        if lines_hash(original, patched) != marked.lines:
            raise Refusal(
                f"The commit of {marked.patch_id} was amended or squashed, so it holds work that is not fxpatch's.",
                f"The checkout is as it was. Take it back with `git revert {marked.commit[:12]}`, then run again.",
            )
        return original, patched

    def _revert(self, tip: str, marked: _Marked, original: Files, patched: Files) -> str:
        paths = list(difference(original, patched))
        now = self.repository.files(tip, paths)
        try:
            changes = difference(now, merged(now, patched, original, paths))
        except Conflict as conflict:
            raise Refusal(
                f"A later commit changed the lines of {marked.patch_id} in {', '.join(conflict.paths)}.",
                "The checkout is as it was. Revert that later commit and run again, or resolve it by hand:",
                f"  git revert {marked.commit[:12]}",
            ) from None
        body = f"This reverts commit {marked.commit}.\n\nFxpatch-Reverts: {marked.patch_id}\n"
        return self.repository.commit(tip, changes, f'Revert "{marked.subject}"\n\n{body}')

    def _by_hand(self, catalog: Catalog, plan: Plan) -> list[str]:
        first = plan.having(State.CONFLICTS)[0]
        earlier = [step.patch.name for step in plan.steps[: plan.steps.index(first)] if step.state is State.NEEDED]
        return [
            f"To resolve {first.patch.name} by hand, in {self.git.folder}:",
            f"  fxpatch apply . --only {' '.join(earlier)}" if earlier else "",
            f"  git apply --reject {shlex.quote(str(catalog.patch_path(first.patch).absolute()))}",
            "  # Make the changes that the .rej files show, delete those files, and `git add` the rest.",
            f"  git commit -m {shlex.quote(first.patch.subject)} -m 'Fxpatch: {mark_of(first.patch)}'",
            "Then run `fxpatch apply` again. If this holds an earlier fxpatch's commits, run `fxpatch revert` instead.",
        ]
