"""Buffers: memory that outlives a graph, or that several share."""

from typing import Any, Self, SupportsIndex

from . import _core
from ._arrays import name_buffer_type
from ._context import Context, device_of
from ._enums import BufferFlag
from ._numbers import to_size
from ._object import Object, flags
from ._values import ArrayInterfaces, Place, Value, Valued


def host_data(data: Any) -> memoryview:
    """The bytes of something that is copied as it lies."""
    try:
        view = memoryview(data)
    except TypeError:
        raise TypeError(
            f"bytes or a NumPy array is needed, not a {type(data).__name__}; "
            "for an array on the GPU, use Graph.copy"
        ) from None
    name_buffer_type(view)  # which refuses what no kernel could read
    if not view.c_contiguous:
        raise ValueError("the array is not contiguous, in row-major order")
    return view


class Buffer(Object, Valued, ArrayInterfaces):
    """`size` bytes of device memory, or with `host` of pinned host memory, which start as zeros.

    `cupy.asarray`, `torch.as_tensor` and `jax.numpy.asarray` see it as an array of bytes, and so
    does `numpy.asarray` if it is on the host. They do not wait for launches. `guarded` leaves room
    for checked launches to find overruns, and `ipc` is for cuIpcGetMemHandle."""

    __slots__ = ("_viewed",)  # which outlasts `close`, as the arrays that hold this object do

    def __init__(
        self,
        context: Context,
        size: SupportsIndex,
        *,
        name: str | None = None,
        host: bool = False,
        guarded: bool = False,
        ipc: bool = False,
    ) -> None:
        bits = flags(BufferFlag, host=host, guarded=guarded, ipc=ipc)
        desc = {"name": name, "size": size, "flags": bits}
        self._handle = _core.buffer_create(device_of(context).context, desc)

    @classmethod
    def _wrap(cls, handle: _core.Handle) -> Self:
        self = cls.__new__(cls)
        self._handle = handle
        return self

    @classmethod
    def borrow(
        cls,
        context: Context,
        address: int,
        size: int,
        *,
        name: str | None = None,
        owner: object = None,
    ) -> Self:
        """Makes a buffer of memory that something else allocated. It keeps `owner` alive."""
        desc = {"name": name, "address": address, "size": size, "user": owner}
        return cls._wrap(_core.buffer_borrow(device_of(context).context, desc))

    @property
    def size(self) -> int:
        """In bytes."""
        return _core.make_buffer(self._handle).size

    @property
    def address(self) -> int:
        """As device code sees it."""
        return _core.buffer_get_address(self._handle)

    def write(self, data: object, offset: int = 0) -> None:
        """Copies bytes or a NumPy array in, after the launches that use the buffer."""
        _core.buffer_write(self._handle, offset, host_data(data))

    def read_into(self, array: object, offset: int = 0) -> None:
        """Fills a NumPy array, after the launches that use the buffer."""
        _core.buffer_read(self._handle, offset, host_data(array))

    def read(self, offset: int = 0, size: int | None = None) -> bytearray:
        """The same into new bytes, by default up to the buffer's end."""
        rest = max(self.size - offset, 0)
        if size is not None and to_size(size, "size") > rest:
            raise ValueError(f"{size} bytes at offset {offset} do not fit in {self.size}")
        data = bytearray(rest if size is None else size)
        self.read_into(data, offset)
        return data

    def _locate(self) -> tuple[int, int, int]:
        self._viewed = self._handle
        return self.size, self.address, _core.buffer_get_data(self._handle)

    def _value_for(self, place: Place) -> Value:
        return Value(_core.make_buffer(self._handle))
