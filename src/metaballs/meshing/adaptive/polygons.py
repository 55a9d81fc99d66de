"""A leaf's triangles: the loops that the surface makes over its faces, each filled by a fan.

A fan from any point of a cube cannot cross itself, if the loop's other segments keep off the sides
that hold that point. So a short, smooth loop is a fan from one of its own vertices. Any other is a
fan from a new vertex within the leaf, where its tangent planes meet, which is how sharp edges and
corners are kept.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned, vector_of
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized, scaled
from metaballs.meshing.adaptive.edges import Vertices
from metaballs.meshing.adaptive.octree import Octree
from metaballs.meshing.adaptive.segments import (
    SHARP,
    corner_between,
    cube_of,
    face_between,
    is_hairpin,
    margin_of,
    pair_up,
)
from metaballs.meshing.cleanup.geometry import between
from metaballs.meshing.cleanup.intersections import faces_cross

_MOST = 128
"""Vertices on a leaf. One with more lies against far smaller leaves, and is split."""
_ROOM, _CORNERS = 2 * _MOST, 6 * _MOST
_SHORT = 8
"""The longest loop that is a fan from its own vertex. A longer one would have slivers."""
_DAMPING = 0.02
"""It keeps a fan's apex from sliding along a flat face or a straight edge."""


def _side(way: int, place: int) -> int:
    """Which of its six sides the leaf at this place in a ring turns to the one before it."""
    axis, leaving = way % 3, way >= 3
    quadrants = [(0, 0), (1, 0), (1, 1), (0, 1)][:: 1 if leaving else -1]
    ours, theirs = quadrants[place], quadrants[place - 1]
    across = int(ours[0] == theirs[0])
    return 2 * ((axis + 1 + across) % 3) + theirs[across]


_SIDES = np.array([[_side(way, place) for place in range(4)] for way in range(6)], np.int8)


class Filling(NamedTuple):
    faces: Array
    """A new vertex is given as `~n`, for its row n in `keys`, `points` and `normals`."""
    leaves: Array
    """Each face's."""
    keys: Array
    """The same for two leaves' copies of a new vertex. Divided by 8, it is a vertex nearby."""
    points: Array
    normals: Array
    lifts: Array
    """Left blank here."""
    owners: Array
    """The leaf that made each."""
    tangled: Array
    """The leaves whose triangles cross."""


class _Leaf(NamedTuple):
    """Each vertex of a leaf leaves it by one face and comes in by another."""

    numbers: Array
    exits: Array
    entrances: Array
    """Each face is a place in the vertex's ring: that of the later of its two leaves."""
    following: Array


@kernel
def _sort_by_leaf(rings: Array, among: Array, ranks: Array, starts: Array, entries: Array) -> None:
    """A counting sort. An entry is `4 * vertex + place`, for a leaf's first place in the ring.

    The leaves that are not wanted have the rank 0, and all their entries go to the first place.
    """
    for placing in range(2):
        for vertex in among:
            for place in range(4):
                leaf = rings[unsigned(vertex), place]
                rank = unsigned(
                    ranks[unsigned(leaf)] * (leaf != rings[unsigned(vertex), place - 1 & 3])
                )
                entries[unsigned(starts[rank] * placing)] = 4 * vertex + place
                starts[rank] += rank != 0
        total = 1
        for n in range(1, len(starts) * (1 - placing)):
            starts[n], total = total, total + starts[n]
    starts[0] = 1


@inline
def _link(tree: Octree, vertices: Vertices, leaf: int, entries: Array, own: _Leaf) -> bool:
    """Find the vertex that follows each. Return whether any face has more than one line."""
    count, rings, crowded = len(entries), vertices.rings, False
    ahead, behind = stack(_MOST, np.int32), stack(_MOST, np.int32)
    for n in range(count):
        vertex, place = unsigned(entries[n] >> 2), entries[n] & 3
        after = place + 1 + (rings[vertex, place + 1 & 3] == leaf) & 3
        own.numbers[n], own.exits[n], own.entrances[n] = vertex, place, after
        ahead[n], behind[n] = rings[vertex, place - 1 & 3], rings[vertex, after]
    ends, partners = stack(_MOST, np.int32), stack(_MOST, np.int32)
    for n in range(count):
        rivals = chosen = 0
        for other in range(count):
            rivals += behind[other] == ahead[n]
            chosen = other if behind[other] == ahead[n] else chosen
        if rivals > 1:
            rivals, crowded = 0, True
            for other in range(count):
                ends[rivals] = other
                rivals += ahead[other] == ahead[n] or behind[other] == ahead[n]
            pair_up(
                vertices, face_between(tree, leaf, ahead[n]), own.numbers, ends[:rivals], partners
            )
            chosen = partners[n]
        own.following[n] = chosen
    return crowded


@inline
def _add_vertex(out: Filling, at: int, key: int, point: Vector, normal: Vector) -> int:
    out.keys[at] = key
    for axis in range(3):
        out.points[at, axis], out.normals[at, axis] = point[axis], normal[axis]
    return ~at


