"""Times stock against patched in the installed release, and each fxpatch command. Writes build/benchmark."""

import argparse
import json
import sys

from benchmark.commands import measure_commands
from benchmark.compare import case_names, measure_case
from benchmark.publish import Rows, commands_table, plot, steps_table
from fxpatch.errors import Refusal
from proof.variants import ROOT, installed_release, installed_series


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help="a case, a project, or `commands`")
    only, release = set(parser.parse_args().only), installed_series()
    projects = [series.pin.project.name for series in release]
    cases = [(project, name) for project in projects for name in case_names(project)]
    known = {"commands", *(word for case in cases for word in case)}
    if only - known:
        parser.error(f"choose from {', '.join(sorted(known))}")

    steps: Rows = []
    for case in cases:
        if not only or only & set(case):
            print("Timing", *case, file=sys.stderr)
            steps += measure_case(*case, baseline=())
    commands = list(measure_commands(release)) if not only or "commands" in only else []

    (folder := ROOT / "build/benchmark").mkdir(parents=True, exist_ok=True)
    text = "\n".join(table(rows) for table, rows in ((steps_table, steps), (commands_table, commands)) if rows)
    (folder / f"{installed_release()}.md").write_text(text, encoding="utf-8")
    (folder / f"{installed_release()}.json").write_text(json.dumps({"steps": steps, "commands": commands}, indent=1))
    if steps:
        plot(steps, folder / f"{installed_release()}.png")
    print(text, f"Written to {folder}", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except Refusal as refusal:
        sys.exit(str(refusal))
