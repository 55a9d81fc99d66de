"""The faces that are near 16 points, through a 16-wide BVH of oriented boxes.

It is every fourth level of a part's binary BVH, down to *twigs* of up to 16 faces. A box that
lies along its patch of surface is thin, so even a distant point needs only two or three twigs.

Points that lie together go down the tree once, as a sphere, with a box in each lane. Each twig that
is left is then tested against all the points, and each pair that passes against all its faces. The
steps are short loops over lists, so that few branches wait for a long calculation.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import append, load, stack, store, unsigned, vector_at
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    ints,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.formulas.distances import from_box, from_upright_triangle
from metaballs.formulas.ops import Real, minimum, sqrt, where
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

_BATCH = 4
"""How many nodes are opened at once."""
_WAITING = 8 * _BATCH * WIDTH
_TWIGS = 2 * _BATCH * WIDTH
_PAIRS = (_TWIGS + 1) * WIDTH
SHORTLIST = _PAIRS
_GAPS = _BATCH * WIDTH
_NOTES = 3 * WIDTH * WIDTH
_FEW_TWIGS, _FEW_FACES = 14, 40
"""Points that may need no more than these try each face together."""
_OFFSETS = 2 * _FEW_TWIGS * WIDTH
_SLACK = 1.00001
_ROUNDING: Real = np.float32(1e-6)
_NONE = 0x7FFFFFFF
_ALIKE = 0.8
"""The least cosine between the faces of one smooth sheet."""


class WideBvh(NamedTuple):
    """Slot s of the nodes, which is lane `s % 16` of row `s // 16`, holds row `s - skipped`."""

    table: Array
    """float32, flat: the rows of the nodes from the root down, and then those of the twigs."""
    nodes: int
    skipped: int
    """The root may have fewer than 16 children. This is one less than its first one's lane."""
    span: float
    """Points within this of one another go down together."""


class _Sphere(NamedTuple):
    middle: Vector
    radius: float
    holds: Lanes
    """A mask of its points."""


@inline
def _one(table: Array, place: int) -> float:
    return table[np.uint64(place)]


@inline
def _all(table: Array, place: int) -> Lanes:
    return load(table, place)


@inline
def _vector(read: Callable[[Array, int], Real], table: Array, at: int, column: int) -> Vector:
    at += column * WIDTH
    return read(table, at), read(table, at + WIDTH), read(table, at + 2 * WIDTH)


@inline
def _in_frame(read: Callable[[Array, int], Real], table: Array, at: int, point: Vector) -> Vector:
    offset = minus(point, _vector(read, table, at, ORIGIN))
    u, v, w = _vector(read, table, at, U), _vector(read, table, at, V), _vector(read, table, at, W)
    return dot(offset, u), dot(offset, v), dot(offset, w)


@inline
def _from_child(read: Callable[[Array, int], Real], table: Array, at: int, local: Vector) -> Lanes:
    return from_box(local, _vector(read, table, at, LOW), _vector(read, table, at, HIGH))


@inline
def _from_upright(
    read: Callable[[Array, int], Real], table: Array, at: int, local: Vector
) -> Lanes:
    left, right, altitude = _vector(read, table, at, LEFT)
    inverses = read(table, at + LEFT_INVERSE * WIDTH), read(table, at + RIGHT_INVERSE * WIDTH)
    return from_upright_triangle(local, (left, right), altitude, inverses)


@inline
def _from_face(read: Callable[[Array, int], Real], table: Array, at: int, point: Vector) -> Lanes:
    return _from_upright(read, table, at, _in_frame(read, table, at, point))


@inline
def _place(slot: int) -> int:
    return (slot >> 4) * ROW + (slot & WIDTH - 1)


@inline
def _from_twig(tree: WideBvh, slot: int, points: Vector) -> Lanes:
    """The squared distances from its box."""
    at = _place(slot)
    return _from_child(_one, tree.table, at, _in_frame(_one, tree.table, at, points))


