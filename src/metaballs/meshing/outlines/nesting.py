"""The containment tree of loops that come from a quadtree or from a cut."""

from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.loops import Loops
from metaballs.meshing.outlines.tracing import signed_areas


@kernel
def _look_left(loops: Loops, spots: Array, nearest: Array, found: Array, falling: Array) -> None:
    """For spots sorted by y: the loop and the direction of the first segment to the left of each.

    A spot is its x, its y, and the loop that it is on.
    """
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
            low_x, low_y = (x, y) if y < next_y else (next_x, next_y)
            for spot in range(min(before, row), max(before, row)):
                # Level with a vertex, two segments tie. A hair higher, one of them is nearer.
                lean = (next_x - x) / (next_y - y)
                crossing = low_x + lean * (spots[spot, 1] - low_y)
                nearer = (crossing, lean) > (nearest[spot, 0], nearest[spot, 1])
                if nearer and crossing < spots[spot, 0] and loop != spots[spot, 2]:
                    nearest[spot, 0], nearest[spot, 1] = crossing, lean
                    found[spot], falling[spot] = loop, next_y < y


def nested(rings: Sequence[Array]) -> Loops:
    """They must not cross. They come back sorted by their left ends, so each follows its parent."""
    ends = np.array([ring[ring[:, 0].argmin()] for ring in rings]).reshape(-1, 2)
    order, count = ends[:, 0].argsort(), len(rings)
    rings = [rings[ring] for ring in order]
    points, starts = np.concatenate([ends[:0], *rings]), np.cumsum([0, *map(len, rings)])
    loops = Loops(points, starts, np.full(count, -1))

    by_y = ends[order, 1].argsort()
    found, falling = np.full(count, -1), np.zeros(count, bool)
    spots = np.column_stack([ends[order[by_y]], by_y])
    _look_left(loops, spots, np.full((count, 2), -np.inf), found, falling)
    # The first loop to the left of a loop's end is either around it, or has the same parent.
    around = falling == (signed_areas(loops)[found] > 0)
    for loop, spot in enumerate(by_y.argsort()):
        if (other := found[spot]) >= 0:
            loops.parents[loop] = other if around[spot] else loops.parents[other]
    return loops
