#!/usr/bin/env python3
"""Makes the exec of capped_softmax.py a custom operator, and replays it in PyTorch's CUDA graphs:
those of torch.cuda.graph, and those of torch.compile. Run the copy in the build folder.

Exits with 0 if the results are PyTorch's, and with 77 if there is no PyTorch, Triton or GPU."""

import os
import sys
from collections.abc import Callable

try:
    import torch
    from capped_softmax import COLUMNS, ROWS, CappedSoftmax, reference
except ModuleNotFoundError as missing:
    print(f"Nothing ran. {missing}.", file=sys.stderr)
    sys.exit(77)

REPLAYS = 5

Function = Callable[[torch.Tensor], torch.Tensor]
Softmax = Callable[[torch.Tensor, float], torch.Tensor]


class Operator:
    """Registers torch.ops.example.capped_softmax, and counts the calls that reach cuwright."""

    def __init__(self, capped_softmax: CappedSoftmax) -> None:
        self.calls = 0

        @torch.library.custom_op("example::capped_softmax", mutates_args=(), device_types="cuda")
        def operator(logits: torch.Tensor, cap: float) -> torch.Tensor:
            self.calls += 1
            return capped_softmax(logits.contiguous(), cap)

        @operator.register_fake
        def describe_result(logits: torch.Tensor, cap: float) -> torch.Tensor:
            return logits.new_empty(logits.shape)


def percentages(softmax: Softmax, scores: torch.Tensor, cap: float) -> torch.Tensor:
    """PyTorch has a kernel of its own on each side of the softmax."""
    return 100 * softmax(8 * scores, cap)


def model(cap: float) -> Function:
    return lambda scores: percentages(torch.ops.example.capped_softmax, scores, cap)


def new_scores() -> torch.Tensor:
    return torch.randn(ROWS, COLUMNS, device="cuda")


def captured(function: Function) -> Function:
    scores = new_scores()
    function(scores)  # PyTorch asks for a run before the capture
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function(scores)

    def replay(new: torch.Tensor) -> torch.Tensor:
        scores.copy_(new)
        graph.replay()
        return result

    return replay


def compiled(function: Function) -> Function:
    optimized: Function = torch.compile(function, mode="reduce-overhead", fullgraph=True)
    for _ in range(3):  # it compiles and warms up, then captures, and from then on replays
        optimized(new_scores())
    return optimized


def agrees(name: str, function: Function, cap: float, operator: Operator, calls: int) -> bool:
    """Whether every result is right, and the operator is called just `calls` times."""
    operator.calls = 0
    errors: list[float] = []
    for _ in range(REPLAYS):
        scores = new_scores()
        ratios = function(scores) / percentages(reference, scores, cap)
        errors.append(float((ratios - 1).abs().max()))
    agreeing = sum(error < 1e-4 for error in errors)
    print(
        f"{name}: {agreeing} of {REPLAYS} results are PyTorch's, "
        f"with {operator.calls} calls of the operator"
    )
    if agreeing < REPLAYS:
        print(f"  The largest relative errors are {errors}.")
    if operator.calls != calls:
        print(f"  There should have been {calls} calls.")
    return agreeing == REPLAYS and operator.calls == calls


def run(operator: Operator) -> bool:
    # A replay runs no Python, so it does not call the operator. Each graph keeps its own cap.
    ways: list[tuple[str, Function, float, int]] = [
        ("torch.cuda.graph", captured(model(5.0)), 5.0, 0),
        ("torch.compile", compiled(model(10.0)), 10.0, 0),
        ("no capture", model(20.0), 20.0, REPLAYS),
    ]
    # They all use the exec's constant and buffer. The current stream keeps them in order.
    return all([agrees(name, way, cap, operator, calls) for name, way, cap, calls in 2 * ways])


def main() -> int:
    if not torch.cuda.is_available():
        print("Nothing ran. PyTorch finds no GPU.", file=sys.stderr)
        return 77
    # For two small kernels, a pool of compilers takes longer to start than it saves.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    torch.manual_seed(0)
    capped_softmax = CappedSoftmax()
    right = run(Operator(capped_softmax))
    torch.compiler.reset()  # destroys its CUDA graphs
    capped_softmax.close()
    print("The results are right." if right else "The results are WRONG.")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
