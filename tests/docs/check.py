#!/usr/bin/env python3
"""Checks *.md and docs/*.md, and prints a [PASS] or [FAIL] line for each check.

Code   Every block of C, C++, CUDA or Python has to compile without a warning. It is one of these:

       - A fragment. frames/PAGE.c.in (or .cpp.in, .cu.in, .py.in) declares what it needs, and has
         the line @ANCHOR@ where it goes. ANCHOR is that of the heading above the block, and the
         second and third blocks of code under a heading are @ANCHOR.2@ and @ANCHOR.3@.
       - An excerpt: lines of a file that the page links to and the build compiles, which differ at
         most in their indentation.
       - A whole file, which is compiled as it stands. C and C++ need a main, and are linked too.

Links  Every relative link leads to a file, and to a heading if it has an anchor.
Names  Every cw_ and CW_ name occurs in the code."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import textwrap
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FRAMES = ROOT / "tests/docs/frames"
CODE_FOLDERS = ("include", "src", "examples", "bench", "tests", "scripts", ".ci")

SUFFIXES = {
    "c": "c",
    "cpp": "cpp",
    "c++": "cpp",
    "cuda": "cu",
    "cu": "cu",
    "python": "py",
    "py": "py",
}
# Any other tag fails, so that no spelling of a language slips by.
OTHER_TAGS = {"", "text", "sh", "bash", "console", "meson", "cmake", "ini", "json", "mermaid"}
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]

Result = tuple[str, str]  # what was checked, and what is wrong with it or ""


@dataclass
class Block:
    line: int  # of the opening fence
    tag: str
    marker: str
    code: str


@dataclass
class Page:
    path: Path
    prose: str = ""  # all but the blocks
    anchors: set[str] = field(default_factory=set)
    blocks: list[Block] = field(default_factory=list)

    def links(self) -> Iterator[tuple[Path, str]]:
        """The file and the anchor of each relative link."""
        text = re.sub(r"`[^`\n]*`", "", self.prose)
        for link in re.findall(r"(?:\]\(|^\[[^\]]+\]: +)([^)\s]+)", text, re.M):
            if not re.match(r"\w+:", link):
                file, _, anchor = link.partition("#")
                yield (self.path.parent / file).resolve() if file else self.path, anchor


def read_page(path: Path) -> Page:
    page = Page(path)
    anchor = ""
    headings: Counter[str] = Counter()
    markers: Counter[str] = Counter()
    lines = enumerate(path.read_text("utf-8").splitlines(keepends=True), 1)
    for number, line in lines:
        if fence := re.match(r" *(```+|~~~+) *([^`\s]*)[^`]*$", line):
            code = ""
            for _, inner in lines:
                if inner.strip().startswith(fence[1]):
                    break
                code += inner
            tag = fence[2].lower()
            markers[anchor] += tag in SUFFIXES
            marker = f"@{anchor}.{markers[anchor]}@" if markers[anchor] > 1 else f"@{anchor}@"
            page.blocks.append(Block(number, tag, marker, textwrap.dedent(code)))
            continue
        page.prose += line
        if heading := re.match(r"#+ (.*)", line):  # spelt and numbered as on GitHub
            slug = re.sub(r"[^\w -]", "", heading[1].strip().lower()).replace(" ", "-")
            anchor = f"{slug}-{headings[slug]}" if headings[slug] else slug
            headings[slug] += 1
            page.anchors.add(anchor)
    return page


@dataclass
class Build:
    compilers: dict[str, list[str]]  # by suffix
    library: Path
    sources: set[Path]  # all that Meson compiles

    def compile(self, code: str, suffix: str, link: bool) -> str:
        """Returns the complaints."""
        if suffix == "py":
            return compile_python(code)
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, f"block.{suffix}")
            source.write_text(code, "utf-8")
            command: list[str | Path] = [*self.compilers[suffix], f"-I{ROOT}/include"]
            command += [source, "-o", f"{folder}/out"]
            if suffix == "cu":
                command += ["-ptx"]
            elif link:  # a sanitized library leaves its runtime to the program
                command += [self.library, "-lm", "-Wl,--allow-shlib-undefined"]
            else:
                command += ["-c"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
        return (done.stdout + done.stderr or "the compiler failed") if done.returncode else ""

    def compiles(self, path: Path) -> bool:
        if path.suffix not in (".h", ".cuh"):
            return path in self.sources
        return any(
            (source.parent / header).resolve() == path or ROOT / "include" / header == path
            for source in self.sources
            for header in re.findall(r'#include ["<](.*)[">]', source.read_text("utf-8"))
        )


def compile_python(code: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            compile(code, "block.py", "exec")
        except SyntaxError as error:
            return str(error)
    return ""


def read_sources(build_folder: Path) -> set[Path]:
    targets = json.loads((build_folder / "meson-info/intro-targets.json").read_text("utf-8"))
    paths = {
        Path(source).resolve()
        for target in targets
        for group in target["target_sources"]
        for source in group.get("sources", [])
    }
    return {path for path in paths if path.suffix in (".c", ".cpp", ".cu") and path.is_file()}


def is_excerpt(code: str, path: Path) -> bool:
    def unindented(text: str) -> str:
        return "\n" + "".join(line.strip() + "\n" for line in text.splitlines())

    return unindented(code) in unindented(path.read_text("utf-8"))


def located(page: Page, block: Block) -> str:
    """The code, such that the compiler's messages point into the page."""
    if SUFFIXES[block.tag] == "py":
        return block.code
    return f'#line {block.line + 1} "{page.path}"\n{block.code}'


