"""Numbers convert to the types of their parameters. A saved job shows what they became."""

import ctypes
import json

import cuwright as cw
import numpy as np
import pytest

# A C++ type's mangled name, and how PTX declares a parameter of it.
TYPES = {
    "bool": ("b", ".u8 p"),
    "signed char": ("a", ".u8 p"),
    "unsigned short": ("t", ".u16 p"),
    "int": ("i", ".u32 p"),
    "unsigned": ("j", ".u32 p"),
    "long": ("l", ".u64 p"),
    "size_t": ("m", ".u64 p"),
    "float": ("f", ".f32 p"),
    "double": ("d", ".f64 p"),
    "__half": ("6__half", ".align 2 .b8 p[2]"),
    "__nv_bfloat16": ("13__nv_bfloat16", ".align 2 .b8 p[2]"),
    "Pair": ("4Pair", ".align 4 .b8 p[8]"),
    "float*": ("Pf", ".u64 p"),
}


class Pair(ctypes.Structure):
    _fields_ = [("a", ctypes.c_int), ("b", ctypes.c_int)]


@pytest.fixture
def context(planner):
    return planner


@pytest.fixture
def add(context, graph, tmp_path):
    """Adds a kernel whose parameter has that type."""

    def add(type_name, arg):
        code, declaration = TYPES[type_name]
        path = tmp_path / f"{code}.ptx"
        path.write_text(
            ".version 8.0\n.target sm_75\n.address_size 64\n"
            f".visible .entry _Z4take{code}(.param {declaration}) {{ ret; }}\n"
        )
        graph.run(cw.Module(context, path)["take"], arg, grid=1, block=1)

    return add


@pytest.mark.parametrize(
    "type_name, number, saved",
    [
        ("bool", True, "u8(1)"),
        ("bool", np.False_, "u8(0)"),
        ("signed char", -128, "i8(-128)"),
        ("unsigned short", 65535, "u16(65535)"),
        ("int", np.int64(-7), "i32(-7)"),
        ("unsigned", 2**32 - 1, "u32(4294967295)"),
        ("long", -(2**40), "i64(-1099511627776)"),
        ("size_t", 5, "u64(5)"),
        ("float", 2, "f32(2)"),
        ("float", np.float64(0.25), "f32(0.25)"),
        ("int", np.array([3]), "i32(3)"),
        ("double", np.array(3), "f64(3)"),
        ("double", 0.1, "f64(0.1)"),
        ("__half", 1.5, "u16(15872)"),
        ("__half", np.float16(-2), "u16(49152)"),
        ("__nv_bfloat16", 1.01171875, "u16(16258)"),  # halfway, so it goes to the even one
        ("__nv_bfloat16", 1.00390625, "u16(16256)"),
        ("Pair", Pair(1, 2), "0100000002000000"),
        ("Pair", np.array([3, 4], np.int32), "0300000004000000"),
        ("Pair", cw.struct(8, {4: 6}), "0000000006000000"),
        ("float*", None, "null"),
    ],
)
def test_it_converts(add, graph, tmp_path, type_name, number, saved):
    add(type_name, number)
    graph.save(tmp_path / "job.json")
    [node] = json.loads((tmp_path / "job.json").read_text())["nodes"]
    assert saved in json.dumps(node["args"])


@pytest.mark.parametrize(
    "type_name, number, error, words",
    [
        ("bool", 2, OverflowError, "bool"),
        ("signed char", 128, OverflowError, "128 does not fit in i8"),
        ("int", 2**31, OverflowError, "i32"),
        ("int", 1.0, TypeError, "an integer is needed, not 1.0"),
        ("int", np.array(3, "f4"), TypeError, "an integer is needed"),
        ("double", cw.device(1 << 40, 8), TypeError, "its address"),
        ("unsigned", -1, OverflowError, "u32"),
        ("size_t", 2**64, OverflowError, "u64"),
        ("float", 1e39, OverflowError, "f32"),
        ("float", "1", TypeError, "str"),
        ("__half", 1e5, OverflowError, "too large"),
        ("Pair", 1, TypeError, "8 bytes are needed"),
        ("float*", 0x7F0000000000, TypeError, "cuwright.device"),
        ("float*", bytes(8), TypeError, "by value"),
    ],
)
def test_it_refuses(add, graph, type_name, number, error, words):
    with pytest.raises(error, match=f"take, argument 0: .*{words}"):
        add(type_name, number)
    assert graph.node_count == 0


def test_a_plain_input_takes_the_type_of_its_first_use(add, graph, load):
    add("double", graph.input("precise", 0.1))
    add("float", graph.input("whole", 2))
    graph.constant(load("mistakes.fatbin"), "gain", graph.input("gain", 3))
    graph.input("unused", 0.1)
    late = graph.input("late", 0.1)
    assert graph.inputs["late"].initial == 0.1  # looking gives it no type
    add("double", late)
    add("__half", graph.input("half", 0.1))
    graph.host(print, graph.input("time", 1700000000.25))
    graph.schedule()
    initial = {name: repr(each.initial) for name, each in graph.inputs.items()}
    assert initial == {
        "precise": "0.1", "whole": "2.0", "gain": "3.0", "unused": repr(float(np.float32(0.1))),
        "late": "0.1", "half": "0.1", "time": "1700000000.25",
    }


def test_an_extern_c_kernel_has_its_types_from_its_ptx(load, graph):
    module = load("fusion/activations.fatbin")
    count, slope = graph.input("count", 4), graph.input("slope", 1)
    items = graph.array("items", 4, count)
    graph.run(module["leaky_relu"], items, items, count, slope, threads=count, block=32)
    assert repr(slope.initial) == "1.0"
    graph.check()


def test_later_uses_get_it_converted_unless_digits_are_lost(add, graph):
    count, rough = graph.input("count", 300), graph.input("rough", 0.1)
    for type_name in "size_t", "int", "unsigned", "float":
        add(type_name, count)
    with pytest.raises(cw.Error, match="count as i8") as raised:
        add("signed char", count)
    assert "300 does not fit" in str(raised.value.__cause__)
    add("float", rough)
    with pytest.raises(cw.MismatchError, match="double"):
        add("double", rough)
