"""Writes a review as a self-contained page, and as Markdown for a pull request."""

import re
from pathlib import Path

import jinja2

from report.review import Pair, Review

LEGEND = (
    "A cell gives the patch's tests that pass on stock → patched. A * counts against the series without the patch,"
    " because its fault needs another patch. A speed patch's tests compare results. An empty cell's series has no"
    " such patch."
)
# GitHub refuses a comment or a description of more than 65,536 characters.
MARKDOWN_LIMIT = 65_000


def page(review: Review) -> str:
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return templates.from_string(source).render(review=review, legend=LEGEND).lstrip()


def markdown(review: Review) -> str:
    rows = [["Patch", *review.releases], ["---"] * (len(review.releases) + 1)]
    rows += [[entry.id, *(entry.cells.get(release, "") for release in review.releases)] for entry in review.entries]
    blocks = [
        "## What each patch changes",
        "\n".join(f"- {headline}" for headline in review.headlines),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        LEGEND,
    ]
    if review.base:
        blocks.append(
            f"Snapshots that changed since the base: {'below' if review.shown or review.other_pairs else 'none'}."
        )
    sections = [
        _details(entry.id, "\n".join([entry.subject, *entry.objections, *entry.timings]), entry.pairs)
        for entry in review.shown
    ]
    if review.other_pairs:
        sections.append(_details("Other snapshots that changed", "", review.other_pairs))
    for section in sections:
        if sum(len(block) + 2 for block in [*blocks, section]) > MARKDOWN_LIMIT:
            blocks.append("The rest is in the HTML page.")
            break
        blocks.append(section)
    return "\n\n".join(blocks) + "\n"


def _details(title: str, text: str, pairs: list[Pair]) -> str:
    fences = [_fenced("text", text)] * bool(text) + [_fenced("diff", f"# {pair.test}\n{pair.diff}") for pair in pairs]
    return "\n\n".join([f"<details><summary>{title}</summary>", *fences, "</details>"])


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