@inline
def _point(points: Array, n: int) -> Vector:
    n = unsigned(n)
    return points[n], points[n + WIDTH], points[n + 2 * WIDTH]


@inline
def _next_sphere(tree: WideBvh, points: Vector, left: Lanes) -> _Sphere:
    """Round the first of the points that are left, and those near it."""
    n = lowest_bit(bits(left))
    first = lane(points[0], n), lane(points[1], n), lane(points[2], n)
    x, y, z = minus(points, first)
    holds = left & (x * x + y * y + z * z <= tree.span * tree.span)
    x, y, z = where(holds, x, 0), where(holds, y, 0), where(holds, z, 0)
    half = np.float32(0.5)
    middle = (
        first[0] + half * (least(x) + greatest(x)),
        first[1] + half * (least(y) + greatest(y)),
        first[2] + half * (least(z) + greatest(z)),
    )
    offsets = minus(points, middle)
    return _Sphere(middle, sqrt(greatest(where(holds, dot(offsets, offsets), 0))), holds)


@inline
def _descend(
    tree: WideBvh,
    middle: Vector,
    limit: float,
    spread: float,
    nodes: Array,
    waiting: int,
    twigs: Array,
) -> tuple[int, int, float]:
    """List the slots of some more twigs that are within the limit, which shrinks to `spread` past
    any point of the surface. Return their count, that of the nodes still waiting, and the limit."""
    gaps, opened, count = stack(_GAPS, np.float32), stack(_BATCH, np.int32), 0
    while waiting and count <= _TWIGS - (_BATCH + 1) * WIDTH:
        batch, nearest = min(waiting, _BATCH), floats(np.inf)
        waiting -= batch
        for n in range(batch):
            opened[n] = node = nodes[unsigned(waiting + n)]
            local = _in_frame(_all, tree.table, node * ROW, middle)
            store(gaps, n * WIDTH, _from_child(_all, tree.table, node * ROW, local))
            nearest = minimum(dot(local, local), nearest)
        limit = min(limit, sqrt(least(nearest)) + spread)
        for n in range(batch):
            near, first = load(gaps, n * WIDTH) < _SLACK * limit * limit, opened[n] * WIDTH
            if first + WIDTH - 1 - tree.skipped < tree.nodes:
                waiting = append(nodes, waiting, iota() + (first - tree.skipped), near)
            else:
                count = append(twigs, count, iota() + first, near)
    return count, waiting, limit


@inline
def _key(squared: float, face: int) -> int:
    return np.int64(np.float32(squared).view(np.int32)) << 32 | face  # type: ignore[return-value]


@inline
def _test_pairs(
    tree: WideBvh, points: Array, pairs: Array, count: int, squares: Array, keys: Array
) -> None:
    """A pair is a twig's row and then a point's lane. A key is a squared distance and then a face,
    so that a tie goes the same way whatever the other points are."""
    notes = stack(_NOTES, np.float32)
    for first in range(0, count, WIDTH):
        some = pairs[first : min(first + WIDTH, count)]
        for n in range(len(some)):
            local = _in_frame(_all, tree.table, (some[n] >> 4) * ROW, _point(points, some[n] & 15))
            for axis in range(3):
                store(notes, (3 * n + axis) * WIDTH, local[axis])
        for n in range(len(some)):
            local = vector_at(notes, 3 * n * WIDTH, WIDTH)
            store(
                notes, 3 * n * WIDTH, _from_upright(_all, tree.table, (some[n] >> 4) * ROW, local)
            )
        for n in range(len(some)):
            found, point = load(notes, 3 * n * WIDTH), unsigned(some[n] & 15)
            best = least(found)
            face = some[n] & -WIDTH | lowest_bit(bits(found == best) | 1 << 15)
            keys[point] = min(keys[point], _key(best, face))
            squares[point] = min(squares[point], best)


