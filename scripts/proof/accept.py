"""Writes new snapshots into the tests, removes expecttest's backups, and runs the tests again."""

import os
import subprocess
import sys

from proof.variants import ROOT

TESTS = ROOT / "tests/patches"


def accept(arguments: list[str]) -> int:
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *(arguments or [str(TESTS)])]
    earlier = set(TESTS.rglob("*.bak"))
    try:
        subprocess.run(command, env=os.environ | {"EXPECTTEST_ACCEPT": "1"})
    finally:
        written = set(TESTS.rglob("*.bak")) - earlier
        for backup in written:
            backup.unlink()
    for backup in sorted(written):
        print("Accepted new snapshots in", backup.with_suffix("").relative_to(ROOT))
    return subprocess.run(command).returncode


if __name__ == "__main__":
    sys.exit(accept(sys.argv[1:]))
