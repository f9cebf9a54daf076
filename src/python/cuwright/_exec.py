"""Execs: graphs that are ready to run."""

import atexit
import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

from . import _core
from ._callbacks import HostFunction
from ._context import Device
from ._enums import TimeFlag, ValueKind
from ._errors import Error
from ._inputs import Input, Slots
from ._object import Object, Path, flags
from ._reports import Profile, Schedule
from ._spelling import unset
from ._values import to_python

Values: TypeAlias = dict[Any, Any]  # whose keys are names or Inputs


@dataclass
class Needs:
    """What a graph's execs need from Python, for its own nodes and for those of graphs in it."""

    arrays: list[object] = field(default_factory=list)  # the library holds this list too
    libraries: set[_core.Library] = field(default_factory=set)
    host_functions: dict[HostFunction, None] = field(default_factory=dict)


def _raise_failure(host_functions: Iterable[HostFunction]) -> None:
    for function in host_functions:
        function.raise_failure()


class Exec(Object):
    """A graph that is ready to run, with values of its own. Graph.instantiate makes one."""

    def __init__(
        self,
        handle: _core.Handle,
        device: Device,
        slots: Slots,
        needs: Needs,
        keep_arrays: bool,
    ) -> None:
        handle.keep(needs.arrays)
        self._handle = handle
        self._device = device
        self._slots = slots
        self._raise_host_failure = partial(_raise_failure, tuple(needs.host_functions))
        self._launcher = _core.Launcher(
            handle,
            slots,
            slots.for_memory,
            tuple(needs.libraries),
            device.streams,
            device.ordinal,
            keep_arrays,
            self._raise_host_failure if needs.host_functions else None,
        )
        vars(self)["launch"] = self._launcher.launch  # which spares the call of the method below
        if needs.host_functions:
            _with_host_functions.add(self)

    def close(self) -> None:
        """Waits for the launches and releases the exec. It raises a host node's exception."""
        raise_failure = vars(self).get("_raise_host_failure")
        super().close()
        if raise_failure:
            raise_failure()

    @property
    def inputs(self) -> dict[str, Input]:
        """Those of its graph, by name."""
        return self._slots.table.all()

    def set(self, values: Values | None = None, /, **named: object) -> None:
        """Changes inputs, all or none, from the next launch on.

        Give them as keywords, or as a dict whose keys are names or Inputs."""
        self._launcher.set(values, **named)

    def get(self, key: str | Input) -> Any:
        """The input's present value. Memory comes back as the object that was given."""
        found = self._slots.table.find(key)
        slot = self._slots[found.name]
        if slot not in self._slots.for_memory or found._initial.kind == ValueKind.BYTES:
            return to_python(_core.exec_get(self._handle, found._value._raw))
        if slot.is_dropped:
            return unset()
        return slot.given if hasattr(slot, "given") else found.initial

    def launch(
        self, values: Values | None = None, /, *, stream: object = None, **named: object
    ) -> None:
        """Sets any inputs, as `set` does, and queues one run that sees exactly those values.

        It goes on the current stream of the library that the exec's arrays come from, and joins a
        capture of that stream. With a `stream` of your choice, you order it against theirs."""
        self._launcher.launch(values, stream=stream, **named)

    def launch_with_ticket(
        self, values: Values | None = None, /, *, stream: object = None, **named: object
    ) -> int:
        """The same, and gives a ticket for `wait` and `poll`, which takes a little longer."""
        return self._launcher.launch_with_ticket(values, stream=stream, **named)

    def wait(self, ticket: int = 0) -> None:
        """Waits for a launch and the earlier ones, or by default for all so far.

        It raises a contained fault, or the exception of a host node's function."""
        _core.exec_wait(self._handle, ticket)
        self._raise_host_failure()

    def poll(self, ticket: int = 0) -> bool:
        """Whether those launches are done. It raises as `wait` does."""
        is_done = _core.exec_poll(self._handle, ticket)
        self._raise_host_failure()
        return is_done

    def time(self, *, cold: bool = False, stream: object = None) -> float:
        """Launches once, and gives the seconds on the device. `cold` empties the L2 cache first."""
        desc = {"flags": flags(TimeFlag, cold=cold)}
        seconds = _core.exec_time(self._handle, self._launcher.stream_for_launch(stream), desc)
        self._raise_host_failure()
        return seconds

    def profile(self, *, stream: object = None) -> Profile:
        """Launches once, and times each node."""
        chosen = self._launcher.stream_for_launch(stream)
        profile = Profile(_core.exec_profile(self._handle, chosen))
        self._raise_host_failure()
        return profile

    def schedule(self) -> Schedule:
        """The steps of a launch with the present values."""
        return Schedule(_core.exec_get_schedule(self._handle))

    def write_dot(self, path: Path) -> None:
        """Writes the nodes and their edges for Graphviz, with the present values."""
        _core.exec_write_dot(self._handle, path)

    def save(self, path: Path) -> None:
        """Writes a job file with the present values, and the contents of its memory beside it."""
        self._device.wait_for_arrays(self._launcher.stream_for_launch(None))
        _core.exec_save(self._handle, path)


_with_host_functions: "weakref.WeakSet[Exec]" = weakref.WeakSet()


@atexit.register
def _finish_host_functions() -> None:
    """They cannot run once the interpreter has begun to shut down, nor report their failures."""
    remaining = [each for each in _with_host_functions if vars(each)]
    for each in remaining:
        with suppress(Error):
            _core.exec_wait(each._handle, 0)
    for each in remaining:
        each._raise_host_failure()