@inline
def _by_pairs(
    tree: WideBvh, points: Array, wanted: Lanes, twigs: Array, squares: Array, keys: Array
) -> None:
    """Each point tries the twig whose box is nearest, and then those that may yet be nearer."""
    gaps, pairs = stack(_PAIRS, np.float32), stack(_PAIRS, np.int32)
    lanes = load(points, 0), load(points, WIDTH), load(points, 2 * WIDTH)
    nearest, likeliest = where(wanted, load(squares, 0), -1), ints(-1)
    for n in range(len(twigs)):
        gap = _from_twig(tree, twigs[n], lanes)
        store(gaps, n * WIDTH, gap)
        likeliest = where(gap < nearest, ints(twigs[n] - tree.skipped), likeliest)
        nearest = minimum(gap, nearest)
    count = append(pairs, 0, likeliest << 4 | iota(), likeliest >= 0)
    _test_pairs(tree, points, pairs, count, squares, keys)
    limit, count = where(wanted, load(squares, 0) * _SLACK, -1), 0
    for n in range(len(twigs)):
        row = twigs[n] - tree.skipped
        near = (load(gaps, n * WIDTH) <= limit) & (likeliest != row)
        count = append(pairs, count, iota() + row * WIDTH, near)
    _test_pairs(tree, points, pairs, count, squares, keys)


@inline
def _from_segment(
    read: Callable[[Array, int], Real], table: Array, at: int, point: Vector
) -> tuple[Real, Real]:
    """The offset from its nearest point."""
    x, y, _ = minus(point, _vector(read, table, at, ORIGIN))
    u, v, _ = _vector(read, table, at, U)
    along = clamp(x * u + y * v, 0, read(table, at + RIGHT * WIDTH))
    return x - along * u, y - along * v


@inline
def _sort(twigs: Array) -> None:
    """So that a tie goes to the first face."""
    for n in range(1, len(twigs)):
        while n and twigs[unsigned(n - 1)] > twigs[unsigned(n)]:
            twigs[n - 1], twigs[n], n = twigs[n], twigs[n - 1], n - 1


@inline
def _list_segments(
    tree: WideBvh, middle: Vector, half: Vector, limit: float, twigs: Array, faces: Array
) -> int:
    """Those within the limit that may be nearest somewhere in a box.

    A squared distance is convex, so it is above its tangent. That must somewhere be less than the
    squared distance to the point that is nearest to the middle.
    """
    offsets, best, near_x, near_y = (
        stack(_OFFSETS, np.float32),
        floats(np.inf),
        floats(0),
        floats(0),
    )
    _sort(twigs)
    for n in range(len(twigs)):
        x, y = _from_segment(_all, tree.table, (twigs[n] - tree.skipped) * ROW, middle)
        store(offsets, 2 * n * WIDTH, x)
        store(offsets, (2 * n + 1) * WIDTH, y)
        nearer = x * x + y * y < best
        best = where(nearer, x * x + y * y, best)
        near_x, near_y = where(nearer, x, near_x), where(nearer, y, near_y)
    which, count = lowest_bit(bits(best == least(best)) | 1 << 15), 0
    room = np.float32(_SLACK) * (least(best) + dot(half, half)) + _ROUNDING * (
        sqrt(least(best)) + _ROUNDING
    )
    for n in range(len(twigs)):
        x, y = load(offsets, 2 * n * WIDTH), load(offsets, (2 * n + 1) * WIDTH)
        tilt = abs(x - lane(near_x, which)) * half[0] + abs(y - lane(near_y, which)) * half[1]
        near = x * x + y * y < minimum(tilt + tilt + room, _SLACK * limit * limit)
        count = append(faces, count, iota() + (twigs[n] - tree.skipped) * WIDTH, near)
    return count


