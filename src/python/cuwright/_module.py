"""Modules: images that are loaded in a context, with their kernels and variables."""

import numbers
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, TypeAlias

from . import _core
from ._buffer import host_data
from ._context import Context, Device, device_of
from ._enums import KernelFlag, ModuleFlag, ParamKind
from ._errors import CuwrightWarning, NotFoundError
from ._image import Image
from ._object import Object, Path, flags, handle_of
from ._records import Fault, FunctionInfo, Param, SymbolInfo, make
from ._values import ANYWHERE, Integer, Place, Value, Valued, convert, prefixed, to_bytes

Source: TypeAlias = Path | bytes | Image | Sequence[Path] | Sequence[Image]

# One dimension, or up to three.
Extent: TypeAlias = Integer | Sequence[Integer]

# Makes the value for a place, which is named for messages.
Converter: TypeAlias = Callable[[object, Place, str], _core.Value]


def _sort_source(source: Source) -> tuple[str, object]:
    """Gives the field of a cw_reload_desc that it is."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return "data", source
    if isinstance(source, str) and "\n" in source:
        raise ValueError("a str is a path; give the text of PTX as bytes, with .encode()")
    items = [source] if isinstance(source, (str, os.PathLike, Image)) else list(source)
    if any(isinstance(item, Image) for item in items):
        return "images", [handle_of(item, Image, "each of them") for item in items]
    return "paths", items


class Module(Object):
    """Device code in a context, from a path, bytes, an Image, or several paths or images.

    `module["ns::kernel<float>"]` is a kernel. `fixed` maps the names of integer constants to values
    that are compiled in. `overlap_launches` turns on programmatic dependent launch, and `lto`
    link-time optimisation. With `contain_faults`, a kernel's mistake raises ContainedFaultError
    instead of ending the process's use of CUDA, and so does a loop of over `time_limit` seconds."""

    def __init__(
        self,
        context: Context,
        source: Source,
        *,
        name: str | None = None,
        fixed: Mapping[str, object] | None = None,
        overlap_launches: bool = False,
        lto: bool = False,
        contain_faults: bool = False,
        time_limit: float = 0,
    ) -> None:
        self._device = device_of(context)
        values = [
            {"name": key, "value": convert(value, Place(takes_bytes=True), 0, key)._raw}
            for key, value in (fixed or {}).items()
        ]
        bits = flags(
            ModuleFlag, overlap_launches=overlap_launches, lto=lto, contain_faults=contain_faults
        )
        field, given = _sort_source(source)
        load = {
            "data": _core.module_load_memory,
            "images": _core.module_load_images,
            "paths": _core.module_load_files,
        }[field]
        desc = {"name": name, "fixed": values, "flags": bits, "time_limit": time_limit}
        self._handle = load(self._device.context, given, desc)

    @classmethod
    def _wrap(cls, device: Device, handle: _core.Handle) -> Self:
        self = cls.__new__(cls)
        self._device = device
        self._handle = handle
        return self

    def __getitem__(self, name: str) -> "Kernel":
        return Kernel(self, name)

    def __contains__(self, name: str) -> bool:
        try:
            return bool(self[name])
        except NotFoundError:
            return False

    def symbol(self, name: str) -> "Symbol":
        """Finds a variable, or with "name@*" all its copies."""
        return Symbol(self, name)

    def reload(self, source: Source | None = None) -> None:
        """Swaps in new code, by default from the same files. Graphs and execs stay valid."""
        _core.module_reload(self._handle, None if source is None else dict([_sort_source(source)]))

    def has_made(self, fault: Fault) -> bool:
        """Whether the fault was in one of this module's kernels."""
        return fault.module == self._handle.address


def _dimensions(extent: Extent) -> list[object]:
    return list(extent) if isinstance(extent, Sequence) else [extent]


def _describe_extent(name: str, extent: Extent | None, to_raw: Converter) -> dict[str, object]:
    """C takes a plain dimension of 0 as one that was left out, so that goes as a value."""
    if extent is None:
        return {}
    dimensions = _dimensions(extent)
    for each in dimensions:
        if isinstance(each, float):
            raise TypeError(f"{name} must be integers, not {each!r}")
    if name != "threads" and all(
        isinstance(each, numbers.Integral) and each != 0 for each in dimensions
    ):
        return {name: dimensions}
    values = [to_raw(each, ANYWHERE, name) for each in dimensions]
    return {name if name == "threads" else f"{name}_from": values}


def describe_uses(uses: Sequence[object] | None, to_raw: Converter) -> list[_core.Value] | None:
    """An empty list states that there is no other memory, which C spells as one null."""
    if uses is None:
        return None
    if not isinstance(uses, (list, tuple)):
        raise TypeError(f"uses must be a list or a tuple, not {type(uses).__name__}")
    return [to_raw(each, ANYWHERE, "uses") for each in uses or [None]]


