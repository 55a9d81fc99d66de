"""Each vertex's cheapest half-edge collapse, by the quadric error metric.

The cost is Garland and Heckbert's: the squared distance to the planes that a vertex stands for.
A change of colour along the edge adds to it, as does blurring a seam, so that markings keep their
outlines. None is offered that would change the topology, or fold or flatten a triangle.
"""

import math
from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import vector_of
from metaballs.formulas.vectors import Vector, cross, dot
from metaballs.meshing.cleanup.geometry import (
    OneRings,
    between,
    face_normal,
    one_ring,
)

_XX, _XY, _XZ, _YY, _YZ, _ZZ, _X, _Y, _Z, _ONE, TERMS = range(11)
_EVENNESS = 1e-4
"""The cost of an edge's length, which keeps triangles on a flat face from growing into slivers."""
_COLOR = 0.1
"""The same, for each unit of the squared difference between the colours at its ends."""
_SEAM = 0.02
"""The least squared difference of colours round a vertex that is taken for a seam."""
_BLUR = 0.5
"""The cost of the square of the area by which a seam's triangles grow."""
_THINNEST = 1e-3
"""The least height of a new triangle, for each unit of its length, unless it replaces a thinner."""


class Work(NamedTuple):
    vertices: Array
    normals: Array
    colors: Array
    quadrics: Array
    """(V, 10), each measured from its own vertex, which keeps it exact far from the origin."""
    errors: Array
    """How far the surface round each vertex may have moved."""
    refused: Array
    """The cost of each vertex's last collapse that made triangles cross. Only dearer ones count."""
    stuck: Array
    """Whether each was found to have no collapse. It stays so until a neighbour collapses."""
    sides: Array
    """Those of a box that each vertex lies on, then a bit for a periodic rim. It leaves none."""


class Collapses(NamedTuple):
    """Each vertex's best collapse."""

    targets: Array
    costs: Array
    errors: Array


@inline
def _length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@kernel
def start_quadrics(start: int, stop: int, rings: OneRings, work: Work) -> None:
    for vertex in range(start, stop):
        sides, quadric = one_ring(rings, vertex), work.quadrics[vertex]
        for side in range(len(sides)):
            x, y, z = face_normal(work.vertices, vertex, sides[side, 0], sides[side, 1])
            size = _length((x, y, z))
            for term, product in enumerate((x * x, x * y, x * z, y * y, y * z, z * z)):
                quadric[term] += product / size


@inline
def _shifted(quadric: Array, offset: Vector) -> tuple[float, float, float, float]:
    """A quadric's last four terms, were it measured from this offset. The last is its value."""
    linear = quadric[_X], quadric[_Y], quadric[_Z]
    x = dot((quadric[_XX], quadric[_XY], quadric[_XZ]), offset) + linear[0]
    y = dot((quadric[_XY], quadric[_YY], quadric[_YZ]), offset) + linear[1]
    z = dot((quadric[_XZ], quadric[_YZ], quadric[_ZZ]), offset) + linear[2]
    return x, y, z, dot((x, y, z), offset) + dot(linear, offset) + quadric[_ONE]


@inline
def _keeps_topology(rings: OneRings, vertex: int, target: int) -> bool:
    ours, theirs, shared = one_ring(rings, vertex), one_ring(rings, target), 0
    for i in range(len(ours)):
        for j in range(len(theirs)):
            shared += ours[i, 0] == theirs[j, 0]
    return shared == 2 and len(ours) + len(theirs) > 6


@inline
def _least_height(vertices: Array, vertex: int, sides: Array) -> float:
    """Of the triangles round a vertex."""
    least = math.inf
    for side in range(len(sides)):
        u, v = between(vertices, vertex, sides[side, 0]), between(vertices, vertex, sides[side, 1])
        least = min(least, _length(cross(u, v)) / math.sqrt(max(dot(u, u), dot(v, v))))
    return least


