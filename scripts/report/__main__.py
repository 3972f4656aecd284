"""Writes build/report/index.html and summary.md from the proofs in build/proof."""

import argparse
import sys

from fxpatch.catalog import Catalog
from fxpatch.errors import Refusal
from proof.variants import ROOT
from report.render import markdown, page
from report.review import load
from report.snapshots import changed_since


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", metavar="COMMIT", help="show only the snapshots that changed since")
    base = parser.parse_args().base or None
    review = load(Catalog(), ROOT / "build/proof", base, changed_since(ROOT, base) if base else {})
    (folder := ROOT / "build/report").mkdir(exist_ok=True)
    for name, render in ("index.html", page), ("summary.md", markdown):
        (folder / name).write_text(render(review), encoding="utf-8")
    print(*review.headlines, folder / "index.html", folder / "summary.md", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))
