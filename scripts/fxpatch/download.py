"""Fetches pinned wheels with pip, so that the user's index, credentials and certificates apply."""

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import platformdirs
from packaging.tags import Tag, cpython_tags, sys_tags
from packaging.utils import parse_wheel_filename

from fxpatch.archive import sha256_of
from fxpatch.catalog import Pin
from fxpatch.disk import staging
from fxpatch.errors import Refusal


def cache_folder() -> Path:
    return Path(os.environ.get("FXPATCH_CACHE") or platformdirs.user_cache_dir("fxpatch"))


def wheel_for(pin: Pin, python: tuple[int, ...] | None = None) -> str | None:
    """The pinned wheel that this platform would install."""
    tags: Iterable[Tag] = cpython_tags(python, [f"cp{python[0]}{python[1]}"]) if python else sys_tags()
    by_tag = {tag: name for name in pin.wheels for tag in parse_wheel_filename(name)[3]}
    return next((by_tag[tag] for tag in tags if tag in by_tag), None)


def source_wheel(pin: Pin, *, whole: bool) -> Path:
    """A wheel to read sources from, downloading as little as it can.

    Every platform has the same sources for the files that we patch, but only Linux ships the `whole` set.
    """
    native = wheel_for(pin)

    def preference(name: str) -> tuple[bool, ...]:
        cached = (cache_folder() / "wheels" / name).exists()
        return whole and "linux" in name, cached, not whole and "macosx" in name, name == native, "x86_64" in name

    return fetch(pin, max(pin.wheels, key=preference))


def fetch(pin: Pin, filename: str) -> Path:
    """The cached wheel, checked against its pin on every use."""
    path = cache_folder() / "wheels" / filename
    if not _is_whole(path, pin):
        with staging(path.parent) as partial:
            if not _is_whole(path, pin):
                _download(pin, filename, partial).replace(path)
    return path


def _is_whole(path: Path, pin: Pin) -> bool:
    return path.is_file() and sha256_of(path) == pin.wheels[path.name]


def _download(pin: Pin, filename: str, folder: Path) -> Path:
    name, version, _, tags = parse_wheel_filename(filename)
    tag = min(tags, key=str)
    # `==` would also admit a local build such as +cpu.
    (folder / "pin.txt").write_text(f"{name}==={version} --hash=sha256:{pin.wheels[filename]}\n")
    command = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-cache-dir", "--disable-pip-version-check"]
    command += ["--only-binary=:all:", "--ignore-requires-python", f"--platform={tag.platform}", f"--abi={tag.abi}"]
    command += [f"--python-version={tag.interpreter[2:]}", "--require-hashes", "-r", str(folder / "pin.txt")]
    # Constraints say what the user may install, and this is no install.
    variables = os.environ | {"PIP_CONSTRAINT": os.devnull, "TMPDIR": str(folder.absolute())}
    result = subprocess.run([*command, "-d", str(folder)], stdout=2, stderr=subprocess.PIPE, env=variables)
    errors = result.stderr.decode(errors="replace")
    if "DO NOT MATCH THE HASHES" in errors:
        raise Refusal(
            f"{filename} from your index does not match its pinned hash, {pin.wheels[filename]}.",
            "It was discarded. The download was cut off, or the index serves another file: try again or another index.",
        )
    if result.returncode or not (folder / filename).is_file():
        raise Refusal(
            f"pip could not download {filename}:",
            *errors.strip().splitlines()[-2:],
            f"Check pip's index settings, or put that file in {folder.parent}.",
        )
    return folder / filename
