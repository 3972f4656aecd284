"""Builds a release's patched wheels and installs them into this environment."""

import argparse
import subprocess
import sys

from fxpatch.catalog import Catalog
from fxpatch.errors import Refusal
from fxpatch.wheelhouse import CONSTRAINTS, build, fetch_release
from proof.variants import ROOT

# Classic TensorRT is only on NVIDIA's index. With no GPU, Torch-TensorRT imports with these instead.
WITHOUT_TENSORRT = ["tensorrt-rtx==1.7.1.116", "dllist", "psutil"]
REQUIREMENTS = "tests/patches/requirements.txt"
MODELS = ["transformers==5.27.1"]


def install(release: str, real_tensorrt: bool) -> None:
    catalog, folder = Catalog(), ROOT / "wheels" / release
    built = build(catalog, fetch_release(catalog, release, None)[0], folder, extend=False)
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    # uv's cache would keep another unpacked torch for every build.
    subprocess.run([*uv, "--no-deps", "--no-cache", *(each.path for each in built)], check=True)
    names = [each.plan.nearest.pin.project.distributions[0] for each in built]
    if "torch-tensorrt" in names:
        names += MODELS
        if not real_tensorrt:
            names.remove("torch-tensorrt")
            names += WITHOUT_TENSORRT
    subprocess.run([*uv, "-c", f"wheels/{release}/{CONSTRAINTS}", "-r", REQUIREMENTS, *names], cwd=ROOT, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", help="a tox environment's name, such as test-torch2.13")
    task, _, release = parser.parse_args().environment.partition("-torch")
    try:
        install(release, real_tensorrt=task == "gpu")
    except (Refusal, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
