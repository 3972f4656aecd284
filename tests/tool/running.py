"""Runs the command in a forked process, which is quick and can be killed at any step."""

import ctypes
import errno
import itertools
import json
import os
import sys
import tempfile
import traceback
from dataclasses import dataclass

import filelock  # noqa: F401

from fxpatch import cli, environment, export, fork, lint, wheelhouse  # noqa: F401  Imported once, not in each child.

KILLED = 137
_STEPS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.utime", "subprocess.Popen"}


@dataclass
class Done:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def states(self):
        return {each["id"]: each["state"] for project in self.json["projects"] for each in project["patches"]}


def start(*args, prepare=lambda: None):
    """Returns a function that waits for the result."""
    streams = [tempfile.TemporaryFile("w+", buffering=1) for _ in range(2)]  # noqa: SIM115
    if not (child := os.fork()):
        code = 70
        try:
            sys.stdout, sys.stderr = streams
            for descriptor, stream in enumerate(streams, 1):
                os.dup2(stream.fileno(), descriptor)
            sys.argv = ["fxpatch", *map(str, args)]
            prepare()
            cli.main()
        except SystemExit as stop:
            code = int(stop.code or 0) if not isinstance(stop.code, str) else print(stop.code, file=sys.stderr) or 1
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(code)

    def wait():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        texts = []
        for stream in streams:
            with stream:
                stream.seek(0)
                texts.append(stream.read())
        assert "Traceback" not in texts[1], texts[1]
        return Done(code, *texts)

    return wait


def fxpatch(*args, code=0, prepare=lambda: None):
    done = start(*args, prepare=prepare)()
    assert code is None or done.code == code, done.out + done.err
    return done


def refused(*args, **options):
    return fxpatch(*args, code=1, **options).err


def _is_write(event, args):
    return event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR) and not isinstance(args[0], int)


def _at_step(number, counts, action):
    counter = itertools.count()

    def hook(event, args):
        if counts(event, args) and next(counter) == number:
            action()

    return lambda: sys.addaudithook(hook)


def killed_at(number):
    """Dies before the given file operation or subprocess, not counting those in our scratch folders."""

    def counts(event, args):
        scratch = tempfile.gettempdir() + "/fxpatch-"
        if event in ("os.remove", "os.rmdir") and args[1] != -1:  # Inside rmtree.
            return False
        return (event in _STEPS or _is_write(event, args)) and scratch not in str(args[:2])

    return _at_step(number, counts, lambda: os._exit(KILLED))


def disk_full_at(number, folder):
    def fail():
        print("injected", file=sys.stderr)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def counts(event, args):
        return (_is_write(event, args) or event == "os.rename") and str(args[0]).startswith(str(folder))

    return _at_step(number, counts, fail)


def obeying_permissions():
    """Takes from root, and from the programs that it starts, the power to write where it may not."""
    if os.geteuid() == 0:
        libc, drop_from_bounding_set, override = ctypes.CDLL(None), 24, 1
        header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
        assert libc.prctl(drop_from_bounding_set, override, 0, 0, 0) == libc.capget(header, sets) == 0
        for position in range(3):
            sets[position] &= ~(1 << override)
        assert libc.capset(header, sets) == 0


def contents(folder):
    """Every file but git's own."""
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
