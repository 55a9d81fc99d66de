"""Whether a face stands clear of all others, so that rounding its corners cannot make it cross.

The separating axis test gives the gap between two faces, or the depth to which they overlap. The
BVH is refitted as faces change, so that a repair can ask after each of its steps.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, subroutine
from metaballs.compute.memory import load, stack, vector_of
from metaballs.compute.simd import WIDTH, bits, lowest_bit
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus
from metaballs.meshing.cleanup.intersections import (
    MOST_WAITING,
    Bvh,
    Triangle,
    far_side,
    sides_of,
    triangle_from,
)

GONE = -1
"""Each corner of a face that has been taken out."""


class Surface(NamedTuple):
    vertices: Array
    faces: Array
    bvh: Bvh
    origin: Vector
    """Of the BVH's boxes."""
    clearance: float


@inline
def _box(surface: Surface, corners: tuple[int, int, int], pad: float) -> tuple[Vector, Vector]:
    a = minus(vector_of(surface.vertices, corners[0]), surface.origin)
    b = minus(vector_of(surface.vertices, corners[1]), surface.origin)
    c = minus(vector_of(surface.vertices, corners[2]), surface.origin)
    low = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    high = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
    return minus(low, (pad, pad, pad)), madd(high, (pad, pad, pad), 1.0)


@subroutine
def refit(surface: Surface, face: int) -> None:
    """Grow the boxes above a face that has changed."""
    boxes, (low, high) = surface.bvh.boxes, _box(surface, vector_of(surface.faces, face), 0.0)
    node, slot = surface.bvh.first_leaf + face // WIDTH, face % WIDTH
    while node >= 0:
        for axis in range(3):
            boxes[node, axis, slot] = min(boxes[node, axis, slot], low[axis])
            boxes[node, 3 + axis, slot] = max(boxes[node, 3 + axis, slot], high[axis])
        node, slot = (node - 1) // WIDTH, (node - 1) % WIDTH


@subroutine
def faces_near(surface: Surface, corners: tuple[int, int, int], reach: float, out: Array) -> int:
    """List the faces whose boxes are within reach of these corners' box. Return how many."""
    boxes, (low, high) = surface.bvh.boxes, _box(surface, corners, reach)
    nodes = stack(MOST_WAITING, np.int64)
    nodes[0], waiting, count = 0, 1, 0
    while waiting:
        waiting -= 1
        node, slots = nodes[waiting], -1
        for axis in range(3):
            slots &= bits(load(boxes, (6 * node + axis) * WIDTH) <= np.float32(high[axis]))
            slots &= bits(load(boxes, (6 * node + 3 + axis) * WIDTH) >= np.float32(low[axis]))
        while slots:
            slot, slots = lowest_bit(slots), slots & slots - 1
            face = (node - surface.bvh.first_leaf) * WIDTH + slot
            if face < 0:
                nodes[waiting], waiting = node * WIDTH + 1 + slot, waiting + 1
            elif surface.faces[face, 0] != GONE:
                out[count], count = face, count + 1
    return count


@inline
def _gap_along(axis: Vector, ours: Triangle, theirs: Triangle) -> float:
    a, b, c = dot(axis, ours[0]), dot(axis, ours[1]), dot(axis, ours[2])
    u, v, w = dot(axis, theirs[0]), dot(axis, theirs[1]), dot(axis, theirs[2])
    gap, size = max(min(u, v, w) - max(a, b, c), min(a, b, c) - max(u, v, w)), dot(axis, axis)
    return gap / math.sqrt(size) if size > 0 else -1e300


@subroutine
def _gap(ours: Triangle, theirs: Triangle, enough: float) -> float:
    """At most their distance, and negative if they cross. `theirs` may be a segment."""
    own, others = sides_of(ours), sides_of(theirs)
    normal, gap = cross(own[0], own[1]), -1e300
    for edge in own + others:
        gap = max(gap, _gap_along(cross(normal, edge), ours, theirs))
        if gap >= enough:
            return gap
    for axis in own + others + (normal, cross(others[0], others[1])):
        gap = max(gap, _gap_along(axis, ours, theirs))
    for edge in own:
        if gap >= enough:
            return gap
        for other in others:
            gap = max(gap, _gap_along(cross(edge, other), ours, theirs))
    return gap


@inline
def _shortfall(gap: float, clearance: float) -> float:
    """0 if the gap is enough. Otherwise from 1 to 3, which tells better from worse."""
    return 0.0 if gap >= clearance else 3 - 2 * clearance / (clearance + (clearance - gap) / 4)


@inline
def thinness(surface: Surface, face: int) -> float:
    corners = vector_of(surface.faces, face)
    a, b, c = sides_of(triangle_from(surface.vertices, corners[0], corners))
    normal, longest = cross(a, b), max(dot(a, a), dot(b, b), dot(c, c), 1e-300)
    return _shortfall(math.sqrt(dot(normal, normal) / longest), surface.clearance)


@subroutine
def crowding(surface: Surface, face: int, other: int) -> float:
    """Of two with a common vertex, the far side of each must be clear of the other."""
    ours, theirs = vector_of(surface.faces, face), vector_of(surface.faces, other)
    shared, count, gap = -1, 0, surface.clearance
    for corner in ours:
        if corner == theirs[0] or corner == theirs[1] or corner == theirs[2]:
            shared, count = corner, count + 1
    if face > other:  # Both faces must come to the same answer.
        ours, theirs = theirs, ours
    for _ in range(1 + count if count < 2 else 0):
        rest = triangle_from(surface.vertices, ours[0], far_side(theirs, shared))
        gap = min(
            gap, _gap(triangle_from(surface.vertices, ours[0], ours), rest, surface.clearance)
        )
        ours, theirs = theirs, ours
    return _shortfall(gap, surface.clearance)
