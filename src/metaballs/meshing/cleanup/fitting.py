"""Least-squares fitting of a decimated mesh to the mesh that it came from.

A triangle whose corners are on a curved surface lies wholly to one side of it. The vertices move to
minimise the squared point-to-plane distance from the original faces, which also keeps the volume.
Caps stay in their planes.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData, face_normals
from metaballs.field.narrow_band import CORNER_GAP
from metaballs.formulas.vectors import Vector, cross, dot, madd, scaled
from metaballs.meshing.cleanup.geometry import (
    RUN,
    OneRings,
    between,
    face_normal,
    faces_touching,
    one_ring,
    one_rings_of,
)
from metaballs.meshing.cleanup.intersections import untangle
from metaballs.meshing.cleanup.normals import lengths

_SWEEPS = 6
"""Of block Jacobi iteration. Stopping early also keeps a vertex with few samples from going far."""
_DAMPING = 0.02
"""What it costs a vertex to slide along the surface, where moving off it costs 1."""
_FARTHEST = 0.2
"""As a share of the mean edge at a vertex. A piece of few faces would grow spikes for volume."""
_MOST_STEPS = 6
"""From one vertex to the next, in search of the nearest triangle."""


class _Samples(NamedTuple):
    """One equation for the centre of each original face."""

    corners: Array
    """(S, 3): the vertices of the nearest triangle."""
    weights: Array
    """(S, 3): the sample's barycentric coordinates in it."""
    normals: Array
    heights: Array
    """How far the sample is above it."""
    areas: Array


@inline
def _project(point: Vector, b: Vector, c: Vector) -> tuple[float, float, float]:
    """For the triangle 0, b, c: the weights of b and c at its near point, and the squared gap."""
    normal = cross(b, c)
    scale = 1 / dot(normal, normal)
    u, v = dot(cross(point, c), normal) * scale, dot(cross(b, point), normal) * scale
    rest, u, v = max(1 - u - v, 0), max(u, 0), max(v, 0)
    u, v = u / (rest + u + v), v / (rest + u + v)
    gap = madd(madd(point, b, -u), c, -v)
    return u, v, dot(gap, gap)


@inline
def _nearest(
    vertices: Array, rings: OneRings, vertex: int, point: Vector, outward: Vector
) -> tuple[tuple[int, int, int], Vector, float]:
    """Walk from a vertex to the nearest triangle that faces this way.

    Return its corners, their weights and its squared distance, which is infinite if there is none.
    """
    corners, weights, least = (vertex, vertex, vertex), (1.0, 0.0, 0.0), math.inf
    for _ in range(_MOST_STEPS):
        sides, offset, before = (
            one_ring(rings, vertex),
            madd(point, vector_of(vertices, vertex), -1.0),
            least,
        )
        for side in range(len(sides)):
            i, j = sides[side, 0], sides[side, 1]
            b, c = between(vertices, vertex, i), between(vertices, vertex, j)
            u, v, distance = _project(offset, b, c)
            if distance < least and dot(cross(b, c), outward) > 0:
                corners, weights, least = (vertex, i, j), (1 - u - v, u, v), distance
        if least == before or min(weights) > 0 or max(weights[1], weights[2]) == 0:
            break
        vertex = corners[1] if weights[1] > weights[2] else corners[2]
    return corners, weights, least


@kernel
def _sample(
    start: int,
    stop: int,
    original: tuple[Array, Array, Array],
    vertices: Array,
    rings: OneRings,
    out: _Samples,
) -> None:
    points, faces, homes = original
    for face in range(start, stop):
        a, b, c = vector_of(faces, face)
        outward = face_normal(points, a, b, c)
        center = scaled(
            madd(madd(vector_of(points, a), vector_of(points, b), 1.0), vector_of(points, c), 1.0),
            1 / 3,
        )
        corners, weights, distance = _nearest(vertices, rings, homes[unsigned(a)], center, outward)
        normal = face_normal(vertices, corners[0], corners[1], corners[2])
        found = distance < math.inf
        normal = scaled(normal, 1 / math.sqrt(dot(normal, normal)) if found else 0.0)
        for n in range(3):
            out.corners[face, n], out.weights[face, n] = corners[n], weights[n]
            out.normals[face, n] = normal[n]
        out.heights[face] = dot(normal, madd(center, vector_of(vertices, corners[0]), -1.0))
        out.areas[face] = math.sqrt(dot(outward, outward)) if found else 0.0


