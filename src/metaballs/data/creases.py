"""Normals that are split at creases, so that triangles are shaded as a curved surface."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.threads import parallel_for
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized

CREASE, ROUGH_CREASE = 32.0, 60.0
"""In degrees, the angle between faces past which they are shaded apart: of a part or a mesh, and
of a mesh from a grid, which is coarse where it is curved."""
_ASTRAY = 0.88
"""The least cosine between a face and its vertex's normal at which that normal may be kept."""
_GRAIN = 1 << 15


class _Mesh(NamedTuple):
    points: Array
    faces: Array
    normals: Array


@inline
def _face_normal(mesh: _Mesh, face: int) -> Vector:
    a, b, c = vector_of(mesh.faces, face)
    first = vector_of(mesh.points, a)
    return cross(minus(vector_of(mesh.points, b), first), minus(vector_of(mesh.points, c), first))


@kernel
def _mark_creases(start: int, stop: int, mesh: _Mesh, cosine: float, marks: Array) -> None:
    """The vertices that have a face which turns so far from their normal."""
    for face in range(start, stop):
        normal = normalized(_face_normal(mesh, face))
        for vertex in mesh.faces[face]:
            if dot(normal, vector_of(mesh.normals, vertex)) < cosine:
                marks[vertex] = True


@kernel
def _split_normals(mesh: _Mesh, keys: Array, cosine: float, out: Array) -> None:
    """Each corner's normal, from the faces at its vertex that no crease parts from its own.

    Where there is no crease after all, the vertex keeps its normal.
    The keys are sorted, and each has a vertex above 32 bits for a corner.
    """
    start = stop = 0
    for at in range(len(keys)):
        if at == stop:
            start = at
            while stop < len(keys) and keys[stop] >> 32 == keys[at] >> 32:
                stop += 1
        own = normalized(_face_normal(mesh, unsigned(keys[at]) // 3))
        given = vector_of(mesh.normals, keys[at] >> 32)
        normal, creased = madd((0.0, 0.0, 0.0), own, 1e-20), dot(own, given) < max(cosine, _ASTRAY)
        for other in keys[start : stop : 1 + (stop - start) // 64]:
            theirs = _face_normal(mesh, unsigned(other) // 3)
            if dot(own, theirs) >= cosine * math.sqrt(dot(theirs, theirs)):
                normal = madd(normal, theirs, 1.0)
            else:
                creased = True
        normal = normal if creased else madd((0.0, 0.0, 0.0), given, 1.0)
        out[at, 0], out[at, 1], out[at, 2] = normalized(normal)


def split_normals(
    points: Array, faces: Array, normals: Array, crease: float
) -> tuple[Array, Array]:
    """More normals, to follow the vertices' own, and each corner's row among them all.

    Points and normals are float32. A vertex whose normal is 0 always gets new ones.
    """
    mesh, angle = _Mesh(points, faces, normals), math.radians(crease)
    marks, rows = np.zeros(len(normals), bool), faces.flatten()
    job = mesh, math.cos(angle / 2), marks
    parallel_for(lambda start, stop: _mark_creases(start, stop, *job), len(faces), _GRAIN)
    corners = np.flatnonzero(marks[rows])
    keys = np.sort(rows[corners].astype(np.int64) << 32 | corners)
    _split_normals(mesh, keys, math.cos(angle), more := np.empty((len(keys), 3), np.float32))
    rows[keys & 0xFFFFFFFF] = np.arange(len(keys)) + len(marks)
    return more, frozen(rows.reshape(-1, 3))
