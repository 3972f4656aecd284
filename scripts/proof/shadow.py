"""A view of installed packages with a few files replaced, to put on PYTHONPATH.

It is made of symbolic links, so it takes milliseconds and never writes to the environment's sources.
"""

from collections.abc import Mapping
from pathlib import Path


def build_shadow(site: Path, shadow: Path, files: Mapping[str, bytes | None]) -> None:
    """`files` maps paths under `site` to their content in the shadow, or to None to hide them."""
    folders = {folder for name in files for folder in Path(name).parents if folder != Path()}
    replaced = {Path(name) for name in files}
    shadow.mkdir(parents=True, exist_ok=True)
    for folder in sorted(folders):
        (shadow / folder / "__pycache__").mkdir(parents=True)
        for entry in (site / folder).glob("*"):
            if entry.name != "__pycache__" and folder / entry.name not in folders | replaced:
                (shadow / folder / entry.name).symlink_to(entry)
        for bytecode in (site / folder).glob("__pycache__/*.pyc"):
            if folder / f"{bytecode.name.partition('.')[0]}.py" not in replaced:
                (shadow / folder / "__pycache__" / bytecode.name).symlink_to(bytecode)
    for name, content in files.items():
        if content is not None:
            (shadow / name).write_bytes(content)
