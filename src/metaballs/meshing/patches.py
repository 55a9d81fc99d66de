"""Multiresolution patches: parts of a surface that are drawn on grids of their own.

A small ball can have its own grid where the larger balls are all outside, or all inside, round
it. Its surface is then an island or a cavity that does not meet theirs. Each is closed, and
neither is an approximation.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE
from metaballs.blocks.far import NO_CHANNELS
from metaballs.blocks.ranges import value_ranges
from metaballs.blocks.regions import Regions
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP, Domain, domain_of, surface_blocks
from metaballs.meshing.attributes import channels_of

_BULKIEST = {2: 256, 3: 1e6}
"""A ball that affects more than this, in its own sizes, would take too long to prove clear."""


class Patch(NamedTuple):
    """Its field has all of the balls, with no strength in those left out."""

    field: Field
    cell: float
    domain: Domain
    blocks: Regions


def patch_of(field: Field, cell: float, box: Array, round_only: Array | None = None) -> Patch:
    """All of the surface, or only that in the blocks which some chosen balls reach."""
    domain = domain_of(cell, box)
    narrow = None if round_only is None else partial(_listing, round_only)
    carried = channels_of(field) if field.balls.infinite_support and field.dim == 3 else NO_CHANNELS
    return Patch(field, cell, domain, surface_blocks(field, domain, narrow, carried=carried))


def only(field: Field, chosen: Array) -> Field:
    return field if chosen.all() else field.replace(strengths=field.strengths * chosen)


def could_stray(field: Field, sizes: Array) -> Array:
    """The balls that are not vast for their thickness, as a foil or an inverse ball is."""
    if field.balls.infinite_support:
        return np.zeros(len(field), bool)
    reaches = 1 / np.maximum(field.balls.terms[:, SCALE, None], 1e-30).astype(float)
    sides = reaches + (np.zeros(field.dim) if field.extents is None else field.extents)
    return sides.prod(axis=1) < _BULKIEST[field.dim] * sizes**field.dim


def strays_among(field: Field, sizes: Array, small: Array, margin: float, box: Array) -> Array:
    """The small balls that are `margin` clear of the others' surface, as are all that they near."""
    growth = np.divide(margin, sizes, out=np.zeros(len(field)), where=small)
    grown = field.replace(radii=field.radii * (1 + growth), strengths=abs(field.strengths))
    domain = domain_of(margin / 4, np.outer([-math.inf, math.inf], np.ones(field.dim)))
    blocks = surface_blocks(grown, domain, partial(_listing, small), inside_too=True)
    others = only(field, ~small)
    low, high = value_ranges(others.curve, others.balls, domain.grid, blocks)
    side = STEP * margin / 4
    corners = blocks.corners[:, : field.dim] * side
    cut = ((corners < box[0]) | (corners + side > box[1])).any(axis=1)
    return _clear_of(blocks, (high > 1) & ((low <= 1) | cut), small)


def _listing(chosen: Array, regions: Regions) -> Regions:
    """The regions that list a chosen ball."""
    before = np.concatenate([[0], chosen[regions.members].cumsum()])
    return regions.select(before[regions.spans[:, 1]] > before[regions.spans[:, 0]])


def _clear_of(blocks: Regions, taken: Array, small: Array) -> Array:
    """The small balls that no chain of shared blocks and small balls links to a taken block."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    counts = blocks.counts
    owners = np.arange(len(counts)).repeat(counts)
    places = np.arange(len(owners)) + (blocks.spans[:, 0] - counts.cumsum() + counts)[owners]
    balls = blocks.members[places]
    links, size = (balls[small[balls]], len(small) + owners[small[balls]]), len(small) + len(taken)
    graph = coo_array((np.ones(len(links[0]), bool), links), (size, size))
    of_balls, of_blocks = np.split(connected_components(graph, directed=False)[1], [len(small)])
    return small & ~np.isin(of_balls, of_blocks[taken])
