"""The nearest of many points in the plane, through a 16-wide BVH over them in their own order."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, load, stack, unsigned
from metaballs.compute.simd import WIDTH, bits, floats, greatest, ints, iota, least, lowest_bit
from metaballs.formulas.distances import from_box
from metaballs.formulas.ops import Real, maximum, minimum, where

_LEAF = 4 * WIDTH
_WAITING = 9 * WIDTH
"""A traversal's stack holds a node's children for each level, and 2**32 points take 8 levels."""


class BoxTree(NamedTuple):
    """Node n has the children 16n + 1 onward. The leaves are numbered after the nodes."""

    points: Array
    """(2, 64 * leaves) float32. The last is repeated to fill its leaf."""
    boxes: Array
    """(nodes, 4, 16) float32: the low corner and the high one of each child."""


@kernel
def _enclose(tree: BoxTree) -> None:
    points, boxes = tree
    for child in range(len(boxes) + points.shape[1] // _LEAF - 1, 0, -1):
        box, slot = boxes[(child - 1) // WIDTH], (child - 1) % WIDTH
        for axis in range(2):
            if child < len(boxes):
                low, high = load(boxes[child], axis * WIDTH), load(boxes[child], (2 + axis) * WIDTH)
            else:
                run = points[axis, (child - len(boxes)) * _LEAF :]
                low = high = load(run, 0)
                for at in range(WIDTH, _LEAF, WIDTH):
                    low, high = minimum(load(run, at), low), maximum(load(run, at), high)
            box[axis, slot], box[2 + axis, slot] = least(low), greatest(high)


def box_tree(runs: list[Array]) -> BoxTree:
    """Of points in runs, which are each (2, N) float32."""
    runs = [run for run in runs if run.size]
    spare = -sum(run.shape[1] for run in runs) % _LEAF
    points, nodes = np.concatenate([*runs, runs[-1][:, -1:].repeat(spare, axis=1)], axis=1), 1
    while nodes * (WIDTH - 1) + 1 < points.shape[1] // _LEAF:
        nodes = nodes * WIDTH + 1
    boxes = np.empty((nodes, 4, WIDTH), np.float32)
    boxes[:, :2], boxes[:, 2:] = np.inf, -np.inf
    _enclose(tree := BoxTree(points, boxes))
    return tree


@inline
def nearest_in(tree: BoxTree, x: Real, y: Real) -> int:
    """The number of the point that is nearest to this one, which is float32."""
    points, boxes = tree
    nodes, gaps = stack(_WAITING, np.int32), stack(_WAITING, np.float32)
    best, bests, nearest, node, waiting = np.float32(np.inf), floats(np.inf), ints(0), 0, 0
    while True:
        if node < len(boxes):
            box = boxes[unsigned(node)]
            low = load(box, 0), load(box, WIDTH), 0
            squares = from_box((x, y, 0), low, (load(box, 2 * WIDTH), load(box, 3 * WIDTH), 0))
            gap = least(squares)
            if gap < best:
                n = lowest_bit(bits(squares == gap))
                others = (squares < best) & (iota() != n)
                append(gaps, waiting, squares, others)
                waiting = append(nodes, waiting, iota() + (WIDTH * node + 1), others)
                node = WIDTH * node + 1 + n
                continue
        else:
            for step in range(0, _LEAF, WIDTH):
                at = (node - len(boxes)) * _LEAF + step
                across, down = load(points, at) - x, load(points, points.shape[1] + at) - y
                squares = across * across + down * down
                bests, nearest = minimum(squares, bests), where(squares < bests, ints(at), nearest)
            best = least(bests)
        while waiting and gaps[unsigned(waiting - 1)] >= best:
            waiting -= 1
        if not waiting:
            return int(least(where(bests == best, nearest + iota(), 2**31 - 1)))
        waiting -= 1
        node = nodes[unsigned(waiting)]
