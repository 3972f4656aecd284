import json

import pytest
from markdown_it import MarkdownIt

from fxpatch.catalog import Catalog
from fxpatch.errors import Refusal
from report.graph import draw, edges_of
from report.render import markdown, page
from report.review import load
from report.snapshots import changed_since
from tests.tool.upstream import commit, write

WRONG = "def forward(x, y):\n    sub = sub(x, self.w)\n    return [sub, y]"
RIGHT = WRONG.replace("sub(x", "sub(y")
MARKUP = "</pre><script>alert(1)</script>\n```\n<img src=x>"


@pytest.fixture
def catalog(world):
    """With the evidence of a proof of release 1.1."""

    def run(name, outcome, snapshot):
        result = {"path": "tests/patches/test_it.py", "name": f"test_{name}[cpu]", "outcome": outcome}
        return {"named": [result | {"message": MARKUP, "snapshots": [snapshot]}], "own": []}

    catalog = Catalog(world / "patches")
    proofs = [
        {"id": patch.id, "kind": "fix", "sha256": patch.sha256, "timings": [], "objections": []}
        | {"message": f"Subject\n\n{MARKUP}", "diff": MARKUP}
        | {"runs": {"stock": run(n, "fault", (WRONG, MARKUP)[n]), "patched": run(n, "passed", RIGHT)}}
        for n, patch in enumerate(catalog.release("1.1")[0].patches)
    ]
    write(world, {"proof/1.1.json": json.dumps({"patches": proofs}).encode()})
    return catalog


def test_only_the_wrong_edge_is_marked():
    (drawing,) = draw(WRONG, RIGHT)
    marked = [edge for edge, arrow in zip(edges_of(WRONG), drawing.arrows, strict=True) if arrow.marked]
    assert [(edge.source.label, edge.target.label, edge.slot) for edge in marked] == [("x", "sub", 0)]
    assert {box.label for box in drawing.boxes} == {"forward()", "x", "y", "self.w", "sub", "return"}


def test_table_says_what_ran(world, catalog):
    summary = markdown(load(catalog, world / "proof", None, {}))
    assert "Release 1.1: 2 of 2 patches proved. The fixes' tests pass 0/2 on stock and 2/2 patched." in summary
    assert "| pytorch/order | not run | 0/1 → 1/1 |\n" in summary
    assert "| pytorch/split | not run |  |\n" in summary
    assert "-    sub = sub(x, self.w)\n+    sub = sub(y, self.w)\n" in summary


def test_names_and_messages_stay_text(world, catalog):
    review = load(catalog, world / "proof", None, {})
    for html in page(review), MarkdownIt().render(markdown(review)):
        assert "&lt;script&gt;" in html
        assert "<script" not in html
        assert "<img" not in html


def test_base_shows_only_what_changed(world, catalog, fork):
    def tests(*snapshots):
        lines = (f"def test_{n}(): assert_expected_inline(a, {text!r})\n" for n, text in enumerate(snapshots))
        return {"tests/patches/test_it.py": "".join(lines).encode()}

    commit(fork, tests(WRONG, RIGHT, "old"))
    write(fork, tests(RIGHT, RIGHT, "new"))
    review = load(catalog, world / "proof", "HEAD", changed_since(fork, "HEAD"))
    assert [entry.id for entry in review.shown] == ["pytorch/order"]
    assert [pair.diff for pair in review.other_pairs] == ["-old\n+new"]
    with pytest.raises(Refusal, match="not a commit"):
        changed_since(fork, "missing")


def test_evidence_must_be_of_these_patches(world, catalog):
    with pytest.raises(Refusal, match="holds no proof"):
        load(catalog, world / "nothing", None, {})
    patch = world / "patches/pytorch/order.patch"
    patch.write_text(patch.read_text().replace("Why.", "Because."))
    with pytest.raises(Refusal, match="other patches"):
        load(Catalog(catalog.root), world / "proof", None, {})
