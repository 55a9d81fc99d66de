"""Contour tracing: crossings to loops, and which loop lies within which.

Loops never cross, so along a row of samples they open and close like brackets. One pass over the
crossings in reading order therefore meets each loop while it knows the loop around it.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned
from metaballs.data.loops import Loops
from metaballs.meshing.outlines.squares import Crossings


@kernel
def _trace(crossings: Crossings, out: Loops) -> int:
    """Return the count of loops. Each follower is overwritten with `~loop` once it is used."""
    followers = crossings.followers
    count, length, around = 0, 0, -1
    out.starts[0] = 0
    for first in range(crossings.across):
        at = first
        while followers[unsigned(at)] >= 0:
            follower = followers[unsigned(at)]
            out.points[unsigned(length), 0] = crossings.points[unsigned(at), 0]
            out.points[unsigned(length), 1] = crossings.points[unsigned(at), 1]
            followers[unsigned(at)] = ~count
            at, length = follower, length + 1
        loop = ~followers[first]
        if loop == count:
            out.parents[count], out.starts[count + 1] = around, length
            count += 1
        around = out.parents[unsigned(loop)] if loop == around else loop
    return count


@kernel
def _measure(loops: Loops, areas: Array) -> None:
    for loop in range(len(areas)):
        points = loops.points[loops.starts[loop] : loops.starts[loop + 1]]
        # Measured from its own first point, a loop loses nothing by being far from the origin.
        twice = x = y = 0.0
        for n in range(1, len(points)):
            next_x, next_y = points[n, 0] - points[0, 0], points[n, 1] - points[0, 1]
            twice += x * next_y - y * next_x
            x, y = next_x, next_y
        areas[loop] = twice / 2


def trace(crossings: Crossings) -> Loops:
    """This uses up `crossings`."""
    most = crossings.across // 2
    out = Loops(np.empty_like(crossings.points), np.empty(most + 1, int), np.empty(most, int))
    count = _trace(crossings, out)
    return Loops(out.points, out.starts[: count + 1].copy(), out.parents[:count].copy())


def signed_areas(loops: Loops) -> Array:
    areas = np.empty(len(loops.parents))
    _measure(loops, areas)
    return areas
