"""The sample lattice: where samples lie, and which of them make up each block."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.simd import WIDTH, doubles, iota
from metaballs.formulas.vectors import Vector

SIDE = WIDTH
"""Samples along a block's side."""
LAYER = SIDE * SIDE
"""Samples in one layer of a block. Sample (x, y, z) is at `x + y * SIDE + z * LAYER`."""


class Grid(NamedTuple):
    """Sample i lies at `origin + i * spacing`, and block b starts at sample `b * step`.

    A step of 16 gives each sample to one block. With 15, neighbours share a layer of samples,
    so that each cell lies within one block.
    """

    origin: tuple[float, float, float]
    spacing: tuple[float, float, float]
    step: int


def padded(values: ArrayLike, z: Any) -> tuple[Any, Any, Any]:
    """Two or three values as three plain numbers."""
    numbers: list[Any] = np.asarray(values).tolist()
    return numbers[0], numbers[1], numbers[2] if len(numbers) > 2 else z


@inline
def block_samples(grid: Grid, corners: Array, block: int) -> Vector:
    """The 16 coordinates that a block's samples take on each axis, as float64 lanes."""
    steps = doubles(iota())
    return (
        (steps + corners[block, 0] * grid.step) * grid.spacing[0] + grid.origin[0],
        (steps + corners[block, 1] * grid.step) * grid.spacing[1] + grid.origin[1],
        (steps + corners[block, 2] * grid.step) * grid.spacing[2] + grid.origin[2],
    )


@inline
def block_start(grid: Grid, axis: int, block: float) -> float:
    return block * grid.step * grid.spacing[axis] + grid.origin[axis]
