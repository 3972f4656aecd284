"""After any fault the target is whole, or the next run makes it so."""

import itertools
import resource
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.tool.running import KILLED, contents, disk_full_at, fxpatch, killed_at, obeying_permissions, refused, start
from tests.tool.upstream import FUSER, SOURCES, commit, git, module, write


@dataclass
class Job:
    command: tuple
    folder: Path
    before: dict = None
    after: dict = None

    def state(self):
        # The undo file records the times of files, which each copy of the target has anew.
        files = {name: data for name, data in contents(self.folder).items() if not name.endswith("undo.json")}
        files = {name: data.count(b"\n") if name.endswith("RECORD") else data for name, data in files.items()}
        if (self.folder / ".git").exists():
            files["git"] = git(self.folder, "log", "--format=%T %s") + git(self.folder, "status", "--porcelain")
        return files

    def reset(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.folder.with_name("pristine"), self.folder, symlinks=True)


@pytest.fixture(params=["apply env", "revert env", "apply fork", "revert fork", "wheel", "export"])
def job(request, world):
    verb, _, kind = request.param.partition(" ")
    if verb == "wheel":
        (world / "out").mkdir()
        job = Job(("wheel", "-o", world / "out"), world / "out")
    elif verb == "export":
        fxpatch("checkout", "executorch", world / "work")
        commit(world / "work", {"exir/backend/utils.py": module("utils", v10="kept", v30="more")}, "More")
        job = Job(("export", world / "work"), world / "patches")
    else:
        target = request.getfixturevalue(kind)
        job = Job((verb, target), request.getfixturevalue("site") if kind == "env" else target)
        if verb == "revert":
            fxpatch("apply", target)
    shutil.copytree(job.folder, job.folder.with_name("pristine"), symlinks=True)
    job.before = job.state()
    fxpatch(*job.command)
    job.after = job.state()
    assert job.before != job.after
    job.reset()
    return job


def test_kill_at_each_step(job):
    for step in itertools.count():
        code = fxpatch(*job.command, code=None, prepare=killed_at(step)).code
        if code == 0:
            break
        assert code == KILLED
        fxpatch(*job.command)
        assert job.state() == job.after, step
        job.reset()
    assert step > 10


def test_disk_full_at_each_write(job):
    for step in itertools.count():
        done = fxpatch(*job.command, code=None, prepare=disk_full_at(step, job.folder))
        assert job.state() == (job.before if done.code else job.after), step
        assert done.code == 0 or "No space left" in done.err
        if "injected" not in done.err:
            break
        job.reset()
    assert step > 3


def test_write_that_is_cut_short(job):
    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    assert refused(*job.command, prepare=small_files)
    fxpatch(*job.command)
    assert job.state() == job.after


def test_read_only_target(job):
    folder = next(path for path in (job.folder / "torch/fx", job.folder / "executorch", job.folder) if path.exists())
    folder.chmod(0o555)
    assert "Permission denied" in refused(*job.command, prepare=obeying_permissions)
    folder.chmod(0o755)
    assert job.state() == job.before


def test_runs_at_once(job):
    waits = [start(*job.command) for _ in range(3)]
    assert [wait().code for wait in waits] == [0, 0, 0]
    assert job.state() == job.after


def kill_once_half_patched(target, is_half_patched):
    for step in itertools.count():
        assert fxpatch("apply", target, code=None, prepare=killed_at(step)).code == KILLED
        if is_half_patched():
            return


def test_revert_after_a_killed_apply(env, site):
    before = contents(site)
    kill_once_half_patched(env, lambda: (site / FUSER).read_bytes() != module("fuser"))
    fxpatch("revert", env)
    assert contents(site) == before


def test_upgrade_after_a_killed_apply_is_not_overwritten(env, site):
    kill_once_half_patched(env, lambda: (site / FUSER).read_bytes() != module("fuser"))
    write(site, SOURCES["pytorch", "1.1.0"])
    fxpatch("revert", env)
    assert (site / FUSER).read_bytes() == SOURCES["pytorch", "1.1.0"][FUSER]


def test_lock_of_another_git_is_respected(fork):
    write(fork, {".git/index.lock": b"DIRC"})
    assert "Another git is running" in refused("apply", fork)
    assert (fork / ".git/index.lock").read_bytes() == b"DIRC"


def test_file_that_git_was_killed_in_is_mended_but_an_edit_is_kept(fork):
    kill_once_half_patched(fork, lambda: (fork / FUSER).read_bytes() != module("fuser"))
    write(fork, {FUSER: b"my edit\n"})
    assert "has been edited since" in refused("apply", fork)
    assert (fork / FUSER).read_bytes() == b"my edit\n"
    write(fork, {FUSER: module("fuser", v10="fast")[:300]})
    fxpatch("apply", fork)
    assert (fork / FUSER).read_bytes() == module("fuser", v10="fast")
