import shlex
import subprocess

import pytest

from tests.tool.running import contents, fxpatch, refused
from tests.tool.upstream import BACKEND, EXPORTER, FUSER, SPLIT, commit, git, make_fork, module, write

ALL = ["[fx] Mend split", "[fx] Mend order-fast", "[fx] Mend order"]


def subjects(fork):
    return git(fork, "log", "--format=%s").splitlines()


def state(fork):
    return (
        contents(fork),
        git(fork, "rev-parse", "HEAD"),
        git(fork, "status", "--porcelain"),
        git(fork, "ls-files", "-s"),
    )


def test_apply_status_and_revert(fork, offline):
    before = state(fork)
    assert set(fxpatch("status", fork, "--json", code=1).states.values()) == {"needed"}
    assert "pytorch/order needs executorch/operands" in fxpatch("apply", fork).out
    assert subjects(fork) == [*ALL, "Release"]
    assert (fork / FUSER).read_bytes() == module("fuser", v10="fast")
    assert (fork / "test/fx/test_order.py").exists()
    assert git(fork, "status", "--porcelain") == ""
    assert set(fxpatch("status", fork, "--json").states.values()) == {"applied"}

    patched = state(fork)
    assert set(fxpatch("apply", fork, "--json").states.values()) == {"already there"}
    assert state(fork) == patched
    fxpatch("revert", fork)
    assert state(fork) == before
    assert "nothing" in fxpatch("revert", fork).out


def test_patch_that_upstream_absorbed_is_not_needed(world, offline):
    fork = make_fork(world / "newer", version="1.1.0")
    commit(fork, {"version.txt": b"1.0.0\n"})
    assert fxpatch("apply", fork, "--json").states["pytorch/split"] == "not needed"
    assert (fork / SPLIT).read_bytes() == module("split", v20="theirs")


@pytest.mark.parametrize("drift", [{}, {"v30": "vendor"}, {"v8": "vendor"}], ids=["none", "far", "near"])
def test_files_from_two_versions(world, drift):
    fork = make_fork(world / "vendor", "torch-tensorrt", "1.1.0")
    commit(fork, {EXPORTER: module("exporter", **drift), BACKEND: module("backend", v10="theirs", **drift)})
    states = fxpatch("apply", fork, "--json").states
    assert states == {"torch-tensorrt/inline": "applied", "torch-tensorrt/bindings": "not needed"}
    assert (fork / EXPORTER).read_bytes() == module("exporter", v10="inlined", **drift)
    fxpatch("status", fork)


def test_drift_is_merged_in_a_shallow_clone(world, fork):
    commit(fork, {FUSER: module("fuser", v8="mine")})
    git(world, "clone", "-q", "--depth=1", fork.as_uri(), "shallow")
    for blob in world.glob("cache/blobs/*"):
        blob.write_bytes(b"corrupt")
    assert "three-way" in fxpatch("apply", world / "shallow").out
    assert (world / "shallow" / FUSER).read_bytes() == module("fuser", v8="mine", v10="fast")
    assert set(fxpatch("apply", world / "shallow", "--json").states.values()) == {"already there"}


def test_fix_that_the_fork_has_is_skipped(fork):
    commit(fork, {SPLIT: module("split", v18="mine", v20="split")})
    assert fxpatch("apply", fork, "--json").states["pytorch/split"] == "already there"
    fxpatch("revert", fork)
    assert (fork / SPLIT).read_bytes() == module("split", v18="mine", v20="split")


def test_conflict_changes_nothing_and_its_advice_works(fork):
    commit(fork, {SPLIT: module("split", v19="mine")})
    before = state(fork)
    message = refused("apply", fork)
    assert f"pytorch/split conflicts in {SPLIT}" in message
    assert state(fork) == before
    assert fxpatch("status", fork, "--json", code=1).states["pytorch/split"] == "conflicts"

    earlier, reject, _, record = (shlex.split(line) for line in message.splitlines() if line.startswith("  "))
    fxpatch("apply", fork, *earlier[3:])
    subprocess.run(reject, cwd=fork, capture_output=True)
    (fork / f"{SPLIT}.rej").unlink()
    write(fork, {SPLIT: module("split", v19="mine", v20="split, my way")})
    git(fork, "add", ".")
    git(fork, *record[1:])
    assert set(fxpatch("apply", fork, "--json").states.values()) == {"already there"}


def test_only_brings_what_a_patch_requires(fork):
    fxpatch("apply", fork, "--only", "order-fast")
    assert subjects(fork) == [*ALL[1:], "Release"]
    fxpatch("apply", "--only", "pytorch/order", "Split.patch", fork)
    assert subjects(fork) == [*ALL, "Release"]
    assert "no patch named" in refused("apply", fork, "--only", "typo")
    assert "does not hold" in refused("apply", fork, "--only", "inline")


def test_other_uncommitted_work_is_left_alone(fork):
    write(fork, {"README.md": b"staged\n"})
    git(fork, "add", "README.md")
    write(fork, {"README.md": b"unstaged\n", "notes.txt": b"untracked\n"})
    before = state(fork)
    fxpatch("apply", fork)
    assert git(fork, "status", "--porcelain") == before[2]
    assert git(fork, "show", ":README.md") == "staged\n"
    fxpatch("revert", fork)
    assert state(fork) == before


