"""Moments of each particle's neighbourhood: how full it is, how spread out, and how lopsided.

Each neighbour counts by a power of 1 - q, where q is its squared distance in its own support, so
every moment is continuous in the positions. Particles are binned into regions, and within one they
are sorted into rows along x. Any 16 in a row then have their neighbours in a few unbroken runs.
Lengths in the kernels are in median supports.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SUPPORT, Balls, center, positive_box
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import Grid, padded
from metaballs.blocks.regions import Regions, members_of, next_size, root
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, unsigned
from metaballs.compute.simd import WIDTH, floats, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, sqrt
from metaballs.formulas.vectors import dot

FIRST, SECOND, THIRD, OFFSET, CLOSE = range(5)
"""The sums of 1 - q, its square and its cube; the distance to the neighbours' mean, in supports,
by the squares; and the sum of the cubes within a smaller support."""

_SIDE = 4
"""Of a region. Its cells go one support further each way, and the last hold all that is beyond."""
_ROWS, _STEPS = 2, 8
"""Cells to a support, across the rows and along them."""
_ACROSS, _ALONG = (_SIDE + 2) * _ROWS, (_SIDE + 2) * _STEPS
_PAD = 1.001
_WIDEST = 2.0**38
"""In supports from the middle of the fluid: as far as the grid can number its regions."""


class _Sorted(NamedTuple):
    """One region's particles, by cell."""

    starts: Array
    """Where each cell's particles start."""
    numbers: Array
    places: Array
    """(4, N) float32: x, y, z, and the factor that takes a squared distance to q."""
    cells: Array
    """Working space."""


@inline
def _place(balls: Balls, ball: int, grid: Grid, axis: int) -> float:
    """From the grid's origin. Every region rounds it alike, so just one takes it for its own."""
    return (center(balls, ball, axis) - grid.origin[axis]) * (1 / grid.spacing[0])


@inline
def _cell(place: float, first: int, cells: int) -> int:
    return min(max(math.floor(place * cells) - first * cells, 0), (_SIDE + 2) * cells - 1)


@inline
def _sort(balls: Balls, grid: Grid, regions: Regions, region: int, into: _Sorted) -> float:
    """A counting sort. Return the largest support."""
    starts, numbers, places, cells = into
    members, corner = members_of(regions, region), regions.corners[region]
    x, y, z = corner[0] - 1, corner[1] - 1, corner[2] - 1
    starts[:], largest = 0, 0.0
    for n, member in enumerate(members):
        ball = unsigned(member)
        row = _cell(_place(balls, ball, grid, 2), z, _ROWS) * _ACROSS
        row += _cell(_place(balls, ball, grid, 1), y, _ROWS)
        cells[n] = row * _ALONG + _cell(_place(balls, ball, grid, 0), x, _STEPS)
        starts[unsigned(cells[n] + 2)] += 1
        largest = maximum(largest, np.float64(balls.terms[ball, SUPPORT]))
    total = 0
    for cell in range(len(starts)):
        total += starts[cell]
        starts[cell] = total
    for n, member in enumerate(members):
        ball, cursor = unsigned(member), unsigned(cells[n] + 1)
        at = unsigned(starts[cursor])
        starts[cursor] += 1
        numbers[at] = member
        places[0, at] = _place(balls, ball, grid, 0) - x
        places[1, at] = _place(balls, ball, grid, 1) - y
        places[2, at] = _place(balls, ball, grid, 2) - z
        places[3, at] = (balls.terms[ball, SCALE] * grid.spacing[0]) ** 2
    return largest / grid.spacing[0]


@inline
def _run(starts: Array, row: int, low: float, high: float, room: float) -> tuple[int, int]:
    """The particles of a row that lie within the root of `room` of a stretch of x."""
    half = _PAD * math.sqrt(max(room, 0.0))
    first = unsigned(starts[row * _ALONG + _cell(low - half, 0, _STEPS)])
    last = unsigned(starts[row * _ALONG + _cell(high + half, 0, _STEPS) + 1])
    return first, last if room > 0 else first


