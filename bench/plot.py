#!/usr/bin/env python3
"""Draws the chart of docs/performance.md, from a folder of the benchmarks' NAME.json files."""

import json
import math
import sys
from html import escape
from pathlib import Path
from typing import NamedTuple


class Bar(NamedTuple):
    label: str
    benchmark: str
    title: str  # a part of the table's
    baseline: str  # the start of its name; of several, the fastest counts


QUEUED = "3 kernels, 2000 launches, queued"
BARS = [
    Bar("Replay, against a hand-written graph", "replay", "3 kernels, 4000", "by hand"),
    Bar("16 branches, against hand-placed edges", "branches", "16 branches", "edges"),
    Bar("7 constants, against one merged copy", "constants", QUEUED, "1 merged"),
    Bar("Building 10,000 nodes, against by hand", "assembly", "1 chain", "by hand"),
    Bar("16 branches, against one line of edges", "branches", "16 branches", "one line"),
    Bar("7 constants, against 7 memcpy nodes", "constants", QUEUED, "7 memcpy"),
    Bar("A loop, against a graph for each iteration", "loop", "", "a graph"),
    Bar("The solver, against a stream", "solver", "128 x 128", "stream"),
    Bar("Small frames, against a stream", "effects", "128 frame through three effects, on",
        "stream"),
    Bar("Fixed constants, against plain ones", "filter", "wrapped", "hand-written"),
    Bar("PDL, against plain edges", "overlap", " 32 blocks", "hand-written"),
]
LEFT, UNIT, ROW, TOP = 290, 62, 24, 44


def speed_up(folder: Path, bar: Bar) -> float:
    results = json.loads((folder / f"{bar.benchmark}.json").read_text())["results"]
    times: dict[str, float] = {
        row["name"]: row["median"]
        for row in results
        if bar.title in row["title"] and "median" in row and "fused" not in row["name"]
    }
    baseline = min(time for name, time in times.items() if name.startswith(bar.baseline))
    return baseline / min(time for name, time in times.items() if name.startswith("cuwright"))


def draw(folder: Path) -> str:
    ratios = [speed_up(folder, bar) for bar in BARS]
    device: str = json.loads((folder / "replay.json").read_text())["device"]
    width, height = LEFT + UNIT * math.ceil(max(ratios)) + 10, TOP + ROW * len(BARS) + 10
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        ' font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="22" font-weight="bold">'
        f'Times as fast as the baseline, on an {escape(device)}</text>',
    ]
    for row, (bar, ratio) in enumerate(zip(BARS, ratios)):
        y, end = TOP + ROW * row, LEFT + round(UNIT * ratio)
        lines += [
            f'<text x="{LEFT - 8}" y="{y + 13}" text-anchor="end">{escape(bar.label)}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{end - LEFT}" height="17" fill="#5b9bd5"/>',
            f'<text x="{max(end, LEFT + UNIT) + 5}" y="{y + 13}">{ratio:.2f}</text>',
        ]
    lines.append(f'<path d="M{LEFT + UNIT} {TOP - 6}V{height - 10}" stroke="#333"'
                 ' stroke-dasharray="3"/>')
    return "\n".join([*lines, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} FOLDER > CHART.svg")
    print(draw(Path(sys.argv[1])))
