"""What the clean-up passes share: vectors, and the one-ring of triangles round each vertex."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, inline_view, kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.threads import parallel_for
from metaballs.formulas.vectors import Vector, cross

RUN = 1 << 15
"""Vertices to a job."""


@inline
def row(array: Array, index: int) -> Vector:
    return array[unsigned(index), 0], array[unsigned(index), 1], array[unsigned(index), 2]


@inline
def between(points: Array, start: int, end: int) -> Vector:
    a, b = row(points, start), row(points, end)
    return b[0] - a[0], b[1] - a[1], b[2] - a[2]


@inline
def face_normal(points: Array, a: int, b: int, c: int) -> Vector:
    """A triangle's normal, as long as twice its area."""
    return cross(between(points, a, b), between(points, a, c))


class OneRings(NamedTuple):
    starts: Array
    sides: Array
    """(3F, 2): the far side of each triangle at each vertex. Each neighbour starts one side."""


@inline_view
def one_ring(rings: OneRings, vertex: int) -> Array:
    return rings.sides[rings.starts[unsigned(vertex)] : rings.starts[unsigned(vertex) + 1]]


@kernel
def _fill_rings(faces: Array, rings: OneRings) -> None:
    cursors = rings.starts[1:]
    for vertex in faces.flat:
        cursors[unsigned(vertex)] += 1
    total = 0
    for vertex in range(len(cursors)):
        cursors[vertex], total = total, total + cursors[vertex]
    for face in range(len(faces)):
        a, b, c = row(faces, face)
        for _ in range(3):
            at = cursors[unsigned(a)]
            cursors[unsigned(a)] += 1
            rings.sides[at, 0], rings.sides[at, 1] = b, c
            a, b, c = b, c, a


def one_rings_of(faces: Array, count: int) -> OneRings:
    rings = OneRings(np.zeros(count + 1, np.int64), np.empty((faces.size, 2), np.int32))
    _fill_rings(faces, rings)
    return rings


@kernel
def _touching(start: int, stop: int, faces: Array, marked: Array, out: Array) -> None:
    for face in range(start, stop):
        out[face] = marked[faces[face, 0]] | marked[faces[face, 1]] | marked[faces[face, 2]]


def faces_touching(faces: Array, marked: Array) -> Array:
    """A mask of the faces that have any of the marked vertices."""
    out = np.empty(len(faces), bool)
    parallel_for(
        lambda start, stop: _touching(start, stop, faces, marked, out), len(faces), 16 * RUN
    )
    return out


def find_caps(vertices: Array, normals: Array) -> tuple[Array, Array]:
    """A mask of the vertices on caps, and the box whose sides those are."""
    capped, box = np.zeros(len(vertices), bool), bounding_box(vertices)
    for (end, axis), side in np.ndenumerate(box):
        flat = (vertices[:, axis] == side) & (normals[:, axis] == 2 * end - 1)
        if np.count_nonzero(flat) > 2:
            capped |= vertices[:, axis] == side
        else:
            box[end, axis] = (2 * end - 1) * np.inf
    return capped, box
