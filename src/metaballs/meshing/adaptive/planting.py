"""An octree that reaches only to given cells of a draft, with each brick's list of balls."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, Balls, is_part, offset_to
from metaballs.blocks.boxes import squared_gaps
from metaballs.blocks.ranges import SLACK
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_at
from metaballs.compute.simd import bits, floats
from metaballs.formulas.vectors import madd, scaled, thrice
from metaballs.meshing.adaptive.bricks import ALL_CELLS, CORNERS, PLACES, SAMPLES
from metaballs.meshing.adaptive.octree import Builder, Octree, depth_of
from metaballs.meshing.adaptive.splitting import Lists, inherit


@inline
def _divide(balls: Balls, tree: Octree, lists: Lists, cell: int, brick: int, listed: int) -> int:
    """Make a leaf into this brick, with a list from `listed` on. Return where that stops."""
    parent, size = cell >> 3, tree.cells[cell >> 3] / 2
    tree.children[cell], tree.parents[brick], tree.cells[brick] = brick, cell, size
    for axis in range(3):
        tree.corners[brick, axis] = 2 * (tree.corners[parent, axis] + (cell >> axis & 1))
    for own in range(8):
        tree.children[8 * brick + own] = 0
    start, stop = tree.spans[parent, 0], tree.spans[parent, 1]
    stop = listed + inherit(lists, start, stop, CORNERS[cell & 7], lists.members[listed:])
    tree.spans[brick, 0], tree.spans[brick, 1] = listed, stop
    tree.spans[brick, 2] = tree.spans[brick, 3] = 0
    x, y, z = tree.corners[brick, 0], tree.corners[brick, 1], tree.corners[brick, 2]
    origin = madd(tree.lattice, (float(x), float(y), float(z)), size)
    middles = scaled(madd(vector_at(PLACES, 0, SAMPLES), (1, 1, 1), 0.5), size)
    for at in range(listed, stop):
        ball = unsigned(lists.members[at])
        half = thrice(floats(0.50001 * size * balls.terms[ball, SCALE]))
        near, _ = squared_gaps(offset_to(balls, ball, middles, origin), half)
        lists.reaches[at] = bits(near < 1 + SLACK) | ALL_CELLS * is_part(balls, ball)
    return stop


@kernel
def _plant(
    balls: Balls, places: Array, tree: Octree, lists: Lists, count: int, listed: int, leaves: Array
) -> tuple[int, int, int]:
    """Until it runs out of room. Return how many places are done, and `count` and `listed`."""
    depth = depth_of(tree, tree.coarsest)
    for n in range(len(places)):
        x = places[n, 0] - (tree.corners[0, 0] << depth)
        y = places[n, 1] - (tree.corners[0, 1] << depth)
        z = places[n, 2] - (tree.corners[0, 2] << depth)
        # The bricks of its neighbours. The last is its own, and one that only touches is left out.
        for near in range(6, -1, -1):
            i, j = x + (near & 1) * (2 * (x & 1) - 1), y + (near >> 1 & 1) * (2 * (y & 1) - 1)
            k, brick = z + (near >> 2) * (2 * (z & 1) - 1), 0
            for level in range(depth, -1, -1):
                cell = 8 * brick + (i >> level & 1) + 2 * (j >> level & 1) + 4 * (k >> level & 1)
                if level and not tree.children[unsigned(cell)]:
                    longest = tree.spans[brick, 1] - tree.spans[brick, 0]
                    if count == len(tree.cells) or listed + longest >= len(lists.members):
                        return n, count, listed
                    listed, count = _divide(balls, tree, lists, cell, count, listed), count + 1
                brick, leaves[n] = tree.children[unsigned(cell)], cell
    return len(places), count, listed


def plant(builder: Builder, places: Array) -> Array:
    """The leaves of the cells that start at these samples, now with all their neighbours."""
    leaves, done, room = np.empty(len(places), np.int64), 0, 8 * len(places) + 64
    bricks, lists = builder.bricks, builder.lists
    while done < len(places):
        bricks.reserve(room)
        lists.reserve(12 * room + 2 * len(builder.solid.balls.terms))
        tree, spare = builder.octree(spare=True), Lists(*lists.all_rows)
        job = builder.solid.balls, places[done:], tree, spare
        more, bricks.length, lists.length = _plant(*job, len(bricks), len(lists), leaves[done:])
        done, room = done + more, 2 * room
    return leaves
