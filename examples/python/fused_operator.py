#!/usr/bin/env python3
"""A PyTorch custom operator: four prebuilt kernels from two files, which cuwright fuses into one.

It is compared with eager PyTorch, bit for bit: called directly, in torch.cuda.graph, and with
--compile also in the CUDA graphs of torch.compile. Run the copy in the build folder.

Device code: modules/fusion/activations.cu and blas.cu"""

import sys
from collections.abc import Callable
from pathlib import Path

import cuwright as cw
import torch

MODULES = Path(__file__).resolve().parents[2] / "modules" / "fusion"
SLOPE, LIMIT = 0.125, 6.0

Function = Callable[[torch.Tensor], torch.Tensor]


def build() -> cw.Exec:
    context = cw.Context(torch.cuda.current_device())
    module = cw.Module(context, [MODULES / "activations.fatbin", MODULES / "blas.fatbin"])
    graph = cw.Graph(context)
    x, y, count = graph.input("x"), graph.input("y"), graph.input("count", 1)
    mean, gain = graph.input("mean", 0.0), graph.input("gain", 1.0)
    a, b, c = (graph.array(name, 4, count) for name in "abc")
    graph.run(module["standardize"], a, x, count, mean, 0.5, threads=count, block=256)
    graph.run(module["leaky_relu"], b, a, count, SLOPE, threads=count, block=256)
    graph.run(module["scale"], count, gain, b, c, threads=count, block=256)
    graph.run(module["clamp"], y, c, count, -LIMIT, LIMIT, threads=count, block=256)

    # The CUDA graphs of torch.compile allow nothing else to hold their tensors.
    return graph.instantiate(fuse=True, keep_arrays=False)


fused = build()


@torch.library.custom_op("example::activate", mutates_args=(), device_types="cuda")
def activate(x: torch.Tensor, mean: float, gain: float) -> torch.Tensor:
    if x.dtype != torch.float32:  # an extern "C" kernel has no signature that would say so
        raise TypeError("x must be of float32")
    y = x.new_empty(x.shape)
    fused.launch(x=x.contiguous(), y=y, count=x.numel(), mean=mean, gain=gain)
    return y


@activate.register_fake
def describe_result(x: torch.Tensor, mean: float, gain: float) -> torch.Tensor:
    return x.new_empty(x.shape)


def model(x: torch.Tensor) -> torch.Tensor:
    """PyTorch has a kernel of its own on each side of the operator."""
    return 2 * activate(4 * x, 0.25, 3.0)


def eager_model(x: torch.Tensor) -> torch.Tensor:
    rectified = torch.nn.functional.leaky_relu((4 * x - 0.25) * 0.5, SLOPE)
    return 2 * (3 * rectified).clamp(-LIMIT, LIMIT)


def new_data(rows: int = 1000) -> torch.Tensor:
    return torch.randn(rows, 333, device="cuda")


def captured(function: Function) -> Function:
    x = new_data()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = function(x)

    def replay(new: torch.Tensor) -> torch.Tensor:
        x.copy_(new)
        graph.replay()
        return y

    return replay


def agrees(name: str, function: Function, row_counts: list[int]) -> bool:
    right: int = sum(torch.equal(function(x), eager_model(x)) for x in map(new_data, row_counts))
    print(f"{name}: {right} of {len(row_counts)} results have the bits of eager PyTorch")
    return right == len(row_counts)


def main() -> int:
    results = [agrees("direct", model, [0, 1, 4000, 7, 1000])]
    for step in fused.schedule().steps:
        print(f"  {step.kind_name}: {step.name}")
    results.append(agrees("torch.cuda.graph", captured(model), 5 * [1000]))
    if "--compile" in sys.argv:
        compiled = torch.compile(model, mode="reduce-overhead", fullgraph=True)
        results.append(agrees("torch.compile", compiled, 5 * [1000]))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