@inline
def _shift(rings: OneRings, work: Work, vertex: int, target: int, most: float) -> float:
    """How far this collapse would move the surface: infinity if too far, or it spoils a face."""
    sides, offset = one_ring(rings, vertex), between(work.vertices, vertex, target)
    from_old = from_new = 0.0
    for side in range(len(sides)):
        b, c = sides[side, 0], sides[side, 1]
        if b != target and c != target:
            old, new = (
                face_normal(work.vertices, vertex, b, c),
                face_normal(work.vertices, target, b, c),
            )
            u, v = between(work.vertices, target, b), between(work.vertices, target, c)
            size, span = _length(new), max(dot(u, u), dot(v, v))
            outward = dot(new, vector_of(work.normals, target)) + dot(
                new, vector_of(work.normals, b)
            )
            thin = size <= _THINNEST * span
            if (
                (thin and size < math.sqrt(span) * _least_height(work.vertices, vertex, sides))
                or dot(old, new) < 0.2 * _length(old) * size
                or outward + dot(new, vector_of(work.normals, c)) <= 0
            ):
                return math.inf
            from_old = max(from_old, abs(dot(old, offset)) / _length(old))
            from_new = max(from_new, abs(dot(new, offset)) / size)
            if min(from_old, from_new) > most:
                return math.inf
    return min(from_old, from_new)


@inline
def _contrast(colors: Array, a: int, b: int) -> float:
    return dot(between(colors, a, b), between(colors, a, b))


@inline
def _blended(work: Work, a: int, b: int, c: int) -> float:
    """A triangle's area, times the contrast of its first corner with the others."""
    contrast = max(_contrast(work.colors, a, b), _contrast(work.colors, a, c))
    return contrast * _length(face_normal(work.vertices, a, b, c)) / 2


@inline
def _blur(work: Work, vertex: int, target: int, sides: Array) -> float:
    """How much this collapse adds to the area over which colours blend.

    A seam is sharp only while the triangles across it are thin, however short the edge that goes.
    """
    added = 0.0
    for side in range(len(sides)):
        b, c = sides[side, 0], sides[side, 1]
        added += _blended(work, target, b, c) - _blended(work, vertex, b, c)
    return max(added, 0.0)


@kernel
def find_collapses(
    start: int, stop: int, rings: OneRings, work: Work, most_error: float, collapses: Collapses
) -> None:
    for vertex in range(start, stop):
        sides, quadric, refused = (
            one_ring(rings, vertex),
            work.quadrics[vertex],
            work.refused[vertex],
        )
        area = quadric[_XX] + quadric[_YY] + quadric[_ZZ]
        best, target, on_seam = math.inf, -1, False
        for side in range(0 if work.stuck[vertex] else len(sides)):
            on_seam |= _contrast(work.colors, vertex, sides[side, 0]) > _SEAM
        while not work.stuck[vertex]:  # The checks cost most, so only the cheapest is checked.
            best, target = math.inf, -1
            for side in range(len(sides)):
                offset = between(work.vertices, vertex, sides[side, 0])
                span, stretch = (
                    dot(offset, offset),
                    _EVENNESS + _COLOR * _contrast(work.colors, vertex, sides[side, 0]),
                )
                cost, blur = _shifted(quadric, offset)[3] + area * stretch * span, 0.0
                if on_seam and cost < best:
                    blur = _blur(work, vertex, sides[side, 0], sides)
                    cost += _BLUR * blur * blur
                if refused < cost < best and blur * blur <= most_error * most_error * span:
                    best, target = cost, sides[side, 0]
            if target < 0:
                work.stuck[vertex] = True
                break
            error = work.errors[vertex]
            error += _shift(rings, work, vertex, target, most_error - error)
            stays = work.sides[vertex] & work.sides[target] == work.sides[vertex]
            if stays and error < most_error and _keeps_topology(rings, vertex, target):
                collapses.errors[vertex] = error
                break
            refused = best
        collapses.targets[vertex], collapses.costs[vertex] = target, best


@kernel
def absorb(rings: OneRings, work: Work, errors: Array, homes: Array) -> None:
    """Hand each collapsed vertex's quadric to its new home, and its error to its neighbours."""
    for vertex in range(len(homes)):
        target = homes[vertex]
        if target == vertex:
            continue
        for neighbor in one_ring(rings, vertex)[:, 0]:
            work.errors[neighbor] = max(work.errors[neighbor], errors[vertex])
            work.stuck[neighbor] = False
        ours, theirs = work.quadrics[vertex], work.quadrics[target]
        for term, amount in enumerate(_shifted(ours, between(work.vertices, vertex, target))):
            theirs[_X + term] += amount
        for term in range(_X):
            theirs[term] += ours[term]
