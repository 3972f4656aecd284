"""checkout, export and rebase."""

import subprocess
import zipfile

import pytest

from tests.tool.running import contents, fxpatch, refused
from tests.tool.upstream import FUSER, SOURCES, SPLIT, commit, git, make_fork, module, publish, write

SUBJECT = "[fx] Keep naïve names apart, with a subject that is long enough to be folded in a mail header"
MESSAGE = f"{SUBJECT}\n\nWhy.\n\nUpstream-Status: Pending"
NEW = {FUSER: module("fuser", v10="fast", v20="new"), "test/fx/test_new.py": b"assert True\n"}


@pytest.fixture
def work(world):
    fxpatch("checkout", "pytorch", world / "my work")
    return world / "my work"


def test_checkout_holds_the_files_of_the_patched_wheel(world):
    fxpatch("checkout", "executorch", world / "work")
    fxpatch("wheel", "-o", world / "out")
    with zipfile.ZipFile(next(world.glob("out/executorch-*"))) as wheel:
        shipped = {name.partition("/")[2]: wheel.read(name) for name in wheel.namelist() if ".dist-info" not in name}
    assert contents(world / "work") == shipped
    assert git(world / "work", "status", "--porcelain") == ""


def test_checkout_refusals(world, work):
    before = contents(world)
    assert "is not empty" in refused("checkout", "pytorch", work)
    assert "has no executorch" in refused("checkout", "executorch", world / "new", "--release", "1.1")
    assert "Choose from" in refused("checkout", "jax", world / "new")
    assert contents(world) == before


def test_real_clone_is_checked_against_the_pin(world, fork, offline):
    url = f"url.{fork.as_uri()}.insteadOf"
    git(world, "config", "--global", url, "https://github.com/pytorch/pytorch")
    fxpatch("checkout", "pytorch", world / "default", "--git")
    assert (world / "default/README.md").exists()
    assert (world / "default" / FUSER).read_bytes() == module("fuser", v10="fast")

    commit(fork, {SPLIT: b"moved\n"})
    git(fork, "tag", "-f", "v1.0.0")
    assert f"differs from the pin in {SPLIT}" in refused("checkout", "pytorch", world / "moved", "--git", fork)
    pin = world / "patches/pytorch/1.0.0.toml"
    pin.write_text(pin.read_text().replace('commit = ""', f'commit = "{"1" * 40}"'))
    assert "but the pin is 111" in refused("checkout", "pytorch", world / "moved", "--git", fork)
    assert not (world / "moved").exists()


def test_export_changes_nothing_whatever_the_settings(world, work):
    (world / ".gitconfig").write_text("[diff]\nnoprefix = true\ncontext = 9\n[format]\nsignoff = true\n")
    before = contents(world / "patches")
    git(work, "rebase", "-q", "--force-rebase", "--reset-author-date", "refs/fxpatch/base")
    assert "Nothing changed" in fxpatch("export", work).out
    assert contents(world / "patches") == before


def test_new_patch_is_shared_and_plain_git_applies_the_series(world, work):
    (world / ".gitconfig").write_text("[diff]\nnoprefix = true\ncontext = 9\n[format]\nsignoff = true\n")
    name = "keep-na-ve-names-apart-with.patch"
    commit(work, NEW, MESSAGE)
    assert fxpatch("export", work, "--json").json["files"] == {name: "added", "1.0.0.series": "updated"}
    assert "revision stayed at 1" in fxpatch("lint", code=1).out

    fxpatch("checkout", "pytorch", world / "newer", "--release", "1.1")
    git(world / "newer", "am", "-k", world / "patches/pytorch" / name)
    assert fxpatch("export", world / "newer", "--json").json["files"] == {"1.1.0.series": "updated"}
    fxpatch("lint", "--fix")
    assert "torch-1.0.0+fxpatch.2-" in fxpatch("wheel", "-o", world / "out").out

    fork = make_fork(world / "fork")
    line = '(cd "$P" && xargs cat < 1.0.0.series) | git -c user.name=m -c user.email=m@fork.invalid am -k -3'
    subprocess.run(["sh", "-c", f"P=$0; {line}", world / "patches/pytorch"], cwd=fork, check=True)
    assert (fork / FUSER).read_bytes() == NEW[FUSER]
    assert git(fork, "log", "-1", "--format=%an%n%B").strip() == f"fxpatch\n{MESSAGE}"


