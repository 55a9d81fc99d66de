"""The default cell of an outline, and finer grids for the balls that it would lose.

A small ball gets a grid of its own where the larger balls are all outside, or all inside, for
more than a cell around it. Its loops are then islands or holes that cannot meet the others.
A small ball that is nearer to their edge can only be saved by a smaller cell for all.
"""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SUPPORT
from metaballs.blocks.ranges import value_ranges
from metaballs.field.field import Field
from metaballs.surface import patches
from metaballs.surface.domain import STEP, domain_of, surface_blocks
from metaballs.surface.patches import (
    Patch,
    blocks_with,
    clear_of,
    fine_cell,
    listing,
    only,
    visible_sizes,
    whole_patch,
)
from metaballs.surface.room import affordable, require_room

CELLS_PER_RADIUS = 32
"""A circle is then true to a 2,000th of its radius."""
BUDGET = 2**28
"""Bytes of work, which is about three million points."""

_LIGHT = BUDGET / 8
"""What to spend on small balls that are near the edge of large ones."""
_SMALL = 4
"""A ball is small where the typical one is this many times its size, or its cell's at worst."""
_COMPACT = 16
"""In its own sizes. A ball that affects more than this would take too long to prove clear."""
_WORLD = np.array([[-math.inf] * 2, [math.inf] * 2])
_RESOLVED = 2.0**-30
"""The least size, for each unit of a coordinate, for which float64 can make a grid."""


def _typical(sizes: Array) -> float:
    """The size below which the balls have half of all their perimeter."""
    sizes = np.sort(sizes)
    return float(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])


def _strays(field: Field, sizes: Array, small: Array, margin: float, box: Array) -> Array:
    """The small balls that are `margin` clear of the others' edge, as are all that they near."""
    if field.balls.endless or not small.any():
        return np.zeros_like(small)
    growth = np.divide(margin, sizes, out=np.zeros(len(field)), where=small)
    grown = field.replace(radii=field.radii * (1 + growth), strengths=abs(field.strengths))
    domain, others = domain_of(margin / 4, _WORLD), only(field, ~small)
    blocks, side = blocks_with(grown, domain, small), STEP * margin / 4
    low, high = value_ranges(others.curve, others.balls, domain.grid, blocks)
    corners = blocks.corners[:, :2] * side
    cut = ((corners < box[0]) | (corners + side > box[1])).any(axis=1)
    return clear_of(blocks, (high > 1) & ((low <= 1) | cut), small)


def _saving_cell(field: Field, sizes: Array, cell: float, box: Array) -> float:
    """A cell that serves balls of these sizes too, or else the finest that is light."""
    wanted = sizes.min(initial=math.inf) * _SMALL / CELLS_PER_RADIUS
    if wanted >= cell:
        return cell
    return min(cell, affordable(field, max(wanted, cell / 4096), box, _LIGHT))


def default_patches(field: Field, box: Array) -> Iterator[tuple[float, Patch]]:
    """Each patch with its cell, from the coarsest on."""
    sizes = visible_sizes(field)
    group, whole = sizes > 0, True
    if not group.any():
        yield 1.0, whole_patch(field, 1.0, box)
    resolved = sizes > _RESOLVED * abs(field.centers).max(initial=0)
    compact = field.balls.terms[:, SUPPORT] < _COMPACT * sizes
    sides = box[1] - box[0]
    ceiling = sides[np.isfinite(sides)].max(initial=0) / (2 * CELLS_PER_RADIUS) or math.inf
    while group.any():
        typical, own = _typical(sizes[group]), only(field, group)
        cell = fine_cell(field, typical * group) * patches.CELLS_PER_RADIUS / CELLS_PER_RADIUS
        cell = min(affordable(own, cell, box, BUDGET), typical / _SMALL, ceiling)
        small = group & resolved & compact & (sizes < typical / _SMALL)
        for _ in range(2):  # A finer cell leaves more balls clear of the edge.
            small &= sizes < cell * CELLS_PER_RADIUS / _SMALL
            ceiling = min(cell, sizes[small].max(initial=0)) / _SMALL
            strays = _strays(field, sizes, small, cell + STEP * ceiling, box)
            finer = _saving_cell(
                only(field, group & ~strays), sizes[group & resolved & ~strays], cell, box
            )
            if finer == cell:
                break
            cell = finer
        require_room(only(field, group & ~strays), cell, box)
        part, domain = only(field, ~strays), domain_of(cell, box)
        blocks = surface_blocks(part, domain, None if whole else partial(listing, group & ~strays))
        yield cell, Patch(part, domain, blocks)
        group, whole = strays, False
