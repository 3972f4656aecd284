"""lint, list, and reading the patches folder."""

import pytest

from tests.tool.running import contents, fxpatch, refused


def test_list(world):
    assert " ".join(fxpatch("list").out.splitlines()[3].split()) == "pytorch/split x - Pending [fx] Mend split"
    assert fxpatch("list", "--json").json["patches"][1]["requires"] == ["pytorch/order"]


def test_clean_folder_has_no_findings(world):
    assert fxpatch("lint", "--json").json == {"fixed": [], "findings": []}


@pytest.mark.parametrize(
    ("name", "old", "new", "finding"),
    [
        ("pytorch/1.0.0.series", "split.patch\n", "", "split.patch: an orphan"),
        ("pytorch/1.0.0.series", "split.patch", "Split.patch", "line 3: there is no patch file 'Split.patch'"),
        ("pytorch/1.0.0.series", "split.patch", "order.patch", "listed twice"),
        ("pytorch/1.0.0.series", "order.patch\n", "", "order-fast.patch does not apply to pytorch 1.0.0"),
        ("pytorch/split.patch", "Upstream-Status: Pending", "Status: Pending", "needs one trailer"),
        ("pytorch/split.patch", "Why.", "Because.", "the revision stayed at 1"),
        ("pytorch/split.patch", "Why.\n\n", "", "has no message"),
        ("pytorch/split.patch", "Pending", "Pending\nSigned-off-by: Someone", "names a person"),
        ("pytorch/split.patch", "Pending", "Pending\nRequires: pytorch/gone", "requires pytorch/gone"),
        ("pytorch/split.patch", "test/fx/", "torch/fx/", "add a regression test"),
        ("pytorch/split.patch", "test/fx/", "../", "leaves the tree"),
        ("pytorch/split.patch", "From ", "", "not the output of git format-patch"),
        ("pytorch/order.patch", "executorch/operands", "split", "which must come before it"),
        ("pytorch/order-fast.patch", "Requires: pytorch/order\n", "", "Is a `Requires:` missing?"),
        ("pytorch/1.0.0.toml", '"torch-1.0.0', '"torch-1.0.1', "another package or version"),
        ("pytorch/1.0.0.toml", "format = 1", "format = 2", "has format 2"),
        ("pytorch/1.0.0.toml", "format = 1", 'format = "1"', "has format '1'"),
        ("pytorch/1.0.0.toml", "revision = 1", 'revision = "1"', "wrong type"),
        ("pytorch/1.0.0.toml", "[files]", "[files", "not valid TOML"),
        ("releases.toml", '"0.5.0"', '"0.6.0"', "executorch 0.6.0 has no series"),
        ("releases.toml", '["1.1"]', "[1.1]", 'write release 1 as ["X.Y"]'),
    ],
)
def test_finding(world, name, old, new, finding):
    path = world / "patches" / name
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    done = fxpatch("lint", code=1)
    assert finding in done.out + done.err


def test_files_as_an_editor_saves_them_give_the_same_wheels(world):
    fxpatch("wheel", "-o", world / "clean")
    for path in world.glob("patches/*/*.series"):
        path.write_text("# In order\n\n" + path.read_text().replace("\n", "  \n\n").rstrip())
    for path in (path for path in world.glob("patches/**/*") if path.is_file()):
        path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    fxpatch("lint")
    fxpatch("wheel", "-o", world / "saved")
    assert contents(world / "saved") == contents(world / "clean")


def test_file_in_another_encoding_is_named(world):
    (world / "patches/pytorch/1.0.0.series").write_text("order.patch\n", encoding="utf-16")
    assert "1.0.0.series is not UTF-8" in refused("list")
