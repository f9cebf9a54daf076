#!/usr/bin/env python3
"""Seven constants that change with every launch, then three small kernels: CuPy beside cuwright's C
loop, in one process. Run the copy in the build folder.

CuPy loads the same fatbin and captures the same kernels. For each launch it queues the copies, with
its thinnest call and addresses that are worked out once, and then launches its graph.

Exits with 1 if a launch saw wrong values, and with 77 if there is no CuPy or no GPU."""

import argparse
import sys
from collections.abc import Callable
from ctypes import (
    CDLL,
    CFUNCTYPE,
    Structure,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_uint,
    c_uint64,
    c_void_p,
)
from pathlib import Path
from typing import cast

try:
    import cupy
    import cupyx
    import numpy as np
    from cupy.cuda import runtime
    from numpy.typing import NDArray
except ImportError as missing:
    print(f"Nothing was measured: {missing}")
    sys.exit(77)

HERE = Path(__file__).resolve().parent
FATBIN = HERE.parent / "modules" / "seven.fatbin"

turns = CDLL(str(HERE / "libagainst_cupy_turns.so"))
CONSTANTS = c_int.in_dll(turns, "constant_count").value
KERNELS = c_int.in_dll(turns, "kernel_count").value
LAUNCHES = c_int.in_dll(turns, "launch_count").value
STATE_SIZE = c_int.in_dll(turns, "state_size").value

Run = CFUNCTYPE(None, c_void_p, c_int)


class KernelShape(Structure):
    _fields_ = [("name", c_char_p), ("blocks", c_uint), ("threads", c_uint)]


class Rival(Structure):
    _fields_ = [("name", c_char_p), ("run", Run), ("stream", c_void_p), ("state", c_uint64)]


class WithCupy:
    """`values` has a row for every launch, so none is ever waited for."""

    def __init__(self, values: NDArray[np.float64]) -> None:
        self.values = values
        self.module = cupy.RawModule(path=str(FATBIN))
        names = cast("list[bytes]", (c_char_p * CONSTANTS).in_dll(turns, "constant_names"))
        self.constants: list[int] = [self.module.get_global(name.decode()).ptr for name in names]
        self.state = cupy.empty(STATE_SIZE, cupy.uint8)
        self.stream = cupy.cuda.Stream(non_blocking=True)

        shapes = (KernelShape * KERNELS).in_dll(turns, "kernels")
        kernels = [self.module.get_function(shape.name.decode()) for shape in shapes]
        with self.stream:
            self.stream.begin_capture()
            for kernel, shape in zip(kernels, shapes):
                kernel((shape.blocks,), (shape.threads,), (self.state,))
            self.graph = self.stream.end_capture()

    def fill_rows(self, first_address: int, count: int) -> range:
        """Works out every launch's values at once, and gives the address of each row."""
        first = np.array((c_double * CONSTANTS).from_address(first_address))
        np.add(first, np.arange(count)[:, None], out=self.values[:count])
        start, step = self.values.ctypes.data, self.values.strides[0]
        return range(start, start + count * step, step)

    def run_seven_copies(self, first_address: int, count: int) -> None:
        copy, upload, launch = runtime.memcpyAsync, runtime.memcpyHostToDevice, self.graph.launch
        stream, handle, size = self.stream, self.stream.ptr, self.values.itemsize
        places = [(constant, i * size) for i, constant in enumerate(self.constants)]
        for row in self.fill_rows(first_address, count):
            for constant, offset in places:
                copy(constant, row + offset, size, upload, handle)
            launch(stream)
        stream.synchronize()

    def run_one_copy(self, first_address: int, count: int) -> None:
        """Relies on the seven lying in order, side by side. The check tells if they do not."""
        copy, upload, launch = runtime.memcpyAsync, runtime.memcpyHostToDevice, self.graph.launch
        stream, handle, size = self.stream, self.stream.ptr, self.values.strides[0]
        constants = self.constants[0]
        for row in self.fill_rows(first_address, count):
            copy(constants, row, size, upload, handle)
            launch(stream)
        stream.synchronize()

    def as_rival(self, name: str, run: Callable[[int, int], None]) -> Rival:
        return Rival(name.encode(), Run(run), self.stream.ptr, self.state.data.ptr)


def main() -> int:
    parser = argparse.ArgumentParser(description="Times changing constants: CuPy and cuwright.")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there too")
    json_path: Path | None = parser.parse_args().json
    try:
        runtime.getDeviceCount()
    except runtime.CUDARuntimeError as error:
        print(f"Nothing was measured: {error}")
        return 77

    print(f"CuPy {cupy.__version__}", flush=True)
    pinned = WithCupy(cupyx.empty_pinned((LAUNCHES, CONSTANTS), np.float64))
    pageable = WithCupy(np.empty((LAUNCHES, CONSTANTS), np.float64))
    rivals = [
        pinned.as_rival("CuPy: 7 pinned copies, then its graph", pinned.run_seven_copies),
        pageable.as_rival("CuPy: 7 pageable copies, then its graph", pageable.run_seven_copies),
        pinned.as_rival("CuPy: 1 merged pinned copy, then its graph", pinned.run_one_copy),
        pageable.as_rival("CuPy: 1 merged pageable copy, likewise", pageable.run_one_copy),
    ]
    turns.compete.restype = None
    turns.compete(
        bytes(FATBIN),
        bytes(json_path) if json_path else None,
        (Rival * len(rivals))(*rivals),
        c_size_t(len(rivals)),
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
