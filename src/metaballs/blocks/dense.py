"""Dense sampling: every block of a box of samples, for pictures and arrays."""

from functools import lru_cache

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import far
from metaballs.blocks.balls import Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import LAYER, SIDE, Grid, padded
from metaballs.blocks.interpolants import Channels
from metaballs.blocks.regions import Regions, corner_of, fan_of, root, split
from metaballs.blocks.sums import sum_block
from metaballs.compute.jit import kernel
from metaballs.compute.memory import load, stack, store_some
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve

_FEW = 8
"""So few balls are quicker to try in every block than to sort."""
_BLOCK = SIDE * LAYER


@lru_cache(maxsize=4)
def _unsorted(size: tuple[int, int, int], count: int) -> Regions:
    return split(root((0, 0, 0), size, count), 1)


def _carried(balls: Balls, colors: Array | None, sizes: Array | None) -> Channels:
    columns = [np.empty((len(balls.terms), 0), np.float32) if colors is None else colors]
    columns += [] if sizes is None else [sizes, sizes * sizes, sizes]
    lit = sizes is not None  # Only a relief shows more of the gradient than an edge's width.
    return Channels(np.ascontiguousarray(np.column_stack(columns)), False, lit, not lit)


def cover(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    shape: tuple[int, int, int],
    colors: Array | None = None,
    sizes: Array | None = None,
) -> Regions:
    """The blocks of this many samples along x, y and z, with what the balls carry summed too."""
    size = -(-shape[0] // SIDE), -(-shape[1] // SIDE), -(-shape[2] // SIDE)
    count = len(balls.terms)
    if far.is_worthwhile(balls):
        carried = _carried(balls, colors, sizes)
        depth = size[2] if balls.centers.shape[1] == 3 else 0
        regions = far.far_root(balls, root((0, 0, 0), (*size[:2], depth), count), carried)
        while regions.size[0] > 1:
            regions = far.descend(curve, balls, grid, regions, size, carried)
        return regions
    if balls.infinite_support or count <= _FEW:
        return _unsorted(size, count)
    return bin_balls(balls, grid, root((0, 0, 0), size, count), 1)


def _root_of(balls: Balls, corners: Array) -> Regions:
    return root((0, 0, 0), (corners[:, 0].max() + 1, corners[:, 1].max() + 1, 0), len(balls.terms))


def listed(balls: Balls, grid: Grid, corners: Array, group: int) -> Regions:
    """These 2D blocks, with the balls that may reach each. Those are binned `group` a side."""
    whole = _root_of(balls, corners)
    groups, across = bin_balls(balls, grid, whole, group), fan_of(whole, group)[2]
    x, y, _ = corners.T
    numbers = y // group * across + x // group
    if groups.counts[numbers].mean() > 2 * _FEW:  # Short lists are quicker to try than to sort.
        used, nth = np.unique(numbers, return_inverse=True)
        groups = bin_balls(balls, grid, groups.select(used), 1)
        numbers = (nth * group + y % group) * group + x % group
    return Regions(corners, (1, 1, 0), groups.spans.take(numbers, axis=0), groups.members)


def cover_some(
    curve: Curve,
    balls: Balls,
    grid: Grid,
    corners: Array,
    group: int,
    colors: Array | None,
    sizes: Array | None,
) -> Regions:
    """As `cover`, for only these 2D blocks, in any order."""
    if not far.is_worthwhile(balls):
        return listed(balls, grid, corners, group)
    carried = _carried(balls, colors, sizes)
    regions, key = far.far_root(balls, _root_of(balls, corners), carried), (1, 1 << 32, 0)
    while (size := regions.size[0] // 2) > 0:
        wanted = np.isin(split(regions, size).corners @ key, (corners & -size) @ key)
        regions = far.downward_pass(curve, balls, grid, regions, wanted, carried)
    return regions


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
        sum_block(curve, balls, grid, blocks, block, layers, False, None, sums)
        for layer in range(layers):
            for row in range(min(SIDE, height - y)):
                values = load(sums, layer * LAYER + row * SIDE) * factor
                store_some(out, ((z + layer) * height + y + row) * width + x, values, width - x)


def sample(curve: Curve, balls: Balls, box: Array, counts: Array, factor: float = 1.0) -> Array:
    """The field times `factor`, as float32 [x, y(, z)], from corner to corner of a box."""
    spacing = (box[1] - box[0]) / np.maximum(counts - 1, 1)
    grid, shape = Grid(padded(box[0], 0.0), padded(spacing, 1.0), SIDE), padded(counts, 1)
    out = np.empty(shape[::-1], np.float32)
    blocks = cover(curve, balls, grid, shape)

    def work(start: int, stop: int) -> None:
        _sample(start, stop, curve, balls, grid, blocks, factor, out)

    parallel_for(
        work,
        len(blocks.spans),
        grain_size(len(blocks.spans), 256 // min(shape[2], SIDE)),
        "Sampling",
    )
    return out.T if len(counts) == 3 else out[0].T
