"""Winding numbers of closed surfaces, from the faces that a ray up from a point crosses."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.formulas.vectors import Vector, cross, dot


@inline
def _offset(points: Array, row: int, origin: Vector) -> Vector:
    return points[row, 0] - origin[0], points[row, 1] - origin[1], points[row, 2] - origin[2]


@inline
def _turn(a: Vector, b: Vector) -> int:
    """How the edge from a to b crosses the positive x axis. An edge back cancels it exactly."""
    side = a[0] * b[1] - a[1] * b[0]
    return (a[1] <= 0 < b[1] and side > 0) - (b[1] <= 0 < a[1] and side < 0)


@inline
def ray_crossing(points: Array, i: int, j: int, k: int, origin: Vector) -> int:
    """1 or -1 if a ray up from the origin leaves or enters through this triangle, and else 0."""
    a, b, c = _offset(points, i, origin), _offset(points, j, origin), _offset(points, k, origin)
    turn = _turn(a, b) + _turn(b, c) + _turn(c, a)
    if not turn:
        return 0
    first = points[i, 0], points[i, 1], points[i, 2]
    normal = cross(_offset(points, j, first), _offset(points, k, first))
    return turn if turn * dot(normal, a) > 0 else 0


@kernel
def _wind(vertices: Array, faces: Array, points: Array, starts: Array, windings: Array) -> None:
    """The points are sorted by x, and `starts` has the first that each face may lie above."""
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        last = max(vertices[i, 0], vertices[j, 0], vertices[k, 0])
        for n in range(starts[face], len(points)):
            if points[n, 0] > last:
                break
            point = points[n, 0], points[n, 1], points[n, 2]
            windings[n] += ray_crossing(vertices, i, j, k, point)


def winding_numbers(vertices: Array, faces: Array, points: Array) -> Array:
    """1 within a solid that faces outward, and 0 outside it."""
    order = points[:, 0].argsort()
    points, windings = points[order], np.zeros(len(points), np.int64)
    starts = np.asarray(points[:, 0].searchsorted(np.minimum.reduce(vertices[:, 0][faces.T])))
    _wind(vertices, faces, points, starts, windings)
    return windings[order.argsort()]
