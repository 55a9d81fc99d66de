"""How far each voxel of a part's proxy may be out.

The nodes' gradients show a crease between them. What is too small for any node to see is on the
part's own faces, so those are dotted with points at which the proxy must give the surface's root.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.proxies import STRIDE, Proxy, interpolated, node_at, steps_of, voxel_at
from metaballs.blocks.sdfs import BURIED, ROLE, SMOOTH, A, B, C
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    gather,
    load,
    load_some,
    raise_to,
    stack,
    store,
    unsigned,
    vector_at,
    vector_of,
)
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, lane, lowest_bit
from metaballs.formulas.ops import maximum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, dot, madd, minus, normalized, scaled
from metaballs.meshing.adaptive.crossings import store_vector

_CREASE, _TWIST = 1 / 16, 1 / 4
"""The error for each unit of a change in slope along an edge, and of a rise that no parabola with
those slopes has. The first would be 1/8 at a crease, but is 0 where the surface only curves."""
_SHADOW = 5
"""In half voxels: how far off a small feature may be nearest, and yet no node see it."""
_BATCH = 16 * WIDTH
_ROW = _BATCH + WIDTH
_DOTS, _NODE = 3 * _ROW, 4 * WIDTH
_CORNERS = 8 * _NODE


@kernel
def compare_nodes(proxy: Proxy, voxels: Array) -> None:
    (down, deep), corners = steps_of(proxy), stack(_CORNERS, np.float32)
    for at in range(0, len(voxels), WIDTH):
        some, error = load_some(voxels, at, len(voxels) - at), floats(0)
        for k in range(8):
            root, gradient = node_at(proxy, some + ((k & 1) + (k >> 1 & 1) * down + k // 4 * deep))
            store(corners, k * _NODE, root)
            store_vector(corners, k * _NODE + WIDTH, WIDTH, gradient)
        for axis in range(3):
            for k in range(8):
                if not k >> axis & 1:
                    a, b = corners[k * _NODE :], corners[(k | 1 << axis) * _NODE :]
                    first, last = load(a, (axis + 1) * WIDTH), load(b, (axis + 1) * WIDTH)
                    twist = abs(load(b, 0) - load(a, 0) - (first + last) / 2)
                    error = maximum(maximum(_CREASE * abs(last - first), _TWIST * twist), error)
        for n in range(min(WIDTH, len(voxels) - at)):
            proxy.errors.flat[voxels[at + n]] = lane(error, n)


@inline
def _within(proxy: Proxy, place: Vector) -> Vector:
    """The outermost voxels belong to no block."""
    (deep, tall, wide), (x, y, z) = proxy.errors.shape, place
    return clamp(x, 0, wide - 1.5), clamp(y, 0, tall - 1.5), clamp(z, 0, deep - 1.5)


@inline
def _blame(proxy: Proxy, place: Vector, error: Lanes) -> None:
    voxel = voxel_at(proxy, _within(proxy, place))
    worse = bits(error > gather(proxy.errors, voxel))
    while worse:
        n, worse = lowest_bit(worse), worse & worse - 1
        raise_to(proxy.errors, lane(voxel, n), lane(error, n))


@inline
def _check(proxy: Proxy, sampled: Array, dots: Array, count: int) -> None:
    for at in range(0, count, WIDTH):
        place = _within(proxy, vector_at(dots, at, _ROW))
        (root, way), known = (
            interpolated(proxy, place),
            gather(sampled, voxel_at(proxy, place)) != 0,
        )
        error = where((iota() < count - at) & known, abs(root - proxy.surface), 0)
        _blame(proxy, place, error)
        if bits(error > proxy.leeway):
            way, error = normalized(way), where(error > proxy.leeway, error, 0)
            for step in range(-_SHADOW, _SHADOW + 1):
                _blame(proxy, madd(place, way, step / 2), error * (1 / (1 + abs(step) / 2)))


@inline
def _placed(rows: Array, point: Vector) -> Vector:
    return (
        dot(vector_of(rows, 0), point) + rows[0, 3],
        dot(vector_of(rows, 1), point) + rows[1, 3],
        dot(vector_of(rows, 2), point) + rows[2, 3],
    )


@inline
def corners_of(matrix: Array, faces: Array, face: int) -> tuple[Vector, Vector, Vector]:
    """Of a row of `Sdfs.faces`, under an affine map."""
    a, b, c = vector_of(faces, face, A), vector_of(faces, face, B), vector_of(faces, face, C)
    return _placed(matrix, a), _placed(matrix, b), _placed(matrix, c)


@inline
def _length(a: Vector, b: Vector) -> float:
    return sqrt(dot(minus(a, b), minus(a, b)))


@kernel
def compare_faces(proxy: Proxy, sampled: Array, matrix: Array, faces: Array) -> None:
    """`sampled` is 0 for a voxel of no block. The matrix gives places in voxels.

    A face is dotted in rows from the corner opposite its shortest side: about once in each voxel,
    or beside a sharp edge in each cell.
    """
    dots, count = stack(_DOTS, np.float32), 0
    for face in range(len(faces)):
        if faces[face, ROLE] == BURIED:
            continue
        a, b, c = corners_of(matrix, faces, face)
        base, left, right = _length(b, c), _length(c, a), _length(a, b)
        while base > min(left, right):
            a, b, c, base, left, right = b, c, a, left, right, base
        density = np.float32(1 if faces[face, ROLE] == SMOOTH else STRIDE)
        rows = int(max(left, right) * density) + 1
        for row in range(rows + 1):
            share = np.float32(row) / np.float32(rows)
            start, gaps = madd(a, minus(b, a), share), int(share * base * density) + (row > 0)
            step = scaled(minus(c, b), share / np.float32(max(gaps, 1)))
            for n in range(gaps + 1):
                at, count = unsigned(count), count + 1
                dots[at], dots[at + _ROW], dots[at + 2 * _ROW] = madd(start, step, np.float32(n))
                if count == _BATCH:
                    _check(proxy, sampled, dots, count)
                    count = 0
    _check(proxy, sampled, dots, count)
