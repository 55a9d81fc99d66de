"""The patches of a picture's tile: 16 squares of 4 by 4 pixels, each of which fills a vector.

A disc meets fewer patches than rows, and so does all that shows. So a block with a gradient is laid
out in them. Patch j is the (j % 4)th from the left and the (j // 4)th from the top, and so is lane
j among a patch's pixels.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, Balls, center
from metaballs.blocks.grid import LAYER, SIDE
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, store
from metaballs.compute.simd import Lanes, floats, iota, lane
from metaballs.formulas.ops import where
from metaballs.formulas.vectors import Vector

ALL = (1 << SIDE) - 1
"""A bit for each patch."""


@inline
def steps(step: float) -> tuple[Lanes, Lanes]:
    """From a patch's first pixel to each of its own, where pixels are so far apart."""
    return floats(iota() & 3) * step, floats(iota() >> 2) * step


@inline
def first_pixels(balls: Balls, ball: int, samples: Vector) -> tuple[Lanes, Lanes, float]:
    """From a ball to the first pixel of each patch, and a pixel's side, in the ball's scale."""
    (x, y, _), scale = samples, balls.terms[ball, SCALE]
    step = np.float32(lane(x, 1) - lane(x, 0)) * scale
    left = np.float32((lane(x, 0) - center(balls, ball, 0)) * scale)
    top = np.float32((lane(y, 0) - center(balls, ball, 1)) * scale)
    right, down = steps(np.float32(4) * step)
    return right + left, down + top, step


@inline
def turned(layer: Array, nth: int) -> Lanes:
    """The nth row of a layer of patches, or the nth patch of a layer of rows."""
    at, second = (nth & 12) * SIDE + (nth & 3) * 4, iota() & 4 != 0
    low = where(second, load(layer, at + 12), load(layer, at))
    return where(iota() < 8, low, where(second, load(layer, at + 36), load(layer, at + 24)))


@inline
def transpose(layer: Array) -> None:
    """Turn a layer of rows into patches, or back."""
    for at in range(0, LAYER, 4 * SIDE):
        band = layer[at:]
        fours = turned(band, 0), turned(band, 1), turned(band, 2), turned(band, 3)
        for nth in range(4):
            store(band, nth * SIDE, fours[nth])
