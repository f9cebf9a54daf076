"""Converting Python's numbers to the types that kernels take."""

import math
import numbers
import operator
import struct
from typing import Any

from . import _core
from ._enums import ParamKind, ValueKind

_SIGNED = {1: ValueKind.I8, 2: ValueKind.I16, 4: ValueKind.I32, 8: ValueKind.I64}
_UNSIGNED = {1: ValueKind.U8, 2: ValueKind.U16, 4: ValueKind.U32, 8: ValueKind.U64}
_FLOATS = {4: ValueKind.F32, 8: ValueKind.F64}
_SIGNED_TYPES = ("signed char", "short", "int", "long", "long long")
_HALF_TYPES = ("__half", "c10::Half", "cutlass::half_t")
_BFLOAT_TYPES = ("__nv_bfloat16", "c10::BFloat16", "cutlass::bfloat16_t")

# For the struct module.
CODES = dict(zip((ValueKind(kind) for kind in range(1, 11)), "bBhHiIqQfd"))


def is_number(given: object) -> bool:
    """NumPy's scalars count, and its bool is the one that is not registered as a number."""
    return isinstance(given, numbers.Real) or (
        type(given).__module__ == "numpy" and type(given).__name__ in ("bool", "bool_")
    )


def is_integer(number: object) -> bool:
    return isinstance(number, numbers.Integral) or not isinstance(number, numbers.Real)


def to_scalar(kind: ValueKind, number: Any) -> _core.Value:
    """Refuses a float for an integer, and a number that is out of range."""
    name = kind.name.lower()
    if not is_number(number):
        raise TypeError(f"a number is needed, not {type(number).__name__}")
    if kind not in _FLOATS.values() and not is_integer(number):
        raise TypeError(f"an integer is needed, not {number!r}")
    try:
        return _core.make_scalar(kind, float(number) if kind in _FLOATS.values() else int(number))
    except OverflowError:
        raise OverflowError(f"{number!r} does not fit in {name}") from None


def own_kind(number: Any) -> ValueKind:
    """The type of a NumPy scalar. Python's numbers are 32 bits wide where they fit, as in JAX."""
    if hasattr(number, "dtype"):
        kinds = {"f": _FLOATS, "i": _SIGNED}.get(number.dtype.kind, _UNSIGNED)
        if number.dtype.itemsize not in kinds:
            raise TypeError(f"a {number.dtype} needs a parameter of that type, or else .tobytes()")
        return kinds[number.dtype.itemsize]
    if isinstance(number, bool):
        return ValueKind.U8
    if not is_integer(number):
        return ValueKind.F32
    if -(2**31) <= number < 2**31:
        return ValueKind.I32
    return ValueKind.I64 if number < 2**63 else ValueKind.U64


def kind_for(number: Any, kind: ParamKind, size: int, type_name: str | None) -> ValueKind:
    """The scalar for a parameter or a variable. A `size` of 0 is unknown."""
    if kind == ParamKind.POINTER:
        raise TypeError(
            "memory is needed, not a number; an address goes in cuwright.device(address, size), "
            "and an input takes numbers only if it starts as one"
        )
    if not size:
        return own_kind(number)
    is_float = kind == ParamKind.FLOAT or (kind == ParamKind.UNKNOWN and not is_integer(number))
    if kind == ParamKind.STRUCT or size not in (_FLOATS if is_float else _SIGNED):
        raise TypeError(f"{size} bytes are needed, not a number")
    if is_float:
        return _FLOATS[size]
    if type_name == "bool" and number not in (0, 1):
        raise OverflowError(f"{number!r} does not fit in a bool")
    if type_name in _SIGNED_TYPES:
        return _SIGNED[size]
    is_unsigned = type_name is not None and type_name.startswith(("unsigned", "bool"))
    return (_UNSIGNED if is_unsigned or number >= 2 ** (8 * size - 1) else _SIGNED)[size]


def kind_beside(own: ValueKind, kind: ParamKind, size: int, type_name: str | None) -> ValueKind:
    """The scalar that a parameter needs in place of `own`. Signedness alone changes nothing."""
    if kind == ParamKind.FLOAT or (kind == ParamKind.UNKNOWN and own in _FLOATS.values()):
        return _FLOATS.get(size, own)
    is_integer_wanted = kind in (ParamKind.INTEGER, ParamKind.UNKNOWN) and size in _SIGNED
    if not is_integer_wanted or own in (_SIGNED[size], _UNSIGNED[size]):
        return own
    return kind_for(0, kind, size, type_name)


def is_lossless(source: ValueKind, target: ValueKind) -> bool:
    """Whether a number that was kept as `source` converts as the number itself would."""
    return source not in _FLOATS.values() or (source, target) == (ValueKind.F64, ValueKind.F32)


def is_alike(one: ValueKind, other: ValueKind) -> bool:
    """Whether two scalars differ at most in their signedness."""
    return CODES[one].lower() == CODES[other].lower()


def is_half(type_name: str | None) -> bool:
    return type_name in _HALF_TYPES + _BFLOAT_TYPES


def to_half(number: Any, type_name: str | None) -> int:
    """The bits of a number in one of the 16-bit floating-point types."""
    if type_name in _HALF_TYPES:
        return int.from_bytes(struct.pack("<e", float(number)), "little")
    if math.isnan(number):
        return 0x7FFF
    bits = int.from_bytes(struct.pack("<f", float(number)), "little")
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16  # ties go to even


def to_size(given: Any, what: str) -> int:
    """For a count of bytes, an offset or an address."""
    size = operator.index(given)
    if not 0 <= size < 2**64:
        raise ValueError(f"{what} is {size}, and must be from 0 to 2**64 - 1")
    return size
