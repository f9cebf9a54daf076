#!/usr/bin/env python3
"""Fails if the C++ headers leave out a function, a flag or a descriptor's field of cuwright.h."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[2] / "include"


def code_of(path: Path) -> str:
    return re.sub(r"//[^\n]*|/\*.*?\*/", "", path.read_text("utf-8"), flags=re.S)


def fields_left_out(header: str, parts: list[str]) -> Iterator[str]:
    """A field must be set in a file that names its descriptor, or in one of the shared bases."""
    shared = "".join(part for part in parts if "typename Desc>" in part)
    for name, body in re.findall(r"typedef struct (cw_\w+_desc) \{(.*?)\}", header, re.S):
        code = "".join(part for part in parts if name in part)
        for declaration in body.split(";")[:-1]:
            callback = re.search(r"\(\*(\w+)\)", declaration)
            field = callback[1] if callback else re.findall(r"\w+(?=(?:\[\d\])?$)", declaration)[0]
            use = rf"(&({name}|Desc|Fields)::|\.){field}\b(?!\()"
            if field not in ("struct_size", "reserved") and not re.search(use, code + shared):
                yield f"{name}.{field}"


def main() -> int:
    header = code_of(INCLUDE / "cuwright.h")
    parts = [code_of(path) for path in sorted(INCLUDE.glob("cuwright/*.hpp"))]
    used = set(re.findall(r"\w+", "\n".join(parts)))
    functions = re.findall(r"^CW_API [^(]*\b(cw_\w+)\(", header, re.M)
    flags = re.findall(r"CW_\w+", " ".join(re.findall(r"enum cw_\w+_flag \{(.*?)\}", header, re.S)))
    assert functions and flags
    checks = {
        "functions": [name for name in functions if name not in used],
        "flags": [name for name in flags if name not in used],
        "fields": list(fields_left_out(header, parts)),
    }
    for what, missing in checks.items():
        print(f"[FAIL] {what}: {', '.join(missing)}" if missing else f"[PASS] {what}")
    return int(any(checks.values()))


if __name__ == "__main__":
    sys.exit(main())
