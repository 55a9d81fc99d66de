"""A vertex and its neighbours in SIMD lanes, and how well triangles among them fit the surface.

Each vertex knows the true surface's normal, and how far it is lifted off that. So the two ends of
an edge tell how far the surface bows away from it, with no need of the field or of earlier meshes.
Places are measured from the middle vertex, in its tolerances.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, unsigned
from metaballs.compute.simd import WIDTH, Lanes, floats
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.vectors import Vector, cross, dot, madd
from metaballs.meshing.adaptive.surfaces import Surface

_ROW = 3 * WIDTH
STAR = 8 * _ROW
"""The room that a star takes. It has the ring twice over, so that a load can start anywhere."""
BEFORE, OWN, AFTER, MIDDLE = 0, 1, 2, _ROW - 1
"""Where each lane's neighbour is, with the ones before and after it, and the vertex itself."""

_THINNEST = 2e-3
"""The least height of a new triangle, for each unit of its length."""


class Point(NamedTuple):
    place: Vector
    normal: Vector
    lift: Lanes
    tolerance: Lanes


@inline
def _put(surface: Surface, vertex: int, middle: int, star: Array, at: int, again: int) -> None:
    scale = np.float32(1) / surface.tolerances[middle]
    for axis in range(3):
        offset = surface.vertices[vertex, axis] - surface.vertices[middle, axis]
        star[axis * _ROW + at] = star[axis * _ROW + again] = offset * scale
        row = (3 + axis) * _ROW
        star[row + at] = star[row + again] = surface.normals[vertex, axis]
    star[6 * _ROW + at] = star[6 * _ROW + again] = surface.lifts[vertex] * scale
    tolerance = minimum(surface.tolerances[vertex] * scale, np.float32(1))
    star[7 * _ROW + at] = star[7 * _ROW + again] = tolerance


@inline
def load_star(surface: Surface, vertex: int, ring: Array, star: Array) -> None:
    """`ring` has at most `WIDTH` neighbours, counter-clockwise."""
    middle, count = unsigned(vertex), len(ring)
    _put(surface, middle, middle, star, unsigned(MIDDLE), unsigned(MIDDLE))
    for n in range(count):
        again = BEFORE if n == count - 1 else OWN + n + count
        _put(surface, unsigned(ring[n]), middle, star, unsigned(OWN + n), unsigned(again))


@inline
def one_of(star: Array, at: int) -> Point:
    """In every lane."""
    s = star[unsigned(at) :]
    place = floats(s[0]), floats(s[_ROW]), floats(s[2 * _ROW])
    normal = floats(s[3 * _ROW]), floats(s[4 * _ROW]), floats(s[5 * _ROW])
    return Point(place, normal, floats(s[6 * _ROW]), floats(s[7 * _ROW]))


@inline
def lanes_of(star: Array, at: int) -> Point:
    place = load(star, at), load(star, at + _ROW), load(star, at + 2 * _ROW)
    normal = load(star, at + 3 * _ROW), load(star, at + 4 * _ROW), load(star, at + 5 * _ROW)
    return Point(place, normal, load(star, at + 6 * _ROW), load(star, at + 7 * _ROW))


@inline
def offset(start: Point, end: Point) -> Vector:
    return madd(end.place, start.place, np.float32(-1))


@inline
def drops(a: Point, b: Point) -> tuple[Lanes, Lanes]:
    """How far each end of an edge lies below the other's tangent plane."""
    edge, rise = offset(a, b), b.lift - a.lift
    return rise - dot(edge, a.normal), dot(edge, b.normal) - rise


@inline
def bow(a: Point, b: Point) -> Lanes:
    """How far the surface is from an edge, in its own tolerance, by the cubic through its ends."""
    first, second = drops(a, b)
    return (abs(first + second) / 8 + abs(first - second) / 20) / minimum(a.tolerance, b.tolerance)


@inline
def shaped_normal(a: Point, b: Point, c: Point) -> tuple[Vector, Lanes]:
    """A triangle's normal, and whether it is broad enough and faces as the surface does."""
    u, v, w = offset(a, b), offset(a, c), offset(b, c)
    normal, outward = cross(u, v), madd(madd(b.normal, c.normal, 1), a.normal, 1)
    size, facing = dot(normal, normal), dot(normal, outward)
    least = _THINNEST * maximum(maximum(dot(u, u), dot(v, v)), dot(w, w))
    return normal, (size > least * least) & (
        facing * abs(facing) > 0.3 * size * dot(outward, outward)
    )
