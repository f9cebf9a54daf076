"""The part of cuwright.h that capped_softmax.py uses, through ctypes.

Struct cw_kernel_desc is KernelDesc here, and so on, with the same fields."""

import ctypes
from ctypes import (
    POINTER,
    c_char_p,
    c_float,
    c_int32,
    c_size_t,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path


class Value(ctypes.Structure):
    _fields_ = [
        ("kind", c_uint16),
        ("flags_", c_uint16),
        ("index_", c_uint32),
        ("as", c_uint64),  # a union, which ctypes cannot pass by value
        ("size", c_uint64),
        ("offset_", c_uint64),
        ("extent_", c_uint64),
        ("spare_", c_uint64),
    ]


class Sized(ctypes.Structure):
    """A struct that starts with its own size."""

    _fields_: "list[tuple[str, type[ctypes._CData]]]" = [("struct_size", c_size_t)]

    def __init__(self, **fields: object) -> None:
        for name in fields:
            getattr(type(self), name)  # ctypes would take a misspelt field in silence
        super().__init__(struct_size=ctypes.sizeof(self), **fields)


class ContextDesc(Sized):
    _fields_ = [
        ("device", c_uint32),
        ("plan_for_sm", c_uint32),
        ("borrow", c_void_p),
        ("log", c_void_p),
        ("user", c_void_p),
        ("destroy", c_void_p),
        ("flags", c_uint32),
        ("reserved", c_uint32),
        ("stack_bytes", c_size_t),
        ("heap_bytes", c_size_t),
        ("printf_bytes", c_size_t),
    ]


class KernelInfo(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("signature", c_char_p),
        ("symbol", c_char_p),
        ("params", c_void_p),
        ("param_count", c_size_t),
    ]


class Node(Sized):
    """What every node's descriptor starts with."""

    _fields_ = [
        ("name", c_char_p),
        ("after", POINTER(c_uint32)),
        ("after_count", c_size_t),
        ("enabled", Value),
    ]


class KernelDesc(Node):
    _fields_ = [
        ("module", c_void_p),
        ("kernel", c_char_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("threads", Value * 3),
        ("cluster", c_uint32 * 3),
        ("priority", c_int32),
        ("shared_bytes", c_uint32),
        ("flags", c_uint32),
        ("args", POINTER(Value)),
        ("arg_count", c_size_t),
        ("uses", POINTER(Value)),
        ("use_count", c_size_t),
        ("grid_from", Value * 3),
        ("block_from", Value * 3),
        ("shared_bytes_from", Value),
    ]


class ConstantDesc(Node):
    _fields_ = [
        ("module", c_void_p),
        ("symbol", c_char_p),
        ("value", Value),
        ("offset", c_size_t),
        ("size", c_size_t),
    ]


# There is no plain int or float here: with no prototype, ctypes would cut an address to 32 bits.
Argument = c_void_p | c_size_t | c_uint32 | c_int32 | c_float | bytes | Value | Sized | None


class Error(RuntimeError):
    """A call failed. The text is that of cw_last_error."""


class Library:
    """Calls functions by their names without the cw_."""

    def __init__(self, path: Path) -> None:
        self._dll = ctypes.CDLL(str(path))
        self._dll.cw_last_error.restype = c_char_p

    def call(self, name: str, *args: "Argument | ctypes._CArgObject") -> None:
        """For a function that returns a status. Descriptors go by address."""
        passed = [ctypes.byref(arg) if isinstance(arg, Sized) else arg for arg in args]
        if self._dll[f"cw_{name}"](*passed) != 0:
            raise Error(f"cw_{name}: {self._dll.cw_last_error().decode()}")

    def create(self, name: str, *args: "Argument | ctypes._CArgObject") -> c_void_p:
        """For one whose last parameter receives an object."""
        handle = c_void_p()
        self.call(name, *args, ctypes.byref(handle))
        return handle

    def declare(self, name: str, *args: Argument) -> Value:
        """For one whose last parameter receives a value."""
        value = Value()
        self.call(name, *args, ctypes.byref(value))
        return value

    def value(self, name: str, *args: Argument) -> Value:
        """For one that returns a value."""
        function = self._dll[f"cw_{name}"]
        function.restype = Value
        value: Value = function(*args)
        return value
