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
MODELS = ["transformers==5.27.1"]


def install(release: str, real_tensorrt: bool) -> None:
    catalog, folder = Catalog(), ROOT / "wheels" / release
    built = build(catalog, fetch_release(catalog, release, None)[0], folder, extend=False)
    wheels = {each.plan.nearest.pin.project.name: str(each.path) for each in built}
    others = ["-r", str(ROOT / "tests/patches/requirements.txt"), *MODELS * (len(wheels) > 1)]
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    if "torch-tensorrt" in wheels and not real_tensorrt:
        subprocess.run([*uv, "--no-deps", wheels.pop("torch-tensorrt")], check=True)
        others += WITHOUT_TENSORRT
    subprocess.run([*uv, "--constraint", CONSTRAINTS, *wheels.values(), *others], cwd=folder, check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("environment", help="a tox environment's name, such as test-torch2.13")
    task, _, release = parser.parse_args().environment.partition("-torch")
    try:
        install(release, real_tensorrt=task == "gpu")
    except (Refusal, subprocess.CalledProcessError) as error:
        sys.exit(str(error))
