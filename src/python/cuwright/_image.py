"""Images: what a file of device code holds. Nothing here needs a GPU."""

import os
from collections.abc import Sequence
from functools import cached_property

from . import _core
from ._enums import ImageFlag, MatchKind
from ._object import Object, Path, flags, handle_of
from ._records import Analysis, KernelInfo, Param, Target, Unit, VariableInfo, make


class Image(Object):
    """PTX, a cubin, a fatbin, or a host file that embeds fatbins, from a path or from bytes.

    `sm` chooses the target that is described, such as 90; the default is the newest. With
    `describe_only` a large library opens sooner, but cannot be loaded or analysed."""

    def __init__(
        self,
        source: Path | bytes,
        *,
        name: str | None = None,
        sm: int = 0,
        describe_only: bool = False,
    ) -> None:
        desc = {"name": name, "sm": sm, "flags": flags(ImageFlag, describe_only=describe_only)}
        is_path = isinstance(source, (str, os.PathLike))
        self._handle = (_core.image_open_file if is_path else _core.image_open_memory)(source, desc)
        self.name: str = _core.image_get_info(self._handle)["name"]

    def _kernel(self, unit: int, index: int) -> KernelInfo:
        fields = _core.image_get_kernel(self._handle, unit, index)
        params = tuple((param["offset"], param["size"]) for param in fields["params"])
        return make(KernelInfo, fields, params=params, unit=unit, index=index)

    def _variable(self, unit: int, index: int) -> VariableInfo:
        fields = _core.image_get_variable(self._handle, unit, index)
        return make(VariableInfo, fields, unit=unit, index=index)

    def _unit(self, unit: int) -> Unit:
        fields = _core.image_get_unit(self._handle, unit)
        targets = tuple(
            make(Target, _core.image_get_target(self._handle, unit, index))
            for index in range(fields["target_count"])
        )
        return Unit(
            fields["source"],
            targets,
            targets[fields["target"]] if fields["target"] < len(targets) else None,
            tuple(self._kernel(unit, index) for index in range(fields["kernel_count"])),
            tuple(self._variable(unit, index) for index in range(fields["variable_count"])),
            bool(fields["relocatable"]),
        )

    @cached_property
    def units(self) -> tuple[Unit, ...]:
        """One for each source file that was compiled."""
        count = _core.image_get_info(self._handle)["unit_count"]
        return tuple(self._unit(unit) for unit in range(count))

    @property
    def kernels(self) -> list[KernelInfo]:
        """Those of every unit."""
        return [kernel for unit in self.units for kernel in unit.kernels]

    @property
    def variables(self) -> list[VariableInfo]:
        """Those of every unit."""
        return [variable for unit in self.units for variable in unit.variables]

    def find(self, name: str) -> list[KernelInfo | VariableInfo]:
        """Each copy of the kernel or variable that the name would mean in a module."""
        return [found for _, found in resolve([self], name)]

    def analyse(self, kernel: str | KernelInfo) -> Analysis:
        """What a kernel's PTX says about it."""
        found = self.find(kernel)[0] if isinstance(kernel, str) else kernel
        if not isinstance(found, KernelInfo):
            raise TypeError(f"{kernel!r} is not a kernel")
        place = self._handle, found.unit, found.index
        params = (make(Param, _core.image_get_param(*place, i)) for i in range(len(found.params)))
        return make(Analysis, _core.image_get_analysis(*place), params=tuple(params))

    def __repr__(self) -> str:
        return f"<cuwright.Image {vars(self).get('name')!r}>"


def resolve(images: Sequence[Image], name: str) -> list[tuple[Image, KernelInfo | VariableInfo]]:
    """Each copy of the kernel or variable that the name would mean in a module of these images."""
    found: list[tuple[Image, KernelInfo | VariableInfo]] = []
    for match in _core.image_resolve([handle_of(each, Image, "each") for each in images], name):
        image, place = images[match["image"]], (match["unit"], match["index"])
        is_kernel = match["kind"] == MatchKind.KERNEL
        found.append((image, image._kernel(*place) if is_kernel else image._variable(*place)))
    return found


def shorten_name(name: str, width: int, keep: range = range(0)) -> str:
    """Shortens a C++ name to about `width` bytes, in a form that lookups accept.

    The characters whose indices are in `keep` stay."""
    sizes = [len(character.encode("utf-8", "surrogateescape")) for character in name]
    kept = b"".join(bytes([index in keep]) * size for index, size in enumerate(sizes))
    result = bytearray(len(kept) + 1)
    _core.shorten(name, kept, width, result)
    return result.partition(b"\0")[0].decode("utf-8", "surrogateescape")
