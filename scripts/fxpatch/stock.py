"""Upstream's own text of the files that we patch, from the nearest place that has it."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

from fxpatch.archive import open_wheel
from fxpatch.catalog import Pin, Series, code_paths
from fxpatch.download import cache_folder, source_wheel
from fxpatch.errors import Refusal
from fxpatch.merge import Files, applied, blob_id, with_lf

BlobStore = Callable[[Mapping[str, str]], Files]
"""Given blob ids by path, returns the contents that it has."""


def stock_files(pin: Pin, paths: Iterable[str], *stores: BlobStore) -> Files:
    wanted = {path: pin.files.get(path, "unpinned") for path in paths if pin.files.get(path) != ""}
    found: dict[str, bytes] = {}
    for store in (_from_cache, *stores):
        if missing := {path: blob for path, blob in wanted.items() if path not in found and path in pin.files}:
            found |= {path: content for path, content in store(missing).items() if blob_id(content) == wanted[path]}
    if len(found) < len(wanted):
        found |= _from_wheel(pin, wanted.keys() - found.keys())
    return found


def stages(series: Series, *stores: BlobStore) -> list[Files]:
    """The files before the first patch, and after each."""
    states = [stock_files(series.pin, code_paths(series.patches), *stores)]
    for patch in series.patches:
        if (after := applied(states[-1], patch)) is None:
            raise Refusal(
                f"{patch.filename} does not apply to {series}, in {', '.join(patch.code_paths)}.",
                "The series is broken: restore it from git, or make it again with `fxpatch export`.",
            )
        states.append(after)
    return states


def _from_cache(blobs: Mapping[str, str]) -> Files:
    paths = {path: cache_folder() / "blobs" / blob for path, blob in blobs.items()}
    return {path: file.read_bytes() for path, file in paths.items() if file.is_file()}


def _from_wheel(pin: Pin, paths: set[str]) -> Files:
    with open_wheel(source_wheel(pin, whole=False)) as wheel:
        files = with_lf(wheel.files(pin.project, paths | pin.files.keys()))
    for path, blob in pin.files.items():
        if blob_id(files.get(path)) != blob:
            raise Refusal(f"The pin of {pin} has a blob id for {path} that is not the wheel's. Remove that line.")
    # Every read checks the id, so a torn or missing copy only costs another look into the wheel.
    with suppress(OSError):
        (cache_folder() / "blobs").mkdir(exist_ok=True)
        for content in files.values():
            (cache_folder() / "blobs" / blob_id(content)).write_bytes(content)
    return {path: content for path, content in files.items() if path in paths}
