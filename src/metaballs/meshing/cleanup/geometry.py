"""What the clean-up passes share: vectors, and the one-ring of triangles round each vertex."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, inline_view, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.threads import parallel_for
from metaballs.formulas.vectors import Vector, cross

RUN = 1 << 15
"""Vertices to a job."""
_FLAT = 1e-6
"""How far a cap may be out of its plane, as a share of the mesh's size."""


@inline
def between(points: Array, start: int, end: int) -> Vector:
    a, b = vector_of(points, start), vector_of(points, end)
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
        a, b, c = vector_of(faces, face)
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


def find_caps(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """Caps are the faces that lie in a side of the mesh's box, such as a flat base.

    Return a bit for each side in which a vertex has one, and the box, which is open elsewhere.
    """
    sides, box = np.zeros(len(vertices), np.uint8), bounding_box(vertices)
    slack = _FLAT * np.ptp(box, axis=0).max()
    for (end, axis), side in np.ndenumerate(box):
        near = abs(vertices[:, axis] - side) <= slack
        some = faces[near[faces[:, 0]]] if np.count_nonzero(near) > 2 else faces[:0]
        sides[caps := some[near[some].all(axis=1)]] |= 1 << 2 * axis + end
        if not len(caps):
            box[end, axis] = (2 * end - 1) * np.inf
    return sides, box
