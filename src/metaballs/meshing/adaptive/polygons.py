"""A leaf's triangles: the loops that the surface makes over its faces, each filled by a fan.

A loop that crosses each face once is a fan from one of its own vertices. Any other is a fan from a
new vertex within the leaf, where its tangent planes meet, which is how sharp edges and corners are
kept. A leaf is refused, to be split, if its loops are not flat enough or its triangles cross.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned
from metaballs.compute.simd import floats, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.vectors import Vector, cross, dot, madd, normalized, scaled, thrice
from metaballs.meshing.adaptive.bricks import Brick, Solid, height_at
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
from metaballs.meshing.adaptive.splitting import BOW, FINEST, PLAIN
from metaballs.meshing.cleanup.geometry import between, row
from metaballs.meshing.cleanup.intersections import faces_cross

_MOST = 128
"""Vertices on a leaf. One with more lies against far smaller leaves, and is split."""
_ROOM, _CORNERS = 2 * _MOST, 6 * _MOST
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
    refused: Array


class _Leaf(NamedTuple):
    """Each vertex of a leaf leaves it by one face and comes in by another."""

    numbers: Array
    exits: Array
    entrances: Array
    """Each face is a place in the vertex's ring: that of the later of its two leaves."""
    following: Array


@kernel
def _sort_by_leaf(rings: Array, among: Array, wanted: Array, starts: Array, entries: Array) -> None:
    """A counting sort. An entry is `4 * vertex + place`, for a leaf's first place in the ring."""
    cursors = starts[1:]
    for counting in (True, False):
        for vertex in among:
            for place in range(4):
                leaf = unsigned(rings[vertex, place])
                if wanted[leaf] and rings[vertex, place] != rings[vertex, place - 1 & 3]:
                    if not counting:
                        entries[cursors[leaf]] = 4 * vertex + place
                    cursors[leaf] += 1
        total = 0
        for leaf in range(len(cursors) * counting):
            cursors[leaf], total = total, total + cursors[leaf]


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
    out: Filling,
    made: int,
) -> tuple[int, int, bool]:
    """List a loop and use it up. Return its length, the new `made`, and if it needs no apex."""
    length, sides, plain = 0, 0, True
    while own.following[n] >= 0:
        after, own.following[n] = own.following[n], -1
        a, b = own.numbers[n], own.numbers[after]
        side = 1 << _SIDES[vertices.ways[unsigned(a)], own.exits[n]]
        plain, sides = plain and not sides & side, sides | side
        loop[length], length = a, length + 1
        ours, theirs = row(vertices.normals, a), row(vertices.normals, b)
        if dot(ours, theirs) < SHARP or is_hairpin(vertices, a, b):
            face = face_between(tree, leaf, vertices.rings[a, own.exits[n] - 1 & 3])
            needed, corner = corner_between(vertices, face, min(a, b), max(a, b))
            if needed:
                key = 2 * min(4 * a + own.exits[n], 4 * b + own.entrances[after])
                loop[length] = _add_vertex(
                    out, made, key, corner, normalized(madd(ours, theirs, 1))
                )
                length, made, plain = length + 1, made + 1, False
        n = after
    return length, made, plain


@inline
def _fan(vertices: Vertices, loop: Array, faces: Array) -> int:
    """From the vertex whose chords are shortest."""
    count, first, least = len(loop), 0, np.inf
    for apex in range(count if count > 4 else 2 * (count - 3)):
        cost = 0.0
        for n in range(apex + 2, apex + count - 1):
            chord = between(vertices.points, loop[apex], loop[n - count * (n >= count)])
            cost += dot(chord, chord)
        if cost < least:
            first, least = apex, cost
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
            n = row(vertices.normals, vertex)
            a, b, c = madd(a, n, n[0]), madd(b, n, n[1]), madd(c, n, n[2])
            pull = madd(pull, n, dot(n, madd(row(vertices.points, vertex), start, -1.0)))
    step = dot(cross(b, c), pull), dot(cross(c, a), pull), dot(cross(a, b), pull)
    return scaled(step, 1 / dot(a, cross(b, c)))


