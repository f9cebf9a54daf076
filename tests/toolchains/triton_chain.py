#!/usr/bin/env python3
"""Runs the PTX of chained Triton kernels as one graph, with no annotations, in a strict context.
It does so again with faults contained."""

import sys
from functools import partial

import cuwright as cw
import torch
import triton
import triton.language as tl

N, TILE, LAUNCHES = 512, 64, 20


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


def add_kernel(
    context: cw.Context,
    graph: cw.Graph,
    function: triton.JITFunction,
    grid: tuple[int, ...],
    *args: torch.Tensor | int,
    contain: bool = False,
    uses: tuple[torch.Tensor, ...] | None = None,
    **constants: int,
) -> None:
    compiled = function.warmup(*args, grid=grid, **constants)
    about = compiled.metadata

    def add(contain_faults: bool) -> None:
        module = cw.Module(context, compiled.asm["ptx"].encode(), contain_faults=contain_faults)
        kernel = module[about.name]
        scratch = [None] * (len(kernel.params) - len(args))  # which these kernels do not use
        block, shared = 32 * about.num_warps, about.shared
        graph.run(kernel, *args, *scratch, grid=grid, block=block, shared_bytes=shared, uses=uses)

    try:
        add(contain)
    except cw.Error as error:
        if not contain:
            raise
        print(f"  refused: {error}")  # as wgmma is; any other mistake fails again below
        add(False)


def agrees(context: cw.Context, contain: bool) -> bool:
    graph = cw.Graph(context)
    a, b, ab, ba = torch.zeros(4, N, N, dtype=torch.float16, device="cuda")
    ab_max, ba_max, out = torch.zeros(3, N, dtype=torch.float16, device="cuda")
    table = torch.tensor([ab_max.data_ptr(), ba_max.data_ptr()], device="cuda")

    # Two branches read the same matrices, and the last kernel finds their results in a table.
    add = partial(add_kernel, context, graph, contain=contain)
    for product, largest, left, right in (ab, ab_max, a, b), (ba, ba_max, b, a):
        add(matmul, (N // TILE,) * 2, product, left, right, N, TILE=TILE)
        add(row_max, (N,), largest, product, N, N=N)
    uses = (ab_max, ba_max) if contain else None  # a contained kernel reaches only what it is given
    add(add_through_table, (1,), out, table, uses=uses, N=N)
    executable = graph.instantiate()

    wrong = 0
    for _ in range(LAUNCHES):
        a.random_(-1, 2)
        b.random_(-1, 2)
        wanted = (a @ b).amax(1) + (b @ a).amax(1)
        executable.launch()
        executable.wait()
        wrong += not torch.equal(out, wanted)
    title = f"Triton {triton.__version__}{', contained' if contain else ''}"
    print(f"{title}: edges {graph.edges}, {wrong} of {LAUNCHES} launches wrong")
    return not wrong and graph.edges == [(1, 2), (3, 4), (2, 5), (4, 5)]


def main() -> int:
    context = cw.Context()
    return 0 if all([agrees(context, contain) for contain in (False, True)]) else 1


if __name__ == "__main__":
    sys.exit(main())
