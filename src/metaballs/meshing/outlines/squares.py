"""Marching squares: every crossing of a cell's edge, and the one that follows it.

Crossings of the edges along x are numbered first and those along y next, each in reading order
over the whole grid. A crossing's follower is the next one with the inside on the left, were y up.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import SIDE
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, store, unsigned
from metaballs.compute.simd import bits, iota, lowest_bit
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.narrow_band import CORNER_GAP, STEP, Domain
from metaballs.formulas.ranges import clamp
from metaballs.meshing.outlines.sample_grid import BELOW, MASK_ROOM, OWN, SampleGrid


class Crossings(NamedTuple):
    points: Array
    """(V, 2) float64."""
    followers: Array
    """(V,) int32."""
    across: int
    """How many are on edges along x."""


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
    domain: Domain, samples: SampleGrid, block: int, i: int, j: int, edge: int
) -> tuple[float, float]:
    """Where the outline crosses the edge from this corner of a cell to its next."""
    (x, y), (next_x, next_y) = _corner(edge), _corner(edge + 1)
    inside = samples.values[unsigned(block), unsigned((j + y) * SIDE + i + x)]
    outside = samples.values[unsigned(block), unsigned((j + next_y) * SIDE + i + next_x)]
    along = np.float64((inside - np.float32(1)) / (inside - outside))
    along = clamp(along, CORNER_GAP, 1 - CORNER_GAP)  # On a sample, two loops could touch.
    column = samples.corners[unsigned(block), 0] * STEP + i + x + along * (next_x - x)
    row = samples.corners[unsigned(block), 1] * STEP + j + y + along * (next_y - y)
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
def _link_row(domain: Domain, samples: SampleGrid, block: int, j: int, out: Crossings) -> None:
    upper, lower = np.int64(samples.masks[block, j]), np.int64(samples.masks[block, j + 1])
    cells = (upper ^ upper >> 1 | lower ^ lower >> 1 | upper ^ lower) & OWN
    top, left = samples.numbers[0, block, j], samples.numbers[1, block, j]
    bottom = samples.numbers[0, block, j + 1]
    if j + 1 == STEP:
        bottom = samples.numbers[0, samples.neighbors[block, BELOW], 0]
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
                leave = entry + (1 if _joined(samples.values, block, j * SIDE + i) else 3) & 3
            number = unsigned(edges[unsigned(entry)])
            out.followers[number] = edges[unsigned(leave)]
            out.points[number, 0], out.points[number, 1] = _place(
                domain, samples, block, i, j, entry
            )


@kernel
def _link(start: int, stop: int, domain: Domain, samples: SampleGrid, out: Crossings) -> None:
    for block in range(start, stop):
        rows, next_rows = load(samples.masks, block * SIDE), stack(MASK_ROOM, np.int32)
        store(next_rows, 0, rows)
        next_rows[SIDE] = 0
        below = load(next_rows, 1)
        mixed = bits(((rows | below) != 0) & ((rows & below) != 0xFFFF)) & OWN
        while mixed:
            _link_row(domain, samples, block, lowest_bit(mixed), out)
            mixed &= mixed - 1


def link_crossings(domain: Domain, samples: SampleGrid) -> Crossings:
    across = _number_crossings(samples.corners, samples.numbers[0], 0)
    total = _number_crossings(samples.corners, samples.numbers[1], across)
    out = Crossings(np.empty((total, 2)), np.empty(total, np.int32), across)
    count = len(samples.masks)
    parallel_for(
        lambda start, stop: _link(start, stop, domain, samples, out), count, grain_size(count, 256)
    )
    return out
