"""The octree's minimal edges: a vertex for each crossing of one, and the leaves round it.

An edge is minimal if none of the four cells round it is split. Those of the cells that are leaves
of its own size have all recorded its crossings, and the first of them owns it.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.meshing.adaptive.bricks import PLACES, SAMPLES, SLOTS
from metaballs.meshing.adaptive.crossings import LEAVING
from metaballs.meshing.adaptive.octree import Octree, depth_of
from metaballs.meshing.adaptive.splitting import DIRECTION, LIFT, PLACE, SLOT, TOLERANCE

DEEPEST = 64
_AROUND = 64
"""A brick's cells and those next to them, 4 a side: (x, y, z) from -1 is at `21 + x + 4y + 16z`."""
TABLES = DEEPEST * _AROUND


def _ring(axis: int, sample: int) -> list[int]:
    """The cells round an edge, counter-clockwise seen from its far end."""
    u, v = 4 ** ((axis + 1) % 3), 4 ** ((axis + 2) % 3)
    first = 21 + int(PLACES[:, sample] @ [1, 4, 16])
    return [first - u - v, first - v, first, first - u]


_RINGS = np.array([_ring(*divmod(slot, SAMPLES)) for slot in range(SLOTS)], np.int32)
_STEPS = np.indices((4, 4, 4)).reshape(3, -1)[::-1].T - 1
_ABOVE = ((_STEPS >> 1) @ [1, 4, 16] + 21).astype(np.int32)
"""Where each of those cells' parents is round the parent brick, if the brick is its first cell."""
_WITHIN = ((_STEPS & 1) @ [1, 2, 4]).astype(np.int32)


class Vertices(NamedTuple):
    points: Array
    normals: Array
    lifts: Array
    tolerances: Array
    rings: Array
    """(V, 4): the leaves round each, counter-clockwise from outside. A large one may come twice."""
    ways: Array
    """int8: the axis of its edge, plus 3 if outside is toward the high end."""


@inline
def _look_around(tree: Octree, brick: int, above: Array, out: Array) -> None:
    """A cell of this brick's size is given as its number, and a larger leaf as `~number`."""
    cell = tree.parents[brick] & 7
    shift = (cell & 1) + (cell & 2) * 2 + (cell & 4) * 4
    for at in range(0, _AROUND, WIDTH):
        places, within = load(_ABOVE, at), load(_WITHIN, at)
        if brick == 0:  # No surface comes near the outside of the root.
            store(out, at, where(places == 21, within, ~0))
            continue
        parent = gather(above, places + shift)
        divided = where(parent < 0, 0, gather(tree.children, maximum(parent, 0)))
        store(out, at, where(divided > 0, 8 * divided + within, minimum(parent, ~parent)))


@inline
def visit(tree: Octree, brick: int, path: Array, tables: Array) -> int:
    """Bring the tables of a brick's ancestors up to date, and its own. Return where that starts."""
    depth = depth_of(tree, tree.cells[brick])
    level = depth
    while level >= 0 and path[level] != brick:
        path[level], brick, level = brick, tree.parents[brick] >> 3, level - 1
    for stale in range(level + 1, depth + 1):
        at = stale * _AROUND
        _look_around(tree, path[stale], tables[maximum(at - _AROUND, 0) :], tables[at:])
    path[depth + 1] = -1
    return depth * _AROUND


@inline
def fill_ring(
    tree: Octree, around: Array, slot: int, leaving: int, out: Vertices, vertex: int
) -> tuple[int, bool]:
    """Note a vertex's ring and way. Return the edge's owner, and whether it is not minimal."""
    owner, split = 0, 0
    for n in range(3, -1, -1):
        cell = around[unsigned(_RINGS[slot, n])]
        owner = cell if cell >= 0 else owner
        split |= tree.children[unsigned(maximum(cell, 0))] * (cell >= 0)
        out.rings[vertex, n if leaving else 3 - n] = maximum(cell, ~cell)
    out.ways[vertex] = slot // SAMPLES + 3 * leaving
    return owner, split != 0


@kernel
def _gather(bricks: Array, tree: Octree, out: Vertices) -> int:
    path, tables, count = stack(DEEPEST, np.int64), stack(TABLES, np.int32), 0
    path[:] = -1
    for brick in bricks:
        around = tables[visit(tree, brick, path, tables) :]
        for row in range(tree.spans[brick, 2], tree.spans[brick, 3]):
            code = int(tree.records[row, SLOT])
            slot = code & LEAVING - 1
            owner, split = fill_ring(tree, around, slot, code // LEAVING, out, count)
            if split or owner >> 3 != brick:
                continue
            for axis in range(3):
                place = tree.corners[brick, axis] + np.float64(PLACES[axis, slot % SAMPLES])
                place += tree.records[row, PLACE] * (axis == slot // SAMPLES)
                out.points[count, axis] = place * tree.cells[brick] + tree.lattice[axis]
                out.normals[count, axis] = tree.records[row, DIRECTION + axis]
            out.lifts[count] = tree.records[row, LIFT]
            out.tolerances[count] = tree.records[row, TOLERANCE]
            count += 1
    return count


def blank_vertices(room: int) -> Vertices:
    return Vertices(
        np.empty((room, 3)),
        np.empty((room, 3), np.float32),
        np.empty(room, np.float32),
        np.empty(room, np.float32),
        np.empty((room, 4), np.int32),
        np.empty(room, np.int8),
    )


def vertices_of(tree: Octree, bricks: Array) -> list[Vertices]:
    """Those that these bricks own, in runs."""

    def work(start: int, stop: int) -> Vertices:
        some = bricks[start:stop]
        out = blank_vertices((tree.spans[some, 3] - tree.spans[some, 2]).sum() + 1)
        count = _gather(some, tree, out)
        return Vertices(*(array[:count] for array in out))

    return parallel_for(work, len(bricks), grain_size(len(bricks), 1024))
