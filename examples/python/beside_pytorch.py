#!/usr/bin/env python3
"""Runs the graph of capped_softmax.py on PyTorch's tensors and on its current stream. Run the copy
in the build folder.

Exits with 0 if the results are PyTorch's, and with 77 if there is no PyTorch, Triton or GPU."""

import sys

try:
    import torch
    from capped_softmax import COLUMNS, ROWS, CappedSoftmax, reference
except ModuleNotFoundError as missing:
    print(f"Nothing ran. {missing}.", file=sys.stderr)
    sys.exit(77)


def agrees(capped_softmax: CappedSoftmax, cap: float) -> bool:
    # Nothing waits in between: only the stream orders the graph after this long product.
    logits = torch.randn(ROWS, 16384, device="cuda") @ torch.randn(16384, COLUMNS, device="cuda")
    got = capped_softmax(logits, cap)
    return bool(torch.allclose(got, reference(logits, cap), rtol=1e-4, atol=0))


def main() -> int:
    if not torch.cuda.is_available():
        print("Nothing ran. PyTorch finds no GPU.", file=sys.stderr)
        return 77
    torch.manual_seed(0)
    capped_softmax = CappedSoftmax()
    right = True
    for name, stream in ("default", torch.cuda.default_stream()), ("side", torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            results = [agrees(capped_softmax, cap) for cap in (5.0, 10.0, 20.0)]
        print(f"{name} stream: {sum(results)} of {len(results)} results are PyTorch's")
        right &= all(results)
    capped_softmax.close()
    print("The results are right." if right else "The results are WRONG.")
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
