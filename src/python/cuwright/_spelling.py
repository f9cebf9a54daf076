"""The functions with which a user spells a value out."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import SupportsFloat

from . import _core, _numbers
from ._enums import ValueKind
from ._numbers import to_size
from ._values import ANYWHERE, MEMORY, Value, check_array, to_bytes, to_value


@dataclass(frozen=True)
class ScalarType:
    """A type of number: `f64(0.5)` is a value of exactly that type.

    It is needed only where nothing else says what a number is to become, as in a struct."""

    _kind: ValueKind

    def __call__(self, number: SupportsFloat) -> Value:
        return Value(_numbers.to_scalar(self._kind, number))

    def __repr__(self) -> str:
        return f"cuwright.{self._kind.name.lower()}"


i8, u8 = ScalarType(ValueKind.I8), ScalarType(ValueKind.U8)
i16, u16 = ScalarType(ValueKind.I16), ScalarType(ValueKind.U16)
i32, u32 = ScalarType(ValueKind.I32), ScalarType(ValueKind.U32)
i64, u64 = ScalarType(ValueKind.I64), ScalarType(ValueKind.U64)
f32, f64 = ScalarType(ValueKind.F32), ScalarType(ValueKind.F64)


def unset() -> Value:
    """The value of a memory input that is to be set or bound later."""
    return Value(_core.make_value(ValueKind.UNSET))


def _of_integers(kind: ValueKind, first: int, second: int, owner: object) -> Value:
    raw = _core.make_value(kind, to_size(first, "an address"), to_size(second, "a size"), owner)
    return Value(raw, _has_arrays=owner is not None)


def device(address: int, size: int, owner: object = None) -> Value:
    """Device memory of your own. `owner` is kept alive for as long as an array would be."""
    return _of_integers(ValueKind.DEVICE, address, size, owner)


def host(address: int, size: int, owner: object = None) -> Value:
    """Host memory of your own, likewise. It is read or written when the node runs."""
    return _of_integers(ValueKind.HOST, address, size, owner)


def texture_object(handle: int, array: int, owner: object = None) -> Value:
    """A texture object of your own, and the CUarray that it was made over."""
    return _of_integers(ValueKind.TEXTURE, handle, array, owner)


def surface_object(handle: int, array: int, owner: object = None) -> Value:
    """A surface object of your own, and the CUarray that it was made over."""
    return _of_integers(ValueKind.SURFACE, handle, array, owner)


def slice_of(memory: object, offset: int, size: int) -> Value:
    """`size` bytes of memory, from byte `offset` on. See also Graph.slice."""
    value = to_value(memory, MEMORY)
    return value._with(value._raw.slice(to_size(offset, "offset"), to_size(size, "size")))


def _with_access(memory: object, reads: bool, writes: bool) -> Value:
    value = to_value(memory, MEMORY)
    check_array(value, None, writes)
    return value._with(value._raw.with_access(reads, writes))


def in_(memory: object) -> Value:
    """States that the node only reads the memory. A kernel's PTX usually shows that."""
    return _with_access(memory, True, False)


def out(memory: object) -> Value:
    """States that the node only writes the memory."""
    return _with_access(memory, False, True)


def inout(memory: object) -> Value:
    """States that the node reads and writes the memory."""
    return _with_access(memory, True, True)


def unchecked(array: object) -> Value:
    """The array's memory, whatever the type of its items, and even if it is read-only."""
    return replace(to_value(array, MEMORY), _item_type=None, _is_read_only=False)


def _member(given: object) -> Value:
    """The library then tells if a kernel is certain to write a read-only array."""
    value = to_value(given)
    return in_(value) if value._is_read_only else value


def struct(data: int | object, members: Mapping[int, object]) -> Value:
    """A struct by value, some of whose members are memory or inputs.

    `data` is its size, or else its bytes, as a ctypes or NumPy struct. `members` maps offsets to
    values. A plain number there is an i32 or an f32."""
    base = bytes(to_size(data, "size")) if isinstance(data, int) else to_bytes(data, ANYWHERE)
    values = {to_size(offset, "an offset"): _member(each) for offset, each in members.items()}
    parts = values.values()
    return Value(
        _core.make_struct(base, tuple((offset, each._raw) for offset, each in values.items())),
        _has_arrays=any(part._has_arrays for part in parts),
        _libraries=frozenset(library for part in parts for library in part._libraries),
        _devices=frozenset(ordinal for part in parts for ordinal in part._devices),
    )
