"""What every change round a vertex must keep to: the tolerance, the markings and a length."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import unsigned
from metaballs.compute.simd import Lanes, bits, iota
from metaballs.formulas.ops import minimum, where
from metaballs.formulas.vectors import Vector, dot
from metaballs.meshing.adaptive.gauge import ALL, FEW, Gauge, Leeway, leeway_of
from metaballs.meshing.adaptive.rings import (
    Rings,
)
from metaballs.meshing.adaptive.stars import Point, drops
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import row

MOST_BOW = 1.4
"""In tolerances: how far the surface may bow from a triangle. Lifting shares that out."""
FARTHEST = 0.8
"""And how far a sample may be from the surface. The rest is for what lies between the samples."""
_LOPSIDED = 4.0
"""In tolerances. If the tangents at an edge's ends differ so, a crease may lie near one of them."""
_SMEAR = 0.01
"""The greatest squared difference between the markings at the ends of a new edge."""


class Rules(NamedTuple):
    markings: Array
    """(V, K) float32: colours and attributes, whose outlines should stay where they are."""
    frozen: Array
    """The vertices whose triangles must stay."""
    longest: float
    """Of a new edge."""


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
def measure(work: Work, count: int, apex: Point, b: Point, c: Point, excused: int) -> Leeway:
    """A fan, where the first `count` lanes of `b` are the star's rim. One lane's edge is old."""
    surface, used, (first, second) = work.surface, iota() < count, drops(apex, b)
    middle, tolerance = row(surface.vertices, work.vertex), float(surface.tolerances[work.vertex])
    room, corners = FARTHEST * minimum(apex.tolerance, b.tolerance), (apex.place, b.place, c.place)
    rooms = where(iota() == excused, np.inf, room), room
    samples = ALL if bits(used & (abs(first - second) > _LOPSIDED)) else FEW
    return leeway_of(work.gauge, middle, tolerance, corners, used, rooms, samples)


@inline
def too_far(leeway: Leeway) -> int:
    return bits(minimum(leeway.up, leeway.down) < 0)


@inline
def smears(markings: Array, a: int, b: int) -> bool:
    contrast = 0.0
    for column in range(markings.shape[1]):
        contrast += (markings[unsigned(a), column] - markings[unsigned(b), column]) ** 2
    return contrast > _SMEAR
