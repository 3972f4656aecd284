import json
import shutil
import subprocess
import sys
import zipfile

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from uv import find_uv_bin

from tests.tool.running import contents, fxpatch, refused
from tests.tool.upstream import FUSER, SOURCES, SPLIT, make_wheel, members_of, module, record_row, sha256

TORCH = SOURCES["pytorch", "1.0.0"]


def unpacked(path):
    """Also checks RECORD against the members."""
    with zipfile.ZipFile(path) as wheel:
        assert len(set(wheel.namelist())) == len(wheel.namelist())
        members = {name: wheel.read(name) for name in wheel.namelist()}
    (record,) = (name for name in members if name.endswith(".dist-info/RECORD"))
    rows = {record_row(*member) for member in members.items() if member[0] != record} | {f"{record},,"}
    assert sorted(members[record].decode().splitlines()) == sorted(rows)
    return members


def patched(world, wheel):
    (built,) = fxpatch("wheel", wheel, "-o", world / "out", "--json").json["wheels"]
    return world / built["path"]


def test_default_is_the_newest_full_release(world):
    fxpatch("wheel", "-o", world / "out")
    assert (world / "out/constraints.txt").read_text().splitlines()[1:] == [
        "executorch===0.5.0+fxpatch.1",
        "torch===1.0.0+fxpatch.1",
        "torch-tensorrt===1.0.0+fxpatch.1",
    ]
    wheels = sorted((world / "out").glob("*.whl"))
    assert (world / "out/SHA256SUMS").read_text() == "".join(f"{sha256(path)}  {path.name}\n" for path in wheels)
    assert len(contents(world / "out")) == 5


def test_wheel_gets_the_patched_files_that_it_ships(world):
    fxpatch("wheel", "-o", world / "out")
    torch = unpacked(world / "out/torch-1.0.0+fxpatch.1-py3-none-any.whl")
    info = "torch-1.0.0+fxpatch.1.dist-info"
    assert torch[FUSER] == module("fuser", v10="fast")
    assert torch[f"{info}/METADATA"].endswith(b"Version: 1.0.0+fxpatch.1\n\nVersion: prose\n")
    assert torch[f"{info}/licenses/LICENSE"] == b"A licence\n"
    assert {name.partition("/")[0] for name in torch} == {"torch", info}
    assert "executorch/exir/backend/test/test_operands.py" in unpacked(next(world.glob("out/executorch-*")))


def test_same_bytes_every_time(world, monkeypatch):
    fxpatch("wheel", "-o", world / "first")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    (world / ".gitconfig").write_text("[core]\nautocrlf = true\n[apply]\nwhitespace = error\n")
    fxpatch("wheel", "-o", world / "second")
    assert contents(world / "first") == contents(world / "second")


def test_other_members_are_not_compressed_again(world):
    stock = make_wheel(world, "torch", "1.0.0", TORCH)
    with zipfile.ZipFile(stock, "a") as wheel:
        wheel.writestr("torch/lib.so", b"0" * 9999, zipfile.ZIP_DEFLATED, compresslevel=0)
    with zipfile.ZipFile(patched(world, stock)) as wheel:
        assert wheel.getinfo("torch/lib.so").compress_size > 9999
        assert wheel.read("torch/lib.so") == b"0" * 9999


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_installs_over_stock(world, env, site, installer):
    fxpatch("wheel", "-o", world / "out")
    python = env / "bin/python"
    command = [sys.executable, "-m", "pip", "--python", python, "install"]
    if installer == "uv":
        command = [find_uv_bin(), "pip", "install", "--no-config", "--python", python]
    options = "--no-index", "--find-links", ".", "-c", "constraints.txt"
    subprocess.run([*command, *options, "torch==1.0.0", "torch-tensorrt", "executorch"], cwd=world / "out", check=True)
    assert set(fxpatch("status", env, "--json").states.values()) == {"applied"}


def test_sbom_is_valid_and_names_each_hash(world):
    stock = world / "cache/wheels/torch-1.0.0-py3-none-any.whl"
    patch = world / "patches/pytorch/split.patch"
    patch.write_text(patch.read_text().replace("Pending\n", "Pending\nBug: https://bugs.invalid/1\n"))
    fxpatch("lint", "--fix")
    text = unpacked(patched(world, stock))["torch-1.0.0+fxpatch.2.dist-info/sboms/fxpatch.cdx.json"].decode()
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(text) is None
    document = json.loads(text)
    assert document["metadata"]["component"]["pedigree"]["ancestors"][0]["hashes"][0]["content"] == sha256(stock)
    assert {each["name"]: each["hashes"][0]["content"] for each in document["components"]} == {
        path.relative_to(world).as_posix(): sha256(path) for path in world.glob("patches/pytorch/*.patch")
    }


@pytest.mark.parametrize(
    ("version", "tags", "expected"),
    [
        ("1.0.0+cpu", "cp312-cp312-manylinux_2_28_aarch64", "1.0.0+cpu.fxpatch.1"),
        ("1.0.0", "1-cp311-cp311-linux_x86_64", "1.0.0+fxpatch.1"),
        ("1.1.0a0+nv26.7", "py3-none-any", "1.1.0a0+nv26.7.fxpatch.1"),
    ],
)
def test_any_build_is_patched_by_its_content(world, offline, version, tags, expected):
    data = {f"torch-{version}.data/scripts/run": b"#!python\n"}
    result = patched(world, make_wheel(world, "torch", version, TORCH | data, tags))
    assert result.name == f"torch-{expected}-{tags}.whl"
    assert unpacked(result)[SPLIT] == module("split", v20="split")
    assert f"torch-{expected}.data/scripts/run" in unpacked(result)


