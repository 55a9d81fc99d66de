"""Marching squares over blocks: every crossing of a cell's edge, and the one that follows it.

A block owns its first 15 rows and columns of samples and borrows the last of each from its
neighbours, so each sample has one value however the blocks were summed. Where rounding
leads a loop into a block that was dropped as all on one side, a blank block stands in for it.

Crossings of the edges along x are numbered first and those along y next, each in reading order
over the whole grid. A crossing's follower is the next one with the inside on the left, were y up.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.grid import SIDE, block_samples
from metaballs.blocks.regions import Regions
from metaballs.blocks.sums import LAYER, sum_block
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import Lanes, bits, iota, lowest_bit
from metaballs.compute.memory import load, stack, store, unsigned
from metaballs.compute.threads import share, spread
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import clamp
from metaballs.surface.domain import CORNER_GAP, STEP, Domain

BYTES_PER_BLOCK = 4 * LAYER + 12 * SIDE + 100

_OWN = (1 << STEP) - 1
_RIGHT, _BELOW, _DIAGONAL = range(3)
_AROUND = np.array([(1, 0, 0), (0, 1, 0), (1, 1, 0), (-1, 0, 0), (0, -1, 0)])
_SHARED = np.s_[:, STEP], np.s_[STEP], np.s_[STEP, STEP], np.s_[:, 0], np.s_[0]
"""The samples that a block shares with each of those around it."""
_MASK_ROOM = SIDE + 1
_PORTION = 2048
"""The fewest pairs of a block and a ball that are worth another thread's while."""


class Sheet(NamedTuple):
    """The samples of some blocks, which are sorted by y and then x."""

    corners: Array
    values: Array
    """(B, 256) float32. A sample beyond the bounds is 0."""
    masks: Array
    """(B, 16) int32: for each row, a bit for each sample that is inside."""
    neighbors: Array
    """(B, 3) int32: the blocks to the right, below and diagonally on, or -1."""
    numbers: Array
    """(2, B, 16) int32: each row's count of crossings along x and y; later, its first number."""


class Crossings(NamedTuple):
    points: Array
    """(V, 2) float64."""
    followers: Array
    """(V,) int32."""
    across: int
    """How many are on edges along x."""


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


@kernel
def _find_neighbors(corners: Array, neighbors: Array) -> None:
    for side in range(3):
        other = 0
        for block in range(len(corners)):
            wanted = corners[block, 1] + (side != _RIGHT), corners[block, 0] + (side != _BELOW)
            while other < len(corners) - 1 and (corners[other, 1], corners[other, 0]) < wanted:
                other += 1
            found = (corners[other, 1], corners[other, 0]) == wanted
            neighbors[block, side] = other if found else -1


@inline
def _borrow(sheet: Sheet, block: int) -> None:
    """No block writes a sample that it owns here, nor reads one that another has borrowed."""
    values = sheet.values
    right, below = sheet.neighbors[block, _RIGHT], sheet.neighbors[block, _BELOW]
    diagonal = sheet.neighbors[block, _DIAGONAL]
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
    count = where(iota() < STEP, edges & _OWN, 0)
    count = count - (count >> 1 & 0x5555)
    count = (count & 0x3333) + (count >> 2 & 0x3333)
    count = count + (count >> 4) & 0x0F0F
    return count + (count >> 8) & 0x1F


@kernel
def _count_crossings(start: int, stop: int, sheet: Sheet) -> None:
    masks = stack(_MASK_ROOM, np.int32)
    for block in range(start, stop):
        _borrow(sheet, block)
        for row in range(SIDE):
            masks[row] = bits(load(sheet.values, block * LAYER + row * SIDE) > 1)
        masks[SIDE] = 0
        rows, next_rows = load(masks, 0), load(masks, 1)
        store(sheet.masks, block * SIDE, rows)
        store(sheet.numbers[0], block * SIDE, _count_owned(rows ^ rows >> 1))
        store(sheet.numbers[1], block * SIDE, _count_owned(rows ^ next_rows))


