#!/usr/bin/env python3
"""usage: abi.py store|check LIBRARY HEADER DESCRIPTION

Describes a shared library's interface with libabigail, and stores that or compares it with what is
stored. `check` exits with 1 on a break.

What is described is a likeness of the library: its soname, its symbols and their versions, with the
header's prototypes and an empty body for each. So the description has no private type, does not
change with the compiler's flags or the layout of src/, and can hold types that no function names,
such as the enums of flags: the likeness has a variable for each type."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections import defaultdict
from pathlib import Path

CC = shlex.split(os.environ.get("CC", "cc"))
PROTOTYPE = r'__attribute__\(\(visibility\("default"\)\)\)\s*([^;(]*\b(\w+)\([^;]*);'
GROWABLE = r"cw_\w+_(desc|info)"


def output(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def fail(*lines):
    sys.exit("\n".join(lines))


def exports(library):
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


def likeness_source(header, versions):
    text = output(*CC, "-E", "-P", "-x", "c", header)
    prototypes = {name: prototype for prototype, name in re.findall(PROTOTYPE, text)}
    for name in sorted(versions.keys() ^ prototypes.keys()):
        how = "exported but not declared" if name in versions else "declared but not exported"
        fail(f"{name} is {how}")

    types = {" ".join(tag) for tag in re.findall(r"\b(struct|union|enum) (cw_\w+)\s*\{", text)}
    for declarators in re.findall(r"(?:\}|\btypedef\b)([^;{}]*);", text):
        types.update(re.findall(r"\bcw_\w+(?=\s*(?:,|$))", declarators))
        types.update(re.findall(r"\(\*(cw_\w+)\)", declarators))
    lines = [f'#include "{Path(header).resolve()}"']
    lines += [f"{prototypes[name]} {{}}" for name in sorted(prototypes)]
    lines += [f"{name} *type_{name.replace(' ', '_')};" for name in sorted(types)]
    return "\n".join(lines) + "\n"


def describe(library, header, folder):
    versions = exports(library)
    nodes = defaultdict(str)
    for name, version in versions.items():
        nodes[version] += f"{name}; "
    source, script, likeness = (folder / name for name in ("abi.c", "abi.map", "abi.so"))
    source.write_text(likeness_source(header, versions))
    script.write_text("".join(f"{node} {{ {names}}};\n" for node, names in sorted(nodes.items())))
    soname = re.search(r"SONAME\s+(\S+)|$", output("objdump", "-p", library))[1] or "none"
    output(*CC, "-std=c11", "-gdwarf-4", "-w", "-shared", "-fPIC", "-nostdlib", source, "-o",
           likeness, f"-Wl,-soname={soname},--version-script={script}")

    corpus = ET.fromstring(output(
        "abidw", "--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-elf-needed",
        "--no-show-locs", "--short-locs", "--no-parameter-names", "--type-id-style", "hash",
        likeness))
    for unit in corpus.iter("abi-instr"):
        unit.attrib.pop("language", None)  # which compilers name differently
    return corpus


def named(corpus, tag):
    return {each.get("name"): each for each in corpus.iter(tag)
            if len(each) and each.get("is-anonymous") != "yes"}


def take_out_new_enumerators(old, new):
    stored = named(old, "enum-decl")
    for name, enum in named(new, "enum-decl").items():
        if name in stored:
            known = {each.get("name") for each in stored[name].findall("enumerator")}
            for each in enum.findall("enumerator"):
                if each.get("name") not in known:
                    enum.remove(each)


def take_out_new_fields(old, new):
    stored = named(old, "class-decl")
    for name, struct in named(new, "class-decl").items():
        if name not in stored or not re.fullmatch(GROWABLE, name):
            continue
        size = int(stored[name].get("size-in-bits"))
        fields = {member.get("layout-offset-in-bits"): member[0].get("name")
                  for member in stored[name].findall("data-member")}
        for member in struct.findall("data-member"):
            offset = member.get("layout-offset-in-bits")
            if int(offset) >= size:
                struct.remove(member)
                struct.set("size-in-bits", str(size))
            elif fields.get(offset) == "reserved":  # which may be put to use
                member[0].set("name", "reserved")


def check_new_functions(old, new):
    stored = {each.get("name"): each.get("version") for each in old.find("elf-function-symbols")}
    for each in new.find("elf-function-symbols"):
        if each.get("name") not in stored and each.get("version") in stored.values():
            fail(f"{each.get('name')} is new, so it needs a new version node: "
                 f"{each.get('version')} is released")


def check(description, new, folder):
    """Takes out what may be added, and then allows no difference. abidiff's own suppressions would
    hide a second change to a struct that has grown, and its default would hide a renamed field."""
    old = ET.parse(description).getroot()
    check_new_functions(old, new)
    take_out_new_enumerators(old, new)
    take_out_new_fields(old, new)
    write(new, folder / "new.abi")
    command = ["abidiff", "--no-default-suppression", "--harmless", "--no-added-syms", description,
               folder / "new.abi"]
    full = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    if full.returncode:
        # This names each cause once, not with all that it reaches, but overlooks some.
        brief = subprocess.run([*command, "--leaf-changes-only"], stdout=subprocess.PIPE, text=True)
        report = brief if brief.returncode else full
        fail(report.stdout + f"The library breaks the interface in {description}.")


def write(corpus, path):
    """With one line for each field, and no attribute that is the same throughout."""
    text = ET.tostring(corpus, encoding="unicode").replace('"', "'").replace(" />", "/>")
    text = re.sub(r" (visibility='default'|binding='global')", "", text)
    text = re.sub(r"(<data-member [^>]*>)\s+(<[^>]*>)\s+", r"\1\2", text)
    Path(path).write_text(re.sub(r"(?m)^ {2,4}", "", text) + "\n")


def main(verb, library, header, description):
    with tempfile.TemporaryDirectory() as folder:
        corpus = describe(library, header, Path(folder))
        if verb == "store":
            write(corpus, description)
        else:
            check(description, corpus, Path(folder))


if len(sys.argv) != 5 or sys.argv[1] not in ("store", "check"):
    print(__doc__, file=sys.stderr)
    sys.exit(2)
try:
    main(*sys.argv[1:])
except (OSError, subprocess.CalledProcessError) as error:
    print(f"abi.py: {error}", file=sys.stderr)
    sys.exit(2)
