"""What is known of array libraries, and which of their item types suit a kernel's parameter."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import _core

# ---- Libraries

_libraries: dict[str, _core.Library] = {}


def _package_of(array_type: type) -> str:
    """A subclass of the user's own belongs to the library of the class that it extends."""
    base = next(base for base in reversed(array_type.__mro__) if "__dlpack__" in vars(base))
    return base.__module__.partition(".")[0]


def _stream_getter(package: str) -> Callable[[int], object] | None:
    module: Any = sys.modules.get(package)
    if package == "torch":
        return lambda device: module.cuda.current_stream(device).cuda_stream
    if package == "cupy" and module:
        getter: Callable[[int], object] = module.cuda.get_current_stream
        return getter
    return None


def library_of(array_type: type) -> _core.Library:
    """For a type that has __dlpack__."""
    package = _package_of(array_type)
    exchange = getattr(array_type, "__dlpack_c_exchange_api__", None)
    key = f"{package} {id(exchange)}"
    if key not in _libraries:
        arrays_stay, arrays_own = package == "cupy", package == "torch"
        _libraries[key] = _core.Library(exchange, _stream_getter(package), arrays_stay, arrays_own)
    return _libraries[key]


def libraries_in_use() -> Iterator[_core.Library]:
    """Those that have a current stream, and that the program has begun to use."""
    torch: Any = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        yield library_of(torch.Tensor)
    cupy: Any = sys.modules.get("cupy")
    if cupy:
        yield library_of(cupy.ndarray)


def is_immutable(array_type: type) -> bool:
    """JAX does not tell DLPack so."""
    return _package_of(array_type) in ("jax", "jaxlib")


# ---- Item types, named as NumPy and PyTorch name them

_DLPACK_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_OTHERS = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}
_BUFFER_FAMILIES = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQN", "uint"),
    **dict.fromkeys("efdg", "float"),
    **dict.fromkeys(("Zf", "Zd"), "complex"),
}


def name_dlpack_type(item_type: int) -> str | None:
    code, bits = item_type & 0xFF, item_type >> 8
    if code in _DLPACK_FAMILIES:
        return f"{_DLPACK_FAMILIES[code]}{bits}"
    return _DLPACK_OTHERS.get(code)


def name_buffer_type(view: memoryview) -> str | None:
    """Refuses items that no kernel could read."""
    codes = re.sub(":[^:]*:", "", view.format)  # without the names of a struct's members
    if view.itemsize > 1 and re.search("[>!]", codes):
        raise ValueError("the array is big-endian, and GPUs are little-endian")
    if "O" in codes:
        raise TypeError("the array holds Python objects")
    code = codes.lstrip("@=<>!")
    if code in _BUFFER_FAMILIES:
        return f"{_BUFFER_FAMILIES[code]}{8 * view.itemsize}"
    return "bool" if code == "?" else None


def _integers(bits: int) -> tuple[str, ...]:
    return f"int{bits}", f"uint{bits}"


# Signedness is not checked, as for scalars. A plain char may be any bytes.
_ITEM_TYPES = [
    (re.compile(pattern), names)
    for pattern, names in [
        ("float[13]?", ("float32",)),
        ("float[24]", ("float32", "complex64")),
        ("double[13]?", ("float64",)),
        (r"double[24](_\d\da)?", ("float64", "complex128")),
        (r"[\w:]*::complex<float>", ("complex64",)),
        (r"[\w:]*::complex<double>", ("complex128",)),
        ("__half2?|_Float16|c10::Half|cutlass::half_t", ("float16",)),
        ("__nv_bfloat162?|c10::BFloat16|cutlass::bfloat16_t", ("bfloat16",)),
        ("__nv_fp8(x[24])?_e4m3|c10::Float8_e4m3fn|cutlass::float_e4m3_t", ("float8_e4m3fn",)),
        ("__nv_fp8(x[24])?_e5m2|c10::Float8_e5m2|cutlass::float_e5m2_t", ("float8_e5m2",)),
        ("bool", ("bool", "uint8")),
        ("(un)?signed char|u?char[1-4]", (*_integers(8), "bool")),
        ("(unsigned )?short|u?short[1-4]", _integers(16)),
        ("(unsigned )?int|u?int[1-4]", _integers(32)),
        ("(unsigned )?long( long)?|u?long(long)?[1-4]", _integers(64)),
    ]
]


def item_types_for(pointer: str | None) -> tuple[str, ...] | None:
    """The item types that a parameter such as "float const*" takes, or None if it takes any."""
    if not pointer or not pointer.endswith("*"):
        return None
    pointee = re.sub(" (const|volatile)", "", pointer[:-1])
    return next((names for pattern, names in _ITEM_TYPES if pattern.fullmatch(pointee)), None)
