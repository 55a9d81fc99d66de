"""Radius over distance on a 128x128 frame, in plain Python and then in NumPy.

Nothing here is compiled. Pixel (x, y) shows the point (x, y), and balls must be in the frame.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from metaballs.arrays import Array

SIDE = 128


def add_up(places: Array, radii: Array, length: Callable[[float, float], float]) -> Array:
    """Every ball at every pixel, with any way to find the length of an offset."""
    balls = list(zip(places.tolist(), radii.tolist(), strict=True))
    total = np.zeros((SIDE, SIDE))
    for y in range(SIDE):
        for x in range(SIDE):
            for (cx, cy), radius in balls:
                total[y, x] += radius / (length(x - cx, y - cy) or 1)
    return total


def pythagoras(dx: float, dy: float) -> float:
    return math.sqrt(dx * dx + dy * dy)


def norm(dx: float, dy: float) -> float:
    """NumPy is made for long arrays. For two numbers, calling it is nearly all of the cost."""
    return float(np.linalg.norm((dx, dy)))


def root_table() -> Callable[[float, float], float]:
    """Looks up the root of the whole part of d²."""
    roots = [math.sqrt(square) for square in range(2 * SIDE * SIDE)]
    return lambda dx, dy: roots[int(dx * dx + dy * dy)]


def stamps_for(radii: Array) -> list[Array]:
    """Each ball's field, twice as wide and high as the frame. Equal balls share one."""
    offsets = np.arange(-SIDE, SIDE)
    distances = np.maximum(np.hypot(offsets[:, None], offsets), 1)
    return list(map(cache(lambda radius: radius / distances), radii))


def add_windows(pixels: Sequence[Sequence[int]], stamps: Sequence[Array]) -> Array:
    """A frame-sized window on each stamp, placed so that the stamp's middle is on the ball."""
    total = np.zeros((SIDE, SIDE))
    for stamp, (x, y) in zip(stamps, pixels, strict=True):
        total += stamp[SIDE - y : 2 * SIDE - y, SIDE - x : 2 * SIDE - x]
    return total


def threshold(total: Array) -> Array:
    """True inside."""
    return total >= 1


def membrane(total: Array, margin: float = 0.05) -> Array:
    """True near the surface."""
    return abs(total - 1) <= margin
