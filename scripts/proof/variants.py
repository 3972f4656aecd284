"""The installed release with any subset of its patches, without reinstalling anything."""

import importlib.metadata
import importlib.util
import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from fxpatch.catalog import Catalog, Series, code_paths
from fxpatch.errors import Refusal
from fxpatch.merge import updated
from fxpatch.patch import Patch
from fxpatch.plan import State, make_plan, whole, with_dependents
from fxpatch.stock import stock_files
from proof.shadow import build_shadow

ROOT = Path(__file__).parents[2]


def installed_release() -> str:
    return ".".join(importlib.metadata.version("torch").split(".")[:2])


def installed_series() -> list[Series]:
    return Catalog().release(installed_release())


def installed_patches() -> list[Patch]:
    return [patch for series in installed_series() for patch in series.patches]


def all_but(patch_id: str, *, companion: bool = False) -> set[str]:
    """The ids that remain without a patch and what requires it. A companion's own cause stays in."""
    patches = installed_patches()
    (patch,) = (each for each in patches if each.id == patch_id)
    among = [each for each in patches if each.project is patch.project] if companion else patches
    return {each.id for each in patches} - with_dependents(patch, among)


def sources(series: Series, only: Collection[str] | None) -> dict[str, bytes | None]:
    """Each patched file by its path in the wheel, with `only` these patches, or with all."""
    paths = code_paths(series.patches)
    stock = stock_files(series.pin, paths)
    plan = make_plan(whole(series), stock, only)
    if conflicts := plan.having(State.CONFLICTS):
        raise Refusal(f"{conflicts[0].patch.id} needs a patch that it does not require. Run `fxpatch lint`.")
    files = updated(stock, plan.changes)
    return {member: files.get(path) for path in paths if (member := series.pin.project.wheel_path(path))}


@contextmanager
def variant(only: Collection[str] | None) -> Iterator[dict[str, str]]:
    """Variables for a process that sees `only` these patches: none for (), all for None."""
    with tempfile.TemporaryDirectory(prefix="fxpatch-variant-") as shadow:
        for series in installed_series():
            spec = importlib.util.find_spec(series.pin.project.distributions[0].replace("-", "_"))
            if not spec or not spec.submodule_search_locations:
                raise Refusal(f"{series} is not installed. Run this through tox.")
            site = Path(next(iter(spec.submodule_search_locations))).parent
            build_shadow(site, Path(shadow), sources(series, only))
        path = [shadow, str(ROOT), str(ROOT / "scripts"), *filter(None, [os.environ.get("PYTHONPATH")])]
        yield os.environ | {"PYTHONPATH": os.pathsep.join(path), "OMP_NUM_THREADS": "1"}