class Kernel:
    """A kernel of a module, by its name in the source. It follows the module's reloads."""

    def __init__(self, module: Module, name: str) -> None:
        self._module = handle_of(module, Module, "module")
        self._device = module._device
        self.name = name
        _core.module_count_params(self._module, name)

    @property
    def params(self) -> tuple[Param, ...]:
        """Their types, and what the kernel does through them."""
        kernel = self._module, self.name
        indices = range(_core.module_count_params(*kernel))
        return tuple(make(Param, _core.module_get_param(*kernel, index)) for index in indices)

    @property
    def info(self) -> FunctionInfo:
        """Its registers, shared memory and largest block."""
        return make(FunctionInfo, _core.module_get_function(self._module, self.name))

    def occupancy(self, threads: int, shared_bytes: int = 0) -> int:
        """How many such blocks fit on one multiprocessor at once."""
        return _core.module_get_occupancy(self._module, self.name, threads, shared_bytes)

    def _describe_args(self, args: Sequence[object], to_raw: Converter) -> list[_core.Value]:
        params = self.params
        if len(args) != len(params):
            types = ", ".join(param.type or f"{param.size} bytes" for param in params)
            raise TypeError(
                f"{self.name}({types}) takes {len(params)} argument{'s' * (len(params) != 1)}, "
                f"and was given {len(args)}"
            )
        return [
            to_raw(arg, Place.of_param(param), f"{self.name}, argument {index}")
            for index, (arg, param) in enumerate(zip(args, params))
        ]

    def _describe(
        self,
        to_raw: Converter,
        args: Sequence[object],
        extents: Mapping[str, Extent | None],
        cluster: int | Sequence[int],
        shared_bytes: Integer,
        uses: Sequence[object] | None,
        priority: int,
        **chosen_flags: bool,
    ) -> dict[str, Any]:
        """The arguments come first, since their parameters give an input its type."""
        desc: dict[str, Any] = {
            "args": self._describe_args(args, to_raw),
            "module": self._module,
            "kernel": self.name,
            "cluster": _dimensions(cluster),
            "priority": priority,
            "flags": flags(KernelFlag, **chosen_flags),
            "uses": describe_uses(uses, to_raw),
        }
        for name, extent in extents.items():
            desc |= _describe_extent(name, extent, to_raw)
        if isinstance(shared_bytes, Valued):
            return desc | {"shared_bytes_from": to_raw(shared_bytes, ANYWHERE, "shared_bytes")}
        return desc | {"shared_bytes": shared_bytes}

    def launch(
        self,
        *args: object,
        block: Extent,
        grid: Extent | None = None,
        threads: Extent | None = None,
        cluster: int | Sequence[int] = (),
        shared_bytes: int = 0,
        priority: int = 0,
        cooperative: bool = False,
        no_globals: bool = False,
        uses: Sequence[object] | None = None,
        stream: object = None,
    ) -> None:
        """Queues the kernel once, with no graph. The arguments are as for Graph.run.

        It describes and checks the whole launch each time, so an exec is much quicker to repeat."""
        device = self._device
        values: list[Value] = []

        def to_raw(given: object, place: Place, what: str) -> _core.Value:
            values.append(convert(given, place, device.ordinal, what))
            return values[-1]._raw

        extents = {"grid": grid, "threads": threads, "block": block}
        desc = self._describe(
            to_raw,
            args,
            extents,
            cluster,
            shared_bytes,
            uses,
            priority,
            cooperative=cooperative,
            no_globals=no_globals,
        )
        chosen = device.choose_stream(stream, {each for v in values for each in v._libraries})
        arrays = [value._raw for value in values if value._has_arrays]
        try:
            _core.launch(desc, chosen)
        except CuwrightWarning:  # which a filter has made an error, of a launch that was queued
            device.in_flight.add(arrays, chosen)
            raise
        device.in_flight.add(arrays, chosen)

    def __repr__(self) -> str:
        return f"<cuwright.Kernel {self.name!r}>"


class Symbol(Object, Valued):
    """A __constant__, __device__ or __managed__ variable. Given to a node, it is its memory."""

    def __init__(self, module: Module, name: str) -> None:
        self._handle = _core.module_find_symbol(handle_of(module, Module, "module"), name)
        self.info = make(SymbolInfo, _core.symbol_get_info(self._handle))

    def _place(self, offset: int, size: int) -> Place:
        """A `size` of 0 is the rest of the variable."""
        size = size or max(self.info.size - offset, 0)
        is_whole = size == self.info.size
        kind = ParamKind(_core.symbol_get_kind(self._handle)) if is_whole else ParamKind.UNKNOWN
        return Place(kind, size, takes_bytes=True)

    def write(self, data: object, offset: int | None = None) -> None:
        """Writes a number, bytes or a NumPy array, between earlier and later launches.

        It must fill the variable, unless it has an `offset`. A number converts to the variable's
        type. At an offset there is none, so a plain number there is an i32 or an f32."""
        try:
            content = to_bytes(data, self._place(0, 0) if offset is None else ANYWHERE)
        except (TypeError, ValueError, OverflowError) as error:
            raise prefixed(error, self.info.name) from None
        if offset is None:
            _core.symbol_write(self._handle, content)
        else:
            _core.symbol_write_at(self._handle, offset, content)

    def read_into(self, array: object, offset: int = 0) -> None:
        """Fills a NumPy array, after earlier launches."""
        _core.symbol_read_at(self._handle, offset, host_data(array))

    def read(self) -> bytearray:
        """All the variable's bytes, likewise."""
        data = bytearray(self.info.size)
        self.read_into(data)
        return data

    def _value_for(self, place: Place) -> Value:
        return Value(_core.make_variable(self._handle))
