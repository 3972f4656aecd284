"""Writes measured rows as Markdown tables and as a plot of time against size."""

from itertools import groupby
from math import ceil
from pathlib import Path
from textwrap import fill
from typing import Any

Rows = list[dict[str, Any]]


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _table(*rows: list[str]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))


def steps_table(rows: Rows) -> str:
    lines = [["Step", "Size", "Stock, s", "Patched, s", "Ratio", "Peak MB, stock → patched"]]
    for title, group in groupby(rows, key=lambda row: row["title"]):
        for index, row in enumerate(group):
            memory = " → ".join(f"{each:,.0f}" for each in row["megabytes"])
            figures = [*map(_number, row["seconds"]), f"{_number(row['ratio'])}x", memory]
            unit = row["unit"].removesuffix("s") if row["size"] == 1 else row["unit"]
            lines.append(["" if index else title, f"{row['size']:,} {unit}", *figures])
    return _table(*lines)


def commands_table(rows: Rows) -> str:
    lines = [["Command", "Input", "Wall, s", "Peak MB", "`wheel unpack` and `pack`"]]
    for row in rows:
        baseline = f"{_number(row['baseline'])} s, {row['baseline'] / row['seconds']:.1f}x" if "baseline" in row else ""
        lines.append([row["command"], row["target"], _number(row["seconds"]), f"{row['megabytes']:.0f}", baseline])
    return _table(*lines)


def plot(rows: Rows, path: Path) -> None:
    from matplotlib.figure import Figure  # Late, so that the commands are started from a small process.

    cases = [list(group) for _, group in groupby(rows, key=lambda row: row["title"])]
    height = ceil(len(cases) / 3)
    figure = Figure((12, 2.9 * height), layout="constrained")
    for position, case in enumerate(cases, 1):
        axes, sizes = figure.add_subplot(height, 3, position), [row["size"] for row in case]
        for side, style in enumerate([("o--", "stock", "#cf222e"), ("s-", "patched", "#1a7f37")]):
            axes.loglog(sizes, [row["seconds"][side] for row in case], style[0], label=style[1], color=style[2])
        axes.set_title(fill(case[0]["title"], 48), fontsize=9)
        axes.set(xlabel=case[0]["unit"], ylabel="CPU seconds")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.set_xticks([], minor=True)
    figure.axes[0].legend()
    figure.savefig(path, dpi=80)
