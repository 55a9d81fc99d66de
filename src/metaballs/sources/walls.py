"""Ghost particles: a fluid's mirror images in the walls of its container.

A solver's particles stop a radius short of a wall, so their surface would curl away from it. With
the ghosts, the fluid runs on through the wall at its own level, and the container cuts it flush.
A ghost that is not wanted is pushed out of reach, and not dropped, so that nothing flickers.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.field.falloffs import Smooth
from metaballs.field.field import Field
from metaballs.formulas.ranges import ease
from metaballs.sources.derived import nearest

_DEPTH = 10
"""Of the layer of ghosts, in particle radii."""
_LEAKS = 3
"""So many particles close behind a wall show that it cuts through the fluid, and holds none."""


class _Walls(NamedTuple):
    """A plane for each of some points."""

    normals: Array
    """Pointing into the container."""
    distances: Array
    """Negative for a point that is outside."""


def _nearest_walls(container: Field, points: Array) -> _Walls:
    distances, feet = nearest(container, points)
    lengths = -distances[:, None]
    normals = np.divide(points - feet, lengths, out=np.zeros_like(feet), where=lengths != 0)
    return _Walls(normals, -distances)


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


def _reflections(container: Field, points: Array, first: _Walls, depths: Array) -> tuple[Array, Array]:
    """Rows of the points, and how far each image is from its point. A corner has up to seven.

    Each further wall is the nearest one to a probe that has backed away from those found so far.
    """
    rows, shifts = np.arange(len(points)), np.zeros_like(points)
    near, probes, walls, found = rows, points, first, [first.normals]
    for _ in range(points.shape[1]):
        moves = np.zeros_like(points)
        moves[near] = -2 * walls.distances.clip(min=0)[:, None] * walls.normals
        again = np.isin(rows, near, kind="table")
        shifts = np.vstack([shifts, shifts[again] + moves[rows[again]]])
        rows = np.append(rows, rows[again])
        if len(found) == points.shape[1] or not len(near):
            break
        probes = probes + (depths[near] - walls.distances)[:, None] * walls.normals
        normals, distances = _nearest_walls(container, probes)
        distances += _dots(points[near] - probes, normals)
        new = distances < 0.99 * depths[near]
        for earlier in found:
            new &= _dots(earlier, normals) < 0.5
        near, probes, walls = near[new], probes[new], _Walls(normals[new], distances[new])
        found = [each[new] for each in (*found, normals)]
    return rows[len(points) :], shifts[len(points) :]


def ghosts(centers: Array, radii: Array, container: Field) -> tuple[Array, Array]:
    """The particle that each ghost is an image of, and where it is."""
    normals, distances = _nearest_walls(container, centers)
    near = np.flatnonzero(abs(distances) < _DEPTH * radii)
    points, radii, walls = centers[near], radii[near], _Walls(normals[near], distances[near])
    behind = ease((-walls.distances / (2 * radii)).clip(0, 1))
    unwanted = behind.copy()
    if (out := behind > 0).any():
        leaks = Field(points[out], radii[out], strengths=behind[out], falloff=Smooth(_DEPTH))
        feet = points - walls.distances[:, None] * walls.normals
        unwanted = np.maximum(behind, ease((leaks(feet) / _LEAKS).clip(0, 1)))
    room = _DEPTH * radii - walls.distances.clip(min=0)
    pushes = unwanted * _DEPTH * radii
    kept = np.flatnonzero(pushes < room)
    walls = _Walls(walls.normals[kept], walls.distances[kept])
    rows, shifts = _reflections(container, points[kept], walls, _DEPTH * radii[kept])
    places = points[kept[rows]] + shifts - pushes[kept[rows], None] * walls.normals[rows]
    # The image in one side of a thin baffle would be new water on the other.
    hidden = container(places) <= 1.001 * container.threshold
    return near[kept[rows[hidden]]], places[hidden]
