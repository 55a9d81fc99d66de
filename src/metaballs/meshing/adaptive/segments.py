"""The contour on the face between two leaves: which vertices it joins, and where it has a corner.

Each of the two leaves works this out for itself, by the same arithmetic, and so they agree.
"""

import math
from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import unsigned, vector_of
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.vectors import Vector, dot, madd
from metaballs.meshing.adaptive.edges import Vertices
from metaballs.meshing.adaptive.octree import Octree
from metaballs.meshing.adaptive.splitting import GAP, PLAIN
from metaballs.meshing.cleanup.geometry import between

SHARP = 0.82
"""Between normals with a smaller cosine than this, the surface has a sharp edge."""


class Face(NamedTuple):
    middle: Vector
    """Of the smaller leaf."""
    size: float
    axis: int
    drafted: bool
    """Whether it may be shared with a draft, whose contours have no corners."""


@inline
def cube_of(tree: Octree, leaf: int) -> tuple[Vector, float]:
    """Its middle and its size."""
    (x, y, z), size = vector_of(tree.corners, leaf >> 3), tree.cells[leaf >> 3]
    place = x + (leaf & 1) + 0.5, y + (leaf >> 1 & 1) + 0.5, z + (leaf >> 2 & 1) + 0.5
    return madd(tree.lattice, place, size), size


@inline
def face_between(tree: Octree, leaf: int, other: int) -> Face:
    (ours, size), (theirs, their_size) = (
        cube_of(tree, minimum(leaf, other)),
        cube_of(tree, maximum(leaf, other)),
    )
    x, y, z = abs(ours[0] - theirs[0]), abs(ours[1] - theirs[1]), abs(ours[2] - theirs[2])
    axis = 0 if x > maximum(y, z) else 1 if y > z else 2
    middle, size = (ours, size) if size <= their_size else (theirs, their_size)
    return Face(middle, size, axis, size == tree.coarsest)


@inline
def margin_of(size: float, tolerance: float) -> float:
    """How far a new vertex keeps from the sides of its face or its cell."""
    return minimum(GAP * size, tolerance / 8)


@inline
def _bearing(face: Face, point: Vector) -> float:
    u, v = (face.axis + 1) % 3, (face.axis + 2) % 3
    return math.atan2(point[v] - face.middle[v], point[u] - face.middle[u])


@inline
def pair_up(vertices: Vertices, face: Face, numbers: Array, ends: Array, partners: Array) -> None:
    """Pair several vertices on a face, by lines that do not cross. `ends` index the other two.

    Of those that are next to each other round the face, the pair whose tangent planes agree best
    goes first.
    """
    for n in range(1, len(ends)):
        end, at = ends[n], n
        bearing = _bearing(face, vector_of(vertices.points, numbers[end]))
        while at and _bearing(face, vector_of(vertices.points, numbers[ends[at - 1]])) > bearing:
            ends[at], at = ends[at - 1], at - 1
        ends[at] = end
    for count in range(len(ends), 0, -2):
        best, least = 0, math.inf
        for n in range(count):
            a, b = numbers[ends[n]], numbers[ends[(n + 1) % count]]
            offset = between(vertices.points, a, b)
            miss = abs(dot(vector_of(vertices.normals, a), offset))
            miss += abs(dot(vector_of(vertices.normals, b), offset))
            miss -= face.size * dot(vector_of(vertices.normals, a), vector_of(vertices.normals, b))
            if miss < least:
                best, least = n, miss
        first, second, kept = ends[best], ends[(best + 1) % count], 0
        partners[first], partners[second] = second, first
        for end in ends[:count]:
            ends[kept] = end
            kept += end != first and end != second


@inline
def is_hairpin(vertices: Vertices, a: int, b: int) -> bool:
    """Whether a straight line between two vertices would lie along an edge."""
    if abs(vertices.ways[unsigned(a)] - vertices.ways[unsigned(b)]) != 3:
        return False
    axis, offset = vertices.ways[a] % 3, between(vertices.points, a, b)
    return offset[(axis + 1) % 3] == 0 and offset[(axis + 2) % 3] == 0


@inline
def corner_between(vertices: Vertices, face: Face, a: int, b: int) -> tuple[bool, Vector]:
    """Where the tangents at two vertices meet within their face, and if the contour needs that."""
    u, v, hairpin = (face.axis + 1) % 3, (face.axis + 2) % 3, is_hairpin(vertices, a, b)
    start, offset = vector_of(vertices.points, a), between(vertices.points, a, b)
    ours, theirs = vector_of(vertices.normals, a), vector_of(vertices.normals, b)
    tolerance = minimum(vertices.tolerances[a], vertices.tolerances[b])
    turn, height = ours[u] * theirs[v] - ours[v] * theirs[u], dot(theirs, offset)
    meet = abs(turn) > 0.02 and height * dot(ours, offset) < 0 and face.size > PLAIN * tolerance
    meet &= not face.drafted
    x, y = offset[u] / 2, offset[v] / 2
    if meet:
        x, y = -ours[v] * height / turn, ours[u] * height / turn
    margin = margin_of(face.size, tolerance)
    reach = face.size / 2 - margin
    x = minimum(maximum(start[u] + x, face.middle[u] - reach), face.middle[u] + reach)
    y = minimum(maximum(start[v] + y, face.middle[v] - reach), face.middle[v] + reach)
    aside = abs((x - start[u]) * offset[v] - (y - start[v]) * offset[u])
    needed = hairpin or (meet and aside * aside > margin * margin * dot(offset, offset))
    z = start[face.axis]
    return needed, (z, x, y) if face.axis == 0 else (y, z, x) if face.axis == 1 else (x, y, z)
