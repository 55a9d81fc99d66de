"""A quadtree over a 2D field, refined until the outline is all but straight in each leaf.

The range query drops the cells that are all on one side. Of the rest, a cell is split while
something could hide between its samples, or while the normals within it differ.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import far
from metaballs.blocks.balls import (
    ORIGIN,
    WEIGHT,
    Balls,
    center,
    is_part,
    offset_to,
)
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.boxes import Box, across, box_of
from metaballs.blocks.grid import Grid, padded
from metaballs.blocks.interpolants import NOTHING_FAR, Distant, Far, far_at
from metaballs.blocks.primitives import measure
from metaballs.blocks.probes import NO_ATTRIBUTES, Scratch, sum_at
from metaballs.blocks.ranges import SLACK, distance_range, range_over, value_ranges
from metaballs.blocks.regions import Regions, corner_of, members_of, next_size, root, split
from metaballs.blocks.rivals import contenders
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats, greatest, iota, lane, least
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.field import Field
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, sqrt, where
from metaballs.formulas.vectors import Vector, dot

ROUNDING = 2e-6
"""What float32 may put a sum out by."""
LEVEL = 1 - ROUNDING
"""Inside is above this, so that parts which abut exactly are one piece."""

_FAINT = 1e-4
"""A change in value that is too small to go looking for."""
_PARALLEL = 2e-5
"""The angle within which two faces are parallel, doubled."""
_DEEPEST = 2.0**-44
"""The least cell for each unit of a coordinate, at which float64 still keeps points apart."""
_SHORT = 4
"""Lists of so few balls are quicker to sum than to cut down."""
_PORTION = 2048


class Fineness(NamedTuple):
    """What a leaf may hold."""

    error: float
    """The distance of the outline from a chord."""
    turn: float
    """The angle between two normals, in radians."""


class Leaves(NamedTuple):
    corners: Array
    """(C, 2) int64, in steps of the grid."""
    sizes: Array
    """(C,) int64."""
    values: Array
    """(C, 4) float32, at the corners: the first, along x, along y, and across."""
    blurred: Array
    """(C,): whether it is a leaf only for being tiny, as at a corner of the outline."""


NO_LEAVES = Leaves(
    np.empty((0, 2), int), np.empty(0, int), np.empty((0, 4), np.float32), np.empty(0, bool)
)


class Level(NamedTuple):
    """The leaves of one size, and what is still to come."""

    leaves: Leaves
    excess: Array
    """(S, 2): for each cell that was split, its error and its turn as shares of those allowed."""


_Span = tuple[Lanes, Lanes, Lanes, Lanes]
"""The greatest of x, -x, y and -y among some unit vectors."""


@inline
def _no_directions() -> _Span:
    return floats(-1), floats(-1), floats(-1), floats(-1)


@inline
def _with_directions(span: _Span, vectors: Vector, sign: float) -> _Span:
    length = sqrt(vectors[0] * vectors[0] + vectors[1] * vectors[1])
    some, scale = length > 0, sign / length
    x, y = vectors[0] * scale, vectors[1] * scale
    return (
        maximum(span[0], where(some, x, -1)),
        maximum(span[1], where(some, -x, -1)),
        maximum(span[2], where(some, y, -1)),
        maximum(span[3], where(some, -y, -1)),
    )


@inline
def _angle_of(span: _Span) -> float:
    wide = max(greatest(span[0]) + greatest(span[1]), 0.0)
    tall = max(greatest(span[2]) + greatest(span[3]), 0.0)
    return math.sqrt(wide * wide + tall * tall)


@inline
def _swing(curve: Curve, balls: Balls, ball: int, box: Box) -> tuple[float, bool]:
    """The most that a ball's term may change by within a box, and whether the box is small
    beside the ball, or beside its distance from it."""
    near, distant = distance_range(balls, ball, box)
    swing = (curve.value(near) - curve.value(distant)) * abs(balls.terms[ball, WEIGHT])
    return float(swing), bool(distant < 2 * near + 0.25)


@inline
def _is_resolved(curve: Curve, balls: Balls, members: Array, box: Box) -> bool:
    """Whether every term changes so gently that none can hide between the samples."""
    for member in members:
        ball = unsigned(member)
        (swing, small), weight = _swing(curve, balls, ball, box), abs(balls.terms[ball, WEIGHT])
        if swing > _FAINT and (swing > min(weight / 2, 1.0) or not small):
            return False
    return True


@inline
def _is_below_rounding(curve: Curve, balls: Balls, members: Array, box: Box) -> bool:
    """Whether a box is a mere speck to the float32 offsets from a ball that changes within it."""
    (x, y, _), half = box
    for member in members:
        ball = unsigned(member)
        far_off = abs(x - center(balls, ball, 0)) + abs(y - center(balls, ball, 1))
        if half[0] < ROUNDING * far_off and _swing(curve, balls, ball, box)[0] > _FAINT:
            return True
    return False


@inline
def _far_directions(far: Far | None, cell: int, box: Box, samples: Vector) -> _Span:
    span = _no_directions()
    if far is not None:
        for row in range(far.spans[cell, 0], far.spans[cell, 1]):
            _, gradient = far_at(far, row, box, samples, ORIGIN)
            if 2 * greatest(across(gradient, box[1])) > _FAINT:
                span = _with_directions(span, gradient, -1.0)
    return span


@inline
def _is_all_near(far: Far | None, cell: int) -> bool:
    if far is None:
        return True
    return bool(far.spans[cell, 0] == far.spans[cell, 1])


@inline
def _angle_of_terms(
    curve: Curve, balls: Balls, members: Array, distant: Distant, samples: Vector
) -> float:
    """Between the directions in which the terms rise. However steep they are, the field's own
    lies among them, so a crisp straight edge needs no small cells."""
    far, cell, box = distant
    span = _far_directions(far, cell, box, samples)
    for member in members:
        ball = unsigned(member)
        if _swing(curve, balls, ball, box)[0] > _FAINT:
            away = measure(balls, ball, offset_to(balls, ball, samples))[1]
            if is_part(balls, ball) and bits(dot(away, away) == 0):
                return math.pi  # A sample beyond its reach sees nothing of it.
            span = _with_directions(span, away, math.copysign(1.0, balls.terms[ball, WEIGHT]))
            if _angle_of(span) > 1:
                break
    return _angle_of(span)


@inline
def _slant_of_faces(curve: Curve, balls: Balls, members: Array, box: Box, samples: Vector) -> int:
    """Where all that changes in a box is flat and parallel faces, the slope of the diagonal that
    crosses them: 1 or -1. Elsewhere 0."""
    span, slant = _no_directions(), 0
    for member in members:
        ball = unsigned(member)
        if _swing(curve, balls, ball, box)[0] > _FAINT:
            x, y, z = measure(balls, ball, offset_to(balls, ball, samples))[1]
            if is_part(balls, ball) and bits(x * x + y * y == 0):
                return 0
            # With their angles doubled, opposite directions are one.
            span = _with_directions(span, (x * x - y * y, 2 * x * y, z), 1.0)
            if _angle_of(span) > _PARALLEL:
                return 0
            slant = 1 if greatest(span[2]) > 0 else -1
    return slant


@inline
def _is_filled(curve: Curve, balls: Balls, members: Array, box: Box, slant: int) -> bool:
    """Whether a diagonal of a box is all inside, by closing in on the one place that may not be.

    Two faces that abut cannot be told from a gap at any size of cell, so their seam would be
    split down to the rounding along its whole length.
    """
    (x, y, z), (wide, tall, _) = box
    places = 2 * floats(iota()) - (WIDTH - 1)
    while True:
        wide, tall = wide / WIDTH, tall / WIDTH
        middles = places * wide, places * (slant * tall), floats(0)
        pieces = middles, (floats(wide), floats(tall), floats(0))
        low, _ = range_over(curve, balls, members, pieces, (x, y, z), NOTHING_FAR)
        doubtful = low < 1 - SLACK - _FAINT
        if not bits(doubtful):
            return True
        first, last = (
            least(where(doubtful, places, WIDTH)),
            greatest(where(doubtful, places, -WIDTH)),
        )
        count = (last - first) / 2 + 1
        if count > WIDTH / 4:
            return False
        x, y = x + (first + last) / 2 * wide, y + (first + last) / 2 * slant * tall
        wide, tall = count * wide, count * tall
        if _is_below_rounding(curve, balls, members, ((x, y, z), (wide, tall, 0.0))):
            return True


@kernel
def _judge(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    cells: Regions,
    fineness: Fineness,
    scratch: Scratch,
    values: Array,
    excess: Array,
    tiny: Array,
) -> None:
    """From 4 by 4 samples of each cell."""
    along, down = doubles(iota() & 3) * (2 / 3) - 1, doubles(iota() >> 2) * (2 / 3) - 1
    for cell in range(start, stop):
        box = middle, half = box_of(grid, corner_of(cells, cell), cells.size[0], 2)
        samples = middle[0] + along * half[0], middle[1] + down * half[1], doubles(0)
        members, diagonal = members_of(cells, cell), 2 * math.sqrt(half[0] ** 2 + half[1] ** 2)
        distant = Distant(cells.far, cell, box)
        value, (x, y, z) = sum_at(curve, balls, members, samples, True, distant)
        for corner in range(4):
            values[cell, corner] = lane(value, 3 * (corner & 1) + 6 * (corner & 2))
        shaping = contenders(curve, balls, members, distant, scratch.nearby)
        tiny[cell] = _is_below_rounding(curve, balls, shaping, box)
        if _is_resolved(curve, balls, shaping, box):
            x, y = x * diagonal, y * diagonal
            rise = math.sqrt(greatest(x * x + y * y))
            turn = _angle_of(_with_directions(_no_directions(), (x, y, z), 1.0))
            if not bits(abs(value - LEVEL) < rise / 3 + _FAINT):
                turn = 0.0  # The outline is nowhere near.
            tiny[cell] |= rise < (2 * _FAINT if 8 * diagonal < fineness.error else 4 * ROUNDING)
        else:
            # The samples may be far from the outline, where it turns the most.
            turn = 8 * _angle_of_terms(curve, balls, shaping, distant, samples)
        if turn > 1 and least(value) > LEVEL and not tiny[cell] and _is_all_near(cells.far, cell):
            slant = _slant_of_faces(curve, balls, shaping, box, samples)
            if slant and _is_filled(curve, balls, members, box, slant):
                turn = 0.0
        excess[cell, 0] = diagonal * turn / (4 * fineness.error)
        excess[cell, 1] = turn / fineness.turn


def lattice_over(page: Array) -> tuple[Grid, Array]:
    """The finest grid that a quadtree may use, and the page's sides in its steps: powers of two."""
    sides = page[1] - page[0]
    counts = 2 ** np.rint(np.log2(sides / (_DEEPEST * abs(page).max()))).clip(1).astype(np.int64)
    return Grid(padded(page[0], 0.0), padded(sides / counts, 1.0), 1), counts


