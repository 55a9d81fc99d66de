"""The grids of a mesh or an outline: one of the cell that is given, or else as many as it needs.

The typical ball sets the cell. Much smaller ones get a finer grid of their own where they are
clear of the rest, and so on down. One that is not clear can only be saved by a smaller cell for
all, which it gets while the surface stays light.
"""

import math
from collections.abc import Iterator

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP
from metaballs.meshing.cost import affordable, require_room, sides_of
from metaballs.meshing.patches import Patch, could_stray, only, patch_of, strays_among
from metaballs.meshing.sizes import (
    FLUID_CELL,
    cells_per_radius,
    least_rim,
    thicknesses,
    typical_size,
    usual_cell,
    visible_sizes,
)

BUDGET = {2: 2_600_000, 3: 10_000_000}
"""The points of an outline, and the triangles of a mesh."""

_LIGHT = 1 / 6
"""The share of the budget to spend on a few small balls, near large ones, that would be lumps."""
_FREE = 1 / 40
"""The share to spend on them where the cell would only leave them rough."""
_EACH_BALL = {2: 250, 3: 1300}
"""What a ball takes at its usual cell. Each small one adds this much to the share."""
_SMALL = 4
"""A ball is small where the typical one is this many times its size."""
_FEWEST = {2: 4, 3: 1}
"""Cells to a typical radius, whatever the budget. With fewer, balls would be lost."""
_ACROSS = 64
"""The fewest cells across a whole model. One of few balls is seen close up, and costs little."""
_RESOLVED = 2.0**-30
"""The least size, for each unit of a coordinate, for which float64 can make a grid."""


def patches_for(field: Field, cell: float | None, box: Array) -> list[Patch]:
    """From the coarsest on."""
    if cell is None and (field.kind == "fluid" or not field.radii.any()):
        cell = steady_cell(field, box)
    if cell is None:
        return list(_default_patches(field, box))
    cell = checks.positive("cell", cell)
    require_room(field, cell, box)
    return [patch_of(field, cell, box)]


def steady_cell(field: Field, box: Array) -> float:
    """One cell for this field and for others of like balls, as the frames of a sequence are."""
    if field.kind == "fluid" and field.radii.any():
        live = field.radii > 0
        cell = FLUID_CELL * float(np.median(field.radii[live]))
        if (least := float(thicknesses(field, field.radii)[live].min())) >= cell:
            return cell
        # Something thinner has been added to the fluid, and would slip between the samples.
        return min(cell, affordable(field, FLUID_CELL * least, box, BUDGET[field.dim]))
    return affordable(field, usual_cell(field, visible_sizes(field)), box, BUDGET[field.dim])


def _default_patches(field: Field, box: Array) -> Iterator[Patch]:
    sizes, span = visible_sizes(field), sides_of(field, box).max()
    if not sizes.any() or not span:
        yield patch_of(field, usual_cell(field, sizes), box)
        return
    resolved = sizes > _RESOLVED * abs(field.centers).max()
    group, ceiling, first = sizes > 0, math.inf, True
    while group.any():
        typical = typical_size(field, sizes[group])
        small = group & resolved & (sizes < typical / _SMALL)
        cell = min(_cell_for(field, sizes, group & ~small, box), ceiling)
        while first and _ACROSS * cell > span:
            cell /= 2
        cell, strays, ceiling = _with_small(field, sizes, group, small, cell, box)
        require_room(only(field, group & ~strays), cell, box)
        yield patch_of(only(field, ~strays), cell, box, None if first else group & ~strays)
        group, first = strays, False


def _cell_for(field: Field, sizes: Array, chosen: Array, box: Array) -> float:
    """The usual cell of the chosen balls, or a larger one that keeps them within the budget.

    While the surface is light, it also suits one whose reach is far shorter than the others'.
    """
    own, budget = only(field, chosen), BUDGET[field.dim]
    cell = affordable(own, usual_cell(field, sizes * chosen), box, budget)
    if (sharpest := 3 * least_rim(own) / cells_per_radius(field)) < cell / 2:
        cell = min(cell, affordable(own, max(sharpest, cell / 4), box, _FREE * budget))
    if (
        field.balls.infinite_support and field.dim == 3
    ):  # Their blob may be thousands of radii across.
        return cell
    return min(cell, float(np.median(thicknesses(field, sizes)[chosen])) / _FEWEST[field.dim])


def _with_small(
    field: Field, sizes: Array, group: Array, small: Array, cell: float, box: Array
) -> tuple[float, Array, float]:
    """The cell for a group, the small balls that leave it, and the largest cell for those."""
    strays, ceiling = np.zeros_like(small), 0.0
    if not small.any():
        return cell, strays, ceiling
    # Loops must never touch, so in 2D a stray also keeps a cell clear. A finer one lets more go.
    for gap in (1, 1) if field.dim == 2 else (0,):
        leaving = small & _lumpy(field, sizes, cell) & could_stray(field, sizes)
        strays = np.zeros_like(small)
        if leaving.any():
            ceiling = min(cell, sizes[leaving].max()) / _SMALL
            ceiling = max(ceiling, _cell_for(field, sizes, leaving, box))
            strays = strays_among(field, sizes, leaving, gap * cell + STEP * ceiling, box)
        needy = _showing(only(field, ~strays), small & ~strays, sizes < cell)
        finer = _saving_cell(only(field, group & ~strays), sizes[needy], cell, box)
        if finer == cell:
            break
        cell = finer
    return cell, strays, ceiling


def _lumpy(field: Field, sizes: Array, cell: float) -> Array:
    """The balls that are small beside one that suits this cell."""
    return sizes < cell * cells_per_radius(field) / _SMALL


def _showing(field: Field, chosen: Array, tiny: Array) -> Array:
    """The chosen balls, but for the tiny ones that are buried or that carve thin air."""
    showing, tiny = chosen.copy(), chosen & tiny
    if tiny.any():
        buried = only(field, ~tiny)(field.centers[tiny]) > field.threshold
        showing[tiny] = buried != (field.strengths[tiny] > 0)
    return showing


def _saving_cell(field: Field, sizes: Array, cell: float, box: Array) -> float:
    """A cell that serves small balls of these sizes too, or as many as a light surface can."""

    def wanted(sizes: Array) -> float:
        return float(min(np.median(sizes), _SMALL * sizes.min())) / cells_per_radius(field)

    if not len(sizes):
        return cell
    dim, lumps = field.dim, np.count_nonzero(_lumpy(field, sizes, cell))
    share = _LIGHT * BUDGET[dim] + lumps * _EACH_BALL[dim] if lumps else _FREE * BUDGET[dim]
    finest = affordable(field, max(wanted(sizes), cell / 4096), box, min(share, BUDGET[dim]))
    if dim == 3:  # In 2D, one that is too small even for this may yet come clear of the edge.
        finest = max(finest, wanted(saved)) if len(saved := sizes[sizes >= finest]) else cell
    return min(cell, finest)
