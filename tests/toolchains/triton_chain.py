#!/usr/bin/env python3
"""Runs the PTX of chained Triton kernels as one graph, with no annotations, in a strict context.
It does so again with faults contained.

usage: triton_chain.py LIBCUWRIGHT, with examples/python in PYTHONPATH"""

import os
import sys
from ctypes import byref, c_int32, c_size_t, c_uint32, c_void_p
from pathlib import Path

import torch
import triton
import triton.language as tl
from cuwright import Error, KernelDesc, KernelInfo, Library, Sized, Value

N, TILE, LAUNCHES = 512, 64, 20
MODULE_CONTAIN_FAULTS = 4

cw = Library(Path(sys.argv[1]))


class ModuleDesc(Sized):
    _fields_ = [
        ("name", c_void_p),
        ("fixed", c_void_p),
        ("fixed_count", c_size_t),
        ("flags", c_uint32),
        ("reserved", c_uint32),
    ]


@triton.jit
def matmul(out: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, TILE: tl.constexpr) -> None:
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, n, TILE):
        inner = start + tl.arange(0, TILE)
        left = tl.load(a + rows[:, None] * n + inner[None, :])
        right = tl.load(b + inner[:, None] * n + columns[None, :])
        total = tl.dot(left, right, total)
    tl.store(out + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit
def row_max(out: tl.tensor, matrix: tl.tensor, n: tl.tensor, N: tl.constexpr) -> None:
    row = tl.program_id(0)
    column = tl.arange(0, N)
    tl.store(out + row, tl.max(tl.load(matrix + row * n + column, mask=column < n), axis=0))


@triton.jit
def add_through_table(out: tl.tensor, table: tl.tensor, N: tl.constexpr) -> None:
    first = tl.load(table).to(tl.pointer_type(tl.float16))
    second = tl.load(table + 1).to(tl.pointer_type(tl.float16))
    at = tl.arange(0, N)
    tl.store(out + at, tl.load(first + at) + tl.load(second + at))


def argument(given: torch.Tensor | int) -> Value:
    if isinstance(given, int):
        return cw.value("i32", c_int32(given))
    return cw.value("device", c_void_p(given.data_ptr()), c_size_t(given.nbytes))


def add_kernel(
    context: c_void_p,
    graph: c_void_p,
    function: triton.JITFunction,
    grid: tuple[int, ...],
    *args: torch.Tensor | int,
    flags: int = 0,
    uses: tuple[torch.Tensor, ...] = (),
    **constants: int,
) -> None:
    kernel = function.warmup(*args, grid=grid, **constants)
    ptx: bytes = kernel.asm["ptx"].encode()
    image = cw.create("image_open_memory", ptx, c_size_t(len(ptx)), None)
    options = ModuleDesc(flags=flags)
    module = cw.create("module_load_images", context, byref(image), c_size_t(1), options)

    # Triton appends pointers to scratch memory, which these kernels do not use.
    info = KernelInfo()
    cw.call("image_get_kernel", image, c_size_t(0), c_size_t(0), info)
    values = [argument(arg) for arg in args] + [cw.value("null")] * (info.param_count - len(args))
    desc = KernelDesc(
        module=module,
        kernel=kernel.metadata.name.encode(),
        grid=grid,
        block=(32 * kernel.metadata.num_warps,),
        shared_bytes=kernel.metadata.shared,
        args=(Value * len(values))(*values),
        arg_count=len(values),
        uses=(Value * len(uses))(*map(argument, uses)),
        use_count=len(uses),
    )
    try:
        cw.call("graph_add_kernel", graph, desc, None)
    except Error as error:
        if not flags:
            raise
        print(f"  refused: {error}")  # as wgmma is; any other mistake fails again below
        desc.module = cw.create("module_load_images", context, byref(image), c_size_t(1), None)
        cw.call("graph_add_kernel", graph, desc, None)


def edges_of(graph: c_void_p) -> str:
    sources, targets, count = (c_uint32 * 32)(), (c_uint32 * 32)(), c_size_t(32)
    cw.call("graph_get_edges", graph, byref(sources), byref(targets), byref(count))
    return " ".join(f"{sources[i]}>{targets[i]}" for i in range(count.value))


def agrees(context: c_void_p, flags: int) -> bool:
    graph = cw.create("graph_create", context, None)
    a, b, ab, ba = torch.zeros(4, N, N, dtype=torch.float16, device="cuda")
    ab_max, ba_max, out = torch.zeros(3, N, dtype=torch.float16, device="cuda")
    table = torch.tensor([ab_max.data_ptr(), ba_max.data_ptr()], device="cuda")

    # Two branches read the same matrices, and the last kernel finds their results in a table.
    for product, largest, left, right in (ab, ab_max, a, b), (ba, ba_max, b, a):
        grid = (N // TILE,) * 2
        add_kernel(context, graph, matmul, grid, product, left, right, N, flags=flags, TILE=TILE)
        add_kernel(context, graph, row_max, (N,), largest, product, N, flags=flags, N=N)
    uses = (ab_max, ba_max) if flags else ()  # a contained kernel reaches only what it is given
    add_kernel(context, graph, add_through_table, (1,), out, table, flags=flags, uses=uses, N=N)
    edges = edges_of(graph)
    executable = cw.create("graph_instantiate", graph, None)

    wrong = 0
    for _ in range(LAUNCHES):
        a.random_(-1, 2)
        b.random_(-1, 2)
        wanted = (a @ b).amax(1) + (b @ a).amax(1)
        torch.cuda.synchronize()
        cw.call("exec_launch", executable, None, None)
        cw.call("exec_wait", executable, c_size_t(0))
        wrong += not torch.equal(out, wanted)
    title = f"Triton {triton.__version__}{', contained' if flags else ''}"
    print(f"{title}: edges {edges}, {wrong} of {LAUNCHES} launches wrong")
    return not wrong and edges == "1>2 3>4 2>5 4>5"


def main() -> int:
    os.environ.update(CW_STRICT="1", CW_LOG="1")
    context = cw.create("context_create", None)
    return 0 if all([agrees(context, flags) for flags in (0, MODULE_CONTAIN_FAULTS)]) else 1


if __name__ == "__main__":
    sys.exit(main())
