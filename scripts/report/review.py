"""Turns the proofs' evidence into what a reviewer is shown."""

import difflib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fxpatch.catalog import Catalog
from fxpatch.errors import Refusal
from report.graph import Drawing, draw
from report.snapshots import Key


@dataclass(frozen=True)
class Side:
    title: str
    snapshot: str | None
    other: str | None
    failure: str = ""

    @property
    def lines(self) -> list[tuple[str, bool]]:
        """Each line, and whether the other side lacks it."""
        lines = (self.snapshot or "").splitlines()
        return [(line, self.other is not None and line not in self.other.splitlines()) for line in lines]

    @property
    def drawings(self) -> list[Drawing]:
        return draw(self.snapshot or "", self.other)


@dataclass(frozen=True)
class Pair:
    test: str
    before: Side
    after: Side

    @classmethod
    def of(cls, test: str, titles: tuple[str, str], before: str | None, after: str | None, failure: str = "") -> "Pair":
        return cls(test, Side(titles[0], before, after, failure), Side(titles[1], after, before))

    @property
    def diff(self) -> str:
        before, after = ((side.snapshot or side.failure).splitlines() for side in (self.before, self.after))
        return "\n".join(list(difflib.unified_diff(before, after, n=99, lineterm=""))[3:] or after)


@dataclass
class Entry:
    """One patch, over all releases."""

    id: str
    subject: str
    kind: str = ""
    message: str = ""
    cells: dict[str, str] = field(default_factory=dict)
    diffs: dict[str, list[str]] = field(default_factory=dict)
    """Each variant's diff, and the releases that have it."""
    pairs: list[Pair] = field(default_factory=list)
    timings: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Review:
    releases: list[str]
    entries: list[Entry]
    headlines: list[str]
    base: str | None
    other_pairs: list[Pair]
    """Snapshots that changed since the base, in tests that no patch names."""

    @property
    def shown(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.pairs or entry.objections or (entry.message and not self.base)]


def load(
    catalog: Catalog, folder: Path, base: str | None, changed: Mapping[Key, tuple[str | None, str | None]]
) -> Review:
    entries: dict[str, Entry] = {}
    headlines = []
    seen: set[Key] = set()
    for release in catalog.releases():
        patches = {patch.id: patch for series in catalog.release(release) for patch in series.patches}
        for patch in patches.values():
            entries.setdefault(patch.id, Entry(patch.id, patch.subject)).cells[release] = "not run"
        if not (path := folder / f"{release}.json").exists():
            continue
        proofs = json.loads(path.read_text())["patches"]
        if {each["id"]: each["sha256"] for each in proofs} != {key: patch.sha256 for key, patch in patches.items()}:
            raise Refusal(f"{path} is of other patches than today's. Delete it, or run `tox -e prove-torch{release}`.")
        for proof in proofs:
            _add(entries[proof["id"]], release, proof)
            for key, pair in _pairs(release, proof).items():
                if key not in seen and (not base or key in changed):
                    entries[proof["id"]].pairs.append(pair)
                    seen.add(key)
        headlines.append(_headline(release, proofs))
    if not headlines:
        raise Refusal(f"{folder} holds no proof. Run one first, such as `tox -e prove-torch2.15`.")
    others = [Pair.of("::".join(key[:2]), ("Base", "Now"), *texts) for key, texts in changed.items() if key not in seen]
    in_order = sorted(entries.values(), key=lambda entry: entry.id.partition("/")[0])
    return Review(list(catalog.releases()), in_order, headlines, base, others)


def _baseline(proof: Any) -> str:
    """A companion's fault needs the order patch, so stock does not show it."""
    return "without" if proof["kind"] == "companion" else "stock"


def _passes(proofs: list[Any], state: str) -> str:
    runs = [proof["runs"].get(state, {"named": [], "own": []}) for proof in proofs]
    outcomes = {(each["path"], each["name"]): each["outcome"] for run in runs for each in run["named"] + run["own"]}
    ran = [outcome for outcome in outcomes.values() if outcome != "skipped"]
    return f"{ran.count('passed')}/{len(ran)}"


def _headline(release: str, proofs: list[Any]) -> str:
    fixes = [proof for proof in proofs if proof["kind"] == "fix"]
    return (
        f"Release {release}: {sum(not proof['objections'] for proof in proofs)} of {len(proofs)} patches proved."
        f" The fixes' tests pass {_passes(fixes, 'stock')} on stock and {_passes(fixes, 'patched')} patched."
    )


def _add(entry: Entry, release: str, proof: Any) -> None:
    entry.kind, entry.message = proof["kind"], entry.message or proof["message"].partition("\n\n")[2]
    entry.diffs.setdefault(proof["diff"], []).append(release)
    entry.objections += [f"{release}: {text}" for text in proof["objections"]]
    entry.timings += [
        f"{release}: {row['title']}, {row['size']} {row['unit']}: {row['ratio']:.1f}x" for row in proof["timings"]
    ]
    before = (
        "equal" if entry.kind == "speed" else _passes([proof], _baseline(proof)) + "*" * (entry.kind == "companion")
    )
    entry.cells[release] = f"{before} → {_passes([proof], 'patched')}" + " FAILED" * bool(proof["objections"])


def _pairs(release: str, proof: Any) -> dict[Key, Pair]:
    baseline = {(each["path"], each["name"]): each for each in proof["runs"].get(_baseline(proof), {}).get("named", [])}
    titles = f"{'Without this patch' if proof['kind'] == 'companion' else 'Stock'}, {release}", f"Patched, {release}"
    pairs: dict[Key, Pair] = {}
    for patched in proof["runs"]["patched"]["named"]:
        stock = baseline.get((patched["path"], patched["name"]))
        if stock and stock["outcome"] != "passed":
            function = patched["name"].partition("[")[0].rpartition("::")[2]
            for index, after in enumerate(patched["snapshots"]):
                before = stock["snapshots"][index] if index < len(stock["snapshots"]) else None
                pair = Pair.of(function, titles, before, after, stock["message"] if before in (None, after) else "")
                pairs.setdefault((patched["path"], function, index), pair)
    return pairs
