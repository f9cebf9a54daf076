"""Contexts, streams and events."""

from collections.abc import Collection
from typing import Self

from . import _core
from ._enums import ContextFlag, EventFlag
from ._object import Object, flags, handle_of
from ._records import ContextInfo, DriverInfo, make
from ._streams import ArraysInFlight, Streams, address_of


def driver_info() -> DriverInfo:
    """Describes the driver, or raises NoDeviceError and says why there is no GPU."""
    return make(DriverInfo, _core.driver_get_info())


class Device:
    """What the objects of a context need of it, even after it has been closed."""

    def __init__(self, context: _core.Handle, info: ContextInfo) -> None:
        self.context = context
        self.ordinal = info.device
        self.streams = Streams(context, info.device, only_plans=not info.handle)
        self.in_flight = ArraysInFlight(context, info.memory_size)

    def choose_stream(
        self, stream: object, libraries: Collection[_core.Library] = ()
    ) -> _core.Handle | None:
        return self.streams.current(libraries) if stream is None else self.streams.borrow(stream)

    @staticmethod
    def wait_for_arrays(stream: _core.Handle | None) -> None:
        """Before a save, which reads them on another stream."""
        if stream is not None:
            _core.stream_wait(stream)


class Context(Object):
    """One GPU, to which every other object except an image belongs.

    It uses the device's primary context, as PyTorch, CuPy and JAX do, or the CUcontext in `borrow`.
    With `plan_for_sm`, such as 90, it uses no device: graphs can be built, checked, drawn and
    saved, but not run. Unless `strict` is false, a certain mistake is an error and not a warning.
    The last three arguments raise the CUcontext's limits."""

    def __init__(
        self,
        device: int = 0,
        *,
        plan_for_sm: int = 0,
        borrow: int = 0,
        strict: bool = True,
        stack_bytes: int = 0,
        heap_bytes: int = 0,
        printf_bytes: int = 0,
    ) -> None:
        desc = {
            "device": device,
            "plan_for_sm": plan_for_sm,
            "borrow": borrow,
            "log": True,
            "flags": flags(ContextFlag, strict=strict),
            "stack_bytes": stack_bytes,
            "heap_bytes": heap_bytes,
            "printf_bytes": printf_bytes,
        }
        self._handle = _core.context_create(desc)
        self.info = make(ContextInfo, _core.context_get_info(self._handle))
        self._device = Device(self._handle, self.info)

    def wait(self) -> None:
        """Waits for the streams that launches choose by themselves, as they are current now."""
        self._device.streams.wait()
        _core.context_wait(self._handle)
        self._device.in_flight.collect()

    def measure_clock(self) -> float:
        """The present frequency of a multiprocessor's clock, in hertz."""
        return _core.context_measure_clock(self._handle)


def device_of(context: Context) -> Device:
    handle_of(context, Context, "the first argument")
    return context._device


class Stream(Object):
    """A stream that does not synchronise with the legacy stream. Lower priorities run sooner.

    Wherever a stream is taken, one of PyTorch or CuPy, or a CUstream as an int, works too."""

    def __init__(self, context: Context, *, priority: int = 0) -> None:
        self._handle = _core.stream_create(device_of(context).context, {"priority": priority})

    @classmethod
    def borrow(cls, context: Context, stream: object) -> Self:
        """Wraps another library's stream, or a CUstream."""
        self = cls.__new__(cls)
        self._handle = _core.stream_borrow(device_of(context).context, address_of(stream))
        self._handle.keep(stream)
        return self

    @property
    def handle(self) -> int:
        """The CUstream, for work of your own."""
        return _core.stream_get_handle(self._handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.handle

    def wait(self) -> None:
        """Waits for everything on the stream."""
        _core.stream_wait(self._handle)


class Event(Object):
    """An event, for order between streams. `elapsed` needs `timing`."""

    def __init__(self, context: Context, *, timing: bool = False) -> None:
        self._device = device_of(context)
        desc = {"flags": flags(EventFlag, timing=timing)}
        self._handle = _core.event_create(self._device.context, desc)

    @classmethod
    def borrow(cls, context: Context, handle: int) -> Self:
        """Wraps a CUevent, which must stay valid while this and the graphs that use it do."""
        self = cls.__new__(cls)
        self._device = device_of(context)
        self._handle = _core.event_borrow(self._device.context, handle)
        return self

    @property
    def handle(self) -> int:
        """The CUevent, for work of your own."""
        return _core.event_get_handle(self._handle)

    def record(self, stream: object = None) -> None:
        """Queues a record, by default on the current stream."""
        _core.event_record(self._handle, self._device.choose_stream(stream))

    def wait_on_stream(self, stream: object = None) -> None:
        """Makes later work on a stream, by default the current one, wait for the latest record."""
        _core.stream_wait_event(self._device.choose_stream(stream), self._handle)

    def wait(self) -> None:
        """Waits for the latest record."""
        _core.event_wait(self._handle)

    def poll(self) -> bool:
        """Whether the latest record is done."""
        return _core.event_poll(self._handle)

    def elapsed(self, end: "Event") -> float:
        """Waits for both events, and gives the seconds from this one to the other."""
        return _core.event_elapsed(self._handle, handle_of(end, Event, "end"))
