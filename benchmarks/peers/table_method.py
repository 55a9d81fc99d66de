"""The demo effect's fastest classic form: six balls, each with a table of radius / distance."""

from collections.abc import Callable

import numba
import numpy as np

from metaballs.classic.demo_effect import BALLS, SIDE, root_quotients, root_table, sines

_random = np.random.default_rng(1)
CENTERS = _random.integers(0, SIDE, (BALLS, 2)).astype(np.int32)
POWERS = _random.uniform(2000, 8000, BALLS)
"""A ball adds `power / distance` to the palette index."""

scalar = root_table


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
    tables, palette = root_quotients(POWERS), sines(np.arange(256))
    out = np.empty((SIDE, SIDE), np.uint32)

    def draw() -> np.ndarray:
        method(CENTERS, tables, palette, out)
        return out

    return draw
