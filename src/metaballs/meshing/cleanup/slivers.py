"""Sliver repair: a local search that leaves every new face clear of the others.

A cut may pass as near to a vertex, or to another sheet, as it likes, and rounding to float32 would
then flatten triangles or make them cross. Each vertex of such a face is merged into a very near
neighbour, or moved by some parts in a million of its coordinates. A change is kept only if it
leaves the faces round the vertex less crowded, and none goes through a flat base.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, kernel, subroutine
from metaballs.compute.memory import vector_of
from metaballs.compute.morton import morton_order
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.formulas.vectors import dot
from metaballs.meshing.cleanup.clearance import (
    GONE,
    Surface,
    crowding,
    faces_near,
    refit,
    thinness,
)
from metaballs.meshing.cleanup.geometry import between
from metaballs.meshing.cleanup.intersections import build_bvh

NEW = 0
"""The source of a face that is not one of an input's own."""

_REACHES = np.geomspace(2, 64, 24)
"""How far a vertex may go in each round, in least heights."""
_MOVES = 24
"""How many places a vertex tries in a round."""


class _Scratch(NamedTuple):
    """Each has room for every face."""

    near: Array
    star: Array
    corners: Array


def least_height(vertices: Array, cell: float) -> float:
    """Four steps of float32, or less for a mesh that float32 could never hold."""
    return min(2.0**-21 * float(abs(vertices).max()), cell / 1024)


@kernel
def _mark_crowded(
    surface: Surface, suspects: Array, sources: Array, near: Array, out: Array
) -> None:
    """Two faces from one source are as that source had them, and are not tested."""
    for face in suspects:
        corners, new = vector_of(surface.faces, face), sources[face] == NEW
        if corners[0] == GONE:
            continue
        if new and thinness(surface, face):
            out[face] = True
        for other in near[: faces_near(surface, corners, surface.clearance, near)]:
            if (new or sources[other] != sources[face]) and crowding(surface, face, other):
                out[face] = out[other] = True


@subroutine
def _cost(surface: Surface, star: Array, reach: float, limit: float, near: Array) -> float:
    """How thin and crowded these faces are. It stops counting at the limit."""
    cost = 0.0
    for face in star:
        if surface.faces[face, 0] != GONE:
            cost += thinness(surface, face)
    for face in star:
        corners = vector_of(surface.faces, face)
        if cost < limit and corners[0] != GONE:
            for other in near[: faces_near(surface, corners, reach + surface.clearance, near)]:
                cost += crowding(surface, face, other)
    return cost


@inline
def _has(faces: Array, face: int, vertex: int) -> bool:
    return faces[face, 0] == vertex or faces[face, 1] == vertex or faces[face, 2] == vertex


@inline
def _following(faces: Array, face: int, vertex: int) -> int:
    a, b, c = vector_of(faces, face)
    return b if a == vertex else c if b == vertex else a


@subroutine
def _list_star(surface: Surface, vertex: int, out: Array) -> int:
    """List the faces round a vertex. Return how many."""
    size = 0
    for face in out[: faces_near(surface, (vertex, vertex, vertex), surface.clearance, out)]:
        if _has(surface.faces, face, vertex):
            out[size], size = face, size + 1
    return size


@subroutine
def _collapse(
    surface: Surface, vertex: int, star: Array, reach: float, cost: float, scratch: _Scratch
) -> bool:
    """Into the first near neighbour that keeps the surface manifold and lowers the cost."""
    faces, near, before = surface.faces, scratch.near, scratch.corners
    for leading in star:
        target = _following(faces, leading, vertex)
        edge = between(surface.vertices, vertex, target)
        if dot(edge, edge) > reach * reach:
            continue
        theirs, common = near[: _list_star(surface, target, near)], 0
        for a in star:
            for b in theirs:
                common += _following(faces, a, vertex) == _following(faces, b, target)
        if common != 2 or len(star) + len(theirs) == 6:
            continue
        for n, face in enumerate(star):
            gone = _has(faces, face, target)
            for at in range(3):
                corner = before[n, at] = faces[face, at]
                faces[face, at] = GONE if gone else target if corner == vertex else corner
        if _cost(surface, star, reach, cost, near) < cost:
            return True
        for n, face in enumerate(star):
            faces[face, 0], faces[face, 1], faces[face, 2] = vector_of(before, n)
    return False


