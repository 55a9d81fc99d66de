"""The default cell, and finer grids for the balls that it would lose.

A small ball can have a grid of its own where the larger balls, without it, have no surface in
any block that it reaches. The surface then falls into two parts that do not meet: that of the
larger balls alone, and that of all the balls within those blocks. Each is closed, and neither is
an approximation. A small ball that is nearer than that to a larger one can only be saved by a
smaller cell for all, which it gets while the mesh stays light.
"""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.ranges import value_ranges
from metaballs.field.field import Field
from metaballs.surface.domain import Domain, domain_of
from metaballs.surface.estimate import count_triangles
from metaballs.surface.patches import (
    Patch,
    blocks_with,
    clear_of,
    fine_cell,
    only,
    visible_sizes,
    whole_patch,
)

BUDGET = 10_000_000
"""Triangles."""
_LIGHT = 1 / 5
"""The share of the budget to spend on small balls that touch large ones."""
_TOO_SMALL = 1.5
"""In cells. A ball of a smaller radius is a crude lump, and one under 0.87 may vanish."""


def affordable(field: Field, cell: float, box: Array, budget: float) -> float:
    """This cell, or a larger one that gives about `budget` triangles."""
    while (count := count_triangles(field, cell, box, budget)) > 1.05 * budget:
        cell *= math.sqrt(count / budget)
    return cell


def _strays(field: Field, small: Array, domain: Domain) -> Array:
    """The small balls that are clear of the others' surface, as are all that they touch."""
    blocks, others = blocks_with(field, domain, small), only(field, ~small)
    return clear_of(
        blocks, value_ranges(others.curve, others.balls, domain.grid, blocks)[1] > 1, small
    )


def _slight(field: Field, sizes: Array) -> Array:
    """The balls that are not vast for their thickness, as a foil is, which no grid could follow."""
    if field.extents is None:
        return sizes > 0
    sides = np.sort(field.extents, axis=1) + sizes[:, None]
    return sides[:, 1] * sides[:, 2] < 1e5 * sizes**2


def default_patches(field: Field, box: Array) -> tuple[float, list[Patch]]:
    """The main cell, and the patches from the coarsest on."""
    sizes = visible_sizes(field)
    cells = [affordable(field, fine_cell(field, sizes), box, BUDGET)]
    levels, slight = np.zeros(len(field), int), _slight(field, sizes)
    while not field.balls.endless:
        small = (levels == len(cells) - 1) & slight & (sizes < _TOO_SMALL * cells[-1])
        if not small.any():
            break
        largest = np.where(small & (sizes > sizes[small].max() / 3), sizes, 0)
        cell = affordable(only(field, small), fine_cell(field, largest), box, BUDGET / 4)
        cell = min(cell, largest[largest > 0].min())
        if cell >= 0.8 * cells[-1]:
            break
        strays = _strays(field, small, domain_of(cell, box))
        if not strays.any():
            break
        levels[strays] += 1
        cells.append(cell)

    main = only(field, levels == 0)
    cells[0] = _saving_cell(main, sizes * (levels == 0), cells[0], box)
    patches = [whole_patch(main, cells[0], box)]
    for level, cell in enumerate(cells[1:], 1):
        part, domain = only(field, levels <= level), domain_of(cell, box)
        patches.append(Patch(part, domain, blocks_with(part, domain, levels == level)))
    return cells[0], patches


def _saving_cell(field: Field, sizes: Array, cell: float, box: Array) -> float:
    """The largest cell that saves all the balls that a light mesh can."""
    small = (sizes > 0) & (sizes < cell)
    if small.any():  # One that is buried, or that carves thin air, has nothing to lose.
        buried = only(field, ~small)(field.centers[small]) > field.threshold
        small[small] = buried != (field.strengths[small] > 0)
    if not len(sizes := sizes[small]):
        return cell
    finest = affordable(field, max(sizes.min() / _TOO_SMALL, cell / 256), box, _LIGHT * BUDGET)
    saved = sizes[sizes >= finest]
    return max(finest, float(saved.min()) / _TOO_SMALL) if len(saved) else cell
