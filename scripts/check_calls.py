#!/usr/bin/env python3
"""Checks the direct calls between the object files of an unoptimised build.

No chain of calls may lead from a driver-free file to a function that calls through the driver's
function table. The files of exec/ and lower/ may not call each other in a cycle. Calls through
pointers, such as a destructor's, are not followed."""

import argparse
import json
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

DRIVER_TABLE = "cw_cuda"
ACYCLIC_FOLDERS = ("exec/", "lower/")

# In objdump's output for x86-64 or AArch64. A relocation, if there is one, names the real target.
CALL = re.compile(r"\t(?:call|blr?)\s(?:.*<(\w+).*>|.*)(?:\n\s+\w+: R_\w+\s+(\w+))?")


class Function(NamedTuple):
    file: str  # relative to src/
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.file})"


Calls = dict[Function, list[Function]]


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def read_objects(build: Path) -> tuple[Calls, set[Function]]:
    """Gives what each function calls, and the functions that call through the driver table."""
    bodies: dict[Function, str] = {}
    external: dict[str, Function] = {}
    for entry in json.loads((build / "compile_commands.json").read_text("utf-8")):
        file, path = entry["file"].rpartition("src/")[2], build / entry["output"]
        text = output("objdump", "-dr", "--no-show-raw-insn", path)
        for name, body in re.findall(r"^\w+ <(\w+)>:\n((?:.+\n)+)", text, re.M):
            bodies[Function(file, name)] = body
        for name in re.findall(r" T (\w+)", output("nm", path)):
            external[name] = Function(file, name)

    calls: Calls = {function: [] for function in bodies}
    drivers = set()
    for function, body in bodies.items():
        for local, relocated in CALL.findall(body):
            if relocated in external:
                calls[function].append(external[relocated])
            elif local and not relocated:
                calls[function].append(Function(function.file, local))
            elif not relocated and re.search(rf"\s{DRIVER_TABLE}\b", body):
                drivers.add(function)
    return calls, drivers


def driver_chains(calls: Calls, drivers: set[Function], free: set[str]) -> Iterator[str]:
    """Gives a shortest chain for each call by which driver-free code reaches the driver."""
    callers: Calls = defaultdict(list)
    for caller, callees in calls.items():
        for callee in dict.fromkeys(callees):
            # The command is linked statically, but sees only the public API.
            if caller.file.startswith("cli/") == callee.file.startswith("cli/"):
                callers[callee].append(caller)

    chains = deque([function] for function in sorted(drivers))
    seen = set(drivers)
    while chains:
        chain = chains.popleft()
        if chain[0].file in free:
            yield "Driver-free code reaches the driver:\n  " + "\n  -> ".join(map(str, chain))
            continue
        for caller in callers[chain[0]]:
            if caller.file in free or caller not in seen:
                seen.add(caller)
                chains.append([caller, *chain])


def file_cycles(calls: Calls) -> Iterator[str]:
    """Gives cycles until none is left, dropping the least used edge of each."""
    edges: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for caller, callees in calls.items():
        for callee in callees:
            files = caller.file, callee.file
            if files[0] != files[1] and all(file.startswith(ACYCLIC_FOLDERS) for file in files):
                edges[caller.file][callee.file].append(f"{caller} -> {callee}")
    while True:
        try:
            TopologicalSorter(edges).prepare()
            return
        except CycleError as error:
            cycle = error.args[1][::-1]
            pairs = list(zip(cycle, cycle[1:]))
        yield "Files call each other in a cycle:\n  " + "\n  ".join(
            edges[source][target][0] for source, target in pairs)
        source, target = min(pairs, key=lambda pair: len(edges[pair[0]][pair[1]]))
        del edges[source][target]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build of the library and the command, at -O0")
    parser.add_argument("files", nargs="+", help="the driver-free files, relative to src/")
    given = parser.parse_args()
    calls, drivers = read_objects(given.build)
    problems = [*driver_chains(calls, drivers, set(given.files)), *file_cycles(calls)]
    if not drivers:
        problems.append(f"No call through {DRIVER_TABLE} was found, so this check is out of date.")
    for problem in problems:
        print(problem, file=sys.stderr)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
