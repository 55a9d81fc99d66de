"""What meshes and outlines share in choosing their grids: sizes, patches and stray small balls."""

from functools import partial
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.far import NO_CARGO
from metaballs.blocks.regions import Regions
from metaballs.field.extent import lone_radii
from metaballs.field.field import Field
from metaballs.surface.domain import Domain, domain_of, surface_blocks
from metaballs.surface.painting import cargo_of

CELLS_PER_RADIUS = 6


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


def only(field: Field, chosen: Array) -> Field:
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


def fine_cell(field: Field, sizes: Array) -> float:
    """Small beside the median ball, and beside the rim over which a short reach fades out."""
    live = sizes > 0
    if not live.any():
        return 1 / CELLS_PER_RADIUS
    lone = lone_radii(field)[live]
    rims = np.divide(
        lone_radii(field, 1 / 8)[live], lone, out=np.full(len(lone), 2.0), where=lone > 0
    )
    return float(np.median(sizes[live]) * min(1 / CELLS_PER_RADIUS, (np.median(rims) - 1) / 2))


def _entries(regions: Regions) -> tuple[Array, Array]:
    """Every pair of a region and a ball that it lists."""
    counts = regions.counts
    owners = np.arange(len(counts)).repeat(counts)
    places = np.arange(len(owners)) + (regions.spans[:, 0] - counts.cumsum() + counts)[owners]
    return owners, regions.members[places]


def listing(chosen: Array, regions: Regions) -> Regions:
    """The regions that list a chosen ball."""
    before = np.concatenate([[0], chosen[regions.members].cumsum()])
    return regions.select(before[regions.spans[:, 1]] > before[regions.spans[:, 0]])


def blocks_with(field: Field, domain: Domain, chosen: Array) -> Regions:
    return surface_blocks(field, domain, partial(listing, chosen), inside_too=True)


def clear_of(blocks: Regions, taken: Array, small: Array) -> Array:
    """The small balls that no chain of shared blocks and small balls links to a taken block."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    owners, balls = _entries(blocks)
    links, size = (balls[small[balls]], len(small) + owners[small[balls]]), len(small) + len(taken)
    graph = coo_array((np.ones(len(links[0]), bool), links), (size, size))
    of_balls, of_blocks = np.split(connected_components(graph, directed=False)[1], [len(small)])
    return small & ~np.isin(of_balls, of_blocks[taken])
