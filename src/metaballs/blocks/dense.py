"""Every block of a box of samples, for pictures and dense arrays."""

from functools import lru_cache

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.binning import divide
from metaballs.blocks.grid import SIDE, Grid, block_samples, padded
from metaballs.blocks.regions import Regions, corner_of, members_of, root, split
from metaballs.blocks.sums import LAYER, sum_block
from metaballs.compute.jit import kernel
from metaballs.compute.memory import load, stack, store_some
from metaballs.compute.threads import share, spread
from metaballs.formulas.curves import Curve

_FEW = 8
"""So few balls are quicker to try in every block than to sort."""
_BLOCK = SIDE * LAYER


@lru_cache(maxsize=4)
def _unsorted(size: tuple[int, int, int], count: int) -> Regions:
    return split(root((0, 0, 0), size, count), 1)


def cover(balls: Balls, grid: Grid, shape: tuple[int, int, int]) -> Regions:
    """The blocks of this many samples along x, y and z, in rows."""
    size = -(-shape[0] // SIDE), -(-shape[1] // SIDE), -(-shape[2] // SIDE)
    count = len(balls.terms)
    if balls.endless or count <= _FEW:
        return _unsorted(size, count)
    return divide(balls, grid, root((0, 0, 0), size, count), 1)


@kernel
def _sample(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    blocks: Regions,
    factor: float,
    out: Array,
) -> None:
    depth, height, width = out.shape
    sums = stack(_BLOCK, np.float32)
    for block in range(start, stop):
        i, j, k = corner_of(blocks, block)
        x, y, z = i * SIDE, j * SIDE, k * SIDE
        layers = min(SIDE, depth - z)
        samples = block_samples(grid, blocks.corners, block)
        sum_block(curve, balls, members_of(blocks, block), samples, layers, False, None, sums)
        for layer in range(layers):
            for row in range(min(SIDE, height - y)):
                values = load(sums, layer * LAYER + row * SIDE) * factor
                store_some(out, ((z + layer) * height + y + row) * width + x, values, width - x)


def sample(curve: Curve, balls: Balls, box: Array, counts: Array, factor: float = 1.0) -> Array:
    """The field times `factor`, as float32 [x, y(, z)], from corner to corner of a box."""
    spacing = (box[1] - box[0]) / np.maximum(counts - 1, 1)
    grid, shape = Grid(padded(box[0], 0.0), padded(spacing, 1.0), SIDE), padded(counts, 1)
    out = np.empty(shape[::-1], np.float32)
    blocks = cover(balls, grid, shape)

    def work(start: int, stop: int) -> None:
        _sample(start, stop, curve, balls, grid, blocks, factor, out)

    spread(
        work, len(blocks.spans), share(len(blocks.spans), 256 // min(shape[2], SIDE)), "Sampling"
    )
    return out.T if len(counts) == 3 else out[0].T
