"""What the classes that own an object of the library have in common."""

import os
from enum import IntFlag
from typing import TYPE_CHECKING, NoReturn, Self, TypeAlias

from . import _core

Path: TypeAlias = str | os.PathLike[str]


class Object:
    """It is released with its last reference, by `close`, or at the end of a `with` block.

    Objects can go in any order, since each keeps alive what it uses."""

    _handle: _core.Handle

    def close(self) -> None:
        """Releases the object now. An exec, a module or a buffer waits for its launches first."""
        state, self.__dict__ = self.__dict__, {}
        state.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> NoReturn:
            if not self.__dict__ and not name.startswith("__"):
                raise ValueError(f"the {type(self).__name__} has been closed")
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


def handle_of(given: object, wanted: type[Object], what: str) -> _core.Handle:
    """For an argument of the user's."""
    if not isinstance(given, wanted):
        raise TypeError(f"{what} must be a cuwright.{wanted.__name__}, not {type(given).__name__}")
    return given._handle


def flags(of: type[IntFlag], **chosen: bool) -> int:
    """Combines the members whose names are given as true."""
    return sum(of[name.upper()] for name, is_set in chosen.items() if is_set)
