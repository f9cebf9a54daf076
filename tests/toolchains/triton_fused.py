#!/usr/bin/env python3
"""Runs a chain of element-wise Triton kernels fused and unfused, and compares every bit.

usage: triton_fused.py LIBCUWRIGHT, with examples/python in PYTHONPATH"""

import sys
from ctypes import c_char_p, c_size_t, c_uint32, c_void_p

import torch
import triton
import triton.language as tl
from cuwright import Sized
from triton_chain import add_kernel, cw

EXEC_FUSE, TILE = 8, 1024


class ExecDesc(Sized):
    _fields_ = [("flags", c_uint32), ("reserved", c_uint32)]


class ScheduleInfo(Sized):
    _fields_ = [("step_count", c_size_t), ("fused_count", c_size_t)]


class StepInfo(Sized):
    _fields_ = [
        ("kind_name", c_char_p),
        ("name", c_char_p),
        ("nodes", c_void_p),
        ("node_count", c_size_t),
        ("after", c_void_p),
        ("after_count", c_size_t),
        ("ptx", c_char_p),
        ("explanation", c_char_p),
        ("grid", c_uint32 * 3),
        ("block", c_uint32 * 3),
        ("conditional", c_uint32),
        ("enabled", c_uint32),
    ]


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


def print_schedule(executable: c_void_p) -> None:
    schedule, info = cw.create("exec_get_schedule", executable), ScheduleInfo()
    cw.call("schedule_get_info", schedule, info)
    for index in range(info.step_count):
        step = StepInfo()
        cw.call("schedule_get_step", schedule, c_size_t(index), step)
        print(f"  {step.kind_name.decode()} {step.name.decode()}: {step.explanation.decode()}")
    cw.call("schedule_release", schedule)


def agrees(context: c_void_p, n: int) -> bool:
    graph, grid = cw.create("graph_create", context, None), (triton.cdiv(n, TILE),)
    a, b = (torch.randn(n, device="cuda") for _ in range(2))
    product, total, gate, out = written = [torch.empty(n, device="cuda") for _ in range(4)]
    add_kernel(context, graph, multiply, grid, product, a, b, n, TILE=TILE)
    add_kernel(context, graph, add, grid, total, product, a, n, TILE=TILE)
    add_kernel(context, graph, sigmoid, grid, gate, total, n, TILE=TILE)
    add_kernel(context, graph, add, grid, out, gate, b, n, TILE=TILE)

    results = []
    for flags in 0, EXEC_FUSE:
        executable = cw.create("graph_instantiate", graph, ExecDesc(flags=flags))
        for tensor in written:
            tensor.zero_()
        torch.cuda.synchronize()
        cw.call("exec_launch", executable, None, None)
        cw.call("context_wait", context)
        results.append(torch.stack(written).view(torch.int32))
    is_same = bool(results[0].any()) and bool(torch.equal(*results))
    print(f"Triton, {n} items, fused: {'the same bits' if is_same else 'WRONG'}")
    print_schedule(executable)
    return is_same


def main() -> int:
    context = cw.create("context_create", None)

    # Triton uses vector accesses where the count is a multiple of 16.
    return 0 if all([agrees(context, n) for n in (1001, 1 << 14, 300007)]) else 1


if __name__ == "__main__":
    sys.exit(main())