@inline
def _trace(
    tree: Octree,
    vertices: Vertices,
    leaf: int,
    own: _Leaf,
    n: int,
    loop: Array,
    sides: Array,
    out: Filling,
    made: int,
) -> tuple[int, int]:
    """List a loop and its segments' sides, and use it up. Return its length and the new `made`."""
    length = 0
    while own.following[n] >= 0:
        after, own.following[n] = own.following[n], -1
        a, b = own.numbers[n], own.numbers[after]
        loop[length], sides[length] = a, _SIDES[vertices.ways[unsigned(a)], own.exits[n]]
        length += 1
        ours, theirs = vector_of(vertices.normals, a), vector_of(vertices.normals, b)
        if dot(ours, theirs) < SHARP or is_hairpin(vertices, a, b):
            face = face_between(tree, leaf, vertices.rings[a, own.exits[n] - 1 & 3])
            needed, corner = corner_between(vertices, face, minimum(a, b), maximum(a, b))
            if needed:
                key = 2 * minimum(4 * a + own.exits[n], 4 * b + own.entrances[after])
                loop[length] = _add_vertex(
                    out, made, key, corner, normalized(madd(ours, theirs, 1))
                )
                length, made = length + 1, made + 1
        n = after
    return length, made


@inline
def _best_hub(vertices: Vertices, loop: Array, sides: Array) -> int:
    """The place of the vertex from which a fan sags least, or -1 if none will do."""
    count, tally, best, least = len(loop), 0, -1, np.inf
    for n in range(count):
        tally += 1 << 8 * sides[n]
    for hub in range(count):
        before, after = sides[hub - 1 if hub else count - 1], sides[hub]
        if (tally >> 8 * before & 255) + (tally >> 8 * after & 255) > (4 if before == after else 2):
            continue
        if count < 4:
            return hub
        cost, normal = 0.0, vector_of(vertices.normals, loop[hub])
        for n in range(hub + 2, hub + count - 1):
            other = loop[n - count * (n >= count)]
            chord = between(vertices.points, loop[hub], other)
            sag = dot(chord, minus(vector_of(vertices.normals, other), normal))
            cost += sag * sag + 1e-3 * dot(chord, chord)
        if cost < least:
            best, least = hub, cost
    return best


@inline
def _fan(loop: Array, first: int, faces: Array) -> int:
    count = len(loop)
    for n in range(count - 2):
        b, c = first + n + 1, first + n + 2
        faces[n, 0] = loop[first]
        faces[n, 1], faces[n, 2] = loop[b - count * (b >= count)], loop[c - count * (c >= count)]
    return count - 2


@inline
def _toward_planes(vertices: Vertices, loop: Array, start: Vector) -> Vector:
    """The damped least-squares step from a point to the loop's tangent planes."""
    a, b, c, pull = (
        (_DAMPING, 0.0, 0.0),
        (0.0, _DAMPING, 0.0),
        (0.0, 0.0, _DAMPING),
        (0.0, 0.0, 0.0),
    )
    for vertex in loop:
        if vertex >= 0:
            n = vector_of(vertices.normals, vertex)
            a, b, c = madd(a, n, n[0]), madd(b, n, n[1]), madd(c, n, n[2])
            pull = madd(pull, n, dot(n, madd(vector_of(vertices.points, vertex), start, -1.0)))
    step = dot(cross(b, c), pull), dot(cross(c, a), pull), dot(cross(a, b), pull)
    return scaled(step, 1 / dot(a, cross(b, c)))


@inline
def _apex(vertices: Vertices, loop: Array, out: Filling) -> tuple[Vector, Vector]:
    """A point on the surface amid a loop, and its normal. It starts amid any sharp corners."""
    middle, normal, weights, sharp = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0, False
    origin = vector_of(vertices.points, loop[0])
    for n in range(len(loop)):
        vertex, weight = loop[n], 1.0
        points, normals = vertices.points, vertices.normals
        if vertex < 0:
            after = loop[(n + 1) % len(loop)]
            if dot(vector_of(normals, loop[n - 1]), vector_of(normals, after)) < SHARP:
                weight, sharp = 1e6, True
            vertex, points, normals = ~vertex, out.points, out.normals
        middle = madd(middle, madd(vector_of(points, vertex), origin, -1.0), weight)
        normal, weights = madd(normal, vector_of(normals, vertex), weight), weights + weight
    point = madd(origin, middle, 1 / weights)
    # A smooth surface lies halfway between the middle of the loop and its tangent planes.
    for _ in range(4 if sharp else 1):
        point = madd(point, _toward_planes(vertices, loop, point), 1.0 if sharp else 0.55)
    return point, normalized(normal)


