"""A tangent plane for each point, by reweighted principal component analysis of its neighbours."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, load, stack, store, store_some, vector_at
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.vectors import Vector, choose, cross, dot, madd, minus, scaled
from metaballs.sources.scans.neighbors import Neighbors, vectors_at

NEIGHBORS = 15
_ROOM = 4 * NEIGHBORS * WIDTH
_REFITS = 2

_CREASED = 0.04
_TINY = 1e-20

type Matrix = tuple[Vector, Vector, Vector]


class Planes(NamedTuple):
    normals: Array
    """(N, 3) float32, which may face either way."""
    roughness: Array
    """(N,): the neighbours' least variance over the middle one. It is 0 on a plane, about 0.5 in
    a crowd, and 1 along a line."""
    scatter: Array
    """(N,): the same, but without those across a crease or a thin wall."""
    areas: Array
    """(N,): the share of the surface that each point stands for."""


@inline
def _unit(vector: Vector) -> Vector:
    return scaled(vector, 1 / sqrt(dot(vector, vector) + _TINY * _TINY))


@inline
def _times(matrix: Matrix, vector: Vector) -> Vector:
    return dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)


@inline
def _covariance(offsets: Array, normal: Vector) -> Matrix:
    """Neighbours far off the plane, which may lie across a crease or a thin wall, count less."""
    zero = floats(0), floats(0), floats(0)
    mean, x, y, z, total = zero, zero, zero, zero, floats(1)
    for at in range(0, _ROOM, 4 * WIDTH):
        offset = vector_at(offsets, at, WIDTH)
        height = dot(offset, normal)
        damping = 1 + 16 * height * height
        weight = load(offsets, at + 3 * WIDTH) / (damping * damping)
        mean, total = madd(mean, offset, weight), total + weight
        x = madd(x, offset, weight * offset[0])
        y = madd(y, offset, weight * offset[1])
        z = madd(z, offset, weight * offset[2])
    back = scaled(mean, -1 / total)
    return madd(x, mean, back[0]), madd(y, mean, back[1]), madd(z, mean, back[2])


@inline
def _flattest(matrix: Matrix) -> tuple[Vector, Lanes]:
    """The least eigenvector, by power iteration on the adjugate, and the roughness along it."""
    x, y, z = matrix
    a, b, c = cross(y, z), cross(z, x), cross(x, y)
    normal = choose(a[0] > maximum(b[1], c[2]), a, choose(b[1] > c[2], b, c))
    for _ in range(4):
        normal = _unit(_times((a, b, c), _unit(normal)))
    least, trace = dot(normal, _times(matrix, normal)), x[0] + y[1] + z[2]
    half, product = (trace - least) / 2, dot(normal, _times((a, b, c), normal))
    middle = half - sqrt(maximum(half * half - product, 0))
    return normal, where(middle > 0.08 * trace, maximum(least / middle, 0), 1)


@inline
def _misfit(offsets: Array, normal: Vector) -> tuple[Lanes, Lanes]:
    """How far the neighbours are from all lying on one side of a plane, and its whole misfit.

    A tangent plane also holds most of them, and those surround the point. That tells it from the
    cross-section of a thin limb.
    """
    above, below, apart = floats(0), floats(0), floats(0)
    pull = floats(0), floats(0), floats(0)
    for at in range(0, _ROOM, 4 * WIDTH):
        offset, weight = vector_at(offsets, at, WIDTH), load(offsets, at + 3 * WIDTH)
        height = dot(offset, normal)
        sine = weight * height * height / (dot(offset, offset) + 0.05)
        above, below = above + where(height > 0, sine, 0), below + where(height > 0, 0, sine)
        outside = weight * minimum(16 * height * height, 1)
        apart, pull = apart + outside, madd(pull, offset, weight - outside)
    blocked = minimum(above, below)
    return blocked, blocked + 0.12 * (apart + dot(pull, pull))


@inline
def _likeliest(offsets: Array, normal: Vector) -> Vector:
    """That, or a better one through two neighbours, as RANSAC would find it."""
    best = 0.7 * _misfit(offsets, normal)[1]
    for second in range(1, NEIGHBORS):
        for first in range(min(second, 3)):
            a, b = (
                vector_at(offsets, 4 * WIDTH * first, WIDTH),
                vector_at(offsets, 4 * WIDTH * second, WIDTH),
            )
            other = _unit(cross(a, b))
            misfit = where(dot(other, other) > 0.5, _misfit(offsets, other)[1], best)
            normal, best = choose(misfit < best, other, normal), minimum(misfit, best)
    return normal


@kernel
def _fit(start: int, stop: int, points: Array, given: Array, near: Neighbors, out: Planes) -> None:
    offsets = stack(_ROOM, np.float32)
    for first in range(start, stop, WIDTH):
        rows = minimum(iota() + first, stop - 1)
        point, own = vectors_at(points, rows), vectors_at(given, rows)
        shrink = 1 / sqrt(gather(near.squares, NEIGHBORS * rows + NEIGHBORS - 1) + _TINY)
        spread, count = floats(0), floats(0)
        for rank in range(NEIGHBORS):
            others, at = gather(near.rows, NEIGHBORS * rows + rank), 4 * WIDTH * rank
            offset = scaled(minus(vectors_at(points, others), point), shrink)
            square, same_side = dot(offset, offset), dot(own, vectors_at(given, others)) > -0.5
            for axis in range(3):
                store(offsets, at + axis * WIDTH, offset[axis])
            store(offsets, at + 3 * WIDTH, where(same_side, 1 - 0.7 * square, 0))
            spread, count = spread + square, count + floats(same_side)
        normal, roughness, scatter = (floats(0), floats(0), floats(0)), floats(0), floats(0)
        for refit in range(1 + _REFITS):
            normal, scatter = _flattest(_covariance(offsets, normal))
            if not refit:
                roughness = scatter
                if bits(roughness > _CREASED):
                    normal = choose(roughness > _CREASED, _likeliest(offsets, normal), normal)
        # On a randomly strewn plane, the disc out to the kth neighbour is k points' area.
        areas = 2 * np.pi / (NEIGHBORS + 1) * spread / (maximum(count, 4) * shrink * shrink)
        store_some(out.areas, first, areas, stop - first)
        store_some(out.roughness, first, roughness, stop - first)
        scatter = maximum(scatter, _misfit(offsets, normal)[0] / 6)
        store_some(out.scatter, first, scatter, stop - first)
        normal = choose(dot(own, own) > 0, own, normal)
        for n in range(min(WIDTH, stop - first)):
            for axis in range(3):
                out.normals[first + n, axis] = lane(normal[axis], n)


def planes_of(points: Array, given: Array, near: Neighbors) -> Planes:
    """A given normal that is not 0 is kept, and tells the two sides of a thin wall apart."""
    count = len(points)
    out = Planes(np.empty_like(points), *np.empty((3, count), np.float32))
    parallel_for(
        lambda start, stop: _fit(start, stop, points, given, near, out),
        count,
        grain_size(count, 2048),
    )
    return out


@kernel
def _mark_strays(
    start: int, stop: int, points: Array, near: Neighbors, planes: Planes, out: Array
) -> None:
    for first in range(start, stop, WIDTH):
        rows = minimum(iota() + first, stop - 1)
        point, against = vectors_at(points, rows), floats(0)
        for rank in range(NEIGHBORS):
            others = gather(near.rows, NEIGHBORS * rows + rank)
            offset = minus(vectors_at(points, others), point)
            height = dot(offset, vectors_at(planes.normals, others))
            allowed = maximum(gather(planes.areas, others), 0.2 * dot(offset, offset))
            allowed *= minimum(0.1 + 30 * gather(planes.scatter, others), 1)
            against += floats(height * height > allowed)
        store_some(out, first, against, stop - first)


def off_surface(points: Array, near: Neighbors, planes: Planes) -> Array:
    """A mask of the points that stand well clear of most of their neighbours' planes."""
    against = np.empty(len(points), np.float32)
    parallel_for(
        lambda start, stop: _mark_strays(start, stop, points, near, planes, against),
        len(points),
        grain_size(len(points), 2048),
    )
    return against > 0.7 * NEIGHBORS
