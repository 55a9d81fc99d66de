"""Block adjacency, and one sign for each sample that neighbouring blocks share.

A block's last layer of samples on each axis is the first of the next block, which owns it.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import SIDE
from metaballs.compute.jit import inline, kernel
from metaballs.field.narrow_band import STEP


@inline
def _key(corners: Array, block: int) -> tuple[int, int, int]:
    return corners[block, 2], corners[block, 1], corners[block, 0]


@inline
def block_at(corners: Array, key: tuple[int, int, int], guess: int) -> int:
    """Among sorted blocks, the one at this z, y and x, or -1."""
    low, high = 0, len(corners)
    middle = guess if guess >= 0 else high // 2
    while low < high:
        if _key(corners, middle) == key:
            return middle
        low, high = (middle + 1, high) if _key(corners, middle) < key else (low, middle)
        middle = (low + high) // 2
    return -1


@kernel
def _find_neighbors(corners: Array, neighbors: Array) -> None:
    for i in range(neighbors.shape[1]):
        found = 0
        for block in range(len(corners)):
            z, y, x = _key(corners, block)
            wanted = z + (i >> 2), y + (i >> 1 & 1), x + (i & 1)
            while found < len(corners) - 1 and _key(corners, found) < wanted:
                found += 1
            neighbors[block, i] = found if _key(corners, found) == wanted else -1


def neighbors_of(corners: Array, dim: int = 3) -> Array:
    """(B, 2**dim): for sorted blocks, the one at each offset (i & 1, i >> 1 & 1, i >> 2), or -1."""
    neighbors = np.empty((len(corners), 2**dim), np.int64)
    _find_neighbors(corners, neighbors)
    return neighbors


@kernel
def _defer(masks: Array, neighbors: Array, changed: Array) -> None:
    for block in range(len(masks)):
        for z in range(SIDE):
            for y in range(SIDE):
                offset, source = 2 * (y == STEP) + 4 * (z == STEP), z % STEP * SIDE + y % STEP
                most, last = neighbors[block, offset], neighbors[block, offset + 1]
                before = after = masks[block, z * SIDE + y]
                if most >= 0:
                    after = after & 1 << STEP | masks[most, source] & (1 << STEP) - 1
                if last >= 0:
                    after = after & (1 << STEP) - 1 | (masks[last, source] & 1) << STEP
                if after != before:
                    masks[block, z * SIDE + y], changed[block] = after, True


def defer_to_owners(corners: Array, masks: Array) -> Array:
    """Give each shared sample its owner's side, in place, and return the blocks that changed.

    Where the owner was dropped, the sample is too far from the threshold for any doubt.
    """
    changed = np.zeros(len(masks), bool)
    _defer(masks, neighbors_of(corners), changed)
    return np.flatnonzero(changed)