@inline
def _cone(
    tree: Octree,
    vertices: Vertices,
    leaf: int,
    key: int,
    loop: Array,
    out: Filling,
    made: int,
    faces: Array,
) -> None:
    """A fan from a new vertex."""
    (middle, size), (point, normal) = cube_of(tree, leaf), _apex(vertices, loop, out)
    tolerance = np.inf
    for vertex in loop:
        if vertex >= 0:
            tolerance = minimum(tolerance, vertices.tolerances[vertex])
    apex, reach = _add_vertex(out, made, key, point, normal), size / 2 - margin_of(size, tolerance)
    for axis in range(3):
        out.points[made, axis] = minimum(
            maximum(point[axis], middle[axis] - reach), middle[axis] + reach
        )
    for n in range(len(loop)):
        faces[n, 0], faces[n, 1], faces[n, 2] = apex, loop[n - 1 if n else len(loop) - 1], loop[n]


@inline
def _tangled(vertices: Vertices, out: Filling, faces: Array, points: Array, numbers: Array) -> bool:
    """`points` and `numbers` are room for a copy of the triangles' corners."""
    for corner in range(faces.size):
        vertex, numbers[corner] = faces.flat[corner], corner
        point = (
            vector_of(vertices.points, vertex) if vertex >= 0 else vector_of(out.points, ~vertex)
        )
        points[corner, 0], points[corner, 1], points[corner, 2] = point
        for earlier in range(corner, -1, -1):
            numbers[corner] = earlier if faces.flat[earlier] == vertex else numbers[corner]
    for i in range(0, faces.size, 3):
        for j in range(0, i, 3):
            ours = numbers[i], numbers[i + 1], numbers[i + 2]
            if faces_cross(points, ours, (numbers[j], numbers[j + 1], numbers[j + 2])):
                return True
    return False


@kernel
def _fill(
    leaves: Array,
    tree: Octree,
    vertices: Vertices,
    starts: Array,
    entries: Array,
    scratch: Array,
    out: Filling,
) -> tuple[int, int, int]:
    """Return the counts of faces, of new vertices and of tangled leaves."""
    own = _Leaf(
        stack(_MOST, np.int64),
        stack(_MOST, np.int64),
        stack(_MOST, np.int64),
        stack(_MOST, np.int64),
    )
    loop, sides, numbers = stack(_ROOM, np.int64), stack(_ROOM, np.int64), stack(_CORNERS, np.int64)
    written = made = tangled = 0
    for at in range(len(leaves)):
        leaf, listed, first, loops = leaves[at], entries[starts[at] : starts[at + 1]], written, 0
        if not len(listed):
            continue
        good, older = len(listed) <= _MOST, made
        crowded = good and _link(tree, vertices, leaf, listed, own)
        for n in range(len(listed) * good):
            if own.following[n] < 0:
                continue
            smooth, faces, loops = made, out.faces[written:], loops + 1
            length, made = _trace(tree, vertices, leaf, own, n, loop, sides, out, made)
            ring = loop[:length]
            hub = _best_hub(vertices, ring, sides) if made == smooth and length <= _SHORT else -1
            if hub >= 0:
                written += _fan(ring, hub, faces)
            else:
                _cone(tree, vertices, leaf, 2 * listed[n] + 1, ring, out, made, faces)
                written, made = written + length, made + 1
        if good and (crowded or loops > 1):
            good = not _tangled(vertices, out, out.faces[first:written], scratch, numbers)
        for face in range(first, written):
            out.leaves[face] = leaf
        for vertex in range(older, made):
            out.owners[vertex] = leaf
        out.tangled[tangled], tangled = leaf, tangled + (not good)
    return written, made, tangled


def fill_leaves[Result](
    tree: Octree, vertices: Vertices, among: Array, wanted: Array, then: Callable[[Filling], Result]
) -> list[Result]:
    """The wanted leaves, which have only these vertices. Each run numbers its new ones from 0."""
    leaves, ranks = np.flatnonzero(wanted), np.zeros(len(wanted), np.int32)
    ranks[leaves] = np.arange(1, len(leaves) + 1)
    starts, entries = np.zeros(len(leaves) + 1, np.int32), np.empty(4 * len(among) + 1, np.int32)
    _sort_by_leaf(vertices.rings, among, ranks, starts, entries)

    def work(start: int, stop: int) -> Result:
        room = 2 * int(starts[stop] - starts[start]) + 1
        out = Filling(
            np.empty((room, 3), np.int32),
            np.empty(room, np.int32),
            np.empty(room, np.int64),
            np.empty((room, 3)),
            np.empty((room, 3), np.float32),
            np.empty(room, np.float32),
            np.empty(room, np.int64),
            np.empty(room, np.int64),
        )
        scratch, some = np.empty((_CORNERS, 3)), leaves[start:stop]
        faces, made, tangled = _fill(some, tree, vertices, starts[start:], entries, scratch, out)
        new = (column[:made].copy() for column in out[2:-1])
        columns = out.faces[:faces], out.leaves[:faces], *new, out.tangled[:tangled].copy()
        return then(Filling._make(columns))

    count = len(leaves)
    grain = min(grain_size(count, count * 1024 // (len(among) + 1)), 1 << 17)
    return parallel_for(work, count, grain, "Building the mesh")
