"""Loops from different grids as one outline. They must not cross."""

from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.files.loops import Loops
from metaballs.surface.outlines.tracing import signed_areas


@kernel
def _look_left(loops: Loops, areas: Array, spots: Array, nearest: Array, around: Array) -> None:
    """For spots sorted by y, find the loop around each from the nearest segment to its left."""
    for loop in range(len(loops.parents)):
        points = loops.points[loops.starts[loop] : loops.starts[loop + 1]]
        row = np.searchsorted(spots[:, 1], points[-1, 1])
        for n in range(len(points)):
            x, y, next_x, next_y = points[n - 1, 0], points[n - 1, 1], points[n, 0], points[n, 1]
            before = row
            while row < len(spots) and spots[row, 1] < next_y:
                row += 1
            while row > 0 and spots[row - 1, 1] >= next_y:
                row -= 1
            encloses = (next_y < y) == (areas[loop] > 0)
            for spot in range(min(before, row), max(before, row)):
                crossing = x + (next_x - x) * (spots[spot, 1] - y) / (next_y - y)
                if nearest[spot] < crossing < spots[spot, 0]:
                    nearest[spot] = crossing
                    around[spot] = loop if encloses else loops.parents[loop]


def merged(parts: Sequence[Loops]) -> Loops:
    """The largest loop comes first, so each comes after its parent."""
    if len(parts) == 1:
        return parts[0]
    areas = [signed_areas(part) for part in parts]
    loops = [loop for part in parts for loop in part.split()]
    if not loops:
        return parts[0]
    order = np.argsort(-abs(np.concatenate(areas)), kind="stable")
    ranks, spots = order.argsort(), np.array([loop[0] for loop in loops])
    owners = np.arange(len(parts)).repeat([len(part.parents) for part in parts])
    by_y, parents = spots[:, 1].argsort(), np.full(len(loops), -1)
    for n, part in enumerate(parts):
        others, around = by_y[owners[by_y] != n], np.full(len(loops), -1)
        found, nearest = around[others], np.full(len(others), -np.inf)
        _look_left(part, areas[n], spots[others], nearest, found)
        around[others], around[owners == n] = found, part.parents
        # Of the loops around one, the innermost has the highest rank.
        parents = np.maximum(parents, np.append(ranks[owners == n], -1)[around])
    loops = [loops[loop] for loop in order]
    return Loops(np.concatenate(loops), np.cumsum([0, *map(len, loops)]), parents[order])