@kernel
def _relieve(
    surface: Surface,
    crowded: Array,
    steps: Array,
    reach: float,
    box: Array,
    scratch: _Scratch,
    changed: Array,
) -> None:
    """Each vertex collapses, or else takes the best of the steps, if any does better than none."""
    near, vertices = scratch.near, surface.vertices
    for vertex in crowded:
        star = scratch.star[: _list_star(surface, vertex, scratch.star)]
        cost = _cost(surface, star, 0.0, 1e300, near)
        if not cost:
            continue
        if not _collapse(surface, vertex, star, reach, cost, scratch):
            home = best = vector_of(vertices, vertex)
            for step in steps:
                for axis in range(3):
                    place = home[axis] + step[axis]
                    vertices[vertex, axis] = min(max(place, box[0, axis]), box[1, axis])
                trial = _cost(surface, star, reach, cost, near)
                if trial < cost:
                    cost, best = trial, vector_of(vertices, vertex)
                if not cost:
                    break
            vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2] = best
        for face in star:
            if surface.faces[face, 0] != GONE:
                refit(surface, face)
                changed[face] = True


def _crowded(surface: Surface, suspects: Array, sources: Array) -> Array:
    out = np.zeros(len(surface.faces), bool)
    parallel_for(
        lambda start, stop: _mark_crowded(
            surface, suspects[start:stop], sources, np.empty(len(out), np.int64), out
        ),
        len(suspects),
        1024,
    )
    return np.flatnonzero(out)


def without_slivers(mesh: MeshData, sources: Array, height: float, most: float) -> MeshData | None:
    """The mesh with its new faces clear of all others, or None if the search is stuck.

    `sources` says of each face that it is `NEW`, or whole from input 1 or 2. With more than `most`
    crowded faces, there is no search.
    """
    if not len(mesh.faces):
        return mesh
    vertices, random = mesh.vertices.copy(), np.random.default_rng(0)
    order = morton_order(vertices.take(mesh.faces[:, 0], axis=0))
    faces, sources, box = mesh.faces.take(order, axis=0), sources[order], bounding_box(vertices)
    # Rounding to float32 brings two points nearer by less than half of the least height.
    surface = Surface(vertices, faces, build_bvh(vertices, faces), tuple(vertices[0]), height / 2)
    larger = 1 + (np.count_nonzero(sources == 2) > np.count_nonzero(sources == 1))
    crowded = _crowded(surface, np.flatnonzero(sources != larger), sources)
    if not len(crowded):
        return mesh
    if len(crowded) > most:
        return None
    scratch = _Scratch(
        np.empty(len(faces), np.int64), np.empty(len(faces), np.int64), np.empty_like(faces)
    )
    for reach in height * _REACHES:
        steps = random.normal(size=(_MOVES, 3))
        lengths = np.geomspace(height / 2, reach, _MOVES)
        steps *= (lengths / np.linalg.norm(steps, axis=1))[:, None]
        corners, changed = np.unique(faces[crowded]).astype(np.int64), np.zeros(len(faces), bool)
        _relieve(surface, random.permutation(corners), steps, reach, box, scratch, changed)
        suspects = np.flatnonzero(changed)
        sources[suspects] = NEW
        if not len(crowded := _crowded(surface, suspects, sources)):
            faces, used = faces.compress(faces[:, 0] != GONE, axis=0), np.zeros(len(vertices), bool)
            used[faces] = True
            return mesh._replace(vertices=vertices, faces=faces).keeping(used)
    return None
