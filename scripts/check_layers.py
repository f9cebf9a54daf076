#!/usr/bin/env python3
"""Checks the includes in src/, and the direct calls between the objects of an unoptimised build.

- A folder may include and call only itself and the folders that come before it in LAYERS.
- The command may use only the public API, and the Python extension only its header.
- No chain of calls may lead from a driver-free file to a call through the driver's function table.
- The files of exec/, fuse/ and lower/ may not call each other in a cycle.

Calls through pointers, such as a destructor's, are not followed."""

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

SOURCE = Path(__file__).resolve().parents[1] / "src"
LAYERS = ("base", "names", "ptx", "image", "driver", "module", "graph", "plan", "check", "fuse",
          "lower", "debug", "exec", "job")
COMMAND = "cli"
EXTENSION = "python"  # which is not built for this check
DRIVER_TABLE = "cw_cuda"
ACYCLIC_FOLDERS = ("exec/", "fuse/", "lower/")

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


def folder_of(file: str) -> str:
    return file.partition("/")[0]


def may_use(user: str, used: str) -> bool:
    """Says whether one file may use the internals of another."""
    upper, lower = folder_of(user), folder_of(used)
    if upper in LAYERS and lower in LAYERS:
        return LAYERS.index(lower) <= LAYERS.index(upper)
    return upper == lower


def wrong_includes() -> Iterator[str]:
    folders = {path.parent.name for path in SOURCE.glob("*/*.c")}
    for folder in sorted(folders - {*LAYERS, COMMAND, EXTENSION}):
        yield f"src/{folder} needs a place in LAYERS, in scripts/check_layers.py."
    for path in sorted(SOURCE.rglob("*.[ch]")):
        file = str(path.relative_to(SOURCE))
        for name in re.findall(r'^ *# *include *["<](.+?)[">]', path.read_text("utf-8"), re.M):
            for header in ((path.parent / name).resolve(), (SOURCE / name).resolve()):
                if header.is_file() and header.is_relative_to(SOURCE):
                    if not may_use(file, str(header.relative_to(SOURCE))):
                        yield f"An include breaks the order of the layers: {file} -> {name}"
                    break


def wrong_calls(calls: Calls) -> Iterator[str]:
    """Gives one call for each pair of files."""
    found: dict[tuple[str, str], str] = {}
    public = set(re.findall(r"\b(cw_\w+);", (SOURCE / "cuwright.map").read_text("utf-8")))
    for caller, callees in calls.items():
        for callee in callees:
            if folder_of(caller.file) == COMMAND and callee.name in public:
                continue
            if not may_use(caller.file, callee.file):
                found.setdefault((caller.file, callee.file), f"{caller} -> {callee}")
    yield from (f"A call breaks the order of the layers: {call}" for call in found.values())


def read_objects(build: Path) -> tuple[Calls, set[Function]]:
    """Gives what each function calls, and the functions that call through the driver table."""
    bodies: dict[Function, str] = {}
    external: dict[str, Function] = {}
    files = {
        str(build / entry["output"]): entry["file"].rpartition("src/")[2]
        for entry in json.loads((build / "compile_commands.json").read_text("utf-8"))
        if entry["output"].startswith("src/") and not entry["output"].startswith(f"src/{EXTENSION}")
    }
    # Each tool runs once, since starting it takes longer than reading an object does.
    listing = output("objdump", "-dr", "--no-show-raw-insn", *files)
    parts = re.split(r"^(.+): +file format .*$", listing, flags=re.M)
    for path, text in zip(parts[1::2], parts[2::2]):
        for name, body in re.findall(r"^\w+ <(\w+)>:\n((?:.+\n)+)", text, re.M):
            bodies[Function(files[path], name)] = body
    for path, name in re.findall(r"^(.+):\w+ T (\w+)", output("nm", "-A", *files), re.M):
        external[name] = Function(files[path], name)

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
            if (folder_of(caller.file) == COMMAND) == (folder_of(callee.file) == COMMAND):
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
    problems = [*wrong_includes(), *wrong_calls(calls)]
    problems += [*driver_chains(calls, drivers, set(given.files)), *file_cycles(calls)]
    if not drivers:
        problems.append(f"No call through {DRIVER_TABLE} was found, so this check is out of date.")
    for problem in problems:
        print(problem, file=sys.stderr)
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
