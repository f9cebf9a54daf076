#!/usr/bin/env python3
"""A kernel that nvcc built and one that Triton compiles, as one graph on PyTorch's tensors and its
current stream. Run the copy in the build folder.

Device code: modules/soft_cap.cu"""

import sys
from pathlib import Path

import cuwright as cw
import torch
import triton
import triton.language as tl

MODULES = Path(__file__).resolve().parents[2] / "modules"
ROWS, COLUMNS = 4096, 1000


@triton.jit
def softmax(out: tl.tensor, logits: tl.tensor, columns: tl.tensor, BLOCK: tl.constexpr) -> None:
    column = tl.arange(0, BLOCK)
    place = tl.program_id(0) * columns + column
    row = tl.load(logits + place, mask=column < columns, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + place, powers / tl.sum(powers, axis=0), mask=column < columns)


def add_softmax(context: cw.Context, graph: cw.Graph, out: object, logits: object) -> None:
    # Compiled from a signature, it assumes nothing of the arguments' values or alignment.
    signature = {"out": "*fp32", "logits": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
    constants = {"BLOCK": triton.next_power_of_2(COLUMNS)}
    compiled = triton.compile(triton.compiler.ASTSource(softmax, signature, constants))
    about = compiled.metadata
    if about.global_scratch_size or about.profile_scratch_size or about.num_ctas != 1:
        raise ValueError(f"{about.name} needs scratch memory or clusters")

    # Unlike the cubin, the PTX tells what the kernel touches.
    kernel = cw.Module(context, compiled.asm["ptx"].encode())[about.name]
    args = [out, logits, COLUMNS]
    args += [None] * (len(kernel.params) - len(args))  # Triton's pointers to scratch memory
    graph.run(kernel, *args, grid=ROWS, block=32 * about.num_warps, shared_bytes=about.shared)


def build() -> cw.Exec:
    """softmax(cap * tanh(logits / cap)) over each row."""
    context = cw.Context(torch.cuda.current_device())
    module = cw.Module(context, MODULES / "soft_cap.fatbin")
    graph = cw.Graph(context)
    count = ROWS * COLUMNS
    capped = graph.buffer("capped", 4 * count)
    graph.constant(module, "cap", graph.input("cap", 1.0))
    graph.run(module["soft_cap"], capped, graph.input("logits"), count, threads=count, block=256)
    add_softmax(context, graph, graph.input("out"), capped)
    return graph.instantiate()


def agrees(capped_softmax: cw.Exec, cap: float) -> bool:
    # Nothing waits in between: only the stream orders the graph after this long product.
    logits = torch.randn(ROWS, 16384, device="cuda") @ torch.randn(16384, COLUMNS, device="cuda")
    out = torch.empty_like(logits)
    capped_softmax.launch(logits=logits, out=out, cap=cap)
    wanted = torch.softmax(cap * torch.tanh(logits / cap), dim=1)
    return bool(torch.allclose(out, wanted, rtol=1e-4, atol=0))


def main() -> int:
    capped_softmax = build()
    right = True
    for name, stream in ("default", torch.cuda.default_stream()), ("side", torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            results = [agrees(capped_softmax, cap) for cap in (5, 10, 20)]
        print(f"{name} stream: {sum(results)} of {len(results)} results are PyTorch's")
        right &= all(results)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