@kernel
def _add_stiffness(samples: _Samples, out: Array) -> None:
    """For each vertex, the weighted sum of n nᵀ over its samples."""
    for sample in range(len(samples.areas)):
        normal = vector_of(samples.normals, sample)
        for n in range(3):
            vertex, weight = (
                unsigned(samples.corners[sample, n]),
                samples.areas[sample] * samples.weights[sample, n],
            )
            for i in range(3):
                for j in range(3):
                    out[vertex, i, j] += weight * normal[i] * normal[j]


@kernel
def _add_pulls(samples: _Samples, moves: Array, out: Array) -> None:
    """For each vertex, the weighted sum of the offsets to its samples, after these moves."""
    for sample in range(len(samples.areas)):
        corners, weights = vector_of(samples.corners, sample), vector_of(samples.weights, sample)
        normal, miss = vector_of(samples.normals, sample), samples.heights[sample]
        for n in range(3):
            miss -= weights[n] * dot(normal, vector_of(moves, corners[n]))
        for n in range(3):
            for axis in range(3):
                out[unsigned(corners[n]), axis] += (
                    samples.areas[sample] * weights[n] * miss * normal[axis]
                )


def _solve(samples: _Samples, free: Array, farthest: Array) -> Array:
    """The move of each vertex, along the axes on which it is `free`."""
    stiffness, moves = np.zeros((len(free), 3, 3)), np.zeros(free.shape)
    _add_stiffness(samples, stiffness)
    damping, both_free = (
        _DAMPING * stiffness.trace(axis1=1, axis2=2),
        free[:, :, None] & free[:, None],
    )
    damping = np.where(damping > 0, damping, 1)[:, None, None] * np.eye(3)
    compliance = np.linalg.inv(stiffness * both_free + damping) * both_free
    for _ in range(_SWEEPS):
        _add_pulls(samples, moves, pulls := np.zeros(free.shape))
        moves += np.einsum("vij,vj->vi", compliance, pulls)
        too_far = (distances := lengths(moves)) > farthest
        moves[too_far] *= (farthest[too_far] / distances[too_far])[:, None]
    return moves


def _unflip(before: Array, after: Array, faces: Array) -> None:
    """Put back the corners of any triangle that has turned over, or lost most of its area."""
    old = face_normals(before[faces])
    least, checked = 0.1 * np.einsum("ij,ij->i", old, old), np.arange(len(faces))
    while len(checked):
        new, returned = face_normals(after[faces[checked]]), np.zeros(len(before), bool)
        returned[faces[checked[np.einsum("ij,ij->i", old[checked], new) < least[checked]]]] = True
        after[returned], checked = before[returned], np.flatnonzero(faces_touching(faces, returned))


def fitted(light: MeshData, original: MeshData, homes: Array, farthest: Array, box: Array) -> Array:
    """New vertices for `light`, none moved more than its `farthest`.

    `homes` has the vertex of `light` that each of the original's was collapsed into.
    `box` has the caps as its sides.
    """
    vertices, count = light.vertices, len(original.faces)
    rings = one_rings_of(light.faces, len(vertices))
    samples = _Samples(
        np.empty((count, 3), np.int32), *np.empty((2, count, 3), np.float32), *np.empty((2, count))
    )
    job = (original.vertices, original.faces, homes), vertices, rings, samples
    parallel_for(lambda start, stop: _sample(start, stop, *job), count, RUN // 4)
    # The rim of a cap is a sliver of a cell above it.
    free = np.minimum(vertices - box[0], box[1] - vertices) > CORNER_GAP * original.cell
    starts = light.faces.ravel()
    edges = lengths(vertices[np.roll(light.faces, 1, axis=1).ravel()] - vertices[starts])
    farthest = np.minimum(farthest, _FARTHEST * np.bincount(starts, edges) / np.bincount(starts))
    moved = (vertices + _solve(samples, free, farthest)).clip(*box)
    _unflip(vertices, moved, light.faces)
    untangle(vertices, moved, light.faces, rings)
    return moved