@inline
def _list_faces(
    tree: WideBvh, middle: Vector, spread: float, limit: float, twigs: Array, faces: Array
) -> tuple[int, float]:
    """Those within the limit, and within `spread` of being nearest. Return the count and limit."""
    gaps, nearest, count = stack(_PAIRS, np.float32), floats(np.inf), 0
    _sort(twigs)
    for n in range(len(twigs)):
        gap = _from_face(_all, tree.table, (twigs[n] - tree.skipped) * ROW, middle)
        store(gaps, n * WIDTH, gap)
        nearest = minimum(gap, nearest)
    limit = min(limit, sqrt(least(nearest)) + spread)
    for n in range(len(twigs)):
        near = load(gaps, n * WIDTH) < _SLACK * limit * limit
        count = append(faces, count, iota() + (twigs[n] - tree.skipped) * WIDTH, near)
    return count, limit


@inline
def _by_faces(
    tree: WideBvh, flat: bool, points: Vector, faces: Array, best: Lanes, nearest: Lanes
) -> tuple[Lanes, Lanes]:
    """With a point in each lane, which is quicker where they share a few faces."""
    if flat:
        for face in faces:
            x, y = _from_segment(_one, tree.table, _place(face), points)
            found = x * x + y * y
            best, nearest = minimum(found, best), where(found < best, ints(face), nearest)
        return best, nearest
    for face in faces:
        found = _from_face(_one, tree.table, _place(face), points)
        best, nearest = minimum(found, best), where(found < best, ints(face), nearest)
    return best, nearest


@inline
def nearest_faces(tree: WideBvh, flat: bool, points: Array, left: Lanes, band: Lanes) -> Lanes:
    """For the chosen points, the nearest face within the band, or -1.

    A face is given as 16 times its twig's number, and then its lane. `flat` faces are segments.
    """
    nodes, twigs = stack(_WAITING, np.int32), stack(_TWIGS, np.int32)
    squares, keys, faces = stack(WIDTH, np.float32), stack(WIDTH, np.int64), stack(_PAIRS, np.int32)
    lanes, nearest = (load(points, 0), load(points, WIDTH), load(points, 2 * WIDTH)), ints(_NONE)
    store(squares, 0, band * band)
    while bits(left):
        sphere = _next_sphere(tree, lanes, left)
        left &= ~sphere.holds
        limit = greatest(where(sphere.holds, band, 0)) + sphere.radius
        nodes[0], waiting = 0, 1
        while waiting:
            spread = sphere.radius + sphere.radius + _ROUNDING
            count, waiting, limit = _descend(
                tree, sphere.middle, limit, spread, nodes, waiting, twigs
            )
            listed = _PAIRS
            if flat or count <= _FEW_TWIGS:
                listed, limit = _list_faces(
                    tree, sphere.middle, spread, limit, twigs[:count], faces
                )
            if flat or listed <= _FEW_FACES:
                best = where(sphere.holds, load(squares, 0), -1)
                best, nearest = _by_faces(tree, flat, lanes, faces[:listed], best, nearest)
                store(squares, 0, where(sphere.holds, best, load(squares, 0)))
                continue
            store(faces, 0, nearest)
            for n in range(WIDTH):
                keys[n] = _key(squares[n], faces[n])
            _by_pairs(tree, points, sphere.holds, twigs[:count], squares, keys)
            for n in range(WIDTH):
                faces[n] = keys[n]
            nearest = load(faces, 0)
    return where(load(squares, 0) < band * band, nearest - WIDTH * tree.nodes, -1)


