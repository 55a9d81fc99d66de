"""How much memory an outline would take, found quickly however much that is."""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SUPPORT
from metaballs.field.extent import outer_box
from metaballs.field.field import Field
from metaballs.memory import SURELY_FITS, require_memory
from metaballs.surface.domain import STEP, domain_of, sampled_blocks
from metaballs.surface.outlines.sheet import BYTES_PER_BLOCK

_EACH_BLOCK = BYTES_PER_BLOCK + 20 * 36
"""With the 20 points that a crossed block has on average."""
_MOST_BYTES = _EACH_BLOCK * 2**31 / 40
"""Points are numbered in int32."""


def _needed(field: Field, cell: float, box: Array, few: float) -> float:
    """About how many bytes the work takes, or 0 where that is surely no more than `few`."""
    low, high = outer_box(field)
    sides = np.maximum(np.minimum(high, box[1]) - np.maximum(low, box[0]), 0) / (STEP * cell) + 2
    squares = 2 * field.balls.terms[:, SUPPORT].astype(float) / (STEP * cell) + 2
    if _EACH_BLOCK * min(sides.prod(), squares @ squares) <= few:
        return 0
    blocks, factor = sampled_blocks(field, domain_of(cell, box))
    return _EACH_BLOCK * factor * len(blocks.spans)


def require_room(field: Field, cell: float, box: Array) -> None:
    needed, what = _needed(field, cell, box, SURELY_FITS), f"an outline with a cell of {cell:g}"
    require_memory(needed, what, "use a larger cell")
    if needed > _MOST_BYTES:
        raise ValueError(f"{what} has more points than it can number; use a larger cell")


def affordable(field: Field, cell: float, box: Array, budget: float) -> float:
    """This cell, or a larger one whose work takes about `budget` bytes."""
    while (needed := _needed(field, cell, box, budget)) > 1.05 * budget:
        cell *= math.sqrt(needed / budget)
        if cell > np.ptp(outer_box(field), axis=0).max():
            break
    return cell