def _children(field: Field, grid: Grid, counts: Array, cells: Regions, typical: float) -> Regions:
    """Those that are on the page and in some ball's reach."""
    if cells.far is not None:
        return far.descend(field.curve, field.balls, grid, cells, counts)
    size = next_size(cells, len(field), typical)
    short = size < typical and cells.counts.mean() <= _SHORT
    cells = split(cells, size) if short else bin_balls(field.balls, grid, cells, size)
    x, y, _ = cells.corners.T
    return cells.select((cells.counts > 0) & (x < counts[0]) & (y < counts[1]))


def _judged(
    field: Field, grid: Grid, cells: Regions, fineness: Fineness
) -> tuple[Array, Array, Array]:
    count = len(cells.spans)
    out = np.empty((count, 4), np.float32), np.empty((count, 2)), np.empty(count, bool)
    job, longest = (field.curve, field.balls, grid, cells, fineness), cells.counts.max(initial=0)
    parallel_for(
        lambda start, stop: _judge(start, stop, *job, Scratch.sized(longest, NO_ATTRIBUTES), *out),
        count,
        grain_size(count, count * _PORTION // (int(cells.counts.sum()) + 1)),
        "Finding the outline",
    )
    return out


def refine(field: Field, grid: Grid, counts: Array, fineness: Fineness) -> Iterator[Level]:
    """The leaves that the outline may cross, from the largest on."""
    cells = root((0, 0, 0), (counts.max(), counts.max(), 0), len(field))
    if far.is_worthwhile(field.balls):
        cells = far.far_root(field.balls, cells)
    typical = field.survey.typical_support / max(grid.spacing[:2])
    while len(cells.spans):
        cells = _children(field, grid, counts, cells, typical)
        if (size := cells.size[0]) > max(typical, 1):
            continue  # Over a cell wider than its balls, their ranges decide nothing.
        low, high = value_ranges(field.curve, field.balls, grid, cells)
        cells = cells.select((low <= 1) & (high > 1))
        if size > counts.min():
            continue
        values, excess, tiny = _judged(field, grid, cells, fineness)
        rough = np.maximum(*excess.T) > 1
        going = rough & ~tiny & (size > 1)
        rows = np.flatnonzero(~going)
        corners, sizes = cells.corners.take(rows, axis=0)[:, :2], np.full(len(rows), size)
        leaves = Leaves(corners, sizes, values.take(rows, axis=0), rough[rows])
        yield Level(leaves, excess.compress(going, axis=0))
        cells = cells.select(going)
