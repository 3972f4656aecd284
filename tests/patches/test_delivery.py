"""A checkout, plain git and the installed wheel all deliver the same files."""

import importlib.metadata
import shutil
import subprocess
import sys

import pytest

from tests.tool.upstream import git

variants = pytest.importorskip("proof.variants", reason="needs fxpatch installed")


@pytest.mark.parametrize("series", variants.installed_series(), ids=str)
def test_checkout_and_wheel_hold_the_same_files(series, tmp_path):
    project, work = series.pin.project, tmp_path / "work"
    patches = shutil.copytree(variants.ROOT / "patches", tmp_path / "patches")
    fxpatch = [sys.executable, "-m", "fxpatch", "--patches", patches]
    subprocess.run([*fxpatch, "checkout", project.name, work, "--release", variants.installed_release()], check=True)

    checkout = {project.wheel_path(path): work / path for path in git(work, "ls-files").splitlines()}
    checkout.pop(None, None)
    installed = importlib.metadata.distribution(project.distributions[0])
    assert installed.version == f"{series.pin.version}+fxpatch.{series.pin.revision}"
    members = [each for each in installed.files if each.suffix in (".py", ".pyi")]
    wheel = {str(each): each.locate() for each in members if project.repository_path(str(each))}
    assert checkout.keys() == wheel.keys()
    assert [name for name in wheel if checkout[name].read_bytes() != wheel[name].read_bytes()] == []

    patched = git(work, "rev-parse", "HEAD^{tree}")
    git(work, "reset", "-q", "--hard", "refs/fxpatch/base")
    git(work, "am", "-k", *(patches / project.name / patch.filename for patch in series.patches))
    assert git(work, "rev-parse", "HEAD^{tree}") == patched
    assert subprocess.check_output([*fxpatch, "export", work], text=True) == "Nothing changed.\n"
