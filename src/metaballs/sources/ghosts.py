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

    def select(self, rows: Array) -> _Walls:
        return _Walls(self.normals.take(rows, axis=0), self.distances[rows])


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
    rows = np.flatnonzero(distances < (_GAPS[-1] + 1) * radii)
    points, radii, heights = points[rows], radii[rows], (distances / radii)[rows].clip(min=0)
    strengths = np.exp(-2 * heights) * ease(np.minimum(_GAPS[-1] + 1 - heights, 1))
    return Field(
        points, radii, strengths=strengths, falloff=Smooth(_DEPTH), attributes={"height": heights}
    )


def _slack(layer: Field, feet: Array) -> Array:
    """At points on the walls, how many radii the fluid stands off by, besides the usual one."""
    heights = blend(layer.curve, layer.balls, frozen(feet), layer.attributes["height"][:, None])
    return np.interp(heights[:, 0], _GAPS, _SLACKS)


def _is_buried(
    container: Field, points: Array, radii: Array, shifts: Array, normals: Array
) -> Array:
    """An image that came through a baffle or a float, or near its far side, would be new water.
    So would one that went round a corner which is not there, as between a float and a wall."""
    images, halves = points + shifts, np.sqrt(_dots(shifts, shifts)) / 2
    backed = _is_outside(container, images - _CLEARANCE * radii[:, None] * normals)
    return backed & (nearest(container, images)[0] >= _BURIED * halves - radii / 2)


def _reflections(
    container: Field, layer: Field, points: Array, radii: Array, first: _Walls
) -> tuple[Array, Array, Array]:
    """Rows of the points, their mirror images, and the steps that take up the slack.

    A point in a corner has seven images. Each further wall is the nearest one to a probe that has
    backed away from those found so far, and one of them may be an obstacle.
    """
    rows, (shifts, steps) = np.arange(len(points)), np.zeros((2, *points.shape))
    near, probes, walls, found = rows, points, first, [first]
    while len(near):
        here, sizes = points.take(near, axis=0), radii[near]
        slack = 2 * sizes * _slack(layer, here - walls.distances[:, None] * walls.normals)
        again = np.flatnonzero(np.isin(rows, near, kind="table"))
        own = near.searchsorted(rows[again])
        (normals, distances), moved = walls.select(own), shifts.take(again, axis=0)
        moved -= 2 * (distances.clip(min=0) + _dots(moved, normals))[:, None] * normals
        clear = _is_buried(container, here.take(own, axis=0), sizes[own], moved, normals)
        clear &= clear[own]  # The points themselves come first, and their images follow suit.
        stepped = steps.take(again, axis=0) + slack[own, None] * normals
        rows = np.append(rows, near[own[clear]])
        shifts = np.vstack([shifts, moved.compress(clear, axis=0)])
        steps = np.vstack([steps, stepped.compress(clear, axis=0)])
        if len(found) > points.shape[1]:
            break
        depths = _DEPTH * sizes
        probes = probes + (depths - walls.distances)[:, None] * walls.normals
        normals, distances = _nearest_walls(container, probes)
        distances += _dots(here - probes, normals)
        new = distances < 0.99 * depths
        for earlier in found:
            new &= _dots(earlier.normals, normals) < 0.5
        kept = np.flatnonzero(new)
        found = [each.select(kept) for each in (*found, _Walls(normals, distances))]
        near, probes, walls = near[kept], probes[kept], found[-1]
    rows, shifts, steps = (each[len(points) :] for each in (rows, shifts, steps))
    return rows, points.take(rows, axis=0) + shifts, steps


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
    centers, radii = centers.take(near, axis=0), radii[near]
    layer = _first_layer(centers, radii, walls.distances)
    pushes = _unwanted(centers, radii, walls) * _DEPTH * radii
    kept = np.flatnonzero(pushes + walls.distances.clip(min=0) < _DEPTH * radii)
    rows, images, steps = _reflections(
        container, layer, centers.take(kept, axis=0), radii[kept], walls.select(kept)
    )
    rows = kept[rows]
    pushed = images - pushes[rows, None] * walls.normals.take(rows, axis=0)
    hidden = _is_outside(container, pushed)
    return near[rows[hidden]], (pushed + steps).compress(hidden, axis=0)
