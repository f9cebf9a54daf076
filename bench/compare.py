#!/usr/bin/env python3
"""Runs benchmarks from two build folders or bundles in turn, and compares their figures.

Each figure is the median over the rounds, and the ratio is new over old. The spread is the range of
a figure's rounds over its median, for the noisier of the two. A benchmark's baselines do not use
the library, so their ratios show the noise too."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

TOLERANCE = 1.03
SKIPPED = 77


class Figure(NamedTuple):
    title: str
    name: str
    unit: str


Samples = dict[Figure, list[float]]


def run_once(folder: Path, benchmark: str, samples: Samples) -> None:
    """Adds the figures of one run to `samples`."""
    launcher = folder / "run"  # which only a bundle has
    program = f"bench/{benchmark}"
    command = [str(launcher), program] if launcher.is_file() else [str(folder / program)]
    with tempfile.NamedTemporaryFile() as report:
        subprocess.run([*command, "--json", report.name], stdout=subprocess.PIPE,
                       stderr=subprocess.STDOUT, text=True, check=True)
        for row in json.loads(Path(report.name).read_text("utf-8"))["results"]:
            value = row["median"] if "median" in row else row["value"]
            # After a semicolon, a title may say what this run chose, such as its best block shape.
            title = row["title"].partition(";")[0]
            samples.setdefault(Figure(title, row["name"], row["unit"]), []).append(value)


def measure(old: Path, new: Path, benchmark: str, rounds: int) -> tuple[Samples, Samples]:
    before: Samples = {}
    after: Samples = {}
    turns = [(old, before), (new, after)]
    for _ in range(rounds):
        for folder, samples in turns:
            run_once(folder, benchmark, samples)
        turns.reverse()  # so that neither always goes first
    return before, after


def spread(values: list[float]) -> float:
    median = statistics.median(values)
    return (max(values) - min(values)) / abs(median) if median else 0


def compare(old: list[float], new: list[float]) -> str:
    """Gives the columns of one figure. One of the lists may be empty."""
    medians = [statistics.median(values) if values else None for values in (old, new)]
    columns = " ".join(f"{'-':>11}" if each is None else f"{each:11.5g}" for each in medians)
    before, after = medians
    if before is None or after is None or before <= 0:
        return columns
    mark = f"  over {TOLERANCE}" if after / before > TOLERANCE else ""
    return f"{columns} {after / before:7.3f} {max(spread(old), spread(new)):7.1%}{mark}"


def print_table(old: Samples, new: Samples) -> None:
    figures = list(new | old)
    print(f"  {'':56} {'old':>11} {'new':>11} {'ratio':>7} {'spread':>7}")
    for title in dict.fromkeys(figure.title for figure in figures):
        print(title)
        for figure in figures:
            if figure.title == title:
                label = f"{figure.name} ({figure.unit})"
                print(f"  {label:56} {compare(old.get(figure, []), new.get(figure, []))}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path, help="a build folder, or one from scripts/bundle")
    parser.add_argument("new", type=Path, help="another")
    parser.add_argument("benchmarks", nargs="+", metavar="benchmark", help="such as replay")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each program (default: 3)")
    given = parser.parse_args()
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    old, new = given.old.resolve(), given.new.resolve()
    for program in (side / "bench" / name for side in (old, new) for name in given.benchmarks):
        if not program.is_file():
            parser.error(f"there is no {program}")

    status = 0
    for benchmark in given.benchmarks:
        start = time.monotonic()
        try:
            samples = measure(old, new, benchmark, given.rounds)
        except subprocess.CalledProcessError as error:
            outcome = "was skipped" if error.returncode == SKIPPED else "failed"
            print(f"== {benchmark} {outcome}: {error}\n{error.output}")
            status = 1
        else:
            print(f"== {benchmark}: {given.rounds} rounds in {time.monotonic() - start:.0f} s")
            print_table(*samples)
        print(flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