@kernel
def _number_crossings(corners: Array, numbers: Array, total: int) -> int:
    """Turn counts into first numbers, from `total` on. Return the next number."""
    start = 0
    for stop in range(1, len(corners) + 1):
        if stop == len(corners) or corners[stop, 1] != corners[start, 1]:
            before = iota() * 0
            for block in range(start, stop):
                count = load(numbers, block * SIDE)
                store(numbers, block * SIDE, before)
                before += count
            firsts = stack(SIDE, np.int32)
            store(firsts, 0, before)
            for row in range(SIDE):
                firsts[row], total = total, total + firsts[row]
            for block in range(start, stop):
                store(numbers, block * SIDE, load(numbers, block * SIDE) + load(firsts, 0))
            start = stop
    return total


@inline
def _corner(corner: int) -> tuple[int, int]:
    """A cell's corners go round from its first sample: along x, along y, and back."""
    return (corner + 1) >> 1 & 1, corner >> 1 & 1


@inline
def _place(
    domain: Domain, sheet: Sheet, block: int, i: int, j: int, edge: int
) -> tuple[float, float]:
    """Where the outline crosses the edge from this corner of a cell to its next."""
    (x, y), (next_x, next_y) = _corner(edge), _corner(edge + 1)
    inside = sheet.values[unsigned(block), unsigned((j + y) * SIDE + i + x)]
    outside = sheet.values[unsigned(block), unsigned((j + next_y) * SIDE + i + next_x)]
    along = np.float64((inside - np.float32(1)) / (inside - outside))
    along = clamp(along, CORNER_GAP, 1 - CORNER_GAP)  # On a sample, two loops could touch.
    column = sheet.corners[unsigned(block), 0] * STEP + i + x + along * (next_x - x)
    row = sheet.corners[unsigned(block), 1] * STEP + j + y + along * (next_y - y)
    origin, spacing, _ = domain.grid
    return (
        clamp(column * spacing[0] + origin[0], domain.low[0], domain.high[0]),
        clamp(row * spacing[1] + origin[1], domain.low[1], domain.high[1]),
    )


@inline
def _joined(values: Array, block: int, place: int) -> bool:
    """Whether the middle of a cell with two opposite corners inside is inside too."""
    upper = values[block, place] + values[block, place + 1]
    return bool(upper + values[block, place + SIDE] + values[block, place + SIDE + 1] > 4)


@inline
def _link_row(domain: Domain, sheet: Sheet, block: int, j: int, out: Crossings) -> None:
    upper, lower = np.int64(sheet.masks[block, j]), np.int64(sheet.masks[block, j + 1])
    cells = (upper ^ upper >> 1 | lower ^ lower >> 1 | upper ^ lower) & _OWN
    top, left = sheet.numbers[0, block, j], sheet.numbers[1, block, j]
    bottom = sheet.numbers[0, block, j + 1]
    if j + 1 == STEP:
        bottom = sheet.numbers[0, sheet.neighbors[block, _BELOW], 0]
    edges = stack(4, np.int32)
    while cells:
        i = lowest_bit(cells)
        cells &= cells - 1
        case = upper >> i & 3 | (lower >> i & 2) << 1 | (lower >> i & 1) << 3
        crossed = case ^ (case >> 1 | case << 3) & 15
        right = left + (crossed >> 3)
        edges[0], edges[1], edges[2], edges[3] = top, right, bottom, left
        top, left, bottom = top + (crossed & 1), right, bottom + (crossed >> 2 & 1)
        entries = crossed & case
        while entries:
            entry, leave = lowest_bit(entries), lowest_bit(crossed & ~case)
            entries &= entries - 1
            if crossed == 15:
                leave = entry + (1 if _joined(sheet.values, block, j * SIDE + i) else 3) & 3
            number = unsigned(edges[unsigned(entry)])
            out.followers[number] = edges[unsigned(leave)]
            out.points[number, 0], out.points[number, 1] = _place(domain, sheet, block, i, j, entry)


