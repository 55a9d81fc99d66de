"""Vertices in float32, for the formats that hold no more, and whether a mesh survives that."""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.threads import parallel_for
from metaballs.formulas.vectors import Vector, cross, dot

_RUN = 1 << 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


@inline
def _corner(points: Array, faces: Array, face: int, corner: int) -> Vector:
    row = unsigned(faces[face, corner])
    return np.float64(points[row, 0]), np.float64(points[row, 1]), np.float64(points[row, 2])


@inline
def _facing(points: Array, faces: Array, face: int) -> Vector:
    a, b = _corner(points, faces, face, 0), _corner(points, faces, face, 1)
    c = _corner(points, faces, face, 2)
    u, v = (b[0] - a[0], b[1] - a[1], b[2] - a[2]), (c[0] - a[0], c[1] - a[1], c[2] - a[2])
    return cross(u, v)


@kernel
def _count_flat(points: Array, faces: Array) -> int:
    count = 0
    for face in range(len(faces)):
        normal = _facing(points, faces, face)
        count += dot(normal, normal) == 0
    return count


@kernel
def fill_facets(points: Array, faces: Array, out: Array) -> None:
    """For each face, a row of 12: its unit normal and its three corners."""
    for face in range(len(faces)):
        normal = _facing(points, faces, face)
        scale = 1 / math.sqrt(dot(normal, normal))
        for axis in range(3):
            out[face, axis] = normal[axis] * scale
            for corner in range(3):
                out[face, 3 + 3 * corner + axis] = points[unsigned(faces[face, corner]), axis]


@kernel
def _fill_keys(words: Array, keys: Array) -> None:
    for row in range(len(keys)):
        x, y, z = np.uint64(words[row, 0]), np.uint64(words[row, 1]), np.uint64(words[row, 2])
        keys[row] = (x << np.uint64(32) | y) + z * _MIX


def _any_meet(points: Array) -> bool:
    keys = np.empty(len(points), np.uint64)
    _fill_keys(points.view(np.uint32), keys)
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def as_float32(vertices: Array, faces: Array) -> Array | None:
    """The vertices in float32, or None if that would join two of them or flatten a triangle."""
    points = vertices.astype(np.float32, order="C")
    points += 0  # Which turns -0 into 0.

    def spoilt(start: int, stop: int) -> bool:
        """The first run also sorts the vertices, while other threads get on with the faces."""
        return bool(_count_flat(points, faces[start:stop])) or (start == 0 and _any_meet(points))

    return None if any(parallel_for(spoilt, len(faces), _RUN)) else points


def require_float32(vertices: Array, faces: Array, who_holds: str) -> Array:
    """`as_float32`, or an error that opens with words such as "STL holds"."""
    if (points := as_float32(vertices, faces)) is None:
        raise ValueError(
            f"{who_holds} only float32, which would merge this mesh's vertices, since they lie as"
            f" far as {abs(vertices).max():g} from the origin; save it as PLY, or move it nearer"
        )
    return points
