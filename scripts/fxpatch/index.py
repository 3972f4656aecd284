"""Makes a new pin from what the user's package index lists."""

import ast
import logging
import re
import subprocess
import sys
from dataclasses import replace

from packaging.version import Version
from unearth import PackageFinder

from fxpatch.archive import open_wheel
from fxpatch.catalog import Pin
from fxpatch.download import source_wheel
from fxpatch.errors import Refusal
from fxpatch.projects import Project


def published(project: Project, version: str | None) -> Pin:
    """With no version, the newest final one. Local builds such as +cpu are left out."""
    name = project.distributions[0]
    logging.getLogger("unearth").setLevel(logging.ERROR)
    finder = PackageFinder(index_urls=_index_url(), only_binary=[name], ignore_compatibility=True)
    versions: dict[Version, dict[str, str]] = {}
    for package in finder.find_all_packages(name):
        link = package.link
        sha256 = (link.hash_option or {}).get("sha256", [""])[0]
        if package.version and sha256 and not Version(package.version).local:
            versions.setdefault(Version(package.version), {})[link.filename] = sha256
    matching = [each for each in versions if (str(each) == version if version else not each.is_prerelease)]
    if not matching:
        raise Refusal(f"Your index lists no wheel of {name} {version or ''} with a SHA-256. Nothing was written.")
    return Pin(project, str(max(matching)), versions[max(matching)])


def with_commit(pin: Pin) -> Pin:
    """torch and executorch record their commit in the wheel."""
    with open_wheel(source_wheel(pin, whole=False)) as wheel:
        member = f"{pin.project.distributions[0]}/version.py"
        text = wheel.read(member).decode() if member in wheel.zip.NameToInfo else ""
    found = re.search(r"^git_version\b.*'([0-9a-f]{40})'", text, re.MULTILINE)
    return replace(pin, commit=found[1]) if found else pin


def _index_url() -> list[str]:
    listing = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    settings = dict(line.split("=", 1) for line in listing.splitlines() if "=" in line)
    keys = [key for section in (":env:", "download", "global") if (key := f"{section}.index-url") in settings]
    return [ast.literal_eval(settings[key]) for key in keys[:1]]
