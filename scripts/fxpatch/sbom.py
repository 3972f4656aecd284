"""The CycloneDX document that a patched wheel carries (PEP 770). It has no date, so wheels stay reproducible."""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from fxpatch.patch import Patch

PATH = "sboms/fxpatch.cdx.json"


def sbom(name: str, version: str, stock_version: str, stock_file: str, sha256: str, patches: Sequence[Patch]) -> bytes:
    stock = _package(name, stock_version) | _hashed(sha256)
    stock["properties"] = [{"name": "fxpatch:filename", "value": stock_file}]
    pedigree = {"ancestors": [stock], "patches": [_pedigree(patch) for patch in patches]}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "fxpatch"}]},
            "component": _package(name, version) | {"pedigree": pedigree},
        },
        # A pedigree's patch has no field for a hash.
        "components": [{"type": "file", "name": _path(patch), **_hashed(patch.sha256)} for patch in patches],
    }
    return (json.dumps(document, indent=2) + "\n").encode()


def _package(name: str, version: str) -> dict[str, Any]:
    return {"type": "library", "name": name, "version": version, "purl": f"pkg:pypi/{name}@{quote(version)}"}


def _hashed(sha256: str) -> dict[str, Any]:
    return {"hashes": [{"alg": "SHA-256", "content": sha256}]}


def _path(patch: Patch) -> str:
    return f"patches/{patch.project.name}/{patch.filename}"


def _pedigree(patch: Patch) -> dict[str, Any]:
    entry: dict[str, Any] = {"type": "unofficial", "diff": {"url": _path(patch)}}
    if bugs := patch.trailers("Bug"):
        entry["resolves"] = [{"type": "defect", "name": patch.subject, "references": bugs}]
    return entry
