#!/usr/bin/env python3
"""Runs a chain of element-wise Triton kernels fused and unfused, and compares every bit."""

import sys

import cuwright as cw
import torch
import triton
import triton.language as tl
from triton_chain import add_kernel

TILE = 1024


@triton.jit
def multiply(out: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, TILE: tl.constexpr) -> None:
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(out + at, tl.load(a + at, mask=at < n) * tl.load(b + at, mask=at < n), mask=at < n)


@triton.jit
def add(out: tl.tensor, a: tl.tensor, b: tl.tensor, n: tl.tensor, TILE: tl.constexpr) -> None:
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(out + at, tl.load(a + at, mask=at < n) + tl.load(b + at, mask=at < n), mask=at < n)


@triton.jit
def sigmoid(out: tl.tensor, a: tl.tensor, n: tl.tensor, TILE: tl.constexpr) -> None:
    at = tl.program_id(0) * TILE + tl.arange(0, TILE)
    tl.store(out + at, tl.sigmoid(tl.load(a + at, mask=at < n)), mask=at < n)


def agrees(context: cw.Context, n: int) -> bool:
    graph, grid = cw.Graph(context), (triton.cdiv(n, TILE),)
    a, b = (torch.randn(n, device="cuda") for _ in range(2))
    product, total, gate, out = written = [torch.empty(n, device="cuda") for _ in range(4)]
    add_kernel(context, graph, multiply, grid, product, a, b, n, TILE=TILE)
    add_kernel(context, graph, add, grid, total, product, a, n, TILE=TILE)
    add_kernel(context, graph, sigmoid, grid, gate, total, n, TILE=TILE)
    add_kernel(context, graph, add, grid, out, gate, b, n, TILE=TILE)

    results = []
    for fuse in False, True:
        executable = graph.instantiate(fuse=fuse)
        for tensor in written:
            tensor.zero_()
        executable.launch()
        results.append(torch.stack(written).view(torch.int32))
    is_same = bool(results[0].any()) and bool(torch.equal(*results))
    print(f"Triton, {n} items, fused: {'the same bits' if is_same else 'WRONG'}")
    for step in executable.schedule().steps:
        print(f"  {step.kind_name} {step.name}: {step.explanation}")
    return is_same


def main() -> int:
    context = cw.Context()

    # Triton uses vector accesses where the count is a multiple of 16.
    return 0 if all([agrees(context, n) for n in (1001, 1 << 14, 300007)]) else 1


if __name__ == "__main__":
    sys.exit(main())
