"""The trailer that ties a commit to its patch. Patch files do not carry it.

    Fxpatch: project/name DIFF LINES

DIFF says which form of the patch this is. LINES, which only our own commits have, shows whether one was amended.
"""

import hashlib
import re
from collections import Counter

from fxpatch.merge import Files, difference, with_lf
from fxpatch.patch import NAME, Patch

MARK = re.compile(rf"^Fxpatch: (?P<mark>(?P<id>{NAME}/{NAME})(?: \w+)?)(?: (?P<lines>\w+))?[ \t]*$\n?", re.MULTILINE)


def mark_of(patch: Patch) -> str:
    return f"{patch.id} {_short(patch.diff.encode())}"


def lines_hash(before: Files, after: Files) -> str:
    """Of the lines added and removed, wherever they stand, so that it outlives a rebase."""
    before, after = with_lf(before), with_lf(after)
    parts = []
    for path in difference(before, after):
        old, new = (Counter(files.get(path, b"").splitlines()) for files in (before, after))
        parts += [path.encode(), *sorted((old - new).elements()), b"\0", *sorted((new - old).elements()), b"\0"]
    return _short(b"\n".join(parts))


def marked_message(patch: Patch, before: Files, after: Files) -> str:
    gap = "\n" if patch.trailers(r"[\w-]+") else "\n\n"
    return f"{patch.message}{gap}Fxpatch: {mark_of(patch)} {lines_hash(before, after)}\n"


def _short(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
