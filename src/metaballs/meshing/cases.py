"""The marching cubes table: the triangles for each of the 256 cases of a cell's corners.

Corner i of a cell is at (i & 1, i >> 1 & 1, i >> 2), and bit i of a case is set if it is inside.
A face with two inside corners across from each other always keeps them apart, so both cells
that share it draw the same lines on it. No other triangle edge lies in a face. Together those
make the mesh closed and manifold. Triangles wind counter-clockwise seen from outside.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np

from metaballs.arrays import Array

Edge = tuple[int, int]
"""Two corners, the lower first."""
Triangle = tuple[Edge, Edge, Edge]

AXIS_SHIFT = 12
"""An edge's slot in a block is the place of its first sample, plus `axis << AXIS_SHIFT`."""


def _faces() -> Iterator[list[int]]:
    """Each face's corners, counter-clockwise seen from outside the cell."""
    for axis, side in product(range(3), range(2)):
        u, v = 1 << (axis + 1) % 3, 1 << (axis + 2) % 3
        ring = [side << axis | corner for corner in (0, u, u | v, v)]
        yield ring if side else ring[::-1]


_FACES = [*_faces()]


def _loops(case: int) -> Iterator[tuple[Edge, ...]]:
    """The closed paths that the surface takes over the cell's faces."""
    following = {}
    for ring in _FACES:
        steps = zip(ring, ring[1:] + ring[:1], strict=True)
        crossed = [(a, b) for a, b in steps if (case >> a ^ case >> b) & 1]
        for (a, b), (c, d) in zip(crossed, crossed[1:] + crossed[:1], strict=True):
            if case >> b & 1:
                following[min(a, b), max(a, b)] = min(c, d), max(c, d)
    while following:
        loop = [min(following)]
        while (edge := following.pop(loop[-1])) != loop[0]:
            loop.append(edge)
        yield tuple(loop)


@cache
def _diagonal_cost(a: Edge, b: Edge) -> float:
    if any(len({corner >> axis & 1 for corner in a + b}) == 1 for axis in range(3)):
        return math.inf  # It lies in a face, where the next cell might draw it too.
    middles = ([(e[0] >> axis & 1) + (e[1] >> axis & 1) for axis in range(3)] for e in (a, b))
    return round(1000 * math.dist(*middles))


@cache
def _triangulate(loop: tuple[Edge, ...]) -> tuple[float, tuple[Triangle, ...]]:
    """The triangles with the shortest diagonals, and what those cost."""
    if len(loop) < 3:
        return 0, ()
    options = []
    for apex in range(1, len(loop) - 1):
        cost: float = 0
        triangles: tuple[Triangle, ...] = ((loop[0], loop[apex], loop[-1]),)
        for part in (loop[: apex + 1], loop[apex:]):
            if len(part) > 2:
                part_cost, part_triangles = _triangulate(part)
                cost += part_cost + _diagonal_cost(part[0], part[-1])
                triangles += part_triangles
        options.append((cost, triangles))
    return min(options)


@cache
def _slot(edge: Edge) -> int:
    first, axis = edge[0], (edge[0] ^ edge[1]).bit_length() - 1
    return axis << AXIS_SHIFT | (first >> 2) << 8 | (first >> 1 & 1) << 4 | first & 1


def _table() -> Array:
    table = np.zeros((256, 16), np.int32)
    for case in range(256):
        triangles = [triangle for loop in _loops(case) for triangle in _triangulate(loop)[1]]
        slots = [_slot(edge) for triangle in triangles for edge in triangle]
        table[case, : len(slots)], table[case, -1] = slots, len(slots)
    return table


def is_ambiguous(case: int) -> bool:
    """Whether its corners could be joined in another way."""
    crossings = (
        sum((case >> a ^ case >> b) & 1 for a, b in zip(ring, ring[1:] + ring[:1], strict=True))
        for ring in _FACES
    )
    return 4 in crossings or len([*_loops(case)]) > 1


def loop_places(case: int) -> list[int]:
    """Six places among the corners of a case's triangles, which go round its first loop."""
    slots = CASES[case].tolist()
    places = [slots.index(_slot(edge)) for edge in next(_loops(case), ())]
    return (places + [0] * 6)[:6]


CASES = _table()
"""For each case, up to five triangles as slots counted from the cell, and last their count x 3."""
