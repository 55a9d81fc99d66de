"""Axis-aligned bounding boxes, and the least and greatest distances to them."""

from metaballs.blocks.balls import ORIGIN
from metaballs.blocks.grid import Grid, block_start
from metaballs.compute.jit import inline
from metaballs.formulas.ops import Real, maximum
from metaballs.formulas.vectors import Vector, dot

type Box = tuple[Vector, Vector]
"""A middle and three half sizes."""


@inline
def box_of(grid: Grid, corner: tuple[int, int, int], size: int, dim: int) -> Box:
    """The box of the blocks from this corner on, `size` of them a side. In 2D it is flat."""
    half = size / 2
    depth = half if dim == 3 else 0.0
    return (
        block_start(grid, 0, corner[0] + half),
        block_start(grid, 1, corner[1] + half),
        block_start(grid, 2, corner[2] + depth),
    ), (
        half * grid.step * grid.spacing[0],
        half * grid.step * grid.spacing[1],
        depth * grid.step * grid.spacing[2],
    )


@inline
def _gaps(middle: Real, half: Real, extent: float) -> tuple[Real, Real]:
    return maximum(abs(middle) - (half + extent), 0.0), maximum(abs(middle) + (half - extent), 0.0)


@inline
def squared_gaps(middle: Vector, half: Vector, extent: Vector = ORIGIN) -> tuple[Real, Real]:
    """To the nearest and the farthest point of a box, from the origin or this extent round it."""
    x, y, z = (
        _gaps(middle[0], half[0], extent[0]),
        _gaps(middle[1], half[1], extent[1]),
        _gaps(middle[2], half[2], extent[2]),
    )
    near, far = (x[0], y[0], z[0]), (x[1], y[1], z[1])
    return dot(near, near), dot(far, far)


@inline
def across(row: Vector, half: Vector) -> Real:
    """Half of a box's width along one of a shape's axes."""
    return dot((abs(row[0]), abs(row[1]), abs(row[2])), half)
