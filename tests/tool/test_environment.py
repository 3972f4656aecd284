import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.tool.running import contents, fxpatch, refused
from tests.tool.upstream import FUSER, SPLIT, module, record_row, write


def imported_value(env):
    code = "from torch.fx import fuser; print(fuser.fuser_10)"
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    return subprocess.check_output([env / "bin/python", "-c", code], text=True, env=variables).strip()


def assert_records_are_right(site):
    files = contents(site)
    rows = {row for name in files if name.endswith("/RECORD") for row in files[name].decode().splitlines()}
    assert rows == {f"{name},," if name.endswith("/RECORD") else record_row(name, files[name]) for name in files}


def test_apply_status_and_revert(env, site, offline):
    before, modified = contents(site), (site / FUSER).stat().st_mtime_ns
    assert set(fxpatch("status", env, "--json", code=1).states.values()) == {"needed"}
    assert len(fxpatch("apply", env, "--json").states) == 6
    assert_records_are_right(site)
    assert not (site / "test").exists()
    assert set(fxpatch("status", env / "bin/python", "--json").states.values()) == {"applied"}
    patched = contents(site)
    fxpatch("apply", env)
    assert contents(site) == patched

    assert imported_value(env) == "fast"
    fxpatch("revert", env)
    assert contents(site) == before
    assert (site / FUSER).stat().st_mtime_ns == modified
    assert not (site / "executorch/exir/backend/test").exists()
    assert imported_value(env) == "10"


def test_bytecode_that_python_never_checks_is_dropped(env, site):
    subprocess.run([sys.executable, "-m", "compileall", "-qf", "--invalidation-mode=unchecked-hash", site], check=True)
    fxpatch("apply", env)
    assert imported_value(env) == "fast"


def test_never_writes_through_a_link(world, env, site):
    for name in (FUSER, "torch-1.0.0.dist-info/RECORD"):
        (world / "store" / name).parent.mkdir(parents=True)
        (world / "store" / name).hardlink_to(site / name)
    (site / SPLIT).rename(world / "store" / SPLIT)
    (site / SPLIT).symlink_to(world / "store" / SPLIT)
    before = contents(world / "store")
    fxpatch("apply", env)
    assert contents(world / "store") == before


def test_conflict_in_one_package_leaves_all_three(env, site):
    write(site, {"executorch/exir/backend/utils.py": module("utils", v10="mine")})
    before = contents(site)
    assert "executorch/operands conflicts in exir/backend/utils.py" in refused("apply", env)
    assert contents(site) == before


def test_only_brings_companions_and_two_applies_revert_as_one(env, site):
    before = contents(site)
    assert list(fxpatch("apply", env, "--only", "order", "--json").states) == ["pytorch/order", "executorch/operands"]
    fxpatch("apply", env)
    assert_records_are_right(site)
    assert len(fxpatch("revert", env, "--json").json["reverted"]) == 6
    assert contents(site) == before


@pytest.mark.parametrize("options", [["torch==1.1.0"], ["--force-reinstall", "torch==1.0.0"], ["-I", "torch==1.0.0"]])
def test_revert_after_an_upgrade(env, site, options):
    fxpatch("apply", env)
    subprocess.run([sys.executable, "-m", "pip", "--python", env / "bin/python", "install", "-q", *options], check=True)
    upgraded = contents(site / "torch")
    assert not any(name.startswith("pytorch/") for name in fxpatch("revert", env, "--json").json["reverted"])
    assert contents(site / "torch") == upgraded
    assert (site / "torch_tensorrt/exporter.py").read_bytes() == module("exporter")
    assert not list(site.glob("*/fxpatch-*"))


def test_revert_keeps_an_edit(env, site):
    fxpatch("apply", env)
    write(site, {FUSER: module("fuser", v10="fast", v30="mine")})
    before = contents(site)
    assert "has changed since" in refused("revert", env)
    assert contents(site) == before


def test_undo_file_of_format_1_is_read(env, site):
    write(site, {FUSER: b"patched\n"})
    shutil.copy(Path(__file__).with_name("undo-format-1.json"), site / "torch-1.0.0.dist-info/fxpatch-undo.json")
    with (site / "torch-1.0.0.dist-info/RECORD").open("a") as record:
        record.write("torch-1.0.0.dist-info/fxpatch-undo.json,,\n")
    assert fxpatch("revert", env, "--json").json["reverted"] == ["pytorch/order"]
    assert (site / FUSER).read_bytes() == b"stock\n"


def test_undo_file_of_a_later_format_is_refused(env, site):
    fxpatch("apply", env)
    write(site, {"torch-1.0.0.dist-info/fxpatch-undo.json": b'{"format": 2}'})
    assert "a later fxpatch" in refused("revert", env)


def test_packages_that_other_environments_share_are_refused(world, env, site):
    venv.create(world / "child", symlinks=True)
    (world / "child" / site.relative_to(env) / "base.pth").write_text(str(site))
    before = contents(site)
    assert "outside this virtual environment" in refused("apply", world / "child")
    assert contents(site) == before


def test_editable_install_is_sent_to_its_checkout(env, site):
    shutil.rmtree(site / "torch")
    assert "git checkout" in refused("apply", env)


def test_environment_without_the_packages(world, env):
    assert "has none of" in refused("status", env)
    assert "does not run as a Python interpreter" in refused("status", world / "patches/releases.toml")
