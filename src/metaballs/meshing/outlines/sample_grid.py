"""The sparse grid of samples round an outline, in blocks that agree wherever they meet.

A block owns its first 15 rows and columns of samples and borrows the last of each from its
neighbours, so each sample has one value however the blocks were summed. Where rounding
leads a loop into a block that was dropped as all on one side, a blank block stands in for it.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import LAYER, SIDE, block_samples
from metaballs.blocks.regions import Regions
from metaballs.blocks.sums import sum_block
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import Lanes, bits, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.narrow_band import STEP, Domain
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.meshing.seams import neighbors_of

OWN = (1 << STEP) - 1
_RIGHT, BELOW, _DIAGONAL = 1, 2, 3
_AROUND = np.array([(1, 0, 0), (0, 1, 0), (1, 1, 0), (-1, 0, 0), (0, -1, 0)])
_SHARED = np.s_[:, STEP], np.s_[STEP], np.s_[STEP, STEP], np.s_[:, 0], np.s_[0]
"""The samples that a block shares with each of those around it."""
MASK_ROOM = SIDE + 1
_PORTION = 2048
"""The fewest pairs of a block and a ball that are worth another thread's while."""


class SampleGrid(NamedTuple):
    """The samples of some blocks, which are sorted by y and then x."""

    corners: Array
    values: Array
    """(B, 256) float32. A sample beyond the bounds is 0."""
    masks: Array
    """(B, 16) int32: for each row, a bit for each sample that is inside."""
    neighbors: Array
    """(B, 4): the block itself, and those to the right, below and diagonally on, or -1."""
    numbers: Array
    """(2, B, 16) int32: each row's count of crossings along x and y; later, its first number."""


@kernel
def _sum_blocks(
    start: int, stop: int, curve: Curve, balls: Balls, domain: Domain, blocks: Regions, out: Array
) -> None:
    sums = stack(LAYER, np.float32)
    for block in range(start, stop):
        samples = block_samples(domain.grid, blocks.corners, block)
        sum_block(curve, balls, domain.grid, blocks, block, 1, False, None, sums)
        x, y, _ = samples
        columns = (x >= domain.low[0]) & (x <= domain.high[0])
        rows = bits((y >= domain.low[1]) & (y <= domain.high[1]))
        for row in range(SIDE):
            values = where(columns, load(sums, row * SIDE), 0) * (rows >> row & 1)
            store(out, block * LAYER + row * SIDE, values)


@inline
def _borrow(samples: SampleGrid, block: int) -> None:
    """No block writes a sample that it owns here, nor reads one that another has borrowed."""
    values = samples.values
    right, below = samples.neighbors[block, _RIGHT], samples.neighbors[block, BELOW]
    diagonal = samples.neighbors[block, _DIAGONAL]
    if right >= 0:
        for row in range(0, STEP * SIDE, SIDE):
            values[block, row + STEP] = values[right, row]
    if below >= 0:
        for column in range(STEP):
            values[block, STEP * SIDE + column] = values[below, column]
    if diagonal >= 0:
        values[block, LAYER - 1] = values[diagonal, 0]


@inline
def _count_owned(edges: Lanes) -> Lanes:
    """The bits that are set, in the rows and columns that a block owns."""
    count = where(iota() < STEP, edges & OWN, 0)
    count = count - (count >> 1 & 0x5555)
    count = (count & 0x3333) + (count >> 2 & 0x3333)
    count = count + (count >> 4) & 0x0F0F
    return count + (count >> 8) & 0x1F


@kernel
def _count_crossings(start: int, stop: int, samples: SampleGrid) -> None:
    masks = stack(MASK_ROOM, np.int32)
    for block in range(start, stop):
        _borrow(samples, block)
        for row in range(SIDE):
            masks[row] = bits(load(samples.values, block * LAYER + row * SIDE) > 1)
        masks[SIDE] = 0
        rows, next_rows = load(masks, 0), load(masks, 1)
        store(samples.masks, block * SIDE, rows)
        store(samples.numbers[0], block * SIDE, _count_owned(rows ^ rows >> 1))
        store(samples.numbers[1], block * SIDE, _count_owned(rows ^ next_rows))


@kernel
def _find_gaps(samples: SampleGrid, gaps: Array) -> None:
    """For each block, a bit for each of `_AROUND` that is missing and yet is needed."""
    masks = samples.masks
    for block in range(len(gaps)):
        rows, top, bottom = load(masks, block * SIDE), masks[block, 0], masks[block, STEP]
        right, below = samples.neighbors[block, _RIGHT], samples.neighbors[block, BELOW]
        # Three blocks may each have their own value for the corner that a fourth would own.
        disputed = right >= 0 and masks[right, STEP] & 1 != bottom >> STEP
        disputed |= below >= 0 and masks[below, 0] >> STEP != bottom >> STEP
        gaps[block] = (
            (right < 0 and 0 < bits(rows >> STEP != 0) < 0xFFFF)
            | (below < 0 and 0 < bottom < 0xFFFF) << 1
            | disputed << 2
            | (0 < bits(rows & 1 != 0) < 0xFFFF) << 3
            | (0 < top < 0xFFFF) << 4
        )
    for block in range(len(gaps)):
        for side in (_RIGHT, BELOW):
            if samples.neighbors[block, side] >= 0:
                gaps[samples.neighbors[block, side]] &= ~(4 << side)


def _grid_of(corners: Array, values: Array) -> SampleGrid:
    count = len(corners)
    masks, numbers = np.empty((count, SIDE), np.int32), np.empty((2, count, SIDE), np.int32)
    samples = SampleGrid(corners, values, masks, neighbors_of(corners, 2), numbers)
    parallel_for(
        lambda start, stop: _count_crossings(start, stop, samples), count, grain_size(count, 1024)
    )
    return samples


def _without_gaps(samples: SampleGrid) -> SampleGrid:
    """A blank is at first on the side of the samples that it shares. Later ones are outside,
    which ends the search, since the inside then grows no more."""
    inside = 2
    while True:
        _find_gaps(samples, gaps := np.empty(len(samples.corners), np.int32))
        if not gaps.any():
            return samples
        blocks, sides = np.nonzero(gaps[:, None] >> np.arange(len(_AROUND)) & 1)
        shared = samples.values.reshape(-1, SIDE, SIDE)
        blanks = [
            np.full(LAYER, inside * (np.median(shared[block][_SHARED[side]]) > 1), np.float32)
            for block, side in zip(blocks, sides, strict=True)
        ]
        corners = np.concatenate([samples.corners, samples.corners[blocks] + _AROUND[sides]])
        order = np.unique(corners[:, ::-1], axis=0, return_index=True)[1]
        samples = _grid_of(corners[order], np.concatenate([samples.values, blanks])[order])
        inside = 0


def sample_blocks(curve: Curve, balls: Balls, domain: Domain, blocks: Regions) -> SampleGrid:
    """The blocks' samples, and the counts of their crossings."""
    count = len(blocks.spans)
    values = np.empty((count, LAYER), np.float32)
    parallel_for(
        lambda start, stop: _sum_blocks(start, stop, curve, balls, domain, blocks, values),
        count,
        grain_size(count, count * _PORTION // (int(blocks.counts.sum()) + 1)),
        "Finding the outline",
    )
    return _without_gaps(_grid_of(blocks.corners, values))
