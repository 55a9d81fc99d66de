"""The demo effect's fastest classic form: six balls, each with a table of radius / distance."""

from collections.abc import Callable

import numba
import numpy as np

SIDE, BALLS = 600, 6
_random = np.random.default_rng(1)
CENTERS = _random.integers(0, SIDE, (BALLS, 2)).astype(np.int32)
POWERS = _random.uniform(2000, 8000, BALLS)
"""A ball adds `power / distance` to the palette index."""


@numba.njit(error_model="numpy")
def scalar(centers, tables, palette, out):
    for y in range(SIDE):
        for x in range(SIDE):
            power = np.float32(0)
            for ball in range(BALLS):
                dx, dy = x - centers[ball, 0], y - centers[ball, 1]
                power += tables[ball, np.uint64(dx * dx + dy * dy) >> np.uint64(8)]
            out[y, x] = palette[min(np.uint64(np.int64(power)), np.uint64(255))]


@numba.njit(error_model="numpy")
def vectorised(centers, tables, palette, out):
    """With the ball outermost, so that the compiler can put a row on vector lanes."""
    powers, places = np.empty(SIDE, np.float32), np.empty(SIDE, np.uint32)
    for y in range(SIDE):
        powers[:] = 0
        for ball in range(BALLS):
            cx, dy = centers[ball, 0], np.int32(y - centers[ball, 1])
            for x in range(SIDE):
                dx = np.int32(x - cx)
                places[x] = np.uint32(np.int32(dx * dx) + np.int32(dy * dy)) >> 8
            for x in range(SIDE):
                powers[x] += tables[ball, places[x]]
        for x in range(SIDE):
            out[y, x] = palette[np.uint32(np.int32(min(powers[x], np.float32(255))))]


def frame(method: Callable[..., None]) -> Callable[[], np.ndarray]:
    """A call that draws one frame, with the tables made beforehand."""
    tables = (POWERS[:, None] / np.sqrt(np.arange(4096).clip(1) * 256)).astype(np.float32)
    tables[:, 0] = 255
    angles = (np.arange(256)[:, None] + 214) * np.pi / 128 + np.arange(3) * 2 * np.pi / 3
    palette = np.column_stack([127 * (1 + np.sin(angles)), np.full(256, 255)]).astype(np.uint8)
    palette, out = palette.view(np.uint32).ravel(), np.empty((SIDE, SIDE), np.uint32)

    def draw() -> np.ndarray:
        method(CENTERS, tables, palette, out)
        return out

    return draw
