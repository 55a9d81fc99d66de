"""Self-intersection tests for a closed mesh: a 16-wide BVH, and the separating axis test.

Most triangles that are near each other share a vertex. Where the triangles round a vertex lie side
by side when seen along its normal, no two of them can cross, so those pairs are never tested.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, vector_of
from metaballs.compute.morton import morton_order
from metaballs.compute.simd import WIDTH, bits, lowest_bit
from metaballs.compute.threads import parallel_for
from metaballs.formulas.vectors import Vector, cross, dot, madd
from metaballs.meshing.cleanup.geometry import (
    RUN,
    OneRings,
    between,
    face_normal,
    faces_touching,
    one_ring,
    one_rings_of,
)

Triangle = tuple[Vector, Vector, Vector]

MOST_WAITING = 9 * WIDTH
"""A traversal's stack holds a node's children for each level, and 2**32 faces take 8 levels."""


class Bvh(NamedTuple):
    """A complete tree over the faces in their order. Node n has the children 16n + 1 onward."""

    boxes: Array
    """(nodes, 6, 16) float32: the low and the high corner of each child, or of a leaf's faces."""
    first_leaf: int
    corners: Array
    """(leaves, 3, 16) int32: each face's vertices."""


def morton_ordered(vertices: Array, faces: Array) -> Array:
    return faces.take(morton_order(vertices.take(faces[:, 0], axis=0)), axis=0)


@kernel
def _fill_leaves(start: int, stop: int, vertices: Array, faces: Array, bvh: Bvh) -> None:
    for face in range(start, stop):
        leaf, slot, (a, b, c) = face // WIDTH, face % WIDTH, vector_of(faces, face)
        u, v, w = between(vertices, 0, a), between(vertices, 0, b), between(vertices, 0, c)
        for axis in range(3):
            # Rounding keeps the order of numbers, so boxes that touch still do in float32.
            bvh.boxes[bvh.first_leaf + leaf, axis, slot] = min(u[axis], v[axis], w[axis])
            bvh.boxes[bvh.first_leaf + leaf, 3 + axis, slot] = max(u[axis], v[axis], w[axis])
            bvh.corners[leaf, axis, slot] = faces[face, axis]


@kernel
def _fill_branches(boxes: Array) -> None:
    for node in range(len(boxes) - 1, 0, -1):
        for axis in range(3):
            low, high = boxes[node, axis, 0], boxes[node, 3 + axis, 0]
            for slot in range(1, WIDTH):
                low = min(low, boxes[node, axis, slot])
                high = max(high, boxes[node, 3 + axis, slot])
            parent, place = (node - 1) // WIDTH, (node - 1) % WIDTH
            boxes[parent, axis, place], boxes[parent, 3 + axis, place] = low, high


