"""Proves each patch of the installed release, and saves the evidence for the report."""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchmark.compare import measure_case
from fxpatch.errors import Refusal
from proof.claims import Claim, claim_of
from proof.runs import run_claims
from proof.variants import ROOT, all_but, installed_patches, installed_release
from proof.verdict import PATCHED, STOCK, WITHOUT, Run, objections

# Each process holds a torch, at up to 1 GB.
WORKERS = min(os.cpu_count() or 1, 8)


def _collect(claims: list[Claim], workers: int) -> tuple[dict[str, dict[str, Run]], dict[str, list[dict[str, Any]]]]:
    jobs: list[tuple[str, list[Claim], set[str] | None]] = []
    for project in dict.fromkeys(claim.patch.project for claim in claims):
        group = [claim for claim in claims if claim.patch.project is project]
        jobs.append((PATCHED, group, None))
        if fixes := [claim for claim in group if not claim.benchmarks]:
            jobs.append((STOCK, fixes, set()))
        jobs += [(WITHOUT, [claim], all_but(claim.patch.id, companion=claim.companion)) for claim in fixes]
    runs: dict[str, dict[str, Run]] = {claim.patch.id: {} for claim in claims}
    with ThreadPoolExecutor(workers) as pool:
        results = pool.map(lambda job: run_claims(job[1], job[2]), jobs)
        timings = dict(zip(runs, pool.map(_time, claims), strict=True))
        for (state, _, _), shares in zip(jobs, results, strict=True):
            for patch_id, run in shares.items():
                runs[patch_id][state] = run
    return runs, timings


def _time(claim: Claim) -> list[dict[str, Any]]:
    """Shown, never judged: a busy machine must not fail a proof."""
    project, without = claim.patch.project.name, all_but(claim.patch.id)
    return [row for name in claim.benchmarks for row in measure_case(project, name, without, quick=True)]


def _evidence(claim: Claim, runs: dict[str, Run], timings: list[dict[str, Any]]) -> dict[str, Any]:
    recorded = {state: asdict(run) for state, run in runs.items()}
    for run in recorded.values():
        for result in run["named"]:
            result["path"] = Path(result["path"]).relative_to(ROOT).as_posix()
        for result in run["own"]:
            result["path"] = Path(result["path"]).name
    patch = claim.patch
    return {
        "id": patch.id,
        "kind": "speed" if claim.benchmarks else "companion" if claim.companion else "fix",
        "sha256": patch.sha256,
        "message": patch.message,
        "diff": patch.diff,
        "runs": recorded,
        "timings": timings,
        "objections": list(objections(claim, runs, installed_release())),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help="a patch or a project; saves no evidence")
    parser.add_argument("--workers", type=int, default=WORKERS)
    options = parser.parse_args()
    patches = installed_patches()
    names = {patch: {patch.id, patch.name, patch.project.name} for patch in patches}
    if unknown := set(options.only).difference(*names.values()):
        parser.error(f"release {installed_release()} has no {', '.join(sorted(unknown))}")
    projects = {patch.project.name for patch in patches}
    claims = [claim_of(patch, projects) for patch in patches if not options.only or names[patch] & set(options.only)]

    runs, timings = _collect(claims, options.workers)
    evidence = [_evidence(claim, runs[claim.patch.id], timings[claim.patch.id]) for claim in claims]
    for entry in evidence:
        ratios = "".join(f", {row['ratio']:.1f}x at {row['size']} {row['unit']}" for row in entry["timings"])
        print("NOT PROVED" if entry["objections"] else "proved    ", f"{entry['id']} ({entry['kind']}{ratios})")
        for objection in entry["objections"]:
            print("   ", objection)
    if not options.only:
        (ROOT / "build/proof").mkdir(parents=True, exist_ok=True)
        document = {"release": installed_release(), "patches": evidence}
        (ROOT / f"build/proof/{installed_release()}.json").write_text(json.dumps(document, indent=1))
    failed = sum(bool(entry["objections"]) for entry in evidence)
    print(f"{len(evidence) - failed} passed, {failed} failed")
    return bool(failed or not evidence)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Refusal as refusal:
        sys.exit(str(refusal))
