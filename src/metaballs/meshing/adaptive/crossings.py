"""Where the surface crosses a brick's edges: Hermite data, by Newton's method within a bracket.

A sheet or a gap that is thinner than a cell crosses an edge twice, and leaves its ends alike. A
search by the field's ranges finds a point within it, which gives a bracket on each side. So a
thin plate needs cells no smaller than a thick one does.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls, is_shaped, offset_to
from metaballs.blocks.ranges import SLACK
from metaballs.compute.jit import inline
from metaballs.compute.memory import append, gather, load, stack, store, unsigned, vector_at
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, ints, iota
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, dot, madd, normalized, scaled, thrice
from metaballs.meshing.adaptive.bricks import (
    EDGE_CELLS,
    PLACES,
    SAMPLES,
    SLOTS,
    Brick,
    Solid,
    field_range,
    in_world,
    probe,
    probe_world,
    within_bounds,
)

ROOM = 2 * 54 + 20
"""For two crossings of every edge, and a vector to spare."""
LOW, HIGH, ALONG, POINT, NORMAL, COLUMNS = (ROOM * n for n in (0, 1, 2, 3, 6, 9))
"""Where each column starts in `Crossings.numbers`. The first two are the bracket."""
LEAVING = 128
"""Added to a slot where the edge goes from inside to outside."""

STRIDE = 48
"""From the samples' levels to each component of their gradients."""

_NOISE = 2e-5
"""In the field's own units. Faces that touch have a gap this deep, in places, from rounding."""
_BLUR = 2e-6
"""A shape is turned in float32, so its noise grows this much for each reach from its centre."""
_MOST_STEPS = 48
_SUSPECTS = SLOTS + WIDTH


class Crossings(NamedTuple):
    slots: Array
    owners: Array
    """A mask for each of the cells that have it."""
    numbers: Array


@inline
def store_vector(array: Array, place: int, stride: int, vector: Vector) -> None:
    for axis in range(3):
        store(array, place + axis * stride, vector[axis])


@inline
def edge_of(slot: Lanes) -> tuple[Vector, Vector]:
    """The start of each edge, and its direction."""
    sample, axis = slot & SAMPLES - 1, slot >> 5 & 3
    z = sample * 57 >> 9
    y = (sample - 9 * z) * 11 >> 5
    start = floats(sample - 9 * z - 3 * y), floats(y), floats(z)
    return start, (floats(axis == 0), floats(axis == 1), floats(axis == 2))


@inline
def hidden_rise(first: Lanes, last: Lanes) -> Lanes:
    """How far the tangents meet above an edge's ends, if it rises and then falls."""
    first, last = maximum(first, 0), maximum(-last, 0)
    return first * last / (first + last + 1e-30)


@inline
def _add(
    found: Crossings, count: int, slot: Lanes, bracket: tuple[Lanes, Lanes, Lanes], chosen: Lanes
) -> int:
    for column in range(3):
        append(found.numbers, column * ROOM + count, bracket[column], chosen)
    return append(found.slots, count, slot, chosen)


@inline
def _bracket(
    samples: Array, cells: int, steep: int, tolerance: float, found: Crossings, suspects: Array
) -> tuple[int, int]:
    """List these cells' edges whose ends differ, and those that may yet be crossed twice."""
    count = doubted = 0
    for at in range(0, SLOTS, WIDTH):
        axis, first = at // SAMPLES, at % SAMPLES
        last, slot = first + (1, 3, 9)[axis], iota() + at
        start, end, owners = load(samples, first), load(samples, last), load(EDGE_CELLS, at)
        wanted, inside = owners & cells != 0, start > 0
        crossed, slot = inside ^ (end > 0), slot + where(inside, ints(LEAVING), 0)
        append(found.numbers, ALONG + count, start / (start - end), wanted & crossed)
        count = append(found.slots, count, slot, wanted & crossed)

        ours = vector_at(samples, STRIDE + first, STRIDE)
        theirs, toward = vector_at(samples, STRIDE + last, STRIDE), 1 - 2 * floats(inside)
        rise, both = hidden_rise(toward * ours[axis], toward * theirs[axis]), madd(ours, theirs, 1)
        grazing = 0.5 * tolerance * sqrt(maximum(dot(both, both) - both[axis] * both[axis], 0))
        doubt = 1.5 * rise > minimum(abs(start), abs(end)) + grazing
        doubt |= (rise > 0) & (dot(ours, theirs) < 0)  # Across a gap, the field may curve any way.
        doubt |= (minimum(dot(ours, ours), dot(theirs, theirs)) == 0) | (owners & steep != 0)
        doubted = append(suspects, doubted, slot, wanted & ~crossed & doubt)
    for at in range(0, count, WIDTH):
        store(found.numbers, LOW + at, floats(0))
        store(found.numbers, HIGH + at, floats(1))
    return count, doubted


