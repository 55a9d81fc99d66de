"""A bounding volume hierarchy (BVH) over the blocks that contain any of the inside.

Nodes are split at the middle of their longest side, and are stored depth first.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import WEIGHT, Balls, center, is_shaped, support
from metaballs.blocks.grid import Grid, block_start
from metaballs.blocks.regions import Regions, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned
from metaballs.compute.simd import WIDTH, bits, floats, iota, lowest_bit
from metaballs.formulas.curves import Curve

DEPTH = 192
"""More levels than a tree can have: a split halves one side, and a side is under 2**64."""
AXIS, LINK = range(2)
LEAF = -1
SHORT = 48
"""The longest list that is worth a close look. A longer one seldom leaves its block much room."""


@inline
def _partition(corners: Array, order: Array, axis: int, middle: int) -> int:
    below = 0
    for at in range(len(order)):
        block = order[at]  # With no branch, which would be as often taken as not.
        order[at], order[below] = order[below], block
        below += corners[block, axis] <= middle
    return below


@kernel
def _split_nodes(corners: Array, order: Array, links: Array) -> None:
    """Split each node across its longest side. One with n blocks takes up 2n - 1 nodes."""
    starts, stops, waiting = stack(DEPTH, np.int64), stack(DEPTH, np.int64), 1
    starts[0], stops[0] = 0, len(order)
    for node in range(len(links)):
        waiting -= 1
        start, stop = starts[waiting], stops[waiting]
        links[node, AXIS], links[node, LINK], longest, middle = LEAF, order[start], 0, 0
        for axis in range(3):
            low = high = corners[order[start], axis]
            for block in order[start:stop]:
                low, high = min(low, corners[block, axis]), max(high, corners[block, axis])
            if high - low > longest:
                links[node, AXIS], longest, middle = axis, high - low, (low + high) >> 1
        if longest:
            split = start + _partition(corners, order[start:stop], links[node, AXIS], middle)
            links[node, LINK] = node + 2 * (split - start)
            starts[waiting], starts[waiting + 1], stops[waiting + 1] = split, start, split
            waiting += 2


@inline
def _enclose(curve: Curve, balls: Balls, members: Array, box: Array) -> None:
    """At a point inside, one of the n balls must give at least an nth of the threshold."""
    shares = floats(iota() + 1) * (1 / WIDTH)
    terms = curve.value(shares * shares) * (1.01 * len(members))
    box[:3], box[3:] = np.inf, -np.inf
    for member in members:
        ball = unsigned(member)
        if balls.terms[ball, WEIGHT] > 0:
            too_far = lowest_bit(bits(terms * balls.terms[ball, WEIGHT] < 1) | 1 << WIDTH - 1)
            share = 1.0 if is_shaped(balls, ball) else (too_far + 1) / WIDTH
            for axis in range(3):
                middle, half = center(balls, ball, axis), share * support(balls, ball, axis)
                box[axis] = min(box[axis], middle - half)
                box[3 + axis] = max(box[3 + axis], middle + half)


@kernel
def _refit(
    curve: Curve, balls: Balls, grid: Grid, blocks: Regions, links: Array, boxes: Array
) -> None:
    for node in range(len(links) - 1, -1, -1):
        box, link = boxes[node], links[node, LINK]
        if links[node, AXIS] != LEAF:
            for axis in range(3):
                box[axis] = min(boxes[node + 1, axis], boxes[link, axis])
                box[3 + axis] = max(boxes[node + 1, 3 + axis], boxes[link, 3 + axis])
            continue
        members = members_of(blocks, link)
        box[:3], box[3:] = -np.inf, np.inf
        if len(members) <= SHORT and not balls.infinite_support:
            _enclose(curve, balls, members, box)
        for axis in range(3):
            low = block_start(grid, axis, blocks.corners[link, axis])
            high = block_start(grid, axis, blocks.corners[link, axis] + 1)
            box[axis] = min(max(box[axis], low), high)
            box[3 + axis] = min(max(box[3 + axis], box[axis]), high)


def build_bvh(curve: Curve, balls: Balls, grid: Grid, blocks: Regions) -> tuple[Array, Array]:
    """The boxes and the links of a `RayScene`."""
    nodes = max(2 * len(blocks.spans) - 1, 0)
    boxes, links = np.empty((nodes, 6)), np.empty((nodes, 2), np.int64)
    _split_nodes(blocks.corners, np.arange(len(blocks.spans)), links)
    _refit(curve, balls, grid, blocks._replace(far=None), links, boxes)
    return boxes, links
