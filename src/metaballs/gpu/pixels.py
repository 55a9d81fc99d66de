"""The sums over the balls of a 2D field at each pixel. Lengths are in pixels.

The CPU deals the balls among square tiles. Each thread takes one pixel, and the threads that run
side by side share a block of 16 by 16, and so a tile's list.
"""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, typical_support
from metaballs.blocks.binning import divide
from metaballs.blocks.grid import SIDE, Grid
from metaballs.blocks.regions import root
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, reciprocal, where
from metaballs.formulas.shading import Pixel
from metaballs.formulas.shapes import Vector
from metaballs.gpu.balls import Placed, measure, offset_to, placed
from metaballs.gpu.binder import func
from metaballs.gpu.unions import follow, scripted
from metaballs.gpu.values import floats, qd

_SUMS = 8
"""The value, two slopes, and over the positive balls: their terms, three colours and the size."""


class Tiled(NamedTuple):
    curve: Curve
    balls: Placed
    spans: Array
    script: Array
    blocks: tuple[int, int]
    """Across the picture and down it."""
    side: int
    """Of a tile."""
    across: int
    """Tiles in a row."""
    colors: Array | None
    sizes: Array | None

    @property
    def items(self) -> int:
        return self.blocks[0] * self.blocks[1] * SIDE * SIDE


def tiled(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    size: tuple[int, int],
    colors: Array | None = None,
    sizes: Array | None = None,
) -> Tiled:
    across, down = (-(-side // SIDE) for side in size)
    pixel, count = grid.spacing[0], len(balls.terms)
    # Tiles as wide as a ball spare the CPU, which is the slower of the two, at little cost here.
    width = 2 * typical_support(balls) / (pixel * SIDE) if count else 0
    tile = 4 if width >= 4 else 2 if width >= 2 else 1
    tiles = divide(balls, grid, root((0, 0, 0), (across, down, 0), count), tile)
    spans, script = scripted(balls.tree, tiles.spans, tiles.members)
    layout = (across, down), tile * SIDE, -(-across // tile)
    sizes = None if sizes is None else sizes / np.float64(pixel)
    return Tiled(curve, placed(balls, grid.origin, pixel), spans, script, *layout, colors, sizes)


def place_of(field: Tiled, item: int) -> tuple[int, int]:
    """The item's column and row, which may lie beyond the picture."""
    block, own, across = item // (SIDE * SIDE), item % (SIDE * SIDE), field.blocks[0]
    return block % across * SIDE + own % SIDE, block // across * SIDE + own // SIDE


def _added(field: Tiled, ball: int, q: Real, away: Vector, totals: Any) -> tuple[Real, ...]:
    weight, scale = field.balls.terms[ball, WEIGHT], field.balls.terms[ball, SCALE]
    term, slope = field.curve.value(q) * weight, field.curve.slope(q) * (2 * weight * scale)
    share = where(weight < 0, 0, term)
    color = [0.0 if field.colors is None else share * field.colors[ball, n] for n in range(3)]
    size = 0.0 if field.sizes is None else share * field.sizes[ball]
    own = term, slope * away[0], slope * away[1], share, *color, size
    return *(a + b for a, b in zip(totals, own, strict=False)), *totals[_SUMS:]


def _blended(sums: Any) -> Pixel:
    value, slope_x, slope_y, positive, *carried = sums[:_SUMS]
    share = reciprocal(maximum(positive, 1e-30))
    red, green, blue, size = (part * share for part in carried)
    return Pixel(value, slope_x, slope_y, (red, green, blue), size)


@func
def pixel_at(field: Tiled, column: int, row: int) -> Pixel:
    """The driver leaves out whichever sums the caller does not use."""
    point = floats(column), floats(row), 0.0
    tile = row // field.side * field.across + column // field.side
    totals = qd.Vector.zero(qd.f32, _SUMS * field.balls.totals)
    for at in range(field.spans[tile, 0], field.spans[tile, 1]):
        entry = field.script[at]
        if qd.static(field.balls.totals > 1):  # noqa: SIM102
            if entry < 0:
                totals = qd.Vector(follow(entry, totals, _SUMS))
                continue
        q, away = measure(field.balls, entry, offset_to(field.balls, entry, point))
        totals = qd.Vector(_added(field, entry, q, away, totals))
    return _blended(totals)
