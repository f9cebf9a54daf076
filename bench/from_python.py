#!/usr/bin/env python3
"""The host time of setting four inputs and launching from Python, beside that of one call of a CuPy
RawKernel with the same four arguments. Run the copy in the build folder.

Both run `scale` of modules/fusion/blas.cu on 1,024 floats, so the GPU keeps up. Each round times
a batch of launches, with no wait inside it, and then checks the last results. The rivals take
turns. CuPy gets its scalars ready-made, as NumPy's, which is its quickest way.

Exits with 1 if a result was wrong, and with 77 if there is no CuPy, PyTorch or GPU."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import cupy
    import cuwright as cw
    import numpy as np
    import torch

    context = cw.Context()
except (ImportError, RuntimeError) as missing:
    print(f"Nothing was measured: {missing}")
    sys.exit(77)

FATBIN = Path(__file__).resolve().parents[1] / "modules" / "fusion" / "blas.fatbin"
COUNT, BLOCKS, THREADS = 1024, 4, 256
LAUNCHES, ROUNDS = 200, 101

Arguments = list[tuple[Any, Any, Any, Any]]
Batch = Callable[[], None]


def with_cupy(arguments: Arguments) -> Batch:
    kernel = cupy.RawModule(path=str(FATBIN)).get_function("scale")
    ready = [(np.int32(n), np.float32(alpha), x, y) for n, alpha, x, y in arguments]

    def batch() -> None:
        for n, alpha, x, y in ready:
            kernel((BLOCKS,), (THREADS,), (n, alpha, x, y))

    return batch


def with_cuwright(arguments: Arguments, keep_arrays: bool = True) -> Batch:
    graph = cw.Graph(context)
    inputs = graph.input("n", 0), graph.input("alpha", 0.0), graph.input("x"), graph.input("y")
    graph.run(cw.Module(context, FATBIN)["scale"], *inputs, grid=BLOCKS, block=THREADS)
    executable = graph.instantiate(keep_arrays=keep_arrays)

    def batch() -> None:
        for n, alpha, x, y in arguments:
            executable.launch(n=n, alpha=alpha, x=x, y=y)

    return batch


def measure(title: str, array_count: int) -> bool:
    """Both numbers change in every launch, and the arrays go round `array_count` pairs."""
    sources = [cupy.random.rand(COUNT, dtype=cupy.float32) for _ in range(array_count)]
    results = [cupy.zeros_like(each) for each in sources]

    def arguments(convert: Callable[[Any], Any]) -> Arguments:
        pairs = [(convert(x), convert(y)) for x, y in zip(sources, results)]
        return [(COUNT - i % 2, i + 0.5, *pairs[i % array_count]) for i in range(LAUNCHES)]

    of_cupy, of_torch = arguments(lambda array: array), arguments(torch.from_dlpack)
    rivals = {
        "CuPy RawKernel": with_cupy(of_cupy),
        "cuwright, CuPy's arrays": with_cuwright(of_cupy),
        "cuwright, PyTorch's tensors": with_cuwright(of_torch),
        "the same, keep_arrays=False": with_cuwright(of_torch, keep_arrays=False),
    }
    times: dict[str, list[float]] = {name: [] for name in rivals}
    is_right = True
    for _ in range(ROUNDS):
        for name, batch in rivals.items():
            for each in results:
                each.fill(0)
            cupy.cuda.Device().synchronize()
            start = time.perf_counter()
            batch()
            times[name].append((time.perf_counter() - start) / LAUNCHES)
            for n, alpha, x, y in of_cupy[-array_count:]:
                is_right &= bool((y[:n] == np.float32(alpha) * x[:n]).all())

    print(title)
    baseline = statistics.median(times["CuPy RawKernel"])
    for name, each in times.items():
        median = statistics.median(each)
        print(f"  {name:30}{1e6 * median:6.2f} us  {median / baseline:5.2f} of CuPy's time")
    return is_right


def main() -> int:
    print(f"{context.info.device_name}, CuPy {cupy.__version__}, PyTorch {torch.__version__}")
    results = [measure("New numbers, the same arrays", 1), measure("All four are new", 8)]
    print("The results are right." if all(results) else "The results are WRONG.")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
