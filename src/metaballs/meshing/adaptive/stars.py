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
from metaballs.compute.simd import WIDTH, Lanes
from metaballs.formulas.ops import Real, maximum, minimum
from metaballs.formulas.vectors import Vector, cross, dot, madd
from metaballs.meshing.adaptive.surfaces import Surface

_ROW = 2 * WIDTH
STAR = 8 * _ROW
"""The room that a star takes."""
BEFORE, OWN, AFTER, MIDDLE = 0, 1, 2, _ROW - 1
"""Where each lane's neighbour is, with the ones before and after it, and the vertex itself."""

_THINNEST = 2e-3
"""The least height of a new triangle, for each unit of its length."""


class Point(NamedTuple):
    place: Vector
    normal: Vector
    lift: Real
    tolerance: Real


@inline
def _put(surface: Surface, vertex: int, middle: int, scale: float, star: Array, at: int) -> None:
    for axis in range(3):
        offset = surface.vertices[vertex, axis] - surface.vertices[middle, axis]
        star[axis * _ROW + at] = offset * scale
        star[(3 + axis) * _ROW + at] = surface.normals[vertex, axis]
    star[6 * _ROW + at] = surface.lifts[vertex] * scale
    star[7 * _ROW + at] = min(surface.tolerances[vertex] * scale, 1)


@inline
def load_star(surface: Surface, middle: int, ring: Array, star: Array) -> None:
    """`ring` has at most `WIDTH` neighbours, counter-clockwise."""
    scale = np.float32(1) / surface.tolerances[unsigned(middle)]
    _put(surface, unsigned(middle), unsigned(middle), scale, star, MIDDLE)
    for n in range(len(ring)):
        _put(surface, unsigned(ring[n]), unsigned(middle), scale, star, OWN + n)
    for row in range(0, STAR, _ROW):
        star[row], star[unsigned(row + OWN + len(ring))] = (
            star[unsigned(row + len(ring))],
            star[row + OWN],
        )


@inline
def one_of(star: Array, at: int) -> Point:
    s = star[unsigned(at) :]
    place, normal = (s[0], s[_ROW], s[2 * _ROW]), (s[3 * _ROW], s[4 * _ROW], s[5 * _ROW])
    return Point(place, normal, s[6 * _ROW], s[7 * _ROW])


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
