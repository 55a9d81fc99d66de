"""Moments of each particle's neighbourhood: how full, spread out, lopsided and flat it is.

Each neighbour counts by a power of 1 - q, where q is its squared distance in its own support, so
every moment is continuous in the positions. Particles are binned into regions, and within one they
are sorted into rows along x. Any 16 in a row then have their neighbours in a few unbroken runs.
Those that lie deep among others are only marked, by a count of the cells round them.
Lengths in the kernels are in median supports.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SUPPORT, Balls, center
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import Grid, padded
from metaballs.blocks.regions import Regions, members_of, next_size, root
from metaballs.blocks.survey import survey_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import Real, maximum, minimum, sqrt
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, scaled

FIRST, SECOND, THIRD, OFFSET, CLOSE, PACKING = range(6)
"""The sums of 1 - q, its square and its cube; the distance to the neighbours' mean, in supports,
by the squares; the sum of the cubes within a small support; and within a middling one, the sum of
the squares over the room that they take, which is the root of their covariance's determinant."""
BLUR = 0.003
"""Added to that covariance along each axis, in squared supports, so that a plane takes room."""
MEASURED, BURIED, CENTRAL = range(3)
"""A particle's role. The last two lie in a cube, half a support wide, that has particles all round
it for a whole support. The central one is the nearest to that cube's middle."""

_SIDE = 4
"""Of a region. Its cells go one support further each way, and the last hold all that is beyond."""
_ROWS, _STEPS = 2, 8
"""Cells to a support, across the rows and along them."""
_ACROSS, _ALONG = (_SIDE + 2) * _ROWS, (_SIDE + 2) * _STEPS
_ALL_ROWS = _ACROSS**2
_CUBE = _STEPS // _ROWS
"""The cells of a row that make a cube."""
_PAD = 1.001
_ALIKE = 1.15
"""Counts stand for volumes where no support is this many times another."""
_WIDEST = 2.0**38
"""In supports from the middle of the fluid: as far as the grid can number its regions."""


type _Packet = tuple[int, int, float, float]
"""The row (j, k) of some particles, and their least and greatest x."""


class Settings(NamedTuple):
    close: float
    packed: float
    """The shares of a support that `CLOSE` and `PACKING` are measured in."""
    sparse: float
    """`PACKING` may be left out where `inward` is not less than this."""
    least: int
    """A cube is filled if it has so many particles."""


class _Sorted(NamedTuple):
    """One region's particles, by cell."""

    starts: Array
    """Where each cell's particles start."""
    numbers: Array
    places: Array
    """(4, N) float32: x, y, z, and the factor that takes a squared distance to q."""
    cells: Array
    runs: Array
    """These two are working space."""


@inline
def inward(third: Real, offset: Real) -> Real:
    """About what `THIRD` would be farther in, where a surface cuts a neighbourhood short."""
    return third * (1 + 2 * offset)


@inline
def _place(balls: Balls, ball: int, grid: Grid, axis: int) -> float:
    """From the grid's origin. Every region rounds it alike, so just one takes it for its own."""
    return (center(balls, ball, axis) - grid.origin[axis]) * (1 / grid.spacing[0])


@inline
def _cell(place: float, first: int, cells: int) -> int:
    return min(max(math.floor(place * cells) - first * cells, 0), (_SIDE + 2) * cells - 1)


@inline
def _sort(
    balls: Balls, grid: Grid, regions: Regions, region: int, into: _Sorted
) -> tuple[float, float]:
    """A counting sort. Return the smallest support and the largest."""
    starts, numbers, places, cells, _ = into
    members, corner = members_of(regions, region), regions.corners[region]
    x, y, z = corner[0] - 1, corner[1] - 1, corner[2] - 1
    starts[:], smallest, largest = 0, np.inf, 0.0
    for n, member in enumerate(members):
        ball = unsigned(member)
        row = _cell(_place(balls, ball, grid, 2), z, _ROWS) * _ACROSS
        row += _cell(_place(balls, ball, grid, 1), y, _ROWS)
        cells[n] = row * _ALONG + _cell(_place(balls, ball, grid, 0), x, _STEPS)
        starts[unsigned(cells[n] + 2)] += 1
        support = np.float64(balls.terms[ball, SUPPORT])
        smallest, largest = minimum(smallest, support), maximum(largest, support)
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
    return smallest / grid.spacing[0], largest / grid.spacing[0]


