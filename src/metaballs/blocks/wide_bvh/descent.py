"""Going down the tree to the twigs near some points, which go together as a sphere."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.wide_bvh.layout import (
    ROW,
    WideBvh,
    all_lanes,
    from_child,
    in_frame,
)
from metaballs.compute.jit import inline
from metaballs.compute.memory import append, load, stack, store, unsigned
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.formulas.ops import Real, minimum, sqrt, where
from metaballs.formulas.vectors import Vector, dot, minus

BATCH = 4
"""How many nodes are opened at once."""
WAITING, TWIGS = 8 * BATCH * WIDTH, 2 * BATCH * WIDTH
"""The room for the nodes that wait, and for the twigs that are found."""
SLACK = 1.00001
ROUNDING: Real = np.float32(1e-6)
_GAPS = BATCH * WIDTH


class _Sphere(NamedTuple):
    middle: Vector
    radius: float
    holds: Lanes
    """A mask of its points."""


@inline
def next_sphere(tree: WideBvh, points: Vector, left: Lanes) -> _Sphere:
    """Round the first of the points that are left, and those near it."""
    n = lowest_bit(bits(left))
    first = lane(points[0], n), lane(points[1], n), lane(points[2], n)
    x, y, z = minus(points, first)
    holds = left & (x * x + y * y + z * z <= tree.span * tree.span)
    x, y, z = where(holds, x, 0), where(holds, y, 0), where(holds, z, 0)
    half = np.float32(0.5)
    middle = (
        first[0] + half * (least(x) + greatest(x)),
        first[1] + half * (least(y) + greatest(y)),
        first[2] + half * (least(z) + greatest(z)),
    )
    offsets = minus(points, middle)
    return _Sphere(middle, sqrt(greatest(where(holds, dot(offsets, offsets), 0))), holds)


@inline
def descend(
    tree: WideBvh,
    middle: Vector,
    limit: float,
    spread: float,
    nodes: Array,
    waiting: int,
    twigs: Array,
) -> tuple[int, int, float]:
    """List the slots of some more twigs that are within the limit, which shrinks to `spread` past
    any point of the surface. Return their count, that of the nodes still waiting, and the limit."""
    gaps, opened, count = stack(_GAPS, np.float32), stack(BATCH, np.int32), 0
    while waiting and count <= TWIGS - (BATCH + 1) * WIDTH:
        batch, nearest = min(waiting, BATCH), floats(np.inf)
        waiting -= batch
        for n in range(batch):
            opened[n] = node = nodes[unsigned(waiting + n)]
            local = in_frame(all_lanes, tree.table, node * ROW, middle)
            store(gaps, n * WIDTH, from_child(all_lanes, tree.table, node * ROW, local))
            nearest = minimum(dot(local, local), nearest)
        limit = min(limit, sqrt(least(nearest)) + spread)
        for n in range(batch):
            near, first = load(gaps, n * WIDTH) < SLACK * limit * limit, opened[n] * WIDTH
            if first + WIDTH - 1 - tree.skipped < tree.nodes:
                waiting = append(nodes, waiting, iota() + (first - tree.skipped), near)
            else:
                count = append(twigs, count, iota() + first, near)
    return count, waiting, limit


@inline
def sort_twigs(twigs: Array) -> None:
    """So that a tie goes to the first face."""
    for n in range(1, len(twigs)):
        while n and twigs[unsigned(n - 1)] > twigs[unsigned(n)]:
            twigs[n - 1], twigs[n], n = twigs[n], twigs[n - 1], n - 1
