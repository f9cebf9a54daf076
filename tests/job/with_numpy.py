#!/usr/bin/python3
"""`write` makes numpy.json and its files and lists its buffers. `check` reads them once saved."""

import json
import sys
from collections.abc import Callable
from typing import Any

try:
    import numpy
    import numpy.typing
except ImportError:
    print("No NumPy")
    sys.exit(0)

TYPES = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f16", "f32", "f64"]
SHAPE = (30, 7, 11)
write_array: Callable[..., None] = numpy.lib.format.write_array  # NumPy 1 does not annotate it


def random(name: str, low: int, high: int, dtype: str) -> numpy.typing.NDArray[Any]:
    """The format's generator, as docs/jobs.md gives it."""
    seed = 0xcbf29ce484222325
    for byte in name.encode():
        seed = (seed ^ byte) * 0x100000001b3 % 2**64
    u64 = numpy.uint64
    z = u64(seed) + numpy.arange(1, numpy.prod(SHAPE) + 1, dtype=u64) * u64(0x9e3779b97f4a7c15)
    z = (z ^ z >> u64(30)) * u64(0xbf58476d1ce4e5b9)
    z = (z ^ z >> u64(27)) * u64(0x94d049bb133111eb)
    z ^= z >> u64(31)
    values: numpy.typing.NDArray[Any] = low + (high - low) * (z >> u64(11)).astype(float) / 2**53
    if dtype[0] != "f":
        values = numpy.floor(values)
    return values.astype(dtype).reshape(SHAPE)


arrays = {"scalar": numpy.array(2.5), "version_2": numpy.arange(5), "version_3": numpy.arange(5)}
buffers = {}
expect = []
for word in TYPES:
    dtype = f"{word[0]}{int(word[1:]) // 8}"
    low = 0 if word[0] == "u" else -100
    arrays["random_" + word] = random("random_" + word, low, 127, dtype)
    arrays["file_" + word] = arrays["random_" + word][::2]
    buffers["random_" + word] = f"{word}{list(SHAPE)} = random({low}, 127)"
    expect.append({"that": "random_" + word, "equals": f"@random_{word}.npy"})

if sys.argv[1] == "write":
    for name, array in arrays.items():
        with open(name + ".npy", "wb") as file:
            version = (int(name[-1]), 0) if name.startswith("version") else None
            write_array(file, array, version)
        buffers.setdefault(name, f"@{name}.npy")
        print(name)
    with open("numpy.json", "w") as job:
        json.dump({"cuwright": 1, "buffers": buffers, "nodes": [], "expect": expect}, job)
else:
    for name, array in arrays.items():
        saved = numpy.load(f"saved_{name}.npy")
        assert saved.dtype == array.dtype and numpy.array_equal(saved, array), name
    print(len(arrays), "arrays agree")
