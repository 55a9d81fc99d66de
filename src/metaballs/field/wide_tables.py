"""Building a part's wide BVH, from its faces in the order of its binary one."""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.sdfs import BURIED, NORMAL, ROLE, A, B, C, trust_in
from metaballs.blocks.wide_bvh import layout as wide
from metaballs.compute.jit import inline, kernel
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.triangles import across
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized, scaled

_PAD = 5e-7
"""Round a box, so that rounding never hides a face."""
_SAMPLE = 24
"""About how many of its faces a box is turned to fit."""


@inline
def _vector(faces: Array, face: int, column: int) -> Vector:
    row = faces[face]
    return np.float64(row[column]), np.float64(row[column + 1]), np.float64(row[column + 2])


@inline
def _put(row: Array, column: int, slot: int, vector: Vector) -> None:
    row[column, slot], row[column + 1, slot], row[column + 2, slot] = vector


@inline
def _stand_upright(faces: Array, face: int, row: Array, slot: int) -> None:
    """In a frame whose origin is the corner opposite its longest side, along which x runs."""
    a, b, c = _vector(faces, face, A), _vector(faces, face, B), _vector(faces, face, C)
    for _ in range(2):
        base = dot(minus(c, b), minus(c, b))
        if base < dot(minus(b, a), minus(b, a)) or base < dot(minus(c, a), minus(c, a)):
            a, b, c = b, c, a
    if dot(minus(a, c), minus(a, c)) == 0:  # A segment runs from its origin to the right.
        b, c = a, b
    u, normal = normalized(minus(c, b)), _vector(faces, face, NORMAL)
    w = normal if dot(normal, normal) > 0.5 and abs(dot(u, normal)) < 1e-6 else across(u)[0]
    v = cross(u, w)
    left, right, altitude = dot(minus(a, b), u), dot(minus(c, a), u), max(dot(minus(b, a), v), 0.0)
    for column, vector in enumerate((a, u, v, w, (left, right, altitude))):
        _put(row, 3 * column, slot, vector)
    row[wide.LEFT_INVERSE, slot] = 1 / max(left * left + altitude * altitude, 1e-30)
    row[wide.RIGHT_INVERSE, slot] = 1 / max(right * right + altitude * altitude, 1e-30)
    row[wide.TRUST, slot] = trust_in(faces[face, ROLE]) * (dot(w, normal) > 0.999999)


@inline
def _middle(faces: Array, face: int) -> Vector:
    a, b, c = _vector(faces, face, A), _vector(faces, face, B), _vector(faces, face, C)
    return scaled(madd(madd(a, b, 1.0), c, 1.0), 1 / 3)


@inline
def _axes(faces: Array, some: range) -> tuple[Vector, Vector, Vector, Vector]:
    """The mean of the faces, their principal axes across their mean normal, and that."""
    mean = normal = 0.0, 0.0, 0.0
    for face in some:
        own = _vector(faces, face, NORMAL)
        normal = madd(normal, own, 1.0 if dot(own, normal) >= 0 else -1.0)
        mean = madd(mean, _middle(faces, face), 1 / len(some))
    w = normalized(normal)
    (u, v), stretch, shear = across(w), 0.0, 0.0
    for face in some:
        for corner in (A, B, C):
            offset = minus(_vector(faces, face, corner), mean)
            x, y = dot(offset, u), dot(offset, v)
            stretch, shear = stretch + x * x - y * y, shear + 2 * x * y
    angle = math.atan2(shear, stretch) / 2
    u = madd(scaled(u, math.cos(angle)), v, math.sin(angle))
    return mean, u, cross(w, u), w


@inline
def _enclose(faces: Array, row: Array, slot: int) -> None:
    """Those of the faces that are not buried."""
    some = range(0, len(faces), 1 + len(faces) // _SAMPLE)
    mean, u, v, w = _axes(faces, some)
    origin, nearest = mean, np.inf
    low, high = (np.inf, np.inf, np.inf), (-np.inf, -np.inf, -np.inf)
    for face in range(len(faces)):
        if faces[face, ROLE] == BURIED:
            continue
        for corner in (A, B, C):
            point = _vector(faces, face, corner)
            x, y, z = dot(point, u), dot(point, v), dot(point, w)
            low = min(low[0], x), min(low[1], y), min(low[2], z)
            high = max(high[0], x), max(high[1], y), max(high[2], z)
        offset = minus(_middle(faces, face), mean)
        if dot(offset, offset) < nearest:
            origin, nearest = madd(mean, offset, 1.0), dot(offset, offset)
    if nearest < np.inf:
        shift, pad = (dot(origin, u), dot(origin, v), dot(origin, w)), (_PAD, _PAD, _PAD)
        box = minus(minus(low, shift), pad), madd(minus(high, shift), pad, 1.0)
        for column, vector in enumerate((origin, u, v, w, box[0], box[1])):
            _put(row, 3 * column, slot, vector)


@kernel
def _fill(start: int, stop: int, faces: Array, nodes: int, skipped: int, table: Array) -> None:
    for number in range(start, stop):
        row, first, count = table[number], 0, 1
        for column in range(wide.COLUMNS):
            for slot in range(WIDTH):
                row[column, slot] = wide.ABSENT if column == 0 else column == wide.W
        while number >= first + count:  # Its level starts at `first`.
            first, count = first + count, count * WIDTH if first else WIDTH - 1 - skipped
        if number >= nodes:
            share = len(faces) / count
            own = faces[int((number - first) * share) : int((number - first + 1) * share)]
            for slot in range(len(own)):
                if own[slot, ROLE] != BURIED:
                    _stand_upright(own, slot, row, slot)
            continue
        children = WIDTH if number else WIDTH - 1 - skipped
        share = len(faces) / (count * children)
        for child in range(children):
            nth = (number - first) * WIDTH + child
            own = faces[int(nth * share) : int((nth + 1) * share)]
            _enclose(own, row, WIDTH - children + child)


def aligned_rows(count: int) -> Array:
    """Room for so many, in which no vector straddles two cache lines."""
    room = np.empty(count * wide.ROW + WIDTH, np.float32)
    first = -room.ctypes.data // room.itemsize % WIDTH
    return room[first : first + count * wide.ROW].reshape(count, wide.COLUMNS, WIDTH)


def wide_table(faces: Array, leaves: int) -> tuple[Array, int, int, float]:
    """The parts of a `WideBvh`."""
    twigs = top = max(leaves // 4, 1)
    while top > WIDTH:
        top //= WIDTH
    nodes, skipped = 1 + (twigs - top) // (WIDTH - 1), WIDTH - 1 - top
    table = aligned_rows(nodes + twigs)
    parallel_for(
        lambda start, stop: _fill(start, stop, faces, nodes, skipped, table),
        len(table),
        max(grain_size(len(table), 64) // 4, 64),
    )
    if nodes == 1:  # There is no way down to share.
        return table, nodes, skipped, 1e9
    lowest = table[nodes - -(-twigs // WIDTH) : nodes][:: 1 + twigs // 1000]
    sides = (lowest[:, wide.HIGH] - lowest[:, wide.LOW]).ravel()
    return table, nodes, skipped, 1.5 * float(np.median(sides[sides > 0]))
