#!/usr/bin/env python3
"""Measures how well `cuwright bench --gate 3` tells a slower build from the same one.

It compares a build with itself, and then with one that does 10% more work. Each comparison is a
point of a sweep over a param that nothing uses, so it loads both builds and their data afresh."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
LAUNCH = "converge<<<cdiv(n, 256), 256>>>(out(f32[n]), in(f32[n] = random(-1, 1)), n)"
NO_GPU, TOO_SLOW, SKIPPED = 3, 5, 77
MOST_SECONDS = 0.2


class Point(NamedTuple):
    microseconds: float
    change: float
    verdict: str


class Sweep(NamedTuple):
    points: list[Point]
    status: int
    seconds: float


def compare(image: str, count: int, size: str) -> Sweep:
    """Compares an image with the usual build, `count` times."""
    command = [str(HERE.parent / "src/cli/cuwright"), "bench", str(HERE / image), LAUNCH, "--json",
               "--set", f"n={size}", "--set", "trial=" + ",".join(map(str, range(count))),
               "--vs", str(HERE / "gate_usual.fatbin"), "--gate", "3"]
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    seconds = time.monotonic() - start
    if done.returncode not in (0, TOO_SLOW):
        print(done.stderr, end="", file=sys.stderr)
        sys.exit(SKIPPED if done.returncode == NO_GPU else 1)

    rounds: defaultdict[str, list[Point]] = defaultdict(list)
    for entry in json.loads(done.stdout)["benchmarks"]:
        change = entry["real_time"] / entry["baseline_time"] - 1
        rounds[entry["name"]].append(Point(entry["real_time"] / 1000, change, entry["verdict"]))
    points = [Point(statistics.median(one.microseconds for one in each),
                    statistics.median(one.change for one in each), each[0].verdict)
              for each in rounds.values()]
    return Sweep(points, done.returncode, seconds)


def report(title: str, sweep: Sweep) -> int:
    """Returns how often the gate tripped."""
    verdicts = Counter(point.verdict for point in sweep.points)
    changes = [point.change for point in sweep.points]
    print(f"{title}: the gate tripped in {verdicts['slower']} of {len(changes)}, "
          f"and the exit status was {sweep.status}")
    print("  verdicts  " + ", ".join(f"{count} {name}" for name, count in verdicts.most_common()))
    print(f"  time      {statistics.median(point.microseconds for point in sweep.points):.2f} us")
    print(f"  change    {statistics.median(changes):+.2%}, "
          f"from {min(changes):+.2%} to {max(changes):+.2%}")
    return verdicts["slower"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50, help="of each comparison (default: 50)")
    parser.add_argument("--size", default="1Mi", help="the kernel's threads (default: 1Mi)")
    given = parser.parse_args()
    if given.count < 1:
        parser.error("--count must be at least 1")

    same = compare("gate_usual.fatbin", given.count, given.size)
    slower = compare("gate_slower.fatbin", given.count, given.size)
    false_alarms = report("A build with itself", same)
    caught = report("A build with 10% more work", slower)
    each = (same.seconds + slower.seconds) / (2 * given.count)
    print(f"A point takes {each:.3f} s, with both sides and its share of starting the command "
          f"(target: under {MOST_SECONDS} s)")
    return int(false_alarms > 0 or caught < given.count)


if __name__ == "__main__":
    sys.exit(main())