@inline
def _apex(vertices: Vertices, loop: Array, out: Filling) -> tuple[Vector, Vector]:
    """A point on the surface amid a loop, and its normal. It starts amid any sharp corners."""
    middle, normal, weights, sharp = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0, False
    origin = row(vertices.points, loop[0])
    for n in range(len(loop)):
        vertex, weight = loop[n], 1.0
        points, normals = vertices.points, vertices.normals
        if vertex < 0:
            after = loop[(n + 1) % len(loop)]
            if dot(row(normals, loop[n - 1]), row(normals, after)) < SHARP:
                weight, sharp = 1e6, True
            vertex, points, normals = ~vertex, out.points, out.normals
        middle = madd(middle, madd(row(points, vertex), origin, -1.0), weight)
        normal, weights = madd(normal, row(normals, vertex), weight), weights + weight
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
) -> bool:
    """A fan from a new vertex. Return whether the loop is flat enough for a leaf of this size."""
    (middle, size), (point, normal) = cube_of(tree, leaf), _apex(vertices, loop, out)
    tolerance, bow = np.inf, 0.0
    for vertex in loop:
        if vertex >= 0:
            offset = madd(row(vertices.points, vertex), point, -1.0)
            bow = max(
                bow, abs(dot(offset, row(vertices.normals, vertex))), abs(dot(offset, normal))
            )
            tolerance = min(tolerance, vertices.tolerances[vertex])
    apex, reach = _add_vertex(out, made, key, point, normal), size / 2 - margin_of(size, tolerance)
    for axis in range(3):
        out.points[made, axis] = min(max(point[axis], middle[axis] - reach), middle[axis] + reach)
    for n in range(len(loop)):
        faces[n, 0], faces[n, 1], faces[n, 2] = apex, loop[n - 1 if n else len(loop) - 1], loop[n]
    return bow <= BOW / 2 * tolerance or size <= FINEST * tolerance


@inline
def _tangled(vertices: Vertices, out: Filling, faces: Array, points: Array, numbers: Array) -> bool:
    """`points` and `numbers` are room for a copy of the triangles' corners."""
    for corner in range(faces.size):
        vertex, numbers[corner] = faces.flat[corner], corner
        point = row(vertices.points, vertex) if vertex >= 0 else row(out.points, ~vertex)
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
    start: int,
    stop: int,
    tree: Octree,
    vertices: Vertices,
    starts: Array,
    entries: Array,
    scratch: Array,
    out: Filling,
) -> tuple[int, int, int]:
    """Return the counts of faces, of new vertices and of refused leaves."""
    own = _Leaf(
        stack(_MOST, np.int64),
        stack(_MOST, np.int64),
        stack(_MOST, np.int64),
        stack(_MOST, np.int64),
    )
    loop, numbers = stack(_ROOM, np.int64), stack(_CORNERS, np.int64)
    written = made = refused = 0
    for leaf in range(start, stop):
        listed, first, loops = entries[starts[leaf] : starts[leaf + 1]], written, 0
        if not len(listed):
            continue
        good, older = len(listed) <= _MOST, made
        crowded = good and _link(tree, vertices, leaf, listed, own)
        for n in range(len(listed) * good):
            if own.following[n] >= 0:
                length, made, plain = _trace(tree, vertices, leaf, own, n, loop, out, made)
                faces, loops = out.faces[written:], loops + 1
                if plain:
                    written += _fan(vertices, loop[:length], faces)
                else:
                    key = 2 * listed[n] + 1
                    good &= _cone(tree, vertices, leaf, key, loop[:length], out, made, faces)
                    written, made = written + length, made + 1
        if good and (crowded or loops > 1):
            good = not _tangled(vertices, out, out.faces[first:written], scratch, numbers)
        out.leaves[first:written], out.owners[older:made] = leaf, leaf
        if not good:
            out.refused[refused], refused = leaf, refused + 1
    return written, made, refused


@kernel
def _refuse_strays(solid: Solid, tree: Octree, vertices: Vertices, run: Filling, count: int) -> int:
    """Add the leaves whose new vertices are off the surface, as tangents that meet over a bend are."""
    for n in range(len(run.keys)):
        brick, members = run.owners[n] >> 3, tree.members
        tolerance = float(vertices.tolerances[run.keys[n] >> 3])
        if not solid.balls.infinite_support:
            members = members[tree.spans[brick, 0] : tree.spans[brick, 1]]
        around = Brick(members, row(run.points, n), tolerance, True)
        height = lane(height_at(solid, around, thrice(floats(0))), 0)
        run.refused[count], run.lifts[n] = run.owners[n], height * tolerance
        count += abs(height) > 0.7 and tree.cells[brick] > PLAIN * tolerance
    return count


def fill_leaves(
    solid: Solid, tree: Octree, vertices: Vertices, among: Array, wanted: Array
) -> list[Filling]:
    """The wanted leaves, which have only these vertices. Each run numbers its new ones from 0."""
    starts, entries = (
        np.zeros(len(tree.children) + 1, np.int32),
        np.empty(4 * len(among), np.int32),
    )
    _sort_by_leaf(vertices.rings, among, wanted, starts, entries)

    def work(start: int, stop: int) -> Filling:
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
        scratch = np.empty((_CORNERS, 3))
        faces, made, refused = _fill(start, stop, tree, vertices, starts, entries, scratch, out)
        new = (column[:made].copy() for column in out[2:-1])
        run = Filling._make([out.faces[:faces], out.leaves[:faces], *new, out.refused])
        refused = _refuse_strays(solid, tree, vertices, run, refused)
        return run._replace(refused=np.unique(run.refused[:refused]))

    count = len(tree.children)
    return parallel_for(
        work,
        count,
        min(grain_size(count, 4096), 1 << 17) if len(among) > 8192 else count,
        "Building the mesh",
    )
