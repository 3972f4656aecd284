"""The repository's own parts agree with each other."""

import configparser
import shutil
import subprocess
import tomllib

import pytest
from uv import find_uv_bin

from fxpatch.catalog import Catalog
from fxpatch.projects import PROJECTS
from proof.claims import claim_of, manifest
from proof.variants import ROOT
from tests.tool.upstream import git


def test_tox_tests_every_release():
    config = configparser.ConfigParser(interpolation=None)
    config.read(ROOT / "tox.ini")
    releases = "torch{" + ",".join(Catalog().releases()) + "}"
    assert f"test-{releases}" in config["tox"]["env_list"]
    assert any(section.endswith(f"-{releases}") for section in config.sections())


@pytest.mark.parametrize("project", PROJECTS.values(), ids=PROJECTS)
def test_each_patch_names_its_tests(project):
    entries = tomllib.loads(manifest(project.name).read_text())
    assert set(entries) == {patch.name for patch in Catalog().patches(project)}
    assert all(entry["tests"] and set(entry) <= {"tests", "companion", "benchmarks"} for entry in entries.values())


def test_release_with_torch_alone_claims_no_executorch_test():
    (patch,) = (each for each in Catalog().release("2.16")[0].patches if each.name == "fuser-input-order")
    everywhere, alone = set(claim_of(patch, PROJECTS).tests), set(claim_of(patch, ["pytorch"]).tests)
    assert alone == {test for test in everywhere if "/patches/executorch/" not in test} < everywhere


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_package_carries_the_patches(tmp_path, source):
    clone, uv = tmp_path / "clone", find_uv_bin()
    for name in git(ROOT, "ls-files", "-z").split("\0")[:-1]:
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, clone / name)
    if source == "git":
        for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]:
            git(clone, *command)
    else:
        subprocess.run([uv, "build", "-q", clone, "-o", tmp_path], check=True)
    requirement = f"git+{clone.as_uri()}" if source == "git" else next(tmp_path.glob("*.whl"))
    subprocess.run([uv, "venv", "-q", tmp_path / "env"], check=True)
    subprocess.run([uv, "pip", "install", "-q", "-p", tmp_path / "env", requirement], check=True)
    shutil.rmtree(clone)

    fxpatch = tmp_path / "env/bin/fxpatch"
    assert "pytorch/fuser-input-order" in subprocess.check_output([fxpatch, "list"], cwd=tmp_path, text=True)
    assert b"not for editing" in subprocess.run([fxpatch, "lint", "--fix"], capture_output=True).stderr
