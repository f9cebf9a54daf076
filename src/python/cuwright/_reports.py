"""Schedules and profiles: what a launch is made of, and where it spent its time."""

from . import _core
from ._object import Object, Path
from ._records import Span, Step, make


class Schedule(Object):
    """The `steps` that a graph's nodes become. `fused_count` of them are fused kernels."""

    def __init__(self, handle: _core.Handle) -> None:
        self._handle = handle
        info = _core.schedule_get_info(handle)
        indices = range(info["step_count"])
        self.steps = tuple(make(Step, _core.schedule_get_step(handle, i)) for i in indices)
        self.fused_count: int = info["fused_count"]

    def write_dot(self, path: Path) -> None:
        """Writes the steps for Graphviz, with their explanations."""
        _core.schedule_write_dot(self._handle, path)


class Profile(Object):
    """The `spans` of one launch, which took `seconds`. A long loop may have `lost_count` more."""

    def __init__(self, handle: _core.Handle) -> None:
        self._handle = handle
        info = _core.profile_get_info(handle)
        indices = range(info["span_count"])
        self.spans = tuple(make(Span, _core.profile_get_span(handle, i)) for i in indices)
        self.lost_count: int = info["lost_count"]
        self.seconds: float = info["seconds"]

    def write_trace(self, path: Path) -> None:
        """Writes a JSON trace that Perfetto opens."""
        _core.profile_write_trace(self._handle, path)
