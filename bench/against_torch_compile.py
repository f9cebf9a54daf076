#!/usr/bin/env python3
"""The formula of fusion_chain, compiled by torch.compile, at the same sizes.

As there, a turn queues its calls and then waits, and each figure is the median of the turns. The
times include Python and PyTorch's own work for each call, so the compiled kernel is also timed
alone, as a CUDA graph of one call.

Exits with 1 if a result is wrong, and with 77 if there is no PyTorch or no GPU."""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

try:
    import torch
    from torch import Tensor
except ImportError as missing:
    print(f"Nothing was measured: {missing}")
    sys.exit(77)

ROUNDS = 9
TOLERANCE = 1e-5
SIZES = [("16 Ki", 16 << 10, 200), ("64 Mi", 64 << 20, 8)]  # with the calls in a turn

Call = Callable[[], Tensor]
Row = dict[str, str | float]


def formula(x: Tensor, z: Tensor) -> Tensor:
    value = torch.nn.functional.leaky_relu(1.5 * x + 0.25, 0.1)
    value = 0.75 * z + value
    value = (0.3 * value + 0.9) * value - 0.2
    value = (torch.clamp(value, -0.7, 2.5) - 0.4) * 1.3
    return value * torch.abs(value)


def as_graph(call: Call) -> Call:
    """Captures one call, after it has been compiled and tuned."""
    call()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = call()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def make_contenders(x: Tensor, z: Tensor) -> dict[str, Call]:
    # Without this, reduce-overhead would copy both inputs in every call.
    torch._dynamo.mark_static_address(x)
    torch._dynamo.mark_static_address(z)
    default = torch.compile(formula, fullgraph=True, dynamic=False)
    reduced = torch.compile(formula, fullgraph=True, dynamic=False, mode="reduce-overhead")

    def call_reduced() -> Tensor:
        torch.compiler.cudagraph_mark_step_begin()
        return reduced(x, z)

    return {
        "torch.compile": lambda: default(x, z),
        "torch.compile, reduce-overhead": call_reduced,
        "torch.compile, captured in a graph": as_graph(lambda: default(x, z)),
    }


def take_turn(name: str, call: Call, calls: int, wanted: Tensor) -> float:
    """Gives the microseconds for one call."""
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(calls - 1):
        call()
    result = call()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    if not torch.allclose(result, wanted, rtol=TOLERANCE, atol=TOLERANCE):
        sys.exit(f"{name}: wrong results")
    result.fill_(float("nan"))  # a later turn may be given the same memory
    return 1e6 * seconds / calls


def measure(label: str, count: int, calls: int) -> list[Row]:
    x, z = (2 * torch.rand(count, device="cuda") - 1 for _ in range(2))
    wanted = formula(x, z)
    contenders = make_contenders(x, z)
    names = list(contenders)
    for name in names:
        take_turn(name, contenders[name], calls, wanted)  # to compile and to warm up
    times: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(ROUNDS):
        for name in names:
            times[name].append(take_turn(name, contenders[name], calls, wanted))
        names.append(names.pop(0))  # so that none always goes first

    title = f"8 element-wise operations in PyTorch, {label} floats"
    print(f"\n{title}\n  {'':44} {'median us':>10} {'least':>9} {'most':>9}")
    rows: list[Row] = []
    for name, turns in times.items():
        median, least, most = statistics.median(turns), min(turns), max(turns)
        print(f"  {name:44} {median:10.2f} {least:9.2f} {most:9.2f}", flush=True)
        rows.append({"title": title, "name": name, "unit": "us", "median": median, "least": least,
                     "most": most})
    return rows


def main() -> int:
    parser = argparse.ArgumentParser(description="Times torch.compile on an element-wise chain.")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results there too")
    json_path: Path | None = parser.parse_args().json
    if not torch.cuda.is_available():
        print("Nothing was measured: PyTorch finds no GPU")
        return 77

    device = torch.cuda.get_device_name()
    print(f"{device}, PyTorch {torch.__version__}", flush=True)
    with torch.no_grad():
        results = [row for size in SIZES for row in measure(*size)]
    print("\nEvery result was close to that of eager PyTorch.")
    if json_path:
        json_path.write_text(json.dumps({"device": device, "results": results}, indent=1), "utf-8")
    return 0


if __name__ == "__main__":
    sys.exit(main())
