"""The proof's rules, and what counts as the fault."""

import json
import os
import subprocess
import sys

import pytest

from proof.claims import Claim
from proof.recorder import Result
from proof.shadow import build_shadow
from proof.variants import ROOT
from proof.verdict import Run, objections
from tests.tool.running import contents
from tests.tool.upstream import write


def run(*named, own="fault", fixed=""):
    results = [Result("t.py", f"test_{n}", outcome, fixed_upstream=fixed * bool(n)) for n, outcome in enumerate(named)]
    return Run(results, [Result("own.py", "test_own", own)])


PASSING = run("passed", own="passed")


def judge(release="2.13", companion=False, **runs):
    runs = {"stock": run("fault"), "without": run("fault"), "patched": PASSING} | runs
    return " ".join(objections(Claim(None, (), companion), runs, release))


def test_proved():
    assert judge() == judge(stock=run("fault", "skipped")) == judge(companion=True, stock=PASSING) == ""


@pytest.mark.parametrize(
    ("runs", "objection"),
    [
        ({"stock": PASSING}, "Has upstream absorbed the patch?"),
        ({"without": run("fault", "passed")}, "test_1 passes with the patch left out"),
        ({"without": run("fault", own="passed")}, "No test inside the patch shows the fault"),
        ({"stock": run("fault", "error")}, "not from the fault"),
        ({"stock": run("skipped")}, "No named test shows the fault on stock"),
        ({"stock": Run([], [], "collection failed")}, "did not run on stock"),
        ({"patched": run("skipped", own="passed")}, "No named test ran"),
        ({"patched": run("passed")}, "test_own fails with the series"),
        ({"companion": True, "without": PASSING}, "with the patch left out"),
    ],
)
def test_not_proved(runs, objection):
    assert objection in judge(**runs)


def test_case_that_upstream_fixed_is_excused_from_that_release_on():
    stock = run("fault", "passed", fixed="2.14")
    assert "test_1 passes on stock" in judge("2.9", stock=stock)
    assert judge("2.14", stock=stock) == ""


TESTS = b"""
import pytest
from expecttest import assert_expected_inline
import torch

@pytest.fixture
def broken(): assert False

def test_passes(): assert_expected_inline("a", "a")
def test_snapshot(): assert_expected_inline("stock", "patched")
def test_upstream_raises(): torch.crash()
def test_upstream_cannot_import(): torch.load()
def test_typo(): torch.missing
def test_fixture(broken): pass
def test_skips(): pytest.skip()
"""


def run_pytest(folder, *arguments, **variables):
    variables = os.environ | {"PYTHONPATH": f"{ROOT}/scripts:{ROOT}:{folder}/site"} | variables
    command = [sys.executable, "-m", "pytest", *arguments]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def test_only_the_fault_itself_counts(tmp_path):
    upstream = b"def crash(): {}[0]\ndef load(): import absent\n"
    write(tmp_path, {"site/torch/__init__.py": upstream, "test_it.py": TESTS, "test_uncollected.py": b"import absent"})
    run_pytest(tmp_path, "-p", "proof.recorder", "--record=all.json")
    assert not (tmp_path / "all.json").exists()
    run_pytest(tmp_path, "-p", "proof.recorder", "--record=one.json", "test_it.py")
    results = json.loads((tmp_path / "one.json").read_text())
    assert [each["outcome"] for each in results] == ["passed", "fault", "fault", "error", "error", "error", "skipped"]
    assert results[1]["snapshots"] == ["stock"]


def test_ci_refuses_to_accept_snapshots():
    assert "CI never writes a snapshot" in run_pytest(ROOT, "--collect-only", CI="true", EXPECTTEST_ACCEPT="0").stderr
    script = subprocess.run(["bash", ROOT / ".ci/run"], env={"EXPECTTEST_ACCEPT": "0", "PATH": os.defpath}, timeout=20)
    assert script.returncode == 1


def test_shadow_replaces_files_and_leaves_the_site_alone(tmp_path):
    files = {"p/__init__.py": b"", "p/a/x.py": b"v = 'installed'", "p/a/gone.py": b"", "p/b/y.py": b"v = 'other'"}
    write(tmp_path / "site", files)
    build_shadow(tmp_path / "site", tmp_path / "shadow", {"p/a/x.py": b"v = 'replaced'", "p/a/gone.py": None})
    code = "from p.a import x; from p.b import y; print(x.v, y.v)"
    assert subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path / "shadow") == b"replaced other\n"
    assert not (tmp_path / "shadow/p/a/gone.py").exists()
    assert contents(tmp_path / "site") == files