def build_bvh(vertices: Array, faces: Array) -> Bvh:
    leaves, first_leaf = -(-len(faces) // WIDTH), 1
    while first_leaf * (WIDTH - 1) + 1 < leaves:
        first_leaf = first_leaf * WIDTH + 1
    boxes = np.empty((first_leaf + leaves, 6, WIDTH), np.float32)
    boxes[:first_leaf] = boxes[-1] = np.repeat([np.inf, -np.inf], 3)[:, None]
    bvh = Bvh(boxes, first_leaf, np.empty((leaves, 3, WIDTH), np.int32))
    parallel_for(
        lambda start, stop: _fill_leaves(start, stop, vertices, faces, bvh), len(faces), RUN
    )
    _fill_branches(boxes)
    return bvh


@inline
def _overlapping(boxes: Array, node: int, owner: int, slot: int) -> int:
    """A bit for each of a node's boxes that meets the box in this slot of `owner`."""
    found = -1
    for axis in range(3):
        low, high = (
            load(boxes, (6 * node + axis) * WIDTH),
            load(boxes, (6 * node + 3 + axis) * WIDTH),
        )
        found &= bits((low <= boxes[owner, 3 + axis, slot]) & (high >= boxes[owner, axis, slot]))
    return found


@inline
def _using(corners: Array, leaf: int, vertex: int) -> int:
    """A bit for each of a leaf's faces that has this vertex."""
    at = 3 * WIDTH * leaf
    a, b, c = load(corners, at), load(corners, at + WIDTH), load(corners, at + 2 * WIDTH)
    return bits((a == vertex) | (b == vertex) | (c == vertex))


@kernel
def _mark_folded(start: int, stop: int, vertices: Array, rings: OneRings, folded: Array) -> None:
    """Whether some of a vertex's triangles overlap, as seen along its normal."""
    for vertex in range(start, stop):
        sides, normal = one_ring(rings, vertex), (0.0, 0.0, 0.0)
        if not len(sides):
            continue
        for side in range(len(sides)):
            normal = madd(
                normal, face_normal(vertices, vertex, sides[side, 0], sides[side, 1]), 1.0
            )
        across, turns, backward = cross(normal, between(vertices, vertex, sides[0, 0])), 0, False
        for side in range(len(sides)):
            b, c = (
                between(vertices, vertex, sides[side, 0]),
                between(vertices, vertex, sides[side, 1]),
            )
            backward |= dot(cross(b, c), normal) <= 0
            turns += (dot(b, across) <= 0) & (dot(c, across) > 0)
        folded[vertex] = backward or turns != 1


@inline
def _separates(axis: Vector, ours: Triangle, theirs: Triangle) -> bool:
    a, b, c = dot(axis, ours[0]), dot(axis, ours[1]), dot(axis, ours[2])
    u, v, w = dot(axis, theirs[0]), dot(axis, theirs[1]), dot(axis, theirs[2])
    return (max(a, b, c) < min(u, v, w)) | (max(u, v, w) < min(a, b, c))


@inline
def sides_of(triangle: Triangle) -> Triangle:
    a, b, c = triangle
    return madd(b, a, -1.0), madd(c, b, -1.0), madd(a, c, -1.0)


@inline
def _meet(ours: Triangle, theirs: Triangle) -> bool:
    """`theirs` may be a segment, with one end given twice."""
    own, others = sides_of(ours), sides_of(theirs)
    normal = cross(own[0], own[1])
    for edge in own + others:  # On a smooth surface, one of these nearly always does.
        if _separates(cross(normal, edge), ours, theirs):
            return False
    if _separates(normal, ours, theirs) or _separates(cross(others[0], others[1]), ours, theirs):
        return False
    for edge in own:
        for other in others:
            if _separates(cross(edge, other), ours, theirs):
                return False
    return True


@inline
def far_side(corners: tuple[int, int, int], vertex: int) -> tuple[int, int, int]:
    """A face without this vertex, as a triangle with one corner twice."""
    a, b, c = corners
    return b if a == vertex else a, c if b == vertex else b, a if c == vertex else c


@inline
def triangle_from(vertices: Array, origin: int, corners: tuple[int, int, int]) -> Triangle:
    a, b, c = corners
    return between(vertices, origin, a), between(vertices, origin, b), between(vertices, origin, c)


@inline
def faces_cross(vertices: Array, ours: tuple[int, int, int], theirs: tuple[int, int, int]) -> bool:
    """Two with a common vertex cross where the far side of one meets the other."""
    shared, count = -1, 0
    for corner in ours:
        if corner == theirs[0] or corner == theirs[1] or corner == theirs[2]:
            shared, count = corner, count + 1
    for _ in range(1 + count if count < 2 else 0):
        rest = triangle_from(vertices, ours[0], far_side(theirs, shared))
        if _meet(triangle_from(vertices, ours[0], ours), rest):
            return True
        ours, theirs = theirs, ours
    return False


@inline
def _test_leaves(
    vertices: Array,
    faces: Array,
    bvh: Bvh,
    folded: Array,
    changes: Array,
    pair: tuple[int, int],
    out: Array,
) -> None:
    """The changed faces of one leaf against all of another's. Each pair is tested once."""
    leaf, other = pair
    node, other_node = bvh.first_leaf + leaf, bvh.first_leaf + other
    parent, place = (other_node - 1) // WIDTH, (other_node - 1) % WIDTH
    slots = _overlapping(bvh.boxes, node, parent, place) & changes[leaf]
    while slots:
        slot, slots = lowest_bit(slots), slots & slots - 1
        earlier = -1 if other < leaf else (2 << slot) - 1 if other == leaf else 0
        near = _overlapping(bvh.boxes, other_node, node, slot) & ~(changes[other] & earlier)
        corners = vector_of(faces, leaf * WIDTH + slot)
        for corner in corners:
            near &= -1 if folded[corner] else ~_using(bvh.corners, other, corner)
        while near:
            face, near = other * WIDTH + lowest_bit(near), near & near - 1
            if faces_cross(vertices, corners, vector_of(faces, face)):
                out[leaf * WIDTH + slot] = out[face] = True


@kernel
def _traverse(
    start: int,
    stop: int,
    vertices: Array,
    faces: Array,
    bvh: Bvh,
    folded: Array,
    changes: Array,
    out: Array,
) -> None:
    nodes = stack(MOST_WAITING, np.int64)
    for leaf in range(start, stop):
        parent, place = divmod(bvh.first_leaf + leaf - 1, WIDTH)
        nodes[0], waiting = 0, int(changes[leaf] != 0)
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            other = node - bvh.first_leaf
            if other >= 0:
                if other >= leaf or changes[other] != 0xFFFF:
                    _test_leaves(vertices, faces, bvh, folded, changes, (leaf, other), out)
                continue
            children = _overlapping(bvh.boxes, node, parent, place)
            while children:
                nodes[waiting] = node * WIDTH + 1 + lowest_bit(children)
                waiting, children = waiting + 1, children & children - 1


def all_crossings(vertices: Array, faces: Array) -> tuple[Array, Array]:
    """The faces in another order, and a mask of those that cross or touch another."""
    faces = morton_ordered(vertices, faces)
    rings, every = one_rings_of(faces, len(vertices)), np.ones(len(faces), bool)
    return faces, crossing_faces(vertices, faces, rings, every)


def has_crossings(vertices: Array, faces: Array) -> bool:
    return bool(all_crossings(vertices, faces)[1].any())


def crossing_faces(vertices: Array, faces: Array, rings: OneRings, changed: Array) -> Array:
    """A mask of the faces that cross or touch another, in pairs of which one at least has changed.

    It is quick only if the faces are `morton_ordered`, or were before some were taken out.
    """
    bvh, folded = build_bvh(vertices, faces), np.empty(len(vertices), bool)
    parallel_for(
        lambda start, stop: _mark_folded(start, stop, vertices, rings, folded),
        len(vertices),
        RUN // 4,
    )
    padded = np.pad(changed, (0, -len(faces) % WIDTH))
    changes, out = np.packbits(padded, bitorder="little").view("<u2"), np.zeros(len(faces), bool)
    job = vertices, faces, bvh, folded, changes.astype(np.int64), out
    parallel_for(lambda start, stop: _traverse(start, stop, *job), len(changes), 256)
    return out


def untangle(before: Array, after: Array, faces: Array, rings: OneRings) -> Array:
    """Put vertices of `after` back as they were until no move makes faces cross. Return which."""
    returned, moved = np.zeros(len(before), bool), (before != after).any(axis=1)
    changed = faces_touching(faces, moved)
    while changed.any():
        guilty = np.zeros(len(before), bool)
        guilty[faces[crossing_faces(after, faces, rings, changed)]] = True
        guilty &= moved & ~returned
        after[guilty], changed = before[guilty], faces_touching(faces, guilty)
        returned |= guilty
    return returned
