"""Jobs: a graph with its code, its data and its expected result, as a file."""

import os
from collections.abc import Mapping

from . import _callbacks, _core
from ._buffer import Buffer
from ._callbacks import Function, HostFunction
from ._context import Context, Event, device_of
from ._enums import JobFlag
from ._exec import Needs
from ._graph import Graph
from ._module import Module
from ._object import Object, Path, flags, handle_of
from ._records import JobInfo, make


def _describe_provided(name: str, given: object) -> dict[str, object]:
    for field, wanted in ("module", Module), ("buffer", Buffer), ("event", Event):
        if isinstance(given, wanted):
            return {"name": name, field: handle_of(given, wanted, name)}
    raise TypeError(f"{name!r} must be a Module, a Buffer or an Event, not {type(given).__name__}")


class Job(Object):
    """A job file, from a path or as bytes. Instantiate its `graph`, nest it or add to it.

    set                replaces params, inputs' initial values, modules' paths or buffers' data
    provided           modules, buffers and events that replace the file's, by name
    host_functions     for its host nodes by name, as for Graph.host
    capture_functions  likewise
    directory          for its relative paths; the default is the file's own
    baseline           a job that has just been launched, whose results this one is to match
    atol, rtol         replace the tolerances of every expectation
    describe_only      reads no more than `info` needs
    contain_faults     as for Module, for each that it loads"""

    def __init__(
        self,
        context: Context,
        source: Path | bytes,
        *,
        set: Mapping[str, object] | None = None,
        provided: Mapping[str, Module | Buffer | Event] | None = None,
        host_functions: Mapping[str, Function] | None = None,
        capture_functions: Mapping[str, Function] | None = None,
        directory: Path | None = None,
        name: str | None = None,
        baseline: "Job | None" = None,
        atol: float = 0,
        rtol: float = 0,
        describe_only: bool = False,
        contain_faults: bool = False,
    ) -> None:
        self._device = device_of(context)
        hosts = {key: HostFunction(each) for key, each in (host_functions or {}).items()}
        captures = {k: _callbacks.for_capture(v) for k, v in (capture_functions or {}).items()}
        things = [_describe_provided(key, each) for key, each in (provided or {}).items()]
        things += [{"name": key, "host": each} for key, each in hosts.items()]
        things += [{"name": key, "capture": each} for key, each in captures.items()]
        desc = {
            "directory": directory,
            "set": [f"{key}={value}" for key, value in (set or {}).items()],
            "provided": things,
            "name": name,
            "baseline": None if baseline is None else handle_of(baseline, Job, "baseline"),
            "atol": atol,
            "rtol": rtol,
            "flags": flags(JobFlag, describe_only=describe_only, contain_faults=contain_faults),
        }
        is_path = isinstance(source, (str, os.PathLike))
        load = _core.job_load_file if is_path else _core.job_load_memory
        self._handle = load(self._device.context, source, desc)
        self.info = make(JobInfo, _core.job_get_info(self._handle))
        needs = Needs(host_functions=dict.fromkeys(hosts.values()))
        self.graph = Graph._wrap(self._device, needs, _core.job_get_graph(self._handle))
        for function in hosts.values():  # which `setup` may have run
            function.raise_failure()

    def buffer(self, name: str) -> Buffer:
        """One of the job's buffers."""
        return Buffer._wrap(_core.job_find_buffer(self._handle, name))

    def module(self, name: str) -> Module:
        """One of its modules."""
        return Module._wrap(self._device, _core.job_find_module(self._handle, name))

    def reset(self, stream: object = None) -> None:
        """Queues copies that put the buffers which nodes both read and write back as they were."""
        _core.job_reset(self._handle, self._device.choose_stream(stream))

    def verify(self) -> None:
        """Waits for the launches, and raises an Error that names the worst of any wrong items."""
        _core.job_verify(self._handle)

    def format_buffer(self, name: str, width: int = 1000) -> str:
        """The items of a buffer, or of a slice such as "y[0:8]", in about `width` characters."""
        text = bytearray(max(width + 1, 128))
        _core.job_format_buffer(self._handle, name, text)
        return text.partition(b"\0")[0].decode()

    def save_buffer(self, name: str, path: Path) -> None:
        """Writes it in NumPy's format if the path ends in ".npy", and otherwise as bare bytes."""
        _core.job_save_buffer(self._handle, name, path)