def test_windows_wheel_keeps_crlf(world):
    files = members_of("executorch", {"exir/backend/utils.py": module("utils").replace(b"\n", b"\r\n")})
    members = unpacked(patched(world, make_wheel(world, "executorch", "0.5.0", files, "cp311-cp311-win_amd64")))
    assert members["executorch/exir/backend/utils.py"] == module("utils", v10="kept").replace(b"\n", b"\r\n")
    assert members["executorch/exir/backend/test/test_operands.py"] == b"assert True\r\n"


def test_rtx_build(world):
    files = members_of("torch-tensorrt", SOURCES["torch-tensorrt", "1.0.0"])
    members = unpacked(patched(world, make_wheel(world, "torch_tensorrt_rtx", "1.0.0", files)))
    assert members["torch_tensorrt/exporter.py"] == module("exporter", v10="inlined")


def test_one_wheel_names_its_companion_and_joins_the_set(world):
    assert "executorch/operands" in fxpatch("wheel", *world.glob("index/torch/*1.0.0*"), "-o", world / "out").out
    fxpatch("wheel", *world.glob("index/executorch/*.whl"), "-o", world / "out")
    assert (world / "out/constraints.txt").read_text().count("===") == 2


def test_patched_wheel_is_recognised(world):
    first = patched(world, make_wheel(world, "torch", "1.0.0", TORCH))
    assert "already patched" in fxpatch("wheel", first, "-o", world / "again").out
    assert (world / "again" / first.name).read_bytes() == first.read_bytes()
    outdated = make_wheel(world, "torch", "1.0.0+fxpatch.1", TORCH)
    assert "with another series" in refused("wheel", outdated, "-o", world / "no")


@pytest.mark.parametrize(
    ("name", "members", "cause"),
    [
        ("numpy", {}, "numpy-1.0.0-py3-none-any.whl is not supported"),
        ("torch", {"torch/other.py": b""}, "none of the files"),
        ("torch", TORCH | {FUSER: module("fuser", v10="mine")}, f"pytorch/order conflicts in {FUSER}"),
        ("torch", TORCH | {"../outside.py": b""}, "leaves the tree"),
        ("torch", TORCH | {"/outside.py": b""}, "leaves the tree"),
        ("torch", TORCH | {"C:outside.py": b""}, "leaves the tree"),
        ("torch", TORCH | {"torch\\..\\..\\outside.py": b""}, "leaves the tree"),
        ("torch", TORCH | {"other.dist-info/METADATA": b""}, "one .dist-info folder"),
        ("torch", TORCH | {FUSER: b"#" * (33 << 20)}, "over the limit of 32 MiB"),
    ],
    ids=range(9),
)
def test_one_bad_wheel_means_no_output(world, name, members, cause):
    good = next(world.glob("index/executorch/*.whl"))
    assert cause in refused("wheel", good, make_wheel(world, name, "1.0.0", members), "-o", world / "new/out")
    assert not (world / "new").exists()


def test_cut_off_wheel(world):
    wheel = make_wheel(world, "torch", "1.0.0", TORCH)
    wheel.write_bytes(wheel.read_bytes()[:-100])
    assert "cut off" in refused("wheel", wheel, "-o", world / "out")
    assert not (world / "out").exists()


def test_patch_that_does_not_apply(world):
    patch = world / "patches/pytorch/split.patch"
    patch.write_text(patch.read_text().replace(" split_19 = 19", " split_19 = 0"))
    assert "split.patch does not apply to pytorch 1.0.0" in refused("wheel", "-o", world / "out")
    assert not (world / "out").exists()


def test_emptied_series_never_gives_a_stock_wheel_our_version(world):
    (world / "patches/pytorch/1.0.0.series").write_text("")
    assert "the revision did not" in refused("wheel", "-o", world / "out")
    assert not (world / "out").exists()


def test_unknown_release_and_wrong_usage(world):
    assert "Choose from 1.0, 1.1" in refused("wheel", "--release", "9.9", "-o", world / "out")
    fxpatch("wheel", *world.glob("index/torch/*1.0.0*"), "--release", "1.0", "-o", world / "out", code=2)
    assert not (world / "out").exists()


@pytest.mark.parametrize("name", ["constraints.txt", "SHA256SUMS"])
def test_users_file_of_the_same_name_is_kept(world, name):
    (world / "out").mkdir()
    (world / "out" / name).write_text("mine\n")
    assert "was not written by fxpatch" in refused("wheel", "-o", world / "out")
    assert contents(world / "out") == {name: b"mine\n"}


def test_download_is_cached_and_a_corrupt_cache_is_replaced(world):
    cached = world / "cache/wheels/torch-1.1.0-py3-none-any.whl"
    whole = cached.read_bytes()
    cached.write_bytes(whole[:-1])
    (world / "limits.txt").write_text("torch<1\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_CONSTRAINT", (world / "limits.txt").as_uri())
        assert cached.name in fxpatch("wheel", "--release", "1.1", "-o", world / "out").err
    assert cached.read_bytes() == whole
    shutil.rmtree(world / "index")
    assert fxpatch("wheel", "--release", "1.1", "-o", world / "out").err == ""


def test_wrong_hash(world):
    (world / "cache/wheels/torch-1.0.0-py3-none-any.whl").unlink()
    make_wheel(world / "index/torch", "torch", "1.0.0", TORCH | {"torch/extra.py": b""})
    before = contents(world / "cache")
    assert "does not match its pinned hash" in refused("wheel", "-o", world / "out")
    assert contents(world / "cache") == before
    assert not (world / "out").exists()


def test_index_without_the_wheel(world, offline):
    assert "could not download torch-1.0.0" in refused("wheel", "-o", world / "out")
