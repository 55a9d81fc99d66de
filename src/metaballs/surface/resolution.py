"""The default cell, and finer grids for the balls that it would lose.

A small ball can have a grid of its own where the larger balls, without it, have no surface in
any block that it reaches. The surface then falls into two parts that do not meet: that of the
larger balls alone, and that of all the balls within those blocks. Each is closed, and neither is
an approximation. A small ball that is nearer than that to a larger one can only be saved by a
smaller cell for all, which it gets while the mesh stays light.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.far import NO_CARGO
from metaballs.blocks.ranges import value_ranges
from metaballs.blocks.regions import Regions
from metaballs.field.extent import lone_radii
from metaballs.field.field import Field
from metaballs.surface.domain import Domain, domain_of, surface_blocks
from metaballs.surface.estimate import count_triangles
from metaballs.surface.painting import cargo_of

CELLS_PER_RADIUS = 6
BUDGET = 10_000_000
"""Triangles."""
_LIGHT = 1 / 5
"""The share of the budget to spend on small balls that touch large ones."""
_TOO_SMALL = 1.5
"""In cells. A ball of a smaller radius is a crude lump, and one under 0.87 may vanish."""


class Patch(NamedTuple):
    """Part of a mesh. Its field has all of the balls, with no strength in those left out."""

    field: Field
    domain: Domain
    blocks: Regions


def whole_patch(field: Field, cell: float, box: Array) -> Patch:
    domain = domain_of(cell, box)
    return Patch(
        field,
        domain,
        surface_blocks(field, domain, cargo=cargo_of(field) if field.balls.endless else NO_CARGO),
    )


def _only(field: Field, chosen: Array) -> Field:
    return field if chosen.all() else field.replace(strengths=field.strengths * chosen)


def visible_sizes(field: Field) -> Array:
    """Each ball's least radius, as given or as it shows alone if that is less. 0 adds nothing."""
    lone = lone_radii(field)
    # The table behind `lone` is rough, and must not move a cell off a round number.
    sizes = np.where((lone > 0) & (lone < 0.99 * field.radii), lone, field.radii)
    if field.axes is not None:
        sizes = sizes * np.linalg.norm(field.axes, ord=-2, axis=(1, 2))
    if field.tapers is not None:
        sizes = sizes * (1 + field.tapers) / 2
    return np.where(field.strengths != 0, sizes, 0)


def _fine_cell(field: Field, sizes: Array) -> float:
    """Small beside the median ball, and beside the rim over which a short reach fades out."""
    live = sizes > 0
    if not live.any():
        return 1 / CELLS_PER_RADIUS
    lone = lone_radii(field)[live]
    rims = np.divide(
        lone_radii(field, 1 / 8)[live], lone, out=np.full(len(lone), 2.0), where=lone > 0
    )
    return float(np.median(sizes[live]) * min(1 / CELLS_PER_RADIUS, (np.median(rims) - 1) / 2))


def _affordable(field: Field, cell: float, box: Array, budget: float) -> float:
    """This cell, or a larger one that gives about `budget` triangles."""
    while (count := count_triangles(field, cell, box, budget)) > 1.05 * budget:
        cell *= math.sqrt(count / budget)
    return cell


def _entries(regions: Regions) -> tuple[Array, Array]:
    """Every pair of a region and a ball that it lists."""
    counts = regions.counts
    owners = np.arange(len(counts)).repeat(counts)
    places = np.arange(len(owners)) + (regions.spans[:, 0] - counts.cumsum() + counts)[owners]
    return owners, regions.members[places]


def _blocks_with(field: Field, domain: Domain, chosen: Array) -> Regions:
    def narrow(regions: Regions) -> Regions:
        before = np.concatenate([[0], chosen[regions.members].cumsum()])
        return regions.select(before[regions.spans[:, 1]] > before[regions.spans[:, 0]])

    return surface_blocks(field, domain, narrow, inside_too=True)


def _strays(field: Field, small: Array, domain: Domain) -> Array:
    """The small balls that are clear of the others' surface, as are all that they touch."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    blocks, others = _blocks_with(field, domain, small), _only(field, ~small)
    taken = value_ranges(others.curve, others.balls, domain.grid, blocks)[1] > 1
    owners, balls = _entries(blocks)
    links = balls[small[balls]], len(field) + owners[small[balls]]
    size = len(field) + len(taken)
    _, groups = connected_components(
        coo_array((np.ones(len(links[0]), bool), links), (size, size)), directed=False
    )
    return small & ~np.isin(groups[: len(field)], groups[len(field) :][taken])


def default_patches(field: Field, box: Array) -> tuple[float, list[Patch]]:
    """The main cell, and the patches from the coarsest on."""
    sizes = visible_sizes(field)
    cells = [_affordable(field, _fine_cell(field, sizes), box, BUDGET)]
    levels = np.zeros(len(field), int)
    while not field.balls.endless:
        small = (levels == len(cells) - 1) & (sizes > 0) & (sizes < _TOO_SMALL * cells[-1])
        if not small.any():
            break
        largest = np.where(small & (sizes > sizes[small].max() / 3), sizes, 0)
        cell = _affordable(_only(field, small), _fine_cell(field, largest), box, BUDGET / 4)
        cell = min(cell, largest[largest > 0].min())
        strays = (
            _strays(field, small, domain_of(cell, box)) if cell < 0.8 * cells[-1] else small & False
        )
        if not strays.any():
            break
        levels[strays] += 1
        cells.append(cell)

    main = _only(field, levels == 0)
    cells[0] = _saving_cell(main, sizes[(levels == 0) & (sizes > 0)], cells[0], box)
    patches = [whole_patch(main, cells[0], box)]
    for level, cell in enumerate(cells[1:], 1):
        part, domain = _only(field, levels <= level), domain_of(cell, box)
        patches.append(Patch(part, domain, _blocks_with(part, domain, levels == level)))
    return cells[0], patches


def _saving_cell(field: Field, sizes: Array, cell: float, box: Array) -> float:
    """The largest cell that saves all the balls that a light mesh can."""
    if sizes.min(initial=math.inf) >= cell:
        return cell
    finest = _affordable(field, max(sizes.min() / _TOO_SMALL, cell / 256), box, _LIGHT * BUDGET)
    saved = sizes[(sizes >= finest) & (sizes < cell)]
    return max(finest, float(saved.min()) / _TOO_SMALL) if len(saved) else cell