@inline
def _noise(balls: Balls, brick: Brick) -> Lanes:
    noise = floats(_NOISE)
    for member in brick.members:
        if is_shaped(balls, unsigned(member)):
            x, y, z = offset_to(balls, unsigned(member), thrice(floats(brick.cell)), brick.origin)
            noise = maximum(noise, _BLUR * (abs(x) + abs(y) + abs(z)))
    return minimum(noise, SLACK)


@inline
def _witness(solid: Solid, brick: Brick, slot: Lanes, waiting: Lanes, least: float) -> Lanes:
    """A place on each edge that is not on its ends' side, or 0. It keeps the likelier half."""
    (start, way), inside = edge_of(slot), slot >= LEAVING
    middle, half, found, noise = floats(0.5), 0.25, floats(0), _noise(solid.balls, brick)
    while bits(waiting) and half > least:
        best, likelier = floats(0), middle
        for side in range(2):
            place = middle + (2 * side - 1) * half
            box = madd(start, way, place), madd(thrice(floats(1e-6)), way, half)
            low, high = field_range(solid, brick, box)
            low, high = within_bounds(solid, brick, box, low, high)
            high = where(inside, -low, high)
            best, likelier = maximum(best, high), where(high > best, place, likelier)
        level = probe(solid, brick, madd(start, way, likelier))[0]
        found = where(waiting & (where(inside, -level, level) > noise), likelier, found)
        waiting &= (best > 0) & (found == 0)
        middle, half = likelier, half / 2
    return found


@inline
def _solve(solid: Solid, brick: Brick, found: Crossings, at: int, count: int, close: float) -> None:
    slot, numbers = load(found.slots, at), found.numbers[at:]
    (start, way), leaving, waiting = edge_of(slot), slot >= LEAVING, iota() < count - at
    low, high, along = load(numbers, LOW), load(numbers, HIGH), load(numbers, ALONG)
    gradient = scaled(way, 1 - 2 * floats(leaving))
    for step in range(_MOST_STEPS):
        level, here = probe(solid, brick, madd(start, way, along))
        before, move = (level > 0) ^ ~leaving, -level / dot(here, way)
        low, high = where(before, along, low), where(before, high, along)
        # Within a thin gap, the gradient may be that of its other side.
        ours = where(leaving, -dot(here, way), dot(here, way)) > 0
        gradient, arrived = choose(waiting & ours, here, gradient), ours & (abs(move) < close)
        trusted = (along + move > low) & (along + move < high) & (step < 6 or step % 2 == 0)
        along = where(waiting, where(arrived | trusted, along + move, (low + high) / 2), along)
        waiting &= ~arrived & (high - low > 1e-7)
        if not bits(waiting):
            break
    along = clamp(along, load(numbers, LOW), load(numbers, HIGH))
    store(numbers, ALONG, along)
    store_vector(numbers, POINT, ROOM, madd(start, way, along))
    store_vector(numbers, NORMAL, ROOM, normalized(scaled(gradient, -1)))


@inline
def take_samples(solid: Solid, brick: Brick, corner: Vector, lattice: Vector, out: Array) -> None:
    """A sample's coordinates depend on no brick or level, so all agree on which side it is."""
    for at in range(0, SAMPLES, WIDTH):
        x, y, z = in_world(Brick(brick.members, corner, 1.0, False), vector_at(PLACES, at, SAMPLES))
        level, gradient = probe_world(solid, brick, madd(lattice, (x, y, z), brick.cell))
        store(out, at, level)
        store_vector(out, STRIDE + at, STRIDE, gradient)


@inline
def find_crossings(
    solid: Solid,
    brick: Brick,
    samples: Array,
    cells: int,
    steep: int,
    tolerance: float,
    twice: bool,
    found: Crossings,
) -> int:
    """Of the edges of these cells, and return their count. Sheets may hide in the `steep` ones."""
    suspects = stack(_SUSPECTS, np.int32)
    count, doubted = _bracket(samples, cells, steep, tolerance, found, suspects)
    for at in range(0, doubted * twice, WIDTH):
        slot = load(suspects, at)
        place = _witness(solid, brick, slot, iota() < doubted - at, 2e-6)
        count = _add(found, count, slot, (floats(0), place, place), place > 0)
        count = _add(found, count, slot ^ LEAVING, (place, floats(1), place), place > 0)
    store(found.slots, count, ints(0))
    for at in range(0, count, WIDTH):
        _solve(solid, brick, found, at, count, minimum(tolerance / 8, 0.01))
        owners = gather(EDGE_CELLS, load(found.slots, at) & LEAVING - 1)
        store(found.owners, at, where(iota() < count - at, owners, 0))
    return count
