"""Finding the stream for a launch, and keeping arrays alive for work that has no exec."""

import threading
from collections import deque
from collections.abc import Collection
from typing import Any

from . import _core
from ._arrays import libraries_in_use
from ._enums import Status
from ._errors import Error
from ._object import Object

_MAX_BORROWED = 64


def address_of(stream: Any) -> int:
    """The CUstream of an int, or of a stream of cuda.core, PyTorch or CuPy."""
    if isinstance(stream, int):
        return stream
    for name in "cuda_stream", "ptr":
        if hasattr(stream, name):
            return int(getattr(stream, name))
    if not hasattr(stream, "__cuda_stream__"):
        raise TypeError(f"a {type(stream).__name__} is not a stream")
    return int(stream.__cuda_stream__()[1])


class Streams:
    """The streams of other libraries that one context has borrowed."""

    def __init__(self, context: _core.Handle, device: int, only_plans: bool) -> None:
        self._context = context
        self._device = device
        self._only_plans = only_plans
        self._borrowed: dict[int, _core.Handle] = {}

    def borrow(self, stream: object) -> _core.Handle:
        """The handle keeps the library's own object alive, which would destroy the stream."""
        if isinstance(stream, Object):  # the library refuses any but a Stream
            return stream._handle
        address = address_of(stream)
        handle = self._borrowed.get(address)
        if handle is None:
            handle = _core.stream_borrow(self._context, address)
            handle.keep(stream)
            if len(self._borrowed) >= _MAX_BORROWED:
                self._borrowed = {}
            self._borrowed[address] = handle
        return handle

    def current(self, libraries: Collection[_core.Library] = ()) -> _core.Handle | None:
        """The current stream of the arrays' libraries. None is the context's own.

        With no arrays, a library that is on its default stream gives way to one that is not."""
        if self._only_plans:
            return None
        asked = libraries or libraries_in_use()
        answers = (library.current_stream(self._device) for library in asked)
        streams = {address_of(stream): stream for stream in answers if stream is not None}
        if not libraries and len(streams) > 1:
            streams.pop(0, None)
        if len(streams) > 1:
            raise ValueError(
                "the array libraries have different current streams; make one stream current in "
                "all of them, or order the streams yourself and pass stream="
            )
        if streams:
            return self.borrow(*streams.values())
        return self.borrow(0) if libraries else None

    def wait(self) -> None:
        """Waits for the streams that a launch would choose by itself now, but for the context's."""
        for stream in self.current(), self._borrowed.get(0):
            if stream is not None:
                _core.stream_wait(stream)


class ArraysInFlight:
    """The values of a context's direct launches, until an event shows that each has run."""

    def __init__(self, context: _core.Handle, memory_size: int) -> None:
        self._context = context
        self._limit = memory_size // 16  # as for an exec
        self._lock = threading.RLock()
        self._launches: deque[tuple[_core.Handle, list[_core.Value], int]] = deque()
        self._size = 0
        self._captured: list[list[_core.Value]] = []

    def add(self, values: list[_core.Value], stream: _core.Handle | None) -> None:
        """Call it right after the launch."""
        if not values:
            return
        event = _core.event_create(self._context, None)
        try:
            _core.event_record(event, stream)
        except Error as error:
            self._captured.append(values)  # nothing tells when a captured graph is destroyed
            if error.status != Status.UNSUPPORTED:
                raise
            return
        size = sum(value.size for value in values)
        with self._lock:
            self._launches.append((event, values, size))
            self._size += size
        self.collect()

    def collect(self) -> None:
        with self._lock:
            while self._launches:
                event, _, size = self._launches[0]
                if self._size - self._launches[-1][2] > self._limit:
                    _core.event_wait(event)
                elif not _core.event_poll(event):
                    return
                self._launches.popleft()
                self._size -= size

    def __del__(self) -> None:
        for event, _, _ in self._launches:
            try:
                _core.event_wait(event)
            except Error:
                return  # CUDA has been lost, or has shut down
