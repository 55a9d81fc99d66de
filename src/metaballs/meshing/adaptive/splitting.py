"""Which of a brick's cells to split, and the crossings of those that become leaves.

A cell is a leaf if its range shows it to be empty. Otherwise it must first be small beside the
curvature of every ball that reaches it, so that nothing can hide between its samples. Then the
tangent planes at its crossings must agree to within the tolerance, as those of one surface or of
the two sides of a sheet. At a sharp edge they never do, and splitting stops at `FINEST`.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, is_part, offset_to
from metaballs.blocks.primitives import detail, q_range
from metaballs.blocks.ranges import SLACK
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import clear, load, stack, store, unsigned, vector_at
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, ints, iota, lane, least
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, dot, madd, scaled, thrice
from metaballs.meshing.adaptive.bricks import (
    ALL_CELLS,
    CORNERS,
    PLACES,
    SAMPLES,
    Brick,
    Solid,
    field_range,
    is_capped,
    within_bounds,
)
from metaballs.meshing.adaptive.crossings import (
    ALONG,
    COLUMNS,
    HIGH,
    LOW,
    NORMAL,
    POINT,
    ROOM,
    STRIDE,
    Crossings,
    edge_of,
    find_crossings,
    hidden_rise,
    take_samples,
)
from metaballs.meshing.adaptive.tolerances import Tolerances

FINEST = 2.3
"""In tolerances: a cell this small is not split for its shape."""
PLAIN = FINEST / 8
"""One this small has no sheets or sharp edges. Only tangled triangles lead to it."""
BOW = 5.0
"""How many tolerances one crossing may lie off another's tangent plane. A chord sags by a quarter
of that, and the vertices are lifted to share the error between the two sides."""
ALIKE = 0.64
"""The least cosine between the normals of one smooth patch."""
GAP = 1 / 128
"""In cells. A vertex nearer to a sample would merge with its neighbours in a float32 file."""

SLOT, PLACE, DIRECTION, TOLERANCE, LIFT, RECORD = 0, 1, 2, 5, 6, 7
"""The columns of a crossing's record: its edge, how far along that it is, its normal, its
tolerance, and how far it is outside the surface."""

_CREASED = 4 * FINEST
"""Nor is one this small for a crease of an offset or an extrusion, where no other ball reaches.
Its triangles are measured all the same. A seam may have two colours, and so needs finer cells."""
_COARSEST = 0.9
"""The largest cell, in a ball's radii or thicknesses."""
_OPPOSED = -0.9
_LIFT = 0.16
"""The mean sag of marching cubes' triangles, for each unit of curvature, in cells."""
_SAMPLED = 4 * STRIDE
_HEIGHT = LOW
"""A crossing's lift takes the place of its bracket."""


class Batch(NamedTuple):
    """Bricks to examine."""

    corners: Array
    """(B, 3) int64: the first sample of each, counted in its own cells."""
    cells: Array
    """The size of those."""
    spans: Array
    """(B, 2): where its parent's list starts and stops."""
    lanes: Array
    """Which of its parent's cells it is."""


class Lists(NamedTuple):
    members: Array
    reaches: Array
    """int16: a mask of the cells that each member reaches."""


class Findings(NamedTuple):
    splits: Array
    """For each brick, a mask of the cells to split."""
    counts: Array
    """(B, 2): the length of its list, and its count of records."""
    lists: Lists
    records: Array


@inline
def _survey(
    solid: Solid, brick: Brick, middles: Vector, tolerances: Tolerances, reaches: Array
) -> tuple[int, int, int, int, Lanes]:
    """The cells that are too large for their balls, those that may hide a sheet, those that only
    two flat faces reach, those that only one part does, and tolerances."""
    balls, middles = solid.balls, scaled(middles, brick.cell)
    bend, steepness, tolerance = floats(0), floats(0), floats(tolerances.most)
    crowd, faceted = ints(0), 0
    for n in range(len(brick.members)):
        ball = unsigned(brick.members[n])
        offsets, radius = offset_to(balls, ball, middles, brick.origin), tolerances.radii[ball]
        half = thrice(floats(0.50001 * brick.cell * balls.terms[ball, SCALE]))
        near, _ = q_range(balls, ball, offsets, half)
        curved, steep, share = detail(balls, ball, offsets, half, radius)
        if balls.infinite_support:  # From afar, a ball is as smooth as one of half its distance.
            weight = radius / maximum(0.5 * sqrt(near), radius)
        else:
            weight = floats(near < 1 + SLACK) * floats(radius > 0)
            reaches[n] = bits(weight > 0)
        reached = weight > 0
        faceted |= bits(reached) * is_part(balls, ball)  # Its shallow bends go unreported.
        bend = where(reached, maximum(bend, curved * weight), bend)
        steepness = where(reached, maximum(steepness, steep * weight), steepness)
        own = share * tolerances.each[ball] / weight
        tolerance, crowd = where(reached, minimum(own, tolerance), tolerance), crowd + ints(reached)
    sheet = steepness > _COARSEST
    rough = (bend > _COARSEST) | sheet & (crowd > 1)
    return (
        bits(rough),
        bits(sheet),
        bits((bend == 0) & (crowd == 2)) & ~faceted,
        bits(crowd == 1) & faceted,
        tolerance * (1 / brick.cell),
    )


