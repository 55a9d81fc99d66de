"""Normals that are split at creases, so that triangles are shaded as a curved surface."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.searching import place_of
from metaballs.compute.threads import parallel_for
from metaballs.compute.union_find import root_of
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized, scaled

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


class _Fan(NamedTuple):
    """Room for the corners round one vertex."""

    normals: Array
    """Each face's, and its weight."""
    sectors: Array
    """For union-find."""
    places: Array
    """For each vertex of the mesh, the key of the corner whose first edge leads to it."""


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
def _note_corners(mesh: _Mesh, keys: Array, fan: _Fan) -> None:
    """Weighed by area and angle, a quad counts the same whichever way it is halved."""
    for at in range(len(keys)):
        face, corner = divmod(keys[at] & _CORNER, 3)
        here, ahead = vector_of(mesh.points, keys[at] >> 32), mesh.faces[face, corner - 2]
        u = minus(vector_of(mesh.points, ahead), here)
        v = minus(vector_of(mesh.points, mesh.faces[face, corner - 1]), here)
        normal = cross(u, v)
        size, along = math.sqrt(dot(normal, normal)) + 1e-30, dot(u, v)
        x, y, z = scaled(normal, 1 / size)
        angle = 1 - along / (size + abs(along))  # It is near enough, and 1 for a right angle.
        row, fan.sectors[at], fan.places[ahead] = fan.normals[at], at, keys[at]
        row[0], row[1], row[2], row[3] = x, y, z, size * angle


@inline
def _join_sectors(mesh: _Mesh, keys: Array, cosine: float, fan: _Fan) -> None:
    """Of one vertex's corners, those whose faces share an edge that is no crease."""
    for at in range(len(keys)):
        face, corner = divmod(keys[at] & _CORNER, 3)
        other = place_of(keys, 0, len(keys), fan.places[mesh.faces[face, corner - 1]])
        if other >= 0 and dot(vector_of(fan.normals, at), vector_of(fan.normals, other)) >= cosine:
            fan.sectors[root_of(fan.sectors, at)] = root_of(fan.sectors, other)
    for at in range(len(keys)):
        fan.sectors[at] = root_of(fan.sectors, at)


@kernel
def _split_normals(mesh: _Mesh, keys: Array, cosine: float, fan: _Fan, out: Array) -> None:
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
            _note_corners(mesh, keys[start:stop], fan)
            _join_sectors(mesh, keys[start:stop], cosine, fan)
        own, sector = vector_of(fan.normals, at - start), fan.sectors[at - start]
        given = vector_of(mesh.normals, keys[at] >> 32)
        normal, creased = madd((0.0, 0.0, 0.0), own, 1e-20), dot(own, given) < max(cosine, _ASTRAY)
        for other in range(0, stop - start, 1 + (stop - start) // 64):
            theirs, n = vector_of(fan.normals, other), unsigned(other)
            joined = dot(own, theirs) >= (_WIDEST if fan.sectors[n] == sector else cosine)
            normal = madd(normal, theirs, np.float64(fan.normals[n, 3]) * joined)
            creased |= not joined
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
    fan = _Fan(np.empty((len(keys), 4), np.float32), np.empty_like(keys), np.full(len(marks), -1))
    _split_normals(mesh, keys, math.cos(angle), fan, more := np.empty((len(keys), 3), np.float32))
    rows[keys & _CORNER] = np.arange(len(keys)) + len(marks)
    return more, frozen(rows.reshape(-1, 3))
