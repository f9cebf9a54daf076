#!/usr/bin/env python3
"""usage: abi.py LIBRARY HEADER RELEASE...

Compares a shared library's interface with that of each release, and exits with 1 on a break. A
release is a folder such as 1.0, with that version's cuwright.h and cuwright.map.

libabigail compares two stub libraries. Each has the soname, the symbols and their versions, and the
header's prototypes with empty bodies. So the comparison sees no private type, and does not depend
on the compiler's flags or the layout of src/. A stub also has a variable of each type, so that it
covers types that no function names, such as the enums of flags."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections import defaultdict
from pathlib import Path
from typing import NoReturn

CC = shlex.split(os.environ.get("CC", "cc"))
PROTOTYPE = r'__attribute__\(\(visibility\("default"\)\)\)\s*([^;(]*\b(\w+)\([^;]*);'
GROWABLE = r"cw_\w+_(desc|info)"


def output(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def fail(message: str) -> NoReturn:
    sys.exit(message)


def exports(library: Path) -> dict[str, str]:
    """Maps each function to its version."""
    versions = {}
    for line in output("nm", "-D", "--defined-only", library).splitlines():
        _, kind, symbol = line.split()
        if kind == "A" and symbol.startswith("CUWRIGHT_"):  # a version node
            continue
        name, _, version = symbol.partition("@@")
        if not name.startswith("cw_"):
            fail(f"{name} is exported, but its name does not start with cw_")
        if kind != "T" or not version:
            fail(f"{name} is exported, but is not a function with a version")
        versions[name] = version
    return versions


def listed_exports(version_script: Path) -> dict[str, str]:
    """The same, from a linker's version script."""
    nodes = re.findall(r"(\S+)\s*\{([^}]*)\}", version_script.read_text("utf-8"))
    return {name: node for node, body in nodes for name in re.findall(r"\b(cw_\w+);", body)}


def stub_source(header: Path, versions: dict[str, str]) -> str:
    text = output(*CC, "-E", "-P", "-x", "c", header)
    prototypes = {name: prototype for prototype, name in re.findall(PROTOTYPE, text)}
    for name in sorted(versions.keys() ^ prototypes.keys()):
        how = "exported but not declared" if name in versions else "declared but not exported"
        fail(f"{name} is {how}")

    types = {" ".join(tag) for tag in re.findall(r"\b(struct|union|enum) (cw_\w+)\s*\{", text)}
    for declarators in re.findall(r"(?:\}|\btypedef\b)([^;{}]*);", text):
        types.update(re.findall(r"\bcw_\w+(?=\s*(?:,|$))", declarators))
        types.update(re.findall(r"\(\*(cw_\w+)\)", declarators))
    lines = [f'#include "{header.resolve()}"']
    lines += [f"{prototypes[name]} {{}}" for name in sorted(prototypes)]
    lines += [f"{name} *type_{name.replace(' ', '_')};" for name in sorted(types)]
    return "\n".join(lines) + "\n"


def describe(header: Path, versions: dict[str, str], soname: str, folder: Path) -> ET.Element:
    nodes: dict[str, str] = defaultdict(str)
    for name, version in versions.items():
        nodes[version] += f"{name}; "
    source, script, stub = (folder / name for name in ("abi.c", "abi.map", "abi.so"))
    source.write_text(stub_source(header, versions))
    script.write_text("".join(f"{node} {{ {names}}};\n" for node, names in sorted(nodes.items())))
    output(*CC, "-std=c11", "-gdwarf-4", "-w", "-shared", "-fPIC", "-nostdlib", source, "-o",
           stub, f"-Wl,-soname={soname},--version-script={script}")

    return ET.fromstring(output(
        "abidw", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-elf-needed",
        "--no-show-locs", "--short-locs", "--no-parameter-names", "--type-id-style", "hash",
        stub))


def named(corpus: ET.Element, tag: str) -> dict[str, ET.Element]:
    return {each.attrib["name"]: each for each in corpus.iter(tag)
            if len(each) and each.get("is-anonymous") != "yes"}


def take_out_new_enumerators(old: ET.Element, new: ET.Element) -> None:
    stored = named(old, "enum-decl")
    for name, enum in named(new, "enum-decl").items():
        if name in stored:
            known = {each.get("name") for each in stored[name].findall("enumerator")}
            for each in enum.findall("enumerator"):
                if each.get("name") not in known:
                    enum.remove(each)


def take_out_new_fields(old: ET.Element, new: ET.Element) -> None:
    stored = named(old, "class-decl")
    for name, struct in named(new, "class-decl").items():
        if name not in stored or not re.fullmatch(GROWABLE, name):
            continue
        size = int(stored[name].attrib["size-in-bits"])
        fields = {member.get("layout-offset-in-bits"): member[0].get("name")
                  for member in stored[name].findall("data-member")}
        for member in struct.findall("data-member"):
            offset = member.attrib["layout-offset-in-bits"]
            if int(offset) >= size:
                struct.remove(member)
                struct.set("size-in-bits", str(size))
            elif fields.get(offset) == "reserved":  # which may be put to use
                member[0].set("name", "reserved")


def compare(old: ET.Element, new: ET.Element, folder: Path) -> str:
    """Takes out what may be added, and reports any other difference. abidiff's own suppressions
    would hide a second change to a struct that has grown, and its default a renamed field."""
    take_out_new_enumerators(old, new)
    take_out_new_fields(old, new)
    command = ["abidiff", "--no-default-suppression", "--harmless", "--no-added-syms"]
    for name, corpus in (("old.abi", old), ("new.abi", new)):
        # abidiff recognises the format only with single quotes.
        (folder / name).write_text(ET.tostring(corpus, encoding="unicode").replace('"', "'"))
        command.append(str(folder / name))
    full = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if not full.returncode:
        return ""
    # This names each cause once, not with all that it reaches, but overlooks some.
    brief = subprocess.run([*command, "--leaf-changes-only"], stdout=subprocess.PIPE, text=True)
    return (brief if brief.returncode else full).stdout or "abidiff failed.\n"


def check(library: Path, header: Path, release: Path, folder: Path) -> None:
    released, present = listed_exports(release / "cuwright.map"), exports(library)
    for name in sorted(present.keys() - released.keys()):
        if present[name] in released.values():
            fail(f"{name} is new, so it needs a new version node: {present[name]} is released")
    major = release.name.partition(".")[0]
    soname = re.search(r"SONAME\s+(\S+)", output("objdump", "-p", library))
    old = describe(release / "cuwright.h", released, f"libcuwright.so.{major}", folder)
    new = describe(header, present, soname[1] if soname else "none", folder)
    if report := compare(old, new, folder):
        fail(f"{report}The library breaks the interface of release {release.name}.")


def main(library: Path, header: Path, *releases: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for release in releases:
            check(library, header, release, Path(folder))


if len(sys.argv) < 4:
    print(__doc__, file=sys.stderr)
    sys.exit(2)
try:
    main(*map(Path, sys.argv[1:]))
except (OSError, subprocess.CalledProcessError) as error:
    print(f"abi.py: {error}", file=sys.stderr)
    sys.exit(2)
