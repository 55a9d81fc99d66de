"""BVH traversal with packets of 16 rays, to their closest hits or to any hit."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, store
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, ints, lane, lowest_bit
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import minimum, where
from metaballs.formulas.rays import clip_to_box, inv_direction_of
from metaballs.formulas.vectors import Vector
from metaballs.rays.bvh import AXIS, DEPTH, LEAF, LINK
from metaballs.rays.marching import march
from metaballs.rays.packets import (
    DIRECTION,
    DISTANCE,
    INFINITY,
    ORIGIN,
    Workspace,
    load_row,
    load_vector,
    store_row,
)
from metaballs.rays.scene import RayScene, corners_of


@inline
def _clip(
    box: Array, origin: Vector, inv_direction: Vector, enter: Lanes, leave: Lanes
) -> tuple[Lanes, Lanes]:
    low, high = corners_of(box)
    return clip_to_box(low, high, origin, inv_direction, enter, leave)


@inline
def _first_crossing(
    curve: Curve,
    scene: RayScene,
    origin: Vector,
    direction: Vector,
    inv_direction: Vector,
    start: Lanes,
    stop: Lanes,
    side: int,
    any_hit: bool,
    work: Workspace,
) -> tuple[Lanes, Lanes]:
    """Distances, and the blocks in which they are, or -1. The nearer child goes first."""
    nodes, waiting = stack(DEPTH, np.int64), 1
    nodes[0], hits, blocks = 0, doubles(INFINITY), ints(-1)
    leader = lowest_bit(bits(start < stop))
    leading = lane(direction[0], leader), lane(direction[1], leader), lane(direction[2], leader)
    while waiting:
        waiting -= 1
        node = nodes[waiting]
        enter, leave = _clip(scene.boxes[node], origin, inv_direction, start, stop)
        if not bits(enter < leave):
            continue
        axis, link = scene.links[node, AXIS], scene.links[node, LINK]
        if axis == LEAF:
            found = march(curve, scene, link, origin, direction, enter, leave, side, any_hit, work)
            nearer = found < hits
            if side < 0:  # A ray that leaves through a cap hits in the block where it ends.
                blocks = where((enter < leave) & (leave >= stop) & (hits == INFINITY), link, blocks)
            hits, blocks = where(nearer, found, hits), where(nearer, link, blocks)
            stop = where(nearer, doubles(-1) if any_hit else found, stop)
        else:
            first, second = (node + 1, link) if leading[axis] > 0 else (link, node + 1)
            nodes[waiting], nodes[waiting + 1] = second, first
            waiting += 2
    return hits, blocks


@kernel
def intersect(
    curve: Curve,
    scene: RayScene,
    rays: Array,
    count: int,
    any_hit: bool,
    blocks: Array,
    work: Workspace,
) -> None:
    """Find the distances of the first `count` rays, and the blocks that their hits are in.

    A ray that starts inside hits where it leaves, unless all that matters is `any_hit`.
    """
    for at in range(0, count, WIDTH):
        origin, direction = load_vector(rays, ORIGIN, at), load_vector(rays, DIRECTION, at)
        inv_direction = inv_direction_of(direction)
        limit = load_row(rays, DISTANCE, at)
        start, stop = _clip(scene.bounds, origin, inv_direction, doubles(0), limit)
        hits, found, chosen, side = where(limit < 0, limit, INFINITY), ints(-1), start < stop, 1
        while bits(chosen) and len(scene.boxes):
            end = where(chosen, stop, -1)
            ours, block = _first_crossing(
                curve, scene, origin, direction, inv_direction, start, end, side, any_hit, work
            )
            hits = where(chosen, ours if side > 0 else minimum(ours, stop), hits)
            found = where(chosen, block, found)
            chosen &= (ours == 0) & (side > 0 and not any_hit)
            side = -1
        store_row(rays, DISTANCE, at, hits)
        store(blocks, at, found)