@inline
def _find_runs(starts: Array, packet: _Packet, support: float, runs: Array) -> int:
    """The start and stop of each run of particles within this support of it. Return the count."""
    j, k, low, high = packet
    rows, found = math.ceil(support * _ROWS / _PAD), 0
    for layer in range(max(k - rows, 0), min(k + rows + 1, _ACROSS)):
        for line in range(max(j - rows, 0), min(j + rows + 1, _ACROSS)):
            gap = (max(abs(layer - k) - 1, 0) ** 2 + max(abs(line - j) - 1, 0) ** 2) / _ROWS**2
            half = _PAD * math.sqrt(max(support**2 - gap, 0.0))
            row = (layer * _ACROSS + line) * _ALONG
            runs[0, found] = starts[unsigned(row + _cell(low - half, 0, _STEPS))]
            runs[1, found] = starts[unsigned(row + _cell(high + half, 0, _STEPS) + 1)]
            found += half > 0
    return found


@inline
def _term(places: Array, here: Vector, other: int, tighter: float) -> tuple[Vector, Lanes]:
    """The way from a neighbour, and 1 - q, where q is multiplied by `tighter`."""
    away = minus(here, (places[0, other], places[1, other], places[2, other]))
    return away, maximum(1 - dot(away, away) * (places[3, other] * np.float32(tighter)), 0)


@inline
def _packing(
    region: _Sorted, packet: _Packet, here: Vector, scale: Lanes, largest: float, share: float
) -> Lanes:
    """Within this share of a support. `scale` takes a squared distance to q in a whole one."""
    starts, _, places, _, runs = region
    count = x = y = z = xx = xy = xz = yy = yz = zz = floats(0)
    tighter = 1 / (share * share)
    for run in range(_find_runs(starts, packet, largest * share, runs)):
        for other in range(runs[0, run], runs[1, run]):
            away, rest = _term(places, here, other, tighter)
            a, b, c = scaled(away, rest)
            count, x, y, z = count + rest * rest, x + a * rest, y + b * rest, z + c * rest
            xx, xy, xz = xx + a * a, xy + a * b, xz + a * c
            yy, yz, zz = yy + b * b, yz + b * c, zz + c * c
    unit, mean = scale * tighter / count, scaled((x, y, z), -1 / count)
    blur = BLUR / unit
    u = scaled(madd((xx + blur, xy, xz), mean, x), unit)
    v = scaled(madd((xy, yy + blur, yz), mean, y), unit)
    w = scaled(madd((xz, yz, zz + blur), mean, z), unit)
    return count / sqrt(maximum(dot(u, cross(v, w)), BLUR**3))


@inline
def _sum_packet(
    region: _Sorted,
    j: int,
    k: int,
    at: int,
    count: int,
    largest: float,
    settings: Settings,
    out: Array,
) -> None:
    """For up to 16 particles of row (j, k)."""
    starts, numbers, places, _, runs = region
    here = load(places[0], at), load(places[1], at), load(places[2], at)
    scale, low, high = load(places[3], at), np.inf, -np.inf
    for n in range(at, at + count):
        low, high = min(low, places[0, n]), max(high, places[0, n])
    packet = j, k, low, high
    first = second = third = near = packing = floats(0)
    sums = first, first, first
    for run in range(_find_runs(starts, packet, largest, runs)):
        for other in range(runs[0, run], runs[1, run]):
            away, rest = _term(places, here, other, 1)
            square = rest * rest
            first, second, third = first + rest, second + square, third + square * rest
            sums = madd(sums, away, square)
    for run in range(_find_runs(starts, packet, largest * settings.close, runs)):
        for other in range(runs[0, run], runs[1, run]):
            rest = _term(places, here, other, 1 / (settings.close * settings.close))[1]
            near += rest * rest * rest
    offset = sqrt(dot(sums, sums) * scale) / second
    if bits((inward(third, offset) < settings.sparse) & (iota() < count)):
        packing = _packing(region, packet, here, scale, largest, settings.packed)
    for moment, lanes in enumerate((first, second, third, offset, near, packing)):
        for n in range(count):
            out[moment, unsigned(numbers[at + n])] = lane(lanes, n)


@inline
def _find_filled(starts: Array, least: int, filled: Array) -> None:
    """For each row, a bit for each cell that starts a cube of at least so many particles."""
    for row in range(_ALL_ROWS):
        filled[row] = 0
        for step in range(0, _ALONG, WIDTH):
            cell = row * _ALONG + step
            filled[row] |= bits(load(starts, cell + _CUBE) - load(starts, cell) >= least) << step


