"""Normals that are split at creases, so that triangles are shaded as a curved surface."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import vector_of
from metaballs.compute.searching import place_of
from metaballs.compute.threads import parallel_for
from metaballs.compute.union_find import root_of
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized

CREASE, ROUGH_CREASE = 32.0, 60.0
"""In degrees, the angle between faces past which they are shaded apart: of a part or a mesh, and
of a mesh from a grid, which is coarse where it is curved."""
_ASTRAY = 0.88
"""The least cosine between a face and its vertex's normal at which that normal may be kept."""
_WIDEST = 0.5
"""The least cosine between two faces of a sector, which slivers may carry round a crease."""
_GRAIN, _CORNER = 1 << 15, 0xFFFFFFFF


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


@inline
def _join_sectors(mesh: _Mesh, keys: Array, cosine: float, places: Array, sectors: Array) -> None:
    """Of one vertex's corners, those whose faces share an edge that is no crease."""
    for at in range(len(keys)):
        corner = keys[at] & _CORNER
        sectors[at], places[mesh.faces[corner // 3, (corner + 1) % 3]] = at, keys[at]
    for at in range(len(keys)):
        corner = keys[at] & _CORNER
        key = places[mesh.faces[corner // 3, (corner + 2) % 3]]
        if key >> 32 == keys[at] >> 32:
            own, theirs = _face_normal(mesh, corner // 3), _face_normal(mesh, (key & _CORNER) // 3)
            if dot(normalized(own), normalized(theirs)) >= cosine:
                sectors[root_of(sectors, at)] = root_of(sectors, place_of(keys, 0, len(keys), key))


@kernel
def _split_normals(
    mesh: _Mesh, keys: Array, cosine: float, places: Array, sectors: Array, out: Array
) -> None:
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
            _join_sectors(mesh, keys[start:stop], cosine, places, sectors)
        own = normalized(_face_normal(mesh, (keys[at] & _CORNER) // 3))
        given, sector = vector_of(mesh.normals, keys[at] >> 32), root_of(sectors, at - start)
        normal, creased = madd((0.0, 0.0, 0.0), own, 1e-20), dot(own, given) < max(cosine, _ASTRAY)
        for other in range(start, stop, 1 + (stop - start) // 64):
            theirs = _face_normal(mesh, (keys[other] & _CORNER) // 3)
            least = _WIDEST if root_of(sectors, other - start) == sector else cosine
            if dot(own, theirs) >= least * math.sqrt(dot(theirs, theirs)):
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
    more, room = np.empty((len(keys), 3), np.float32), np.full(len(marks), -1)
    _split_normals(mesh, keys, math.cos(angle), room, np.empty_like(keys), more)
    rows[keys & _CORNER] = np.arange(len(keys)) + len(marks)
    return more, frozen(rows.reshape(-1, 3))
