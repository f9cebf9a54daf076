"""The user's functions, in the forms that the extension calls."""

import struct
from collections import deque
from collections.abc import Callable

from . import _core
from ._enums import ParamKind, ValueKind
from ._numbers import CODES
from ._values import Place, Value, to_bytes, to_python

Function = Callable[..., object]


def _check_callable(function: object) -> None:
    if not callable(function):
        raise TypeError(f"a function is needed, not {type(function).__name__}")


class HostFunction:
    """It runs on a thread of the driver's, so an exception is kept for an exec to raise."""

    def __init__(self, function: Function) -> None:
        _check_callable(function)
        self._function = function
        self._failures: deque[BaseException] = deque()

    def __call__(self, args: list[_core.Value]) -> None:
        try:
            self._function(*map(to_python, args))
        except BaseException as failure:
            if not self._failures:
                self._failures.append(failure)
            del self  # the traceback holds this frame

    def raise_failure(self) -> None:
        """Raises the first exception since the last call."""
        if self._failures:
            raise self._failures.popleft()

    def __del__(self) -> None:
        """Python prints what is raised here."""
        if hasattr(self, "_failures"):
            self.raise_failure()


def for_capture(function: Function) -> Callable[[list[_core.Value], int], object]:
    _check_callable(function)
    return lambda args, stream: function(stream, *map(to_python, args))


def add_derived(
    graph: _core.Handle,
    name: str | None,
    function: Function,
    args: list[_core.Value],
    result: ValueKind | int,
) -> Value:
    """`result` is a kind of scalar, or a count of bytes."""
    _check_callable(function)
    if isinstance(result, ValueKind):
        kind, size, place = result, struct.calcsize(CODES[result]), Place(scalar=result)
    else:
        kind, size, place = ValueKind.BYTES, result, Place(ParamKind.STRUCT, result)

    def derive(values: list[_core.Value]) -> bytes:
        data = to_bytes(function(*map(to_python, values)), place)
        if len(data) != size:
            raise ValueError(f"the function gave {len(data)} bytes, and {size} are needed")
        return data

    desc = {"name": name, "callback": derive, "args": args, "kind": kind, "size": size}
    return Value(_core.graph_add_derived(graph, desc), _stands_for=kind)