@inline
def shortlist(
    tree: WideBvh, flat: bool, middle: Vector, half: Vector, band: float, faces: Array
) -> int:
    """List the faces that may be nearest to any point of a box, in `SHORTLIST` places.

    Return their count, or -1 if they are too many for `nearest_listed` to be the quicker way.
    """
    radius = sqrt(dot(half, half))
    if not radius < (tree.span if flat else tree.span / 4):
        return -1
    nodes, twigs = stack(_WAITING, np.int32), stack(_TWIGS, np.int32)
    nodes[0], spread = 0, radius + radius + _ROUNDING
    count, waiting, limit = _descend(tree, middle, band + radius, spread, nodes, 1, twigs)
    if waiting or count > _FEW_TWIGS:
        return -1
    if flat:
        return _list_segments(tree, middle, half, limit, twigs[:count], faces)
    count = _list_faces(tree, middle, spread, limit, twigs[:count], faces)[0]
    return count if count <= _FEW_FACES else -1


@inline
def nearest_listed(tree: WideBvh, flat: bool, points: Vector, band: Lanes, faces: Array) -> Lanes:
    """As `nearest_faces`, from a shortlist."""
    best, nearest = _by_faces(tree, flat, points, faces, band * band, ints(_NONE))
    return where(best < band * band, nearest - WIDTH * tree.nodes, -1)


@inline
def nearest_segments(
    tree: WideBvh, points: Vector, band: Lanes, faces: Array
) -> tuple[Vector, Lanes, Lanes]:
    """From a shortlist: the offsets from them, those squared, and their trusted heights above them.

    Keeping these as it goes is quicker than gathering them afterward.
    """
    best, away_x, away_y, height = band * band, floats(0), floats(0), floats(0)
    for face in faces:
        at = _place(face)
        x, y = _from_segment(_one, tree.table, at, points)
        (u, v, _), trust = _vector(_one, tree.table, at, W), _one(tree.table, at + TRUST * WIDTH)
        found = x * x + y * y
        nearer, best = found < best, minimum(found, best)
        away_x, away_y = where(nearer, x, away_x), where(nearer, y, away_y)
        height = where(nearer, (x * u + y * v) * trust, height)
    return (away_x, away_y, floats(0)), best, height


@inline
def _bends(
    tree: WideBvh, row: int, point: Vector, squared: float, first: Array, walls: bool
) -> bool:
    """Whether a twig has a face within reach that is at an angle to the first that was found."""
    near = _from_face(_all, tree.table, row * ROW, point) < squared
    if bits(near) and not dot(_point(first, 0), _point(first, 0)):
        for axis in range(3):
            first[axis * WIDTH] = tree.table[
                row * ROW + (W + axis) * WIDTH + lowest_bit(bits(near))
            ]
    cosines = dot(_vector(_all, tree.table, row * ROW, W), _point(first, 0))
    return bits(near & ((cosines if walls else abs(cosines)) < _ALIKE)) != 0


@inline
def rough_points(tree: WideBvh, points: Array, left: Lanes, radii: Lanes, walls: bool) -> int:
    """A mask of the chosen points that have faces at an angle within their radii.

    With `walls`, so are those that face opposite ways.
    """
    nodes, twigs = stack(_WAITING, np.int32), stack(_TWIGS, np.int32)
    firsts, rough = stack(_GAPS, np.float32), 0
    lanes = load(points, 0), load(points, WIDTH), load(points, 2 * WIDTH)
    for at in range(0, 3 * WIDTH, WIDTH):
        store(firsts, at, floats(0))
    while bits(left):
        middle, radius, holds = _next_sphere(tree, lanes, left)
        left &= ~holds
        limit, nodes[0], waiting = greatest(where(holds, radii, 0)) + radius, 0, 1
        while waiting and bits(holds) & ~rough:
            count, waiting, _ = _descend(tree, middle, limit, limit, nodes, waiting, twigs)
            for slot in twigs[:count]:
                near = bits(holds & (_from_twig(tree, slot, lanes) < radii * radii)) & ~rough
                while near:
                    n, near = lowest_bit(near), near & near - 1
                    point, squared = _point(points, n), lane(radii * radii, n)
                    rough |= (
                        _bends(tree, slot - tree.skipped, point, squared, firsts[n:], walls) << n
                    )
    return rough
