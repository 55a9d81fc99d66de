"""What every change round a vertex must keep to: the tolerance, the markings and a length."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.simd import Lanes, bits, floats, iota, lane, lowest_bit
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.vectors import Vector, dot
from metaballs.meshing.adaptive.bricks import Brick
from metaballs.meshing.adaptive.gauge import Gauge, Leeway, brick_round, leeway_of
from metaballs.meshing.adaptive.rings import Rings
from metaballs.meshing.adaptive.stars import OWN, Point, drops, lanes_of
from metaballs.meshing.adaptive.straying import (
    AT_SAMPLES,
    CLEAR,
    SHARP,
    SMOOTH,
    STEPS,
    Search,
    is_bent,
    strays,
)
from metaballs.meshing.adaptive.surfaces import Surface

MOST_BOW = 1.4
"""In tolerances: how far the surface may bow from a triangle. Lifting shares that out."""
FARTHEST = 0.76
"""And how far a sample may be from the surface. The rest is for what lies between the samples."""
_CLOSE = 0.3
"""A crease that is too far from a triangle seldom leaves all its samples nearer than this."""
SMEAR = 0.01
"""The greatest squared difference between the markings at the ends of a new edge."""


class Rules(NamedTuple):
    markings: Array
    """(V, K) float32: colours and attributes, whose outlines should stay where they are."""
    frozen: Array
    """The vertices whose triangles must stay."""
    longest: float
    """Of a new edge."""
    lopsided: float
    """In tolerances. If the tangents at an edge's ends differ so, a crease may lie near one."""


class Work(NamedTuple):
    surface: Surface
    rules: Rules
    rings: Rings
    gauge: Gauge
    star: Array
    vertex: int
    """Whose star it is."""


@inline
def too_long(work: Work, edge: Vector) -> Lanes:
    return dot(edge, edge) > (work.rules.longest / work.surface.tolerances[work.vertex]) ** 2


@inline
def surroundings(work: Work, count: int) -> Brick:
    """The field round the star, in its own lengths."""
    middle, tolerance = (
        vector_of(work.surface.vertices, work.vertex),
        work.surface.tolerances[work.vertex],
    )
    rim = lanes_of(work.star, OWN).place
    return brick_round(work.gauge, middle, np.float64(tolerance), rim, iota() < count)


@inline
def measure(
    work: Work, brick: Brick, count: int, apex: Point, b: Point, c: Point, excused: int
) -> Leeway:
    """A fan, where the first `count` lanes of `b` are the star's rim. One lane's edge is old."""
    room, corners = FARTHEST * minimum(apex.tolerance, b.tolerance), (apex.place, b.place, c.place)
    rooms = where(iota() == excused, np.inf, room), room
    return leeway_of(work.gauge.solid, brick, corners, count, rooms)


@inline
def doubtful(work: Work, heights: Lanes, count: int) -> int:
    """The triangles of a fan with a sample that is not close. Each shares an edge with the next."""
    off = bits((heights > _CLOSE * lanes_of(work.star, OWN).tolerance) & (iota() < count))
    return off | off >> 1 | (off & 1) << count - 1


@inline
def _one(places: Vector, n: int) -> Vector:
    return floats(lane(places[0], n)), floats(lane(places[1], n)), floats(lane(places[2], n))


@inline
def _skew(a: Point, b: Point) -> Lanes:
    first, second = drops(a, b)
    return abs(first - second)


@inline
def strays_at_crease(work: Work, brick: Brick, chosen: int, a: Point, b: Point, c: Point) -> bool:
    """Whether any of the chosen triangles does. `measure` has too few samples to tell."""
    bent = bits(is_bent(a.normal, b.normal, c.normal))
    chosen &= bent | bits(maximum(_skew(a, b), _skew(a, c)) > work.rules.lopsided)
    rooms = AT_SAMPLES * minimum(minimum(a.tolerance, b.tolerance), c.tolerance)
    doubt = SHARP if bent else SMOOTH
    while chosen:
        n = lowest_bit(chosen)
        u, v, w = _one(a.place, n), _one(b.place, n), _one(c.place, n)
        if strays(
            work.gauge.solid,
            brick,
            u,
            v,
            w,
            Search(np.float64(lane(rooms, n)), doubt, STEPS, CLEAR),
        ):
            return True
        chosen &= chosen - 1
    return False


@inline
def too_far(leeway: Leeway) -> int:
    return bits(minimum(leeway.up, leeway.down) < 0)


@inline
def smears(markings: Array, a: int, b: int) -> bool:
    contrast = 0.0
    for column in range(markings.shape[1]):
        contrast += (markings[unsigned(a), column] - markings[unsigned(b), column]) ** 2
    return contrast > SMEAR