@inline
def _sum_packet(
    region: _Sorted, j: int, k: int, at: int, count: int, largest: float, close: float, out: Array
) -> None:
    """For up to 16 particles of row (j, k)."""
    starts, numbers, places, _ = region
    x, y, z = load(places[0], at), load(places[1], at), load(places[2], at)
    low, high = np.inf, -np.inf
    for n in range(at, at + count):
        low, high = min(low, places[0, n]), max(high, places[0, n])
    first = second = third = near = sum_x = sum_y = sum_z = floats(0)
    rows, tighter = math.ceil(largest * _ROWS / _PAD), np.float32(close**-2)
    for layer in range(max(k - rows, 0), min(k + rows + 1, _ACROSS)):
        for line in range(max(j - rows, 0), min(j + rows + 1, _ACROSS)):
            gap = (max(abs(layer - k) - 1, 0) ** 2 + max(abs(line - j) - 1, 0) ** 2) / _ROWS**2
            start, stop = _run(starts, layer * _ACROSS + line, low, high, largest**2 - gap)
            for other in range(start, stop):
                away = x - places[0, other], y - places[1, other], z - places[2, other]
                rest = maximum(1 - dot(away, away) * places[3, other], 0)
                square = rest * rest
                first, second, third = first + rest, second + square, third + square * rest
                sum_x += square * away[0]
                sum_y += square * away[1]
                sum_z += square * away[2]
            room = (largest * close) ** 2 - gap
            start, stop = _run(starts, layer * _ACROSS + line, low, high, room)
            for other in range(start, stop):
                away = x - places[0, other], y - places[1, other], z - places[2, other]
                rest = maximum(1 - dot(away, away) * (places[3, other] * tighter), 0)
                near += rest * rest * rest
    offset = sqrt(dot((sum_x, sum_y, sum_z), (sum_x, sum_y, sum_z)) * load(places[3], at)) / second
    for moment, lanes in enumerate((first, second, third, offset, near)):
        for n in range(count):
            out[moment, unsigned(numbers[at + n])] = lane(lanes, n)


@kernel
def _sum_regions(
    start: int,
    stop: int,
    balls: Balls,
    grid: Grid,
    regions: Regions,
    close: float,
    scratch: _Sorted,
    out: Array,
) -> None:
    for region in range(start, stop):
        largest = _sort(balls, grid, regions, region, scratch)
        for k in range(_ROWS, _ACROSS - _ROWS):
            for j in range(_ROWS, _ACROSS - _ROWS):
                cell = (k * _ACROSS + j) * _ALONG
                last = scratch.starts[cell + _ALONG - _STEPS]
                for at in range(scratch.starts[cell + _STEPS], last, WIDTH):
                    _sum_packet(scratch, j, k, at, min(WIDTH, last - at), largest, close, out)


def moments(balls: Balls, close: float) -> Array:
    """(5, N) float32, with each particle's own term. `close` is the smaller support's share."""
    count, dim = balls.centers.shape
    out = np.ones((5, count), np.float32)
    live = np.flatnonzero(balls.terms[:, SUPPORT] > 0)
    if not len(live):
        return out
    live = live[:: 1 + len(live) // 1000].copy()
    width = float(np.median(balls.terms[live, SUPPORT]))
    middle, box = np.median(balls.centers[live], axis=0), positive_box(balls)[:, :dim]
    low, high = box.clip(middle - _WIDEST * width, middle + _WIDEST * width)
    grid = Grid(padded(low, 0.0), (width, width, width), 1)
    regions = root((0, 0, 0), padded((high - low) // width + _SIDE + 1, 0), count)
    while max(regions.size) > _SIDE:
        regions = bin_balls(balls, grid, regions, next_size(regions, count, _SIDE))
        regions = regions.select(regions.counts > 0)
    out[OFFSET] = 0

    def work(start: int, stop: int) -> None:
        room = int(regions.counts[start:stop].max()) + WIDTH
        starts = np.empty(_ACROSS**2 * _ALONG + 2, np.int32)
        numbers, cells = np.empty((2, room), np.int32)
        scratch = _Sorted(starts, numbers, np.zeros((4, room), np.float32), cells)
        _sum_regions(start, stop, balls, grid, regions, close, scratch, out)

    total = len(regions.spans)
    parallel_for(work, total, min(grain_size(total, 1), 64), "Weighing")
    return out