@inline
def _surrounded(filled: Array, j: int, k: int) -> int:
    """The bits that a row shares with all those within a support of it."""
    shared = -1
    for layer in range(k - _ROWS, k + _ROWS + 1):
        for line in range(j - _ROWS, j + _ROWS + 1):
            shared &= filled[layer * _ACROSS + line]
    return shared


@inline
def _bury(region: _Sorted, step: int, j: int, k: int, roles: Array) -> None:
    """Mark the particles of the cube that starts at this cell."""
    starts, numbers, places, _, _ = region
    cell, nearest, central = (k * _ACROSS + j) * _ALONG + step, np.inf, 0
    x, y, z = (step + _CUBE / 2) / _STEPS, (j + 0.5) / _ROWS, (k + 0.5) / _ROWS
    for at in range(unsigned(starts[cell]), unsigned(starts[cell + _CUBE])):
        roles[unsigned(numbers[at])] = BURIED
        away = places[0, at] - x, places[1, at] - y, places[2, at] - z
        central = numbers[at] if dot(away, away) < nearest else central
        nearest = minimum(nearest, dot(away, away))
    roles[central] = CENTRAL


@kernel
def _survey(
    start: int,
    stop: int,
    balls: Balls,
    grid: Grid,
    regions: Regions,
    settings: Settings,
    scratch: _Sorted,
    roles: Array,
    out: Array,
) -> None:
    filled, around = stack(_ALL_ROWS, np.int64), (1 << 2 * _STEPS + 1) - 1
    for region in range(start, stop):
        smallest, largest = _sort(balls, grid, regions, region, scratch)
        alike = max(largest, 1) < _ALIKE * min(smallest, 1)
        _find_filled(scratch.starts, settings.least, filled)
        for k in range(_ROWS, _ACROSS - _ROWS):
            for j in range(_ROWS, _ACROSS - _ROWS):
                row = scratch.starts[(k * _ACROSS + j) * _ALONG :]
                first, shared = row[_STEPS], _surrounded(filled, j, k) * alike
                for step in range(_STEPS, _ALONG - _STEPS + 1, _CUBE):
                    ends = step == _ALONG - _STEPS
                    if not ends and shared >> step - _STEPS & around != around:
                        continue
                    for at in range(first, row[step], WIDTH):
                        count = min(WIDTH, row[step] - at)
                        _sum_packet(scratch, j, k, at, count, largest, settings, out)
                    if not ends:
                        _bury(scratch, step, j, k, roles)
                        first = row[step + _CUBE]


def survey(balls: Balls, settings: Settings) -> tuple[Array, Array]:
    """Each particle's role, and the moments (6, N) of those measured, with their own terms."""
    count, dim = balls.centers.shape
    roles, out = np.zeros(count, np.int8), np.ones((6, count), np.float32)
    live = np.flatnonzero(balls.terms[:, SUPPORT] > 0)
    if not len(live):
        return roles, out
    live = live[:: 1 + len(live) // 1000].copy()
    width = float(np.median(balls.terms[live, SUPPORT]))
    middle, box = np.median(balls.centers[live], axis=0), survey_of(balls).box[:, :dim]
    low, high = box.clip(middle - _WIDEST * width, middle + _WIDEST * width)
    grid = Grid(padded(low, 0.0), (width, width, width), 1)
    regions = root((0, 0, 0), padded((high - low) // width + _SIDE + 1, 0), count)
    while max(regions.size) > _SIDE:
        regions = bin_balls(balls, grid, regions, next_size(regions, count, _SIDE))
        regions = regions.select(regions.counts > 0)
    out[OFFSET] = 0

    def work(start: int, stop: int) -> None:
        room = int(regions.counts[start:stop].max()) + WIDTH
        starts = np.empty(_ALL_ROWS * _ALONG + _CUBE, np.int32)
        numbers, cells = np.empty((2, room), np.int32)
        places, runs = np.zeros((4, room), np.float32), np.empty((2, _ALL_ROWS), np.uint32)
        scratch = _Sorted(starts, numbers, places, cells, runs)
        _survey(start, stop, balls, grid, regions, settings, scratch, roles, out)

    total = len(regions.spans)
    parallel_for(work, total, min(grain_size(total, 1), 64), "Weighing")
    return roles, out
