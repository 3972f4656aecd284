"""Each test gets its own home, cache, index and patches folder, and no network."""

import compileall
import os
import shutil
import sysconfig
import tempfile
import venv
import zipfile
from pathlib import Path

import pytest

from tests.tool.running import fxpatch
from tests.tool.upstream import make_fork, make_patches, record_row


def _enter(patch, world):
    for name in [name for name in os.environ if name.startswith(("GIT_", "PIP_", "UV_", "XDG_"))]:
        patch.delenv(name)
    variables = {
        "HOME": world,
        "FXPATCH_CACHE": world / "cache",
        "FXPATCH_PATCHES": world / "patches",
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_INDEX_URL": (world / "index").as_uri(),
        "GIT_CONFIG_NOSYSTEM": 1,
    }
    for name, value in variables.items():
        patch.setenv(name, str(value))


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    world = tmp_path_factory.mktemp("world")
    with pytest.MonkeyPatch.context() as patch:
        _enter(patch, world)
        make_patches(world / "patches", world / "index", tmp_path_factory.mktemp("authoring"))
        (world / "cache/wheels").mkdir(parents=True)
        for wheel in world.glob("index/*/*.whl"):
            shutil.copy(wheel, world / "cache/wheels")
        fxpatch("lint", "--fix")
    return world


@pytest.fixture
def world(_template, tmp_path, monkeypatch):
    world = shutil.copytree(_template, tmp_path / "a world")
    _enter(monkeypatch, world)
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return world


@pytest.fixture
def offline(world):
    """An empty cache, and an index with nothing on it."""
    shutil.rmtree(world / "cache")
    shutil.rmtree(world / "index")


@pytest.fixture
def fork(world):
    return make_fork(world / "my fork")


@pytest.fixture
def env(world):
    folder = world / "my env"
    venv.create(folder, symlinks=True)
    return folder


@pytest.fixture
def site(env, _template):
    """Release 1.0 installed in `env`, with bytecode in RECORD as pip leaves it."""
    site = Path(sysconfig.get_path("purelib", "venv", {"base": env}))
    for pattern in ("torch-1.0.0-*", "torch_tensorrt-1.0.0-*", "executorch-*"):
        (wheel,) = (_template / "cache/wheels").glob(pattern)
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
        name = wheel.name.partition("-")[0]
        compileall.compile_dir(site / name, quiet=1)
        with next(site.glob(f"{name}-*/RECORD")).open("a") as record:
            for path in (site / name).rglob("*.pyc"):
                print(record_row(path.relative_to(site), path.read_bytes()), file=record)
    return site
