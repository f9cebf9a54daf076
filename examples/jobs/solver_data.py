#!/usr/bin/env python3
"""Writes the two files of solver.json: a solution x, and the right side b = A x that it solves."""

import math
import struct
import sys
from collections.abc import Callable
from pathlib import Path

SIDE = 128
DIFFUSION = 4


def solution(row: int, column: int) -> float:
    is_inside = 0 <= row < SIDE and 0 <= column < SIDE
    return math.sin(0.05 * row * row + 0.3 * column) if is_inside else 0


def right_side(row: int, column: int) -> float:
    around = (solution(row - 1, column) + solution(row + 1, column)
              + solution(row, column - 1) + solution(row, column + 1))
    return solution(row, column) + DIFFUSION * (4 * solution(row, column) - around)


def save(path: str, cell: Callable[[int, int], float]) -> None:
    """As numpy.save would, which the build then does not need."""
    header = str({"descr": "<f8", "fortran_order": False, "shape": (SIDE, SIDE)}).ljust(117) + "\n"
    cells = [cell(row, column) for row in range(SIDE) for column in range(SIDE)]
    Path(path).write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode()
                           + struct.pack(f"<{len(cells)}d", *cells))


if __name__ == "__main__":
    save(sys.argv[1], right_side)
    save(sys.argv[2], solution)
