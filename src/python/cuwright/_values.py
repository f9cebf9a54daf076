"""Values, and how any Python object becomes the value that its place needs."""

import struct
from dataclasses import dataclass, replace
from typing import Any, NoReturn, SupportsIndex, TypeAlias

from . import _arrays, _core, _numbers
from ._enums import Access, ParamKind, ValueKind
from ._records import Param


@dataclass(frozen=True)
class Place:
    """What is known of where a value goes."""

    kind: ParamKind = ParamKind.UNKNOWN
    size: int = 0
    type: str | None = None
    is_written: bool = False
    takes_bytes: bool = False  # a host array means its contents here, and not its address
    scalar: ValueKind | None = None  # the one kind of number that it takes

    @staticmethod
    def of_param(param: Param) -> "Place":
        takes_bytes = param.kind == ParamKind.STRUCT or param.size != 8
        is_written = Access.WRITTEN in param.access
        return Place(param.kind, param.size, param.type, is_written, takes_bytes)

    @staticmethod
    def like(value: _core.Value) -> "Place":
        """That of an input with this initial value."""
        kind = ValueKind(value.kind)
        if kind in _numbers.CODES:
            return Place(scalar=kind)
        if kind == ValueKind.BYTES:
            return Place(ParamKind.STRUCT, value.size, takes_bytes=True)
        return MEMORY


ANYWHERE = Place()
MEMORY = Place(ParamKind.POINTER)
WRITTEN_MEMORY = Place(ParamKind.POINTER, is_written=True)


class Valued:
    """Something of this package that a node can be given."""

    def _value_for(self, place: Place) -> "Value":
        raise NotImplementedError


# An integer, or an input or a derived value for one.
Integer: TypeAlias = SupportsIndex | Valued


@dataclass(frozen=True, eq=False, repr=False)
class Value(Valued):
    """A number, some bytes, memory, a texture or a struct, for a node or an input.

    Numbers and arrays become values by themselves. Graph.buffer and the like give those that belong
    to one graph, and `f64`, `slice_of` or `struct` spell one out."""

    _raw: _core.Value
    _item_type: str | None = None
    _is_read_only: bool = False
    _has_arrays: bool = False  # which have to be kept alive
    _libraries: frozenset[_core.Library] = frozenset()  # of those on a GPU
    _devices: frozenset[int] = frozenset()
    _stands_for: ValueKind | None = None  # the kind of an input's or a derived value's values

    @property
    def _kind(self) -> ValueKind:
        return self._stands_for or ValueKind(self._raw.kind)

    def _value_for(self, place: Place) -> "Value":
        return self

    def _with(self, raw: _core.Value) -> "Value":
        return replace(self, _raw=raw)

    def __repr__(self) -> str:
        kind = ValueKind(self._raw.kind)
        if kind in _numbers.CODES:
            return f"cuwright.{kind.name.lower()}({self._raw.number!r})"
        size = f" of {self._raw.size} bytes" if self._raw.size else ""
        return f"<cuwright.Value: {kind.name.lower().replace('_', ' ')}{size}>"


class ArrayInterfaces:
    """Lets array libraries see memory as bytes, with no copy. A view then gives them a type."""

    def _locate(self) -> tuple[int, int, int]:
        """Gives its size, and its addresses on the device and on the host, where 0 is none."""
        raise NotImplementedError

    def _interface(self, is_on_host: bool) -> dict[str, Any]:
        size, *addresses = self._locate()
        if size and not addresses[is_on_host]:
            raise AttributeError("the memory cannot be reached from there")
        data = (addresses[is_on_host], False)
        return {"version": 3, "shape": (size,), "typestr": "|u1", "data": data}

    def __array__(self, *args: object, **options: object) -> NoReturn:
        """NumPy comes here if the next one fails, and would otherwise wrap the object."""
        raise TypeError("the memory is on the device, so NumPy can only have a copy of it")

    @property
    def __array_interface__(self) -> dict[str, Any]:
        return self._interface(True)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return self._interface(False)


@dataclass(frozen=True)
class Memory(Valued, ArrayInterfaces):
    """Memory as a callback gets it. It keeps nothing alive.

    `numpy.asarray(memory).view(numpy.float32)` makes an array of host memory, and `cupy.asarray`
    or `torch.as_tensor` one of device memory."""

    address: int
    size: int
    is_on_host: bool

    def _locate(self) -> tuple[int, int, int]:
        return (self.size, 0, self.address) if self.is_on_host else (self.size, self.address, 0)

    def _value_for(self, place: Place) -> Value:
        kind = ValueKind.HOST if self.is_on_host else ValueKind.DEVICE
        return Value(_core.make_value(kind, self.address, self.size))


def to_python(raw: _core.Value) -> object:
    """Gives a number, bytes, None for a null pointer, Memory, or else a Value."""
    kind = ValueKind(raw.kind)
    if kind in _numbers.CODES:
        return raw.number
    if kind in (ValueKind.DEVICE, ValueKind.HOST):
        return Memory(int(raw.number), raw.size, kind == ValueKind.HOST)
    if kind == ValueKind.BYTES:
        return raw.owner
    return None if kind == ValueKind.NULL else Value(raw)


# ---- From Python objects


def _from_bytes(data: bytes, place: Place) -> Value:
    if place.kind == ParamKind.POINTER:
        raise TypeError("memory is needed, and this would be passed by value; give an array")
    return Value(_core.make_bytes(data))


