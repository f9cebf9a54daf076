"""The package covers cuwright.h, and its stub describes the extension."""

import ast
import enum
import inspect
import re
from pathlib import Path

import cuwright as cw
from cuwright import _core, _enums

ROOT = Path(__file__).resolve().parents[2]
HEADER = re.sub(r"/\*.*?\*/", "", (ROOT / "include/cuwright.h").read_text(), flags=re.S)
EXTENSION = "".join(path.read_text() for path in (ROOT / "src/python").glob("*.c"))
PACKAGE = "".join(path.read_text() for path in (ROOT / "src/python/cuwright").glob("*.py"))

# Each is a special case of one that the package calls, or gives what Python has at hand.
FUNCTIONS_NOT_NEEDED = {
    "module_load_file", "symbol_read", "symbol_size", "buffer_size", "exec_set", "exec_launch",
    "exec_graph", "status_name",
}
FIELDS_NOT_NEEDED = {("reload_desc", "path")}


def test_every_function_is_called():
    functions = set(re.findall(r"CW_API [^(]*\bcw_(\w+)\(", HEADER))
    by_macro = {name for name in functions if re.fullmatch(r"\w+_re(tain|lease)|[iu]\d+", name)}
    in_c = set(re.findall(r"\bcw_(\w+)", EXTENSION))
    in_python = set(re.findall(r"_core\.(\w+)", PACKAGE))
    assert functions - by_macro - in_c - in_python == FUNCTIONS_NOT_NEEDED


def test_every_field_is_in_a_table():
    tables = dict(re.findall(r"#define S cw_(\w+)\n(.*?)#undef", EXTENSION, re.S))
    shared = {"NODE": "name after enabled bind", "OWNER": "user destroy"}
    shared["CALLBACK"] = shared["OWNER"]
    missing = set()
    for body, name in re.findall(r"struct cw_\w+ \{([^{}]*)\} cw_(\w+_(?:desc|info));", HEADER):
        table = tables[name]
        known = re.findall(r"\w+", table + " ".join(shared[key] for key in shared if key in table))
        lines = body.split(";")[:-1]
        fields = [re.search(r"(?:\(\*|[ *])(\w+)(\)\(|\[|$)", line)[1] for line in lines]
        for before, field in zip(fields, fields[1:]):
            follows_pointer = re.search(rf"\*\w* ?\*?{before};", body)
            is_count = field.endswith(("_count", "size")) and follows_pointer
            if field not in known and field != "reserved" and not is_count:
                missing.add((name, field))
    assert missing == FIELDS_NOT_NEEDED | {("context_desc", "user"), ("context_desc", "destroy")}


def test_the_enums_are_those_of_the_header():
    def ours(of):
        return {name: int(member) for name, member in of.__members__.items()}

    classes = [ours(each) for each in vars(_enums).values() if isinstance(each, enum.EnumMeta)]
    for body in re.findall(r"enum cw_\w+ \{(.*?)\}", HEADER, re.S):
        members = [(name, int(number)) for name, number in re.findall(r"(\w+[^_\s]) = (\d+)", body)]
        assert any(
            len(each) == len(members)
            and all(
                theirs.endswith("_" + name) and number == value
                for (theirs, number), (name, value) in zip(members, each.items())
            )
            for each in classes
        ), members


def test_the_stub_has_what_the_extension_has():
    stub = ast.parse((ROOT / "src/python/cuwright/_core.pyi").read_text())
    kinds = ast.FunctionDef, ast.ClassDef
    declared = {node.name: node for node in stub.body if isinstance(node, kinds)}
    assert set(declared) | {"VERSION"} == {name for name in vars(_core) if name[0] != "_"}
    for name, node in declared.items():
        if isinstance(node, ast.ClassDef):
            members = {name for name in vars(getattr(_core, name)) if name[0] != "_"}
            assert {member.name for member in node.body} - {"__new__"} == members


def test_everything_public_has_a_docstring():
    for name in cw.__all__:
        public = getattr(cw, name)
        assert public.__doc__ or name in ("Extent", "Integer"), name
        for key, member in vars(public).items() if inspect.isclass(public) else ():
            if key[0] != "_" and (inspect.isfunction(member) or isinstance(member, property)):
                assert member.__doc__, f"{name}.{key}"


def test_the_version_is_the_headers():
    assert cw.__version__.split(".") == re.findall(r"define CW_VERSION_[A-Z]+ (\d+)", HEADER)