@inline
def _surely_empty(samples: Array, tolerance: Lanes) -> int:
    """The cells in which, by their corners' tangents, no surface goes deeper than the tolerance."""
    toward, nearest, gentlest = 1 - 2 * floats(load(samples, 0) > 0), floats(np.inf), floats(1)
    gradients, rise = thrice(floats(0)), floats(0)
    for corner in CORNERS:
        gradient = vector_at(samples, STRIDE + corner, STRIDE)
        nearest, gradients = (
            minimum(abs(load(samples, corner)), nearest),
            madd(gradients, gradient, 1),
        )
        gentlest = minimum(dot(gradient, gradient), gentlest)
    for axis in range(3):
        first, last = floats(0), floats(0)
        for corner in range(8):
            slope = toward * load(samples, (1 + axis) * STRIDE + CORNERS[corner])
            if corner >> axis & 1:
                last = minimum(slope, last)
            else:
                first = maximum(slope, first)
        rise += hidden_rise(first, last)
    allowed = nearest + tolerance * sqrt(dot(gradients, gradients)) / 8
    return bits((0.6 * rise < allowed) & (gentlest > 0))


@inline
def _any_of(masks: Lanes) -> int:
    found = 0
    for corner in CORNERS:
        found |= (bits(masks & 1 << corner != 0) != 0) << corner
    return found


@inline
def _one_at(numbers: Array, place: int) -> Vector:
    x, y, z = numbers[place], numbers[place + ROOM], numbers[place + 2 * ROOM]
    return floats(x), floats(y), floats(z)


@inline
def _compare(
    found: Crossings, count: int, tolerance: Lanes, tolerances: Array, curvatures: Array
) -> tuple[int, int]:
    """The cells that have crossings, and those that are not flat. Each crossing gets the least
    tolerance of its cells, and the mean curvature toward its neighbours."""
    _, owners, numbers = found
    seen, bent, sheets = ints(0), ints(0), ints(0)
    for n in range(count):
        seen += ints(owners[n]) >> iota() & 1
    for at in range(0, count, WIDTH):
        ours, own = load(owners, at), floats(np.inf)
        for corner in CORNERS:
            own = where(ours & 1 << corner != 0, minimum(own, lane(tolerance, corner)), own)
        point, normal = vector_at(numbers, POINT + at, ROOM), vector_at(numbers, NORMAL + at, ROOM)
        turn, span = floats(0), floats(0)
        for n in range(count):
            shared, other = ours & owners[n], _one_at(numbers, NORMAL + n)
            offset = madd(point, _one_at(numbers, POINT + n), -1)
            cosine, depth = dot(normal, other), dot(offset, normal)
            flat, opposed = (cosine > ALIKE) & (abs(depth) <= BOW * own), cosine < _OPPOSED
            bent |= where(flat | opposed, 0, shared)
            sheets |= where(opposed, shared, 0)
            turn += where((shared != 0) & flat, depth - dot(offset, other), 0)
            span += where((shared != 0) & flat, dot(offset, offset), 0)
        store(tolerances, at, own)
        store(curvatures, at, turn / (span + 1e-3))
    # Each side of a sheet crosses three edges at least. With fewer, it is a rim or a strut.
    return bits(seen > 0), _any_of(bent) | _any_of(sheets) & bits(seen < 6)


@inline
def lift_for(curvature: Lanes, tolerance: Lanes) -> Lanes:
    """The height at which a vertex's triangles lie as much outside the surface as inside."""
    return clamp(_LIFT * curvature, -0.7 * tolerance, 0.7 * tolerance)


@inline
def slide_for(rise: Lanes, slope: Lanes) -> Lanes:
    """How far a vertex goes along an edge of this slope. On one that grazes, it hardly moves."""
    return clamp(rise * slope / (slope * slope + 1e-3), -0.25, 0.25)


