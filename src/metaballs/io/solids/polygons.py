"""Polygons in space to triangles, by the minimum-area triangulation of Barequet and Sharir.

It adds no vertex. A flat polygon is covered exactly, even if it is concave.
"""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.formulas.vectors import Vector, cross, dot
from metaballs.io.solids.welding import require_indices

_MOST_SIDES = 600
"""The time grows as the cube of this. A larger polygon is first cut into smaller ones."""
_SHORT_EDGES = 1e-6
"""The weight of an edge's squared length, which only decides between equal areas."""


@inline
def offset(points: Array, start: int, end: int) -> Vector:
    x, y, z = points[start, 0], points[start, 1], points[start, 2]
    return points[end, 0] - x, points[end, 1] - y, points[end, 2] - z


@inline
def _find_apexes(points: Array, ring: Array, costs: Array, apexes: Array) -> None:
    """For each chord, the best third corner for the part of the ring that it cuts off."""
    for span in range(2, len(ring)):
        for first in range(len(ring) - span):
            last, least = first + span, math.inf
            chord, apexes[first, last] = offset(points, ring[first], ring[last]), first + 1
            for apex in range(first + 1, last):
                normal = cross(chord, offset(points, ring[first], ring[apex]))
                cost = costs[first, apex] + costs[last, apex] + math.sqrt(dot(normal, normal))
                if cost < least:
                    least, apexes[first, last] = cost, apex
            costs[first, last] = costs[last, first] = least + _SHORT_EDGES * dot(chord, chord)


@kernel
def _triangulate(
    points: Array, indices: Array, starts: Array, costs: Array, apexes: Array, out: Array
) -> None:
    done = 0
    for polygon in range(len(starts) - 1):
        ring = indices[starts[polygon] : starts[polygon + 1]]
        _find_apexes(points, ring, costs, apexes)
        # The rows of `out` from `done` to `queued` are chords that still lack their apex.
        out[done, 0], out[done, 2], queued = 0, len(ring) - 1, done + 1
        while done < queued:
            first, last = out[done, 0], out[done, 2]
            apex = apexes[first, last]
            for start, end in ((first, apex), (apex, last)):
                if end - start > 1:
                    out[queued, 0], out[queued, 2] = start, end
                    queued += 1
            out[done, 0], out[done, 1], out[done, 2] = ring[first], ring[apex], ring[last]
            done += 1


def _cut_up(ring: Array) -> list[Array]:
    """A coarse polygon through some of the vertices, and the slivers that it leaves."""
    if len(ring) <= _MOST_SIDES:
        return [ring]
    stride, closed = -(-len(ring) // (_MOST_SIDES // 2)), np.append(ring, ring[0])
    slivers = [closed[start : start + stride + 1] for start in range(0, len(ring), stride)]
    return [ring[::stride], *(part for s in slivers if len(s) > 2 for part in _cut_up(s))]


def triangulated(vertices: Array, indices: Array, sides: Array) -> Array:
    """(F, 3) faces for polygons whose vertices' `indices` lie end to end. They wind as those do."""
    require_indices(indices, len(vertices))
    indices, sides = indices.astype(np.int32), sides.astype(np.int64)
    if sides.min(initial=3) < 3:
        indices, sides = indices[(sides >= 3).repeat(sides)], sides[sides >= 3]
    if sides.max(initial=3) == 3:
        return indices.reshape(-1, 3)
    if sides.max() > _MOST_SIDES:
        rings = [part for ring in np.split(indices, sides.cumsum()[:-1]) for part in _cut_up(ring)]
        indices, sides = np.concatenate(rings), np.array([len(ring) for ring in rings])
    points, table = np.array(vertices, np.float64, order="C"), (sides.max(),) * 2
    out, starts = np.empty(((sides - 2).sum(), 3), np.int32), np.append(0, sides.cumsum())
    _triangulate(points, indices, starts, np.zeros(table), np.zeros(table, np.int32), out)
    return out
