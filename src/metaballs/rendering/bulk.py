"""Which balls have bulk, and the coarse grid of it that a picture reads."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import SCALE, SHAPED, WEIGHT
from metaballs.blocks.grid import SIDE, Grid
from metaballs.compute.jit import kernel
from metaballs.compute.memory import add
from metaballs.compute.simd import floats, iota
from metaballs.field.field import Field
from metaballs.formulas.bulk import DISC, NODES_PER_WIDTH, SHALLOW, blur_width, bulk_term, peak_of
from metaballs.formulas.curves import Curve

_SQUARES = (np.arange(64) + 0.5) / 64


class Bulk(NamedTuple):
    masses: Array
    """(N,), or none."""
    width: float
    """Of the blur, in world units."""


class BulkGrid(NamedTuple):
    nodes: Array
    """(3, rows, columns) float32. The first is on the picture's first pixel."""
    step: int
    """Pixels from one to the next: a whole number of tiles, or 0 where there is no bulk."""


NO_BULK = Bulk(np.empty(0), 1.0)
_NO_GRID = BulkGrid(np.zeros((3, 2, 2), np.float32), 0)


@kernel
def _weigh(
    curve: Curve, terms: Array, sizes: Array, infinite: bool, masses: Array
) -> tuple[float, float]:
    """A shape is a solid of its own, and has no mass. An inverse ball has that of its size."""
    mean = whole = squares = 0.0
    for q in _SQUARES:
        mean += curve.value(q) * (math.pi / len(_SQUARES))
    for ball in range(len(masses)):
        weight, scale = terms[ball, WEIGHT], np.float64(terms[ball, SCALE])
        mass = DISC * np.float64(sizes[ball]) ** 2 if infinite else mean * weight / (scale * scale)
        masses[ball] = mass = mass if weight > 0 and not terms[ball, SHAPED] else 0.0
        whole, squares = whole + mass, squares + mass * mass
    return whole, squares


def bulk_of(field: Field, sizes: Array) -> Bulk:
    """`NO_BULK` where the balls are too few to make a large body, however they lay."""
    balls, masses = field.balls, np.empty(len(field))
    whole, squares = _weigh(field.curve, balls.terms, sizes, balls.infinite_support, masses)
    width = float(blur_width(whole, squares))
    return Bulk(masses, width) if peak_of(whole, width) > SHALLOW else NO_BULK


@kernel
def _splat(centers: Array, peaks: Array, grid: Grid, reach: float, nodes: Array) -> None:
    """`grid` is that of the nodes, and `reach` is the blur's width in their steps."""
    _, rows, columns = nodes.shape
    for ball in range(len(peaks)):
        x = (centers[ball, 0] - grid.origin[0]) / grid.spacing[0]
        y = (centers[ball, 1] - grid.origin[1]) / grid.spacing[1]
        left, right = max(x - reach + 1, 0.0), min(x + reach + 1, columns - SIDE)
        top, bottom = max(y - reach + 1, 0.0), min(y + reach + 1, rows)
        if left >= right or top >= bottom:
            continue
        for column in range(int(left), int(right), SIDE):
            across = (floats(iota()) + (column - x)) * (1 / reach)
            for row in range(int(top), int(bottom)):
                terms = bulk_term(across, floats((row - y) / reach), peaks[ball])
                for channel in range(3):
                    add(nodes, (channel * rows + row) * columns + column, terms[channel])


@kernel
def _deposit(centers: Array, masses: Array, grid: Grid, margin: int, shares: Array) -> None:
    """Share each mass among the four nodes round it, of a grid with a margin of them."""
    scale = 1 / grid.spacing[0]
    for ball in range(len(masses)):
        x = (centers[ball, 0] - grid.origin[0]) * scale + margin
        y = (centers[ball, 1] - grid.origin[1]) * scale + margin
        if 0 <= x < shares.shape[1] - 1 and 0 <= y < shares.shape[0] - 1:
            row, column = int(y), int(x)
            for corner in range(4):
                i, j = column + (corner & 1), row + (corner >> 1)
                shares[j, i] += masses[ball] * (1 - abs(x - i)) * (1 - abs(y - j))


def bulk_grid(bulk: Bulk, centers: Array, grid: Grid, size: tuple[int, int]) -> BulkGrid:
    if not len(bulk.masses):
        return _NO_GRID
    width = bulk.width / grid.spacing[0]
    step = SIDE * math.ceil(min(width, 1e7) / (NODES_PER_WIDTH * SIDE))
    nodes = np.zeros((3, size[1] // step + 2, size[0] // step + 2 + SIDE), np.float32)
    coarse = grid._replace(spacing=(step * grid.spacing[0], step * grid.spacing[1], 1.0))
    masses, margin = bulk.masses, NODES_PER_WIDTH + 1
    rows, columns = size[1] // step + 2 + 2 * margin, size[0] // step + 2 + 2 * margin
    if len(masses) > 2 * rows * columns:  # Then it is quicker to blur the nodes than the balls.
        _deposit(centers, masses, coarse, margin, shares := np.zeros((rows, columns)))
        places = np.argwhere(shares)
        masses = shares[shares != 0]
        centers = np.ascontiguousarray(
            (places[:, ::-1] - margin) * coarse.spacing[0] + grid.origin[:2]
        )
    _splat(frozen(centers), peak_of(masses, bulk.width), coarse, width / step, nodes)
    return BulkGrid(nodes, step)
