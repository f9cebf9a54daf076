"""The library's failures as exceptions, and its log as warnings."""

import sys
import warnings
from types import FrameType
from typing import Any

from . import _core
from ._enums import Status
from ._records import Fault, make


class Error(RuntimeError):
    """A call of the library failed. The text names the cause, and `status` is its kind."""

    def __init__(self, message: str, status: Status = Status.INVALID) -> None:
        super().__init__(message)
        self.status = status


class NoDeviceError(Error):
    """There is no driver or no GPU, or the context is planning-only."""


class NotFoundError(Error, LookupError):
    """Nothing has this name. The text lists the nearest."""


class MismatchError(Error, ValueError):
    """A value has the wrong count, size or type for its place, or makes a certain mistake."""


class ContainedFaultError(Error):
    """A kernel made a mistake and was stopped. CUDA is still usable."""

    fault: Fault


class CuwrightWarning(UserWarning):
    """The library has found something that is probably a mistake."""


_CLASSES = {
    Status.NO_DEVICE: NoDeviceError,
    Status.NOT_FOUND: NotFoundError,
    Status.MISMATCH: MismatchError,
    Status.CONTAINED_FAULT: ContainedFaultError,
}


def _make_error(
    status: int, message: str, fault: dict[str, Any] | None, cause: BaseException | None
) -> BaseException:
    if cause is not None and not isinstance(cause, Exception):
        return cause  # such as KeyboardInterrupt
    error = _CLASSES.get(Status(status), Error)(message or "out of host memory", Status(status))
    if fault and isinstance(error, ContainedFaultError):
        error.fault = make(Fault, fault)
    if cause is not None:
        error.__cause__ = cause
    return error


def _warn(message: str) -> None:
    """Blames the line that called the package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, CuwrightWarning, stacklevel=level)


_core.set_reporters(_make_error, _warn)
