#!/usr/bin/env python3
"""Runs a Triton kernel that takes host-made tensor descriptors. Each tensor map is a derived value,
and every launch has other memory. With --plan it only checks the edges, and needs no GPU."""

import sys
from ctypes import CDLL, addressof, c_uint32, c_uint64, c_void_p, create_string_buffer, string_at

import cuwright as cw
import numpy
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

N, TILE, LAUNCHES = 512, 64, 6
MATRIX_SIZE = 2 * N * N
CU_TENSOR_MAP_DATA_TYPE_FLOAT16, MAP_SIZE = 6, 128

# Each product's result and factors, among five matrices. The first two only read what they share.
PRODUCTS = (2, 0, 1), (3, 1, 0), (4, 2, 3)


@triton.jit
def matmul(
    out: tl.tensor_descriptor, a: tl.tensor_descriptor, b: tl.tensor_descriptor, TILE: tl.constexpr
) -> None:
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, a.shape[1], TILE):
        total = tl.dot(a.load([row, start]), b.load([start, column]), total)
    out.store([row, column], total.to(tl.float16))


def derive_map(matrix: cw.Memory, swizzle: int) -> bytes:
    """From a matrix, and the swizzle that the compiler chose."""
    room = create_string_buffer(2 * MAP_SIZE)
    aligned = -(-addressof(room) // MAP_SIZE) * MAP_SIZE
    status = CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        c_void_p(aligned),
        CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        2,
        c_void_p(matrix.address),
        (c_uint64 * 2)(N, N),
        (c_uint64 * 1)(2 * N),
        (c_uint32 * 2)(TILE, TILE),
        (c_uint32 * 2)(1, 1),
        0,
        c_uint32(swizzle),
        0,
        0,
    )
    if status:
        raise RuntimeError(f"cuTensorMapEncodeTiled gave {status}")
    return string_at(aligned, MAP_SIZE)


def add_products(
    context: cw.Context, graph: cw.Graph, compiled: CompiledKernel, matrices: list[cw.Input]
) -> None:
    about = compiled.metadata
    kernel = cw.Module(context, compiled.asm["ptx"].encode())[about.name]
    for product in PRODUCTS:
        args: list[object] = []
        for index, layout in zip(product, about.tensordesc_meta, strict=True):
            assert list(layout["block_size"]) == [TILE, TILE], layout
            sources = matrices[index], layout["swizzle"]
            tensor_map = graph.derived(derive_map, *sources, result=MAP_SIZE)
            args += [tensor_map, N, N, N, 1]  # Triton passes a shape and strides with it
        args += [None] * (len(kernel.params) - len(args))  # for scratch memory
        grid, block = (N // TILE,) * 2, 32 * about.num_warps
        graph.run(kernel, *args, grid=grid, block=block, shared_bytes=about.shared)


def count_wrong(context: cw.Context, graph: cw.Graph, inputs: list[cw.Input]) -> int:
    """Queues every launch before it waits. The factors are sparse, so that halves are exact."""
    random = numpy.random.default_rng(1)
    matrices = numpy.zeros((LAUNCHES, len(inputs), N, N), numpy.float32)
    matrices[:, :2] = random.choice([-1, 0, 1], (LAUNCHES, 2, N, N), p=[0.05, 0.9, 0.05])
    halves = matrices.astype(numpy.float16)
    buffer = cw.Buffer(context, halves.nbytes)
    buffer.write(halves)

    executable = graph.instantiate()
    offsets = iter(range(0, halves.nbytes, MATRIX_SIZE))
    for _ in range(LAUNCHES):
        slices = {each: cw.slice_of(buffer, next(offsets), MATRIX_SIZE) for each in inputs}
        executable.launch(slices)
    buffer.read_into(halves)

    for out, a, b in PRODUCTS:
        matrices[:, out] = matrices[:, a] @ matrices[:, b]
    return int((halves != matrices.astype(numpy.float16)).any(axis=(1, 2, 3)).sum())


def main() -> int:
    only_plans = "--plan" in sys.argv
    context = cw.Context(plan_for_sm=90 if only_plans else 0)
    graph = cw.Graph(context)
    names = "a", "b", "ab", "ba", "abba"
    inputs = [graph.input(name, cw.Buffer(context, MATRIX_SIZE)) for name in names]
    signature = dict.fromkeys(("out", "a", "b"), f"tensordesc<fp16[{TILE},{TILE}]>")
    source = ASTSource(matmul, signature | {"TILE": "constexpr"}, {"TILE": TILE})
    add_products(context, graph, triton.compile(source, GPUTarget("cuda", 90, 32)), inputs)

    edges = graph.edges
    print(f"Triton {triton.__version__}, tensor descriptors: edges {edges}", flush=True)
    wrong = 0
    if not only_plans:
        wrong = count_wrong(context, graph, inputs)
        print(f"  {wrong} of {LAUNCHES} launches wrong")
    return 0 if not wrong and edges == [(1, 3), (2, 3)] else 1


if __name__ == "__main__":
    sys.exit(main())
