"""Edits a distribution's RECORD."""

import base64
import csv
import hashlib
import io
from collections.abc import Callable, Mapping


def rewrite_record(
    record: bytes, changes: Mapping[str, bytes | None], rename: Callable[[str], str] = lambda path: path
) -> bytes:
    """`changes` go by the new paths. A changed row keeps its place, and new rows come last."""
    rows = {rename(row[0]): row[1:] for row in csv.reader(io.StringIO(record.decode(), newline="")) if row}
    for path, content in changes.items():
        if content is None:
            rows.pop(path, None)
        else:
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            rows[path] = [f"sha256={digest}", str(len(content))]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\r\n" if b"\r\n" in record else "\n")
    writer.writerows([path, *rest] for path, rest in rows.items())
    return text.getvalue().encode()
