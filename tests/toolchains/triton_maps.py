#!/usr/bin/env python3
"""Runs a Triton kernel that takes host-made tensor descriptors. Each tensor map is a derived value,
and every launch has other memory. With --plan it only checks the edges, and needs no GPU.

usage: triton_maps.py LIBCUWRIGHT [--plan], with examples/python in PYTHONPATH"""

import os
import sys
from ctypes import (
    CDLL,
    CFUNCTYPE,
    POINTER,
    byref,
    c_char_p,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
)
from pathlib import Path

import numpy
import triton
import triton.language as tl
from cuwright import ContextDesc, KernelDesc, KernelInfo, Library, Sized, Value
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel

N, TILE, LAUNCHES = 512, 64, 6
MATRIX_SIZE = 2 * N * N
CW_VALUE_BYTES, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, MAP_SIZE = 11, 6, 128

# Each product's result and factors, among five matrices. The first two only read what they share.
PRODUCTS = (2, 0, 1), (3, 1, 0), (4, 2, 3)

cw = Library(Path(sys.argv[1]))
Derive = CFUNCTYPE(c_int, c_void_p, POINTER(Value), c_void_p)


class BufferDesc(Sized):
    _fields_ = [("name", c_char_p), ("size", c_size_t), ("flags", c_uint32), ("reserved", c_uint32)]


class DerivedDesc(Sized):
    _fields_ = [
        ("name", c_char_p),
        ("callback", Derive),
        ("user", c_void_p),
        ("destroy", c_void_p),
        ("args", POINTER(Value)),
        ("arg_count", c_size_t),
        ("kind", c_uint32),
        ("size", c_uint32),
    ]


@triton.jit
def matmul(
    out: tl.tensor_descriptor, a: tl.tensor_descriptor, b: tl.tensor_descriptor, TILE: tl.constexpr
) -> None:
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, a.shape[1], TILE):
        total = tl.dot(a.load([row, start]), b.load([start, column]), total)
    out.store([row, column], total.to(tl.float16))


@Derive
def derive_map(_: int, args: "list[Value]", result: int) -> int:
    """From a matrix, and the swizzle that the compiler chose."""
    address, swizzle = (getattr(args[i], "as") for i in range(2))
    status: int = CDLL("libcuda.so.1").cuTensorMapEncodeTiled(
        c_void_p(result),
        CU_TENSOR_MAP_DATA_TYPE_FLOAT16,
        2,
        c_void_p(address),
        (c_uint64 * 2)(N, N),
        (c_uint64 * 1)(2 * N),
        (c_uint32 * 2)(TILE, TILE),
        (c_uint32 * 2)(1, 1),
        0,
        c_uint32(swizzle),
        0,
        0,
    )
    return status


def descriptor(graph: c_void_p, matrix: Value, swizzle: int) -> list[Value]:
    """Triton passes a descriptor as a tensor map, a shape and strides."""
    desc = DerivedDesc(
        callback=derive_map,
        args=(Value * 2)(matrix, cw.value("u32", c_uint32(swizzle))),
        arg_count=2,
        kind=CW_VALUE_BYTES,
        size=MAP_SIZE,
    )
    shape = [cw.value("i32", c_int32(N))] * 2
    strides = [cw.value("u64", c_size_t(stride)) for stride in (N, 1)]
    return [cw.declare("graph_add_derived", graph, desc), *shape, *strides]


def add_products(
    context: c_void_p, graph: c_void_p, kernel: CompiledKernel, matrices: list[Value]
) -> None:
    ptx: bytes = kernel.asm["ptx"].encode()
    image = cw.create("image_open_memory", ptx, c_size_t(len(ptx)), None)
    module = cw.create("module_load_images", context, byref(image), c_size_t(1), None)
    info = KernelInfo()
    cw.call("image_get_kernel", image, c_size_t(0), c_size_t(0), info)
    for product in PRODUCTS:
        values: list[Value] = []
        for index, layout in zip(product, kernel.metadata.tensordesc_meta, strict=True):
            assert list(layout["block_size"]) == [TILE, TILE], layout
            values += descriptor(graph, matrices[index], layout["swizzle"])
        values += [cw.value("null")] * (info.param_count - len(values))  # for scratch memory
        desc = KernelDesc(
            module=module,
            kernel=kernel.metadata.name.encode(),
            grid=(N // TILE,) * 2,
            block=(32 * kernel.metadata.num_warps,),
            shared_bytes=kernel.metadata.shared,
            args=(Value * len(values))(*values),
            arg_count=len(values),
        )
        cw.call("graph_add_kernel", graph, desc, None)


def count_wrong(context: c_void_p, graph: c_void_p, inputs: list[Value]) -> int:
    """Queues every launch before it waits. The factors are sparse, so that halves are exact."""
    random = numpy.random.default_rng(1)
    matrices = numpy.zeros((LAUNCHES, len(inputs), N, N), numpy.float32)
    matrices[:, :2] = random.choice([-1, 0, 1], (LAUNCHES, 2, N, N), p=[0.05, 0.9, 0.05])
    halves = matrices.astype(numpy.float16)
    data, start, size = c_void_p(halves.ctypes.data), c_size_t(0), c_size_t(halves.nbytes)
    buffer = cw.create("buffer_create", context, BufferDesc(size=halves.nbytes))
    cw.call("buffer_write", buffer, start, data, size)

    executable = cw.create("graph_instantiate", graph, None)
    for launch in range(LAUNCHES):
        for index, name in enumerate(inputs):
            offset = c_size_t((launch * len(inputs) + index) * MATRIX_SIZE)
            memory = cw.value("slice", cw.value("buf", buffer), offset, c_size_t(MATRIX_SIZE))
            cw.call("exec_set", executable, name, memory)
        cw.call("exec_launch", executable, None, None)
    cw.call("buffer_read", buffer, start, data, size)
    cw.call("exec_release", executable)

    for out, a, b in PRODUCTS:
        matrices[:, out] = matrices[:, a] @ matrices[:, b]
    return int((halves != matrices.astype(numpy.float16)).any(axis=(1, 2, 3)).sum())


def main() -> int:
    os.environ.update(CW_STRICT="1", CW_LOG="1")
    only_plans = "--plan" in sys.argv
    context = cw.create("context_create", ContextDesc(plan_for_sm=90 if only_plans else 0))
    graph = cw.create("graph_create", context, None)
    inputs = []
    for name in b"a", b"b", b"ab", b"ba", b"abba":
        initial = cw.value("buf", cw.create("buffer_create", context, BufferDesc(size=MATRIX_SIZE)))
        inputs.append(cw.declare("graph_add_input", graph, name, initial))
    signature = dict.fromkeys(("out", "a", "b"), f"tensordesc<fp16[{TILE},{TILE}]>")
    source = ASTSource(matmul, signature | {"TILE": "constexpr"}, {"TILE": TILE})
    add_products(context, graph, triton.compile(source, GPUTarget("cuda", 90, 32)), inputs)

    sources, targets, count = (c_uint32 * 3)(), (c_uint32 * 3)(), c_size_t(3)
    cw.call("graph_get_edges", graph, byref(sources), byref(targets), byref(count))
    edges = " ".join(f"{sources[i]}>{targets[i]}" for i in range(count.value))
    print(f"Triton {triton.__version__}, tensor descriptors: edges {edges}", flush=True)
    wrong = 0
    if not only_plans:
        wrong = count_wrong(context, graph, inputs)
        print(f"  {wrong} of {LAUNCHES} launches wrong")
    return 0 if not wrong and edges == "1>3 2>3" else 1


if __name__ == "__main__":
    sys.exit(main())