def check_frame(frame: Path, page: Page, build: Build) -> str:
    suffix = frame.suffixes[0][1:]
    code = frame.read_text("utf-8")
    for block in page.blocks:
        if SUFFIXES.get(block.tag) == suffix:
            code = code.replace(block.marker, located(page, block))
    if left := re.findall(r"^@\S*@$", code, re.M):
        return f"{page.path.name} has no block for {', '.join(left)}"
    return build.compile(code, suffix, link=False)


def check_block(block: Block, page: Page, build: Build) -> str:
    """For a block that no frame holds."""
    if block.tag not in SUFFIXES:
        return f"the tag '{block.tag}' is in neither SUFFIXES nor OTHER_TAGS"
    if any(build.compiles(file) and is_excerpt(block.code, file) for file, _ in page.links()):
        return ""
    suffix = SUFFIXES[block.tag]
    if suffix in ("cu", "py") or re.search(r"\bint main\(", block.code):
        return build.compile(located(page, block), suffix, link=True)
    return (
        "it has no main, is no excerpt of a compiled file that the page links to, and "
        f"tests/docs/frames/{page.path.stem}.{suffix}.in has no line {block.marker}"
    )


def check_code(page: Page, build: Build) -> Iterator[Result]:
    frames = {path.suffixes[0][1:]: path for path in FRAMES.glob(f"{page.path.stem}.*.in")}
    for frame in frames.values():
        yield "fragments", check_frame(frame, page, build)
    for block in page.blocks:
        holder = frames.get(SUFFIXES.get(block.tag, ""))
        if block.tag not in OTHER_TAGS and not (holder and block.marker in holder.read_text()):
            yield f"block at line {block.line}", check_block(block, page, build)


def check_links(page: Page) -> Iterator[str]:
    for file, anchor in page.links():
        if not file.exists() or not file.is_relative_to(ROOT):
            yield f"the repository has no {file}"
        elif anchor and file.suffix == ".md" and anchor not in read_page(file).anchors:
            yield f"{file.name} has no heading #{anchor}"


def names_in(path: Path) -> set[str]:
    """Leaves out a stem, as in cw_graph_add_*."""
    return set(re.findall(r"\b(?:cw|CW)_\w*[^\W_]\b", path.read_text("utf-8", "replace")))


def check_pages(build: Build) -> Iterator[Result]:
    pages = [read_page(path) for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])]
    files = [path for folder in CODE_FOLDERS for path in (ROOT / folder).rglob("*")]
    known = {name for path in files if path.is_file() for name in names_in(path)}
    for page in pages:
        unknown = sorted(names_in(page.path) - known)
        for what, problem in [
            *check_code(page, build),
            ("links", "\n".join(check_links(page))),
            ("names", "\n".join(f"the code has no {name}" for name in unknown)),
        ]:
            yield f"{page.path.relative_to(ROOT)}: {what}", problem
    for frame in FRAMES.iterdir():
        if not any(frame.name.startswith(f"{page.path.stem}.") for page in pages):
            yield str(frame.relative_to(ROOT)), "no page has this name"


def main() -> int:
    parser = argparse.ArgumentParser(description="Checks the code, links and names in the docs.")
    parser.add_argument("--build", type=Path, required=True, help="Meson's build folder")
    parser.add_argument("--library", type=Path, required=True, help="libcuwright.so")
    for tool in ("cc", "cxx", "nvcc"):
        parser.add_argument(f"--{tool}", action="append", required=True, help="its next word")
    given = parser.parse_args()
    compilers = {
        "c": [*given.cc, "-std=c11", "-O1", *WARNINGS],
        "cpp": [*given.cxx, "-std=c++17", "-O1", *WARNINGS],
        "cu": [*given.nvcc, "-std=c++17", "-arch=compute_75", "-Werror=all-warnings"],
    }
    failed = False
    for what, problem in check_pages(Build(compilers, given.library, read_sources(given.build))):
        print(f"[FAIL] {what}\n{textwrap.indent(problem, '    ')}" if problem else f"[PASS] {what}")
        failed |= bool(problem)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