def _from_number(number: object, place: Place) -> Value:
    if _numbers.is_half(place.type):
        return Value(_core.make_scalar(ValueKind.U16, _numbers.to_half(number, place.type)))
    if getattr(number, "nbytes", None) == place.size and place.kind == ParamKind.STRUCT:
        return _from_bytes(bytes(memoryview(number)), place)  # type: ignore[arg-type]
    kind = place.scalar or _numbers.kind_for(number, place.kind, place.size, place.type)
    return Value(_numbers.to_scalar(kind, number))


def _from_buffer(given: Any, view: memoryview, place: Place) -> Value:
    is_array = view.ndim > 0 or hasattr(given, "__dlpack__")
    item_type = _arrays.name_buffer_type(view) if is_array else None
    if item_type and hasattr(given, "item") and place.kind in (ParamKind.INTEGER, ParamKind.FLOAT):
        if view.nbytes == view.itemsize and place.size <= 8:
            return _from_number(given.item(), place)
        if place.takes_bytes and item_type.startswith("float") != (place.kind == ParamKind.FLOAT):
            raise TypeError(f"{place.kind.name.lower()}s are needed, not an array of {item_type}")
    if place.takes_bytes or not is_array or isinstance(given, bytes):
        return _from_bytes(view.tobytes(), place)
    if not view.c_contiguous:
        raise ValueError("the array is not contiguous, in row-major order")
    is_typed = view.format != "B" or hasattr(given, "dtype")
    return Value(_core.make_host(given), item_type if is_typed else None, view.readonly, True)


def _from_dlpack(array: object, place: Place) -> Value:
    library = _arrays.library_of(type(array))
    raw = library.export(array)
    is_on_gpu = raw.kind == ValueKind.DEVICE
    if place.takes_bytes and not is_on_gpu:
        raise TypeError("bytes are needed; give the array as NumPy's")
    return Value(
        raw,
        _arrays.name_dlpack_type(raw.item_type),
        raw.is_read_only or _arrays.is_immutable(type(array)),
        True,
        frozenset([library] if is_on_gpu else []),
        frozenset([raw.device] if raw.device >= 0 else []),
    )


def _view_of(given: Any) -> memoryview | None:
    """NumPy's arrays have both protocols, and its DLPack refuses read-only ones and structs."""
    if hasattr(type(given), "__dlpack__") and not hasattr(type(given), "__array_interface__"):
        return None
    try:
        return memoryview(given)
    except TypeError:
        return None


def to_value(given: object, place: Place = ANYWHERE) -> Value:
    if isinstance(given, Valued):
        return given._value_for(place)
    if given is None:
        return Value(_core.make_value(ValueKind.NULL))
    if _numbers.is_number(given) or place.scalar:
        return _from_number(given, place)
    view = _view_of(given)
    if view is not None:
        return _from_buffer(given, view, place)
    if hasattr(type(given), "__dlpack__"):
        return _from_dlpack(given, place)
    raise TypeError(f"a {type(given).__name__} is not a number, bytes, an array or a value")


def to_bytes(given: object, place: Place) -> bytes:
    """For a number or host data that is to be copied."""
    raw = to_value(given, replace(place, takes_bytes=True))._raw
    if raw.kind in _numbers.CODES:
        return struct.pack("<" + _numbers.CODES[ValueKind(raw.kind)], raw.number)
    if not isinstance(raw.owner, bytes) or raw.kind != ValueKind.BYTES:
        raise TypeError("a number, bytes or a NumPy array is needed")
    return raw.owner


# ---- Checking them

_MEMORY_KINDS = ValueKind.DEVICE, ValueKind.HOST, ValueKind.BUFFER, ValueKind.UNSET
_REMEDY = "if that is meant, give cuwright.unchecked(array)"


def check_array(value: Value, pointer: str | None, is_written: bool) -> None:
    """`pointer` is the type of the kernel's parameter, if that is known."""
    wanted = value._item_type and _arrays.item_types_for(pointer)
    if wanted and value._item_type not in wanted:
        raise TypeError(
            f"it is used as {pointer}, which needs an array of {' or '.join(wanted)}, "
            f"not of {value._item_type}; {_REMEDY}"
        )
    if is_written and value._is_read_only:
        raise ValueError(f"the array is read-only, and would be written; {_REMEDY}")


def check_copy(to: Value, source: Value) -> None:
    types = to._item_type, source._item_type
    if all(types) and len({str(name).removeprefix("u") for name in types}) > 1:
        raise TypeError(f"a copy does not convert {types[1]} to {types[0]}; {_REMEDY}")


def _check_for_number(value: Value, place: Place) -> None:
    """The library would take the bits of any value that has the right size, or any in a fill."""
    kind = value._kind
    if place.kind == ParamKind.FLOAT and kind in _MEMORY_KINDS:
        raise TypeError("a number is needed, and memory means its address here; use Graph.copy")
    if place.scalar and kind in _numbers.CODES and not _numbers.is_alike(kind, place.scalar):
        raise TypeError(f"{place.scalar.name.lower()} is needed, not {kind.name.lower()}")


def convert(given: object, place: Place, device: int, what: str) -> Value:
    """Makes and checks the value. `what` starts the message of a failure."""
    try:
        value = to_value(given, place)
        check_array(value, place.type, place.is_written)
        _check_for_number(value, place)
        for other in value._devices - {device}:
            raise ValueError(f"the array is on GPU {other}, and the context is on GPU {device}")
    except (TypeError, ValueError, OverflowError, BufferError) as error:
        raise prefixed(error, what) from None
    return value


def prefixed(error: Exception, what: str) -> Exception:
    error.args = (f"{what}: {error}",)
    return error.with_traceback(None)