@inline
def _lift(found: Crossings, count: int, sharp: int, tolerances: Array, curvatures: Array) -> None:
    """Slide each crossing along its edge, to lift it."""
    for at in range(0, count, WIDTH):
        numbers, tolerance = found.numbers[at:], load(tolerances, at)
        low, high, (_, way) = (
            load(numbers, LOW),
            load(numbers, HIGH),
            edge_of(load(found.slots, at)),
        )
        slope = dot(vector_at(numbers, NORMAL, ROOM), way)
        height = lift_for(load(curvatures, at), tolerance)
        free = (load(found.owners, at) & sharp == 0) & (abs(slope) < 1) & (high - low == 1)
        slide = where(free, slide_for(height, slope), 0)
        gap = minimum(minimum(tolerance / 8, GAP), (high - low) / 4)
        along = clamp(load(numbers, ALONG) + slide, low + gap, high - gap)
        store(numbers, _HEIGHT, (along - load(numbers, ALONG)) * slope)
        store(numbers, ALONG, along)


@inline
def _record(
    found: Crossings, count: int, leaves: int, tolerances: Array, cell: float, out: Array
) -> int:
    kept = 0
    for n in range(count):
        row = out[unsigned(kept)]
        row[SLOT], row[PLACE] = found.slots[n], found.numbers[ALONG + n]
        for axis in range(3):
            row[DIRECTION + axis] = found.numbers[NORMAL + axis * ROOM + n]
        row[TOLERANCE], row[LIFT] = tolerances[n] * cell, found.numbers[_HEIGHT + n] * cell
        kept += found.owners[n] & leaves != 0
    return kept


@inline
def inherit(inherited: Lists, start: int, stop: int, cell: int, out: Array) -> int:
    count = 0
    for at in range(start, stop):
        out[count] = inherited.members[at]
        count += inherited.reaches[at] >> cell & 1
    return count


@kernel
def examine(
    solid: Solid,
    tolerances: Tolerances,
    lattice: tuple[float, float, float],
    batch: Batch,
    inherited: Lists,
    out: Findings,
) -> tuple[int, int]:
    """Return how much of the lists and of the records it has filled."""
    samples, found = (
        stack(_SAMPLED, np.float32),
        Crossings(stack(ROOM, np.int32), stack(ROOM, np.int32), stack(COLUMNS, np.float32)),
    )
    own, curvatures = stack(ROOM, np.float32), stack(ROOM, np.float32)
    clear(samples, 0, _SAMPLED)
    clear(found.numbers, 0, COLUMNS)
    half = thrice(floats(0.50001))
    cells = madd(vector_at(PLACES, 0, SAMPLES), (1, 1, 1), 0.5), half
    listed = recorded = 0
    for n in range(len(batch.cells)):
        members, length = inherited.members, 0
        if not solid.balls.infinite_support:
            members = out.lists.members[listed:]
            length = inherit(
                inherited, batch.spans[n, 0], batch.spans[n, 1], batch.lanes[n], members
            )
            members = members[:length]
        corner = float(batch.corners[n, 0]), float(batch.corners[n, 1]), float(batch.corners[n, 2])
        cell = batch.cells[n]
        origin = madd(lattice, corner, cell)
        brick = Brick(
            members, origin, cell, is_capped(solid, madd(origin, (1.0, 1.0, 1.0), cell), 2 * cell)
        )

        low, high = field_range(solid, brick, cells)
        unproved = bits(low <= 0)
        low, high = within_bounds(solid, brick, cells, low, high)
        open_cells = bits((low <= 0) & (high > 0)) & ALL_CELLS
        rough, steep, paired, lone, tolerance = _survey(
            solid, brick, cells[0], tolerances, out.lists.reaches[listed:]
        )
        large = bits(tolerance < 1 / FINEST)
        splits, count = open_cells & unproved & rough & large, 0
        tested = open_cells & ~splits
        if tested:
            finest = least(where(ints(tested) >> iota() & 1 != 0, tolerance, np.inf))
            take_samples(solid, brick, corner, lattice, samples)
            # Between two planes lies a wedge, which cannot enter a cell and miss its edges.
            paired &= bits(load(samples, 0) > 0) if brick.capped else ALL_CELLS
            searched = (steep | paired) & tested
            count = find_crossings(
                solid, brick, samples, tested, searched, finest, finest < 1 / PLAIN, found
            )
            crossed, bent = _compare(found, count, tolerance, own, curvatures)
            unsure = tested & ~crossed & (steep | ~paired)
            if unsure:
                unsure &= steep | ~_surely_empty(samples, tolerance)
            creased = lone & ~rough & bits(tolerance > 1 / _CREASED) * (not brick.capped)
            splits |= tested & large & (bent & ~creased | unsure)
            _lift(found, count, bent & ~splits, own, curvatures)
            count = _record(found, count, tested & ~splits, own, cell, out.records[recorded:])
        out.splits[n], out.counts[n, 0], out.counts[n, 1] = splits, length, count
        listed, recorded = listed + length, recorded + count
    return listed, recorded
