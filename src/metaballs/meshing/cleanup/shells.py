"""Connected components: the closed shells of a mesh, and which lie inside which.

A shell of positive volume is the outside of a piece. One of negative volume is a cavity's wall.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.union_find import root_of
from metaballs.formulas.vectors import dot
from metaballs.meshing.cleanup.geometry import between, facing, row


class Shells(NamedTuple):
    labels: Array
    """Each vertex's shell."""
    firsts: Array
    """Each shell's first vertex."""


@kernel
def _label(faces: Array, labels: Array, firsts: Array) -> int:
    """Union and find, where the lowest vertex leads. `labels` comes in as 0, 1, 2 and so on."""
    for face in range(len(faces)):
        a, b, c = row(faces, face)
        a, b, c = root_of(labels, a), root_of(labels, b), root_of(labels, c)
        labels[unsigned(a)] = labels[unsigned(b)] = labels[unsigned(c)] = min(a, b, c)
    count = 0
    for vertex in range(len(labels)):
        if labels[vertex] == vertex:
            labels[vertex], firsts[count] = count, vertex
            count += 1
        else:
            labels[vertex] = labels[unsigned(labels[vertex])]
    return count


def shells_of(faces: Array, count: int) -> Shells:
    labels, firsts = np.arange(count, dtype=np.int32), np.empty(count, np.int32)
    return Shells(labels, firsts[: _label(faces, labels, firsts)].copy())


@kernel
def _measure(vertices: Array, faces: Array, shells: Shells, out: Array) -> None:
    for face in range(len(faces)):
        a, b, c = row(faces, face)
        shell, normal = unsigned(shells.labels[unsigned(a)]), facing(vertices, a, b, c)
        # From a point on the shell itself, so that its distance from the origin cancels nothing.
        out[0, shell] += dot(between(vertices, shells.firsts[shell], a), normal) / 6
        out[1, shell] += math.sqrt(dot(normal, normal)) / 2


def measures(vertices: Array, faces: Array, shells: Shells) -> Array:
    """(2, S): each shell's signed volume, and its area."""
    out = np.zeros((2, len(shells.firsts)))
    _measure(vertices, faces, shells, out)
    return out


@inline
def _winding(a: tuple[float, float], b: tuple[float, float]) -> int:
    """How the edge from a to b crosses the positive x axis. An edge back cancels it exactly."""
    side = a[0] * b[1] - a[1] * b[0]
    return (a[1] <= 0 < b[1] and side > 0) - (b[1] <= 0 < a[1] and side < 0)


@kernel
def _wind(vertices: Array, faces: Array, points: Array, starts: Array, windings: Array) -> None:
    """Count the faces above each point, by their facing. The points are sorted by x."""
    for face in range(len(faces)):
        i, j, k = row(faces, face)
        a, b, c = row(vertices, i), row(vertices, j), row(vertices, k)
        for n in range(starts[face], len(points)):
            x, y, z = row(points, n)
            if x > max(a[0], b[0], c[0]):
                break
            u, v, w = (a[0] - x, a[1] - y), (b[0] - x, b[1] - y), (c[0] - x, c[1] - y)
            turn = _winding(u, v) + _winding(v, w) + _winding(w, u)
            if turn and turn * dot(facing(vertices, i, j, k), (u[0], u[1], a[2] - z)) > 0:
                windings[n] += turn


def with_contents(vertices: Array, faces: Array, shells: Shells, chosen: Array) -> Array:
    """These shells, whose volumes have one sign, and all that lie inside any of them."""
    points = vertices[shells.firsts]
    order = points[:, 0].argsort()
    points, walls = points[order], faces[chosen[shells.labels[faces[:, 0]]]]
    windings = np.zeros(len(points), np.int64)
    starts = np.asarray(points[:, 0].searchsorted(np.minimum.reduce(vertices[:, 0][walls.T])))
    _wind(vertices, walls, points, starts, windings)
    inside = np.empty(len(points), bool)
    inside[order] = windings != 0
    return chosen | inside