def test_editing_a_shared_patch_makes_a_variant_until_both_agree(world):
    for release, values, files in (
        ("1.1", {"v30": 0}, {"order-fast@1.1.0.patch": "added", "1.1.0.series": "updated"}),
        ("1.0", {}, {"order-fast.patch": "updated", "order-fast@1.1.0.patch": "removed", "1.1.0.series": "updated"}),
    ):
        fxpatch("checkout", "pytorch", world / release, "--release", release)
        git(world / release, "reset", "-q", "--hard", ":/Mend order-fast")
        write(world / release, {FUSER: module("fuser", v10="faster", **values)})
        git(world / release, "commit", "-qa", "--amend", "--no-edit")
        dropped = {"split.patch": "removed", "1.0.0.series": "updated"} if release == "1.0" else {}
        assert fxpatch("export", world / release, "--json").json["files"] == files | dropped


@pytest.mark.parametrize(
    ("files", "message", "cause"),
    [
        ({"torch/blob.py": b"\0\1"}, "Binary", "not UTF-8 text"),
        ({"torch/dos.py": b"a\r\n"}, "CRLF", "LF line ends"),
        (NEW, "Rule\n\n---\nBelow", "would not survive"),
        (NEW, "fixup! [fx] Mend split", "not squashed"),
        (NEW, "Again\n\nFxpatch: pytorch/split", "Two commits"),
        (NEW, "Named\n\nFxpatch: ../../elsewhere", "Write the trailer"),
    ],
)
def test_failed_export_loses_nothing(world, work, files, message, cause):
    before = contents(world / "patches")
    commit(work, files, message)
    assert cause in refused("export", work)
    assert contents(world / "patches") == before


def test_export_refuses_uncommitted_work_and_other_checkouts(work, fork):
    write(work, NEW)
    assert "uncommitted work" in refused("export", work)
    assert "not a checkout that fxpatch made" in refused("export", fork)


def outcomes(done):
    return {patch["id"].partition("/")[2]: patch["state"] for patch in done.json["patches"]}


def test_new_release_takes_one_rebase(world):
    files = {FUSER: module("fuser", v8="drift"), SPLIT: module("split", v20="split")}
    publish(world / "index", "pytorch", "1.2.0", files | {"torch/version.py": f"git_version = '{'a' * 40}'\n".encode()})
    publish(world / "index", "pytorch", "1.3.0rc1", files)
    before = contents(world / "patches")
    expected = {"order": "kept", "order-fast": "kept", "split": "absorbed"}
    assert outcomes(fxpatch("rebase", "pytorch", "--from", "1.0.0", "--dry-run", "--json")) == expected
    assert contents(world / "patches") == before

    assert outcomes(fxpatch("rebase", "pytorch", "1.2.0", "--from", "1.0.0", "--json")) == expected
    assert (world / "patches/pytorch/1.2.0.series").read_text() == "order@1.2.0.patch\norder-fast@1.2.0.patch\n"
    assert "a" * 40 in (world / "patches/pytorch/1.2.0.toml").read_text()
    assert "has a series already" in refused("rebase", "pytorch", "1.2.0")
    write(world, {"patches/releases.toml": before["releases.toml"] + b'["1.2"]\npytorch = "1.2.0"\n'})
    fxpatch("lint")
    assert "torch-1.2.0+fxpatch.1" in fxpatch("wheel", "--release", "1.2", "-o", world / "out").out


def test_rebase_conflict_is_resolved_with_git(world):
    publish(world / "index", "pytorch", "1.2.0", SOURCES["pytorch", "1.0.0"] | {SPLIT: module("split", v19="new")})
    before = contents(world / "patches")
    command = "rebase", "pytorch", "1.2.0", "--from", "1.0.0"
    assert outcomes(fxpatch(*command, "--json", code=1))["split"] == "conflicting"
    assert contents(world / "patches") == before

    assert "cherry-pick --continue" in refused(*command, "--into", world / "work")
    assert "in progress" in refused("export", world / "work")
    write(world / "work", {SPLIT: module("split", v19="new", v20="split")})
    git(world / "work", "add", SPLIT)
    git(world / "work", "-c", "core.editor=true", "cherry-pick", "--continue")
    fxpatch("export", world / "work")
    assert (world / "patches/pytorch/1.2.0.series").read_text() == "order.patch\norder-fast.patch\nsplit@1.2.0.patch\n"
