"""What every change round a vertex must keep to: the tolerance, the markings and a length."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import unsigned
from metaballs.compute.simd import Lanes, bits, iota
from metaballs.formulas.ops import maximum
from metaballs.formulas.vectors import Vector, dot
from metaballs.meshing.adaptive.gauge import Gauge, Heights, heights_of
from metaballs.meshing.adaptive.rings import (
    Rings,
)
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import row

MOST_BOW = 1.4
"""In tolerances: how far the surface may bow from a triangle. Lifting shares that out."""
FARTHEST = 0.8
"""And how far a sample may be from the surface. The rest is for what lies between the samples."""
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
def measure(work: Work, count: int, apex: Vector, b: Vector, c: Vector) -> Heights:
    """The triangles of a fan, where the first `count` lanes of `b` are the star's rim."""
    middle, tolerance = (
        row(work.surface.vertices, work.vertex),
        work.surface.tolerances[work.vertex],
    )
    return heights_of(work.gauge, middle, float(tolerance), (apex, b, c), iota() < count)


@inline
def too_far(heights: Heights, tolerances: Lanes) -> tuple[int, int]:
    """Masks of the first edges, and of the triangles."""
    farthest = FARTHEST * tolerances
    return bits(maximum(-heights.lowest, heights.highest) > farthest), bits(
        abs(heights.centers) > farthest
    )


@inline
def smears(markings: Array, a: int, b: int) -> bool:
    contrast = 0.0
    for column in range(markings.shape[1]):
        contrast += (markings[unsigned(a), column] - markings[unsigned(b), column]) ** 2
    return contrast > _SMEAR