@kernel
def _link(start: int, stop: int, domain: Domain, sheet: Sheet, out: Crossings) -> None:
    for block in range(start, stop):
        rows, next_rows = load(sheet.masks, block * SIDE), stack(_MASK_ROOM, np.int32)
        store(next_rows, 0, rows)
        next_rows[SIDE] = 0
        below = load(next_rows, 1)
        mixed = bits(((rows | below) != 0) & ((rows & below) != 0xFFFF)) & _OWN
        while mixed:
            _link_row(domain, sheet, block, lowest_bit(mixed), out)
            mixed &= mixed - 1


@kernel
def _find_gaps(sheet: Sheet, gaps: Array) -> None:
    """For each block, a bit for each of `_AROUND` that is missing and yet is needed."""
    masks = sheet.masks
    for block in range(len(gaps)):
        rows, top, bottom = load(masks, block * SIDE), masks[block, 0], masks[block, STEP]
        right, below = sheet.neighbors[block, _RIGHT], sheet.neighbors[block, _BELOW]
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
        for side in (_RIGHT, _BELOW):
            if sheet.neighbors[block, side] >= 0:
                gaps[sheet.neighbors[block, side]] &= ~(8 << side)


def _sheet_of(corners: Array, values: Array) -> Sheet:
    count = len(corners)
    shapes = (count, SIDE), (count, 3), (2, count, SIDE)
    sheet = Sheet(corners, values, *(np.empty(shape, np.int32) for shape in shapes))
    _find_neighbors(corners, sheet.neighbors)
    spread(lambda start, stop: _count_crossings(start, stop, sheet), count, share(count, 1024))
    return sheet


def _without_gaps(sheet: Sheet) -> Sheet:
    """A blank is at first on the side of the samples that it shares. Later ones are outside,
    which ends the search, since the inside then grows no more."""
    inside = 2
    while True:
        _find_gaps(sheet, gaps := np.empty(len(sheet.corners), np.int32))
        if not gaps.any():
            return sheet
        blocks, sides = np.nonzero(gaps[:, None] >> np.arange(len(_AROUND)) & 1)
        shared = sheet.values.reshape(-1, SIDE, SIDE)
        blanks = [
            np.full(LAYER, inside * (np.median(shared[block][_SHARED[side]]) > 1), np.float32)
            for block, side in zip(blocks, sides, strict=True)
        ]
        corners = np.concatenate([sheet.corners, sheet.corners[blocks] + _AROUND[sides]])
        order = np.unique(corners[:, ::-1], axis=0, return_index=True)[1]
        sheet = _sheet_of(corners[order], np.concatenate([sheet.values, blanks])[order])
        inside = 0


def survey_sheet(curve: Curve, balls: Balls, domain: Domain, blocks: Regions) -> Sheet:
    """The blocks' samples, and the counts of their crossings."""
    count = len(blocks.spans)
    values = np.empty((count, LAYER), np.float32)
    spread(
        lambda start, stop: _sum_blocks(start, stop, curve, balls, domain, blocks, values),
        count,
        share(count, count * _PORTION // (int(blocks.counts.sum()) + 1)),
        "Finding the outline",
    )
    return _without_gaps(_sheet_of(blocks.corners, values))


def link_crossings(domain: Domain, sheet: Sheet) -> Crossings:
    across = _number_crossings(sheet.corners, sheet.numbers[0], 0)
    total = _number_crossings(sheet.corners, sheet.numbers[1], across)
    out, count = (
        Crossings(np.empty((total, 2)), np.empty(total, np.int32), across),
        len(sheet.masks),
    )
    spread(lambda start, stop: _link(start, stop, domain, sheet, out), count, share(count, 256))
    return out
