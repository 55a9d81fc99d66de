"""Ghost particles: a fluid's mirror images in the walls of its container.

A solver's particles stop a radius short of a wall, so their surface would curl away from it. With
the ghosts, the fluid runs on through the wall at its own level, and the container cuts it flush.
A ghost that is not wanted is pushed out of reach, and not dropped, so that nothing flickers.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.points import blend
from metaballs.field.falloffs import Smooth
from metaballs.field.field import Field
from metaballs.formulas.ranges import ease
from metaballs.sources.derived import nearest

_DEPTH = 10
"""Of the layer of ghosts, in particle radii."""
_GAPS, _SLACKS = (1.1, 2.4, 4), (0, 1.4, 0)
"""Some solvers leave two radii between a wall and the first particles. By that gap, how far the
mirror comes forward. Fluid that is much farther off does not touch the wall."""
_CLEARANCE = 2.5
"""How many radii of solid an image needs behind it."""
_BURIED = 0.8
"""And how deep in the solid it must lie, as a share of its particle's distance from the wall."""
_LEAKS = 3
"""So many particles close behind a wall show that it cuts through the fluid, and holds none."""


class _Walls(NamedTuple):
    """A plane for each of some points."""

    normals: Array
    """Pointing into the container."""
    distances: Array
    """Negative for a point that is outside."""

    def select(self, chosen: Array) -> _Walls:
        return _Walls(self.normals[chosen], self.distances[chosen])


def _nearest_walls(container: Field, points: Array) -> _Walls:
    distances, feet = nearest(container, points)
    normals = (feet - points) / np.where(distances == 0, np.inf, distances)[:, None]
    return _Walls(normals, -distances)


def _dots(a: Array, b: Array) -> Array:
    return np.einsum("ij,ij->i", a, b)


def _is_outside(container: Field, points: Array) -> Array:
    return container(points) <= 1.01 * container.threshold


def _first_layer(points: Array, radii: Array, distances: Array) -> Field:
    """The particles beside the walls. The nearer that one is, the more it counts, by far."""
    heights = (distances / radii).clip(0, _GAPS[-1] + 1)
    strengths = np.exp(-2 * heights) * ease(np.minimum(_GAPS[-1] + 1 - heights, 1))
    return Field(
        points, radii, strengths=strengths, falloff=Smooth(_DEPTH), attributes={"height": heights}
    )


def _slack(layer: Field, feet: Array) -> Array:
    """At points on the walls, how many radii the fluid stands off by, besides the usual one."""
    heights = blend(layer.curve, layer.balls, frozen(feet), layer.attributes["height"][:, None])
    return np.interp(heights[:, 0], _GAPS, _SLACKS)


def _is_buried(container: Field, points: Array, radii: Array, walls: _Walls) -> Array:
    """An image that came through a baffle or a float, or near its far side, would be new water."""
    distances = walls.distances.clip(min=0)
    images = points - 2 * distances[:, None] * walls.normals
    backed = _is_outside(container, images - _CLEARANCE * radii[:, None] * walls.normals)
    return backed & (nearest(container, images)[0] >= _BURIED * distances - radii / 2)


def _meet(container: Field, points: Array, radii: Array, a: _Walls, b: _Walls) -> Array:
    """Whether both walls go on to where their planes cross. An obstacle's may end far short."""
    cosines = _dots(a.normals, b.normals)
    met, sines = abs(cosines) < 0.9, np.maximum(1 - cosines**2, 0.1)[:, None]
    for ours, theirs in (a, b), (b, a):
        back, forth = -radii - ours.distances, radii - theirs.distances
        steps = (back - cosines * forth)[:, None] * ours.normals
        steps += (forth - cosines * back)[:, None] * theirs.normals
        met &= _is_outside(container, points + steps / sines)
    return met


def _reflections(
    container: Field, layer: Field, points: Array, radii: Array, first: _Walls
) -> tuple[Array, Array, Array]:
    """Rows of the points, their mirror images, and the steps that take up the slack.

    A point in a corner has seven images. Each further wall is the nearest one to a probe that has
    backed away from those found so far, and one of them may be an obstacle.
    """
    rows, shifts = np.arange(len(points)), np.zeros((len(points), 2, points.shape[1]))
    near, probes, walls, found = rows, points, first, [first]
    mirrors = np.zeros(len(points), int)  # A bit for each wall that an image has been through.
    while len(near):
        slack = _slack(layer, points[near] - walls.distances[:, None] * walls.normals)
        lengths = np.column_stack([-2 * walls.distances.clip(min=0), 2 * slack * radii[near]])
        clear = _is_buried(container, points[near], radii[near], walls)
        again = np.isin(rows, near[clear], kind="table")
        for nth, earlier in enumerate(found[:-1]):  # It is mirrored again only in a true corner.
            apart = near[~_meet(container, points[near], radii[near], earlier, walls)]
            again &= ~(np.isin(rows, apart) & (mirrors >> nth & 1 == 1))
        moves = (lengths[..., None] * walls.normals[:, None])[near.searchsorted(rows[again])]
        rows, shifts = np.append(rows, rows[again]), np.vstack([shifts, shifts[again] + moves])
        mirrors = np.append(mirrors, mirrors[again] | 1 << len(found) - 1)
        if len(found) > points.shape[1]:
            break
        depths = _DEPTH * radii[near]
        probes = probes + (depths - walls.distances)[:, None] * walls.normals
        normals, distances = _nearest_walls(container, probes)
        distances += _dots(points[near] - probes, normals)
        new = distances < 0.99 * depths
        for earlier in found:
            new &= _dots(earlier.normals, normals) < 0.5
        near, probes, walls = near[new], probes[new], _Walls(normals[new], distances[new])
        found = [*(each.select(new) for each in found), walls]
    rows, shifts = rows[len(points) :], shifts[len(points) :]
    return rows, points[rows] + shifts[:, 0], shifts[:, 1]


def _unwanted(points: Array, radii: Array, walls: _Walls) -> Array:
    """1 for a point that is behind its wall, or whose wall has fluid behind it."""
    behind = ease((-walls.distances / (2 * radii)).clip(0, 1))
    if not behind.any():
        return behind
    leaks = Field(points, radii, strengths=behind, falloff=Smooth(_DEPTH))
    feet = points - walls.distances[:, None] * walls.normals
    return np.maximum(behind, ease((leaks(feet) / _LEAKS).clip(0, 1)))


def ghosts_of(centers: Array, radii: Array, container: Field) -> tuple[Array, Array]:
    """The particle that each ghost is an image of, and where it is."""
    walls = _nearest_walls(container, centers)
    walls = walls.select(near := np.flatnonzero(abs(walls.distances) < _DEPTH * radii))
    layer = _first_layer(centers[near], radii[near], walls.distances)
    pushes = _unwanted(layer.centers, layer.radii, walls) * _DEPTH * layer.radii
    kept = pushes + walls.distances.clip(min=0) < _DEPTH * layer.radii
    near, pushes, walls = near[kept], pushes[kept], walls.select(kept)
    rows, images, steps = _reflections(container, layer, centers[near], radii[near], walls)
    pushed = images - pushes[rows, None] * walls.normals[rows]
    hidden = _is_outside(container, pushed)
    return near[rows[hidden]], (pushed + steps)[hidden]
