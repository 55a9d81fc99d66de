"""The table of nodes and twigs, and distances from the boxes and faces in it.

Each is read either in `one_lane`, for 16 points, or in `all_lanes`, for one point.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, unsigned
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
)
from metaballs.formulas.distances import from_box, from_upright_triangle
from metaballs.formulas.ops import Real
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, dot, minus

ORIGIN, U, V, W, LOW, HIGH, COLUMNS = range(0, 19, 3)
"""A node has these for each child: a point of its surface, three axes, and its box along those."""
LEFT, RIGHT, ALTITUDE, LEFT_INVERSE, RIGHT_INVERSE, TRUST = range(LOW, COLUMNS)
"""A twig has a corner and axes for each face, then these as `from_upright_triangle` does, and last
what `trust_in` gives."""
ROW = COLUMNS * WIDTH
ABSENT = 1e30
"""The x of a child or a face that is not there."""


class WideBvh(NamedTuple):
    """Slot s of the nodes, which is lane `s % 16` of row `s // 16`, holds row `s - skipped`."""

    table: Array
    """float32, flat: the rows of the nodes from the root down, and then those of the twigs."""
    nodes: int
    skipped: int
    """The root may have fewer than 16 children. This is one less than its first one's lane."""
    span: float
    """Points within this of one another go down together."""


@inline
def one_lane(table: Array, place: int) -> float:
    return table[np.uint64(place)]


@inline
def all_lanes(table: Array, place: int) -> Lanes:
    return load(table, place)


@inline
def vector_in(read: Callable[[Array, int], Real], table: Array, at: int, column: int) -> Vector:
    at += column * WIDTH
    return read(table, at), read(table, at + WIDTH), read(table, at + 2 * WIDTH)


@inline
def in_frame(read: Callable[[Array, int], Real], table: Array, at: int, point: Vector) -> Vector:
    offset = minus(point, vector_in(read, table, at, ORIGIN))
    u, v, w = (
        vector_in(read, table, at, U),
        vector_in(read, table, at, V),
        vector_in(read, table, at, W),
    )
    return dot(offset, u), dot(offset, v), dot(offset, w)


@inline
def from_child(read: Callable[[Array, int], Real], table: Array, at: int, local: Vector) -> Lanes:
    return from_box(local, vector_in(read, table, at, LOW), vector_in(read, table, at, HIGH))


@inline
def from_upright(read: Callable[[Array, int], Real], table: Array, at: int, local: Vector) -> Lanes:
    left, right, altitude = vector_in(read, table, at, LEFT)
    inverses = read(table, at + LEFT_INVERSE * WIDTH), read(table, at + RIGHT_INVERSE * WIDTH)
    return from_upright_triangle(local, (left, right), altitude, inverses)


@inline
def from_face(read: Callable[[Array, int], Real], table: Array, at: int, point: Vector) -> Lanes:
    return from_upright(read, table, at, in_frame(read, table, at, point))


@inline
def from_segment(
    read: Callable[[Array, int], Real], table: Array, at: int, point: Vector
) -> tuple[Real, Real]:
    """The offset from its nearest point."""
    x, y, _ = minus(point, vector_in(read, table, at, ORIGIN))
    u, v, _ = vector_in(read, table, at, U)
    along = clamp(x * u + y * v, 0, read(table, at + RIGHT * WIDTH))
    return x - along * u, y - along * v


@inline
def place_of(slot: int) -> int:
    return (slot >> 4) * ROW + (slot & WIDTH - 1)


@inline
def from_twig(tree: WideBvh, slot: int, points: Vector) -> Lanes:
    """The squared distances from its box."""
    at = place_of(slot)
    return from_child(one_lane, tree.table, at, in_frame(one_lane, tree.table, at, points))


@inline
def point_in(points: Array, n: int) -> Vector:
    n = unsigned(n)
    return points[n], points[n + WIDTH], points[n + 2 * WIDTH]
