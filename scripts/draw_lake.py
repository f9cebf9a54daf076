#!/usr/bin/python3
"""Draws the landscape that docs/plugins.md uses, before and after the effects example.

The effects come from their CPU reference, so no GPU is needed. The GPU suite checks that the
example gives the same pixels, apart from rounding."""

import argparse
import ctypes
import math
import zlib
from pathlib import Path

from PIL import Image

WIDTH, HEIGHT = 360, 225
SHORE = 148  # the y of the water's edge
SUN = (252, 66)
SAMPLES = 3  # in each direction, for each pixel

Colour = tuple[float, ...]

# From far to near: the mean height, the roughness, a seed and the colour.
RIDGES = [
    (58, 36, 11, (160, 168, 204)),
    (36, 28, 5, (122, 138, 180)),
    (15, 16, 8, (88, 122, 140)),
    (4, 7, 3, (66, 110, 100)),
]
# The x and the height of each.
PINES = [(8, 62), (25, 48), (41, 54), (57, 36), (71, 25), (313, 27), (329, 43), (348, 57)]
# The centre, the radius and the colour of each.
BALLOONS = [(112, 48, 16, (204, 88, 76)), (166, 30, 9, (226, 160, 70))]


def mix(a: Colour, b: Colour, share: float) -> Colour:
    share = min(max(share, 0), 1)
    return tuple(x + (y - x) * share for x, y in zip(a, b))


def noise(x: float, seed: int) -> float:
    """Joins pseudo-random heights between -1 and 1, at the integers, with straight lines."""
    left = math.floor(x)
    a, b = (zlib.crc32(b"%d" % ((i + 99 * seed) ** 3)) / 2**31 - 1 for i in (left, left + 1))
    return a + (b - a) * (x - left)


def ridge_height(x: float, mean: float, roughness: float, seed: int) -> float:
    return mean + roughness * sum(noise(x / 64 * 2**k, seed + k) / 2.2**k for k in range(5)) * 0.7


def sky(x: float, y: float) -> Colour:
    distance = math.dist((x, y), SUN)
    if distance < 13:
        return (255, 251, 232)
    gradient = mix((122, 166, 214), (248, 222, 196), y / (SHORE - 30))
    return mix(gradient, (255, 244, 214), 0.8 * math.exp((13 - distance) / 26))


def balloon(x: float, y: float, colour: Colour) -> Colour | None:
    """The coordinates are from its centre, in radii."""
    if 1.55 < y < 1.8 and abs(x) < 0.16:
        return (96, 68, 52)
    half_width = math.sqrt(max(1 - y * y, 0)) if y < 0.6 else 0.8 - 0.78 * (y - 0.6)
    if y > 1.38 or abs(x) >= half_width:
        return None
    stripe = math.floor(math.asin(x / half_width) * 7 / math.pi + 0.5)
    return mix((250, 240, 222) if stripe % 2 else colour, (70, 60, 90), 0.12 - 0.16 * x)


def land_and_sky(x: float, y: float, ridge_heights: list[float]) -> Colour:
    up = SHORE - y
    for trunk, height in PINES:
        down = height - up
        if down > 0 and abs(x - trunk) < (0.13 * down + 0.45 * (down % 8) if up > 4 else 1.2):
            return (36, 78, 70) if x < trunk else (48, 94, 78)
    for centre_x, centre_y, radius, colour in BALLOONS:
        if found := balloon((x - centre_x) / radius, (y - centre_y) / radius, colour):
            return found
    for top, (*_, colour) in zip(reversed(ridge_heights), reversed(RIDGES)):
        if up < top:
            return mix(colour, (226, 214, 214), (top - up) / 130)
    return sky(x, y)


def landscape(x: float, y: float, ridge_heights: list[float]) -> Colour:
    depth = y - SHORE
    if depth < 0:
        return land_and_sky(x, y, ridge_heights)
    ripple = depth / 40 * noise(y * 0.9 + noise(x / 40, 1), 2)
    reflected = land_and_sky(x + 1.5 * ripple, SHORE - 1.15 * depth + ripple, ridge_heights)
    return mix(reflected, (84, 136, 168), 0.28 + depth / 220)


def draw() -> bytearray:
    """Returns rows of RGBA pixels."""
    pixels = bytearray(4 * WIDTH * HEIGHT)
    offsets = [(i + 0.5) / SAMPLES for i in range(SAMPLES)]
    for x in range(WIDTH):
        columns = [(x + dx, [ridge_height(x + dx, *r[:3]) for r in RIDGES]) for dx in offsets]
        for y in range(HEIGHT):
            samples = [landscape(at, y + dy, heights) for at, heights in columns for dy in offsets]
            start = 4 * (y * WIDTH + x)
            pixels[start:start + 4] = [round(sum(c) / len(c)) for c in zip(*samples)] + [255]
    return pixels


class Bitmap(ctypes.Structure):
    _fields_ = [("width", ctypes.c_int), ("height", ctypes.c_int), ("pixels", ctypes.c_void_p)]


def with_effects(reference: ctypes.CDLL, original: bytearray, blur_radius: int) -> bytearray:
    """The settings are those of the command in docs/plugins.md, or else the plugins' defaults."""
    pixels = bytearray(original)
    image = Bitmap(WIDTH, HEIGHT, ctypes.addressof(ctypes.c_char.from_buffer(pixels)))
    reference.reference_blur(image, blur_radius)
    reference.reference_grade(image, *map(ctypes.c_double, (0, 1.5, 0.2)))
    reference.reference_vignette(image, *map(ctypes.c_double, (0.4, 0.7)))
    return pixels


def write_png(path: Path, rgba: bytearray) -> None:
    Image.frombytes("RGBA", (WIDTH, HEIGHT), bytes(rgba)).convert("RGB").save(path, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", help="tests/effects/reference.c, as a shared library")
    parser.add_argument("folder", type=Path, help="where the pictures go")
    given = parser.parse_args()
    reference = ctypes.CDLL(given.reference)
    lake = draw()
    write_png(given.folder / "lake.png", lake)
    write_png(given.folder / "lake-graded.png", with_effects(reference, lake, blur_radius=0))
    write_png(given.folder / "lake-blurred.png", with_effects(reference, lake, blur_radius=5))


if __name__ == "__main__":
    main()