@pytest.mark.parametrize("kind", ["edited", "staged", "untracked", "ignored", "assumed unchanged"])
def test_uncommitted_work_in_the_way_is_refused(fork, kind):
    path = "test/fx/test_order.py" if kind in ("untracked", "ignored") else FUSER
    if kind == "assumed unchanged":
        git(fork, "update-index", "--assume-unchanged", path)
    write(fork, {path: b"mine\n", ".git/info/exclude": b"test\n" * (kind == "ignored")})
    if kind == "staged":
        git(fork, "add", path)
    before = state(fork)
    assert path in refused("apply", fork)
    assert state(fork) == before


def test_unfinished_merge_is_refused(fork):
    (fork / ".git/MERGE_HEAD").write_text(git(fork, "rev-parse", "HEAD"))
    assert "merge is in progress" in refused("apply", fork)


def test_unusual_settings_hooks_and_no_identity(world, fork):
    (world / ".gitconfig").write_text(
        "[user]\nuseConfigOnly = true\n[commit]\ngpgSign = true\n[gpg]\nprogram = false\n"
        "[diff]\nnoprefix = true\nexternal = false\nalgorithm = patience\ncontext = 0\n[color]\nui = always\n"
        "[core]\nabbrev = 4\nsplitIndex = true\n[merge]\nff = false\n"
        "[grep]\npatternType = fixed\n[format]\npretty = raw\n"
    )
    for hook in ("pre-commit", "commit-msg", "reference-transaction", "post-index-change"):
        write(fork, {f".git/hooks/{hook}": b"#!/bin/sh\nexit 1\n"})
        (fork / ".git/hooks" / hook).chmod(0o755)
    before = state(fork)
    assert "unsigned" in fxpatch("apply", fork).err
    assert subjects(fork) == [*ALL, "Release"]
    fxpatch("revert", fork)
    assert state(fork) == before


def test_commits_are_signed_where_the_user_signs(world, fork):
    signer = world / "signer"
    signer.write_text("#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signature\n")
    signer.chmod(0o755)
    git(fork, "config", "commit.gpgSign", "true")
    git(fork, "config", "gpg.program", signer)
    fxpatch("apply", fork)
    assert "gpgsig signature" in git(fork, "cat-file", "commit", "HEAD")


@pytest.mark.parametrize("kind", ["worktree", "submodule", "detached", "crlf", "subfolder", "sparse"])
def test_kinds_of_checkout(world, fork, kind, monkeypatch):
    target = root = world / "the target"
    if kind == "worktree":
        git(fork, "worktree", "add", "-qb", "side", target)
    elif kind == "submodule":
        parent = make_fork(world / "parent", "executorch", "0.5.0")
        git(parent, "-c", "protocol.file.allow=always", "submodule", "add", "-q", fork, "third party")
        target = root = parent / "third party"
    else:
        git(world, "clone", "-q", "-c", f"core.autocrlf={kind == 'crlf'}", fork, target)
    if kind == "detached":
        git(target, "checkout", "-q", "--detach")
    if kind == "sparse":
        git(target, "sparse-checkout", "set", "torch")
    before, original = state(root), state(fork)
    with monkeypatch.context() as patch:
        patch.setenv("GIT_DIR", str(fork / ".git"))
        fxpatch("apply", target / "torch" if kind == "subfolder" else target)
    assert (root / FUSER).read_text() == module("fuser", v10="fast").decode()
    assert git(root, "status", "--porcelain") == ""
    assert state(fork) == original
    fxpatch("revert", target)
    assert state(root) == before


def test_revert_keeps_later_commits(fork):
    fxpatch("apply", fork)
    commit(fork, {FUSER: module("fuser", v10="fast", v30="mine")})
    mine = git(fork, "rev-parse", "HEAD").strip()
    for _ in range(2):
        assert len(fxpatch("revert", fork, "--json").json["reverted"]) == 3
        assert (fork / FUSER).read_bytes() == module("fuser", v30="mine")
        assert not (fork / "test").exists()
        assert mine in git(fork, "rev-list", "HEAD")
        assert fxpatch("revert", fork, "--json").json["reverted"] == []
        fxpatch("apply", fork)


def test_revert_does_not_drop_commits_that_another_ref_has(fork):
    fxpatch("apply", fork)
    git(fork, "update-ref", "refs/remotes/origin/main", "HEAD")
    fxpatch("revert", fork)
    assert subjects(fork)[3:] == [*ALL, "Release"]
    assert git(fork, "diff", "v1.0.0") == ""


def test_revert_follows_a_rebase_but_never_drops_an_amendment(fork):
    commit(fork, {FUSER: module("fuser", v30="mine")})
    git(fork, "branch", "newer")
    git(fork, "reset", "-q", "--hard", "v1.0.0")
    fxpatch("apply", fork)
    git(fork, "rebase", "-q", "newer")
    commit(fork, {"README.md": b"mine\n"}, git(fork, "log", "-1", "--format=%B"), "--amend")
    before = state(fork)
    assert "pytorch/split was amended" in refused("revert", fork)
    assert state(fork) == before
    git(fork, "revert", "--no-edit", "HEAD")
    fxpatch("revert", fork)
    assert git(fork, "diff", "newer") == ""


def test_revert_conflict_changes_nothing(fork):
    fxpatch("apply", fork)
    commit(fork, {FUSER: module("fuser", v10="mine")})
    before = state(fork)
    assert f"pytorch/order-fast in {FUSER}" in refused("revert", fork)
    assert state(fork) == before


def test_targets_that_are_not_ours(world):
    assert "neither a Python environment nor a git checkout" in refused("status", world)
    git(world, "init", "-q", "other")
    commit(world / "other", {"file": b""})
    assert "is not a checkout of one of" in refused("apply", world / "other")
    fxpatch("status", world / "missing", code=2)
