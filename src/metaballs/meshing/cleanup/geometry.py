"""What the clean-up passes share: vectors, and the one-ring of triangles round each vertex."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, inline_view, kernel
from metaballs.compute.memory import unsigned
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
def facing(points: Array, a: int, b: int, c: int) -> Vector:
    """A triangle's normal, as long as twice its area."""
    return cross(between(points, a, b), between(points, a, c))


class Fans(NamedTuple):
    starts: Array
    sides: Array
    """(3F, 2): the far side of each triangle at each vertex. Each neighbour starts one side."""


@inline_view
def fan(fans: Fans, vertex: int) -> Array:
    return fans.sides[fans.starts[unsigned(vertex)] : fans.starts[unsigned(vertex) + 1]]


@kernel
def _fill_fans(faces: Array, fans: Fans) -> None:
    cursors = fans.starts[1:]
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
            fans.sides[at, 0], fans.sides[at, 1] = b, c
            a, b, c = b, c, a


def fans_of(faces: Array, count: int) -> Fans:
    fans = Fans(np.zeros(count + 1, np.int64), np.empty((faces.size, 2), np.int32))
    _fill_fans(faces, fans)
    return fans
