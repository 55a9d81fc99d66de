"""The narrow band: a surface's sample grid, and the few blocks that the surface may cross."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import far
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import SIDE, Grid, padded
from metaballs.blocks.interpolants import NO_CHANNELS, Channels
from metaballs.blocks.ranges import value_ranges
from metaballs.blocks.regions import Regions, next_size, root
from metaballs.field.extent import outer_box
from metaballs.field.field import Field

STEP = SIDE - 1
"""Cells along a block's side."""

CORNER_GAP = 1 / 128
"""In cells. A vertex nearer to a sample would merge with its neighbours in a float32 file."""

INSET = 0.9 * CORNER_GAP
"""Samples stand this far within a bound, so the next vertex out is past it and is clamped to it."""

_SAMPLE = 1024

_FINEST = 2.0**-40
"""The least cell for each unit of a coordinate, at which float64 still keeps vertices apart."""


class Domain(NamedTuple):
    grid: Grid
    low: tuple[float, float, float]
    high: tuple[float, float, float]
    """A sample beyond `low` or `high`, which may be infinite, is outside whatever its value."""


def domain_of(cell: float, box: Array) -> Domain:
    """Samples at whole multiples of `cell`, or else fitted to the sides that `box` has."""
    origin, spacing = [0.0] * 3, [cell] * 3
    for axis, (low, high) in enumerate(box.T.tolist()):
        if math.isfinite(high - low):
            spacing[axis] = (high - low) / (math.ceil((high - low) / cell) + 2 * INSET)
        if math.isfinite(low) or math.isfinite(high):
            inset = INSET * spacing[axis]
            origin[axis] = low + inset if math.isfinite(low) else high - inset
    grid = Grid(padded(origin, 0.0), padded(spacing, 1.0), STEP)
    return Domain(grid, padded(box[0], -math.inf), padded(box[1], math.inf))


def root_region(field: Field, domain: Domain) -> Regions:
    dim = field.dim
    origin, spacing = np.array(domain.grid[:2])[:, :dim]
    low, high = outer_box(field)
    low, high = np.maximum(low, domain.low[:dim]), np.minimum(high, domain.high[:dim])
    if not (low <= high).all():
        return root((0, 0, 0), (1, 1, 1), 0).select(slice(0))
    farthest = abs(np.array([low, high, origin])).max()
    if spacing.min() < _FINEST * farthest:
        raise ValueError(
            f"a cell of {spacing.min():g} is too small for coordinates as large as {farthest:g};"
            " use a larger cell, or move the field nearer to the origin"
        )
    first, last = (np.array([low - spacing, high + spacing]) - origin) // (spacing * STEP)
    return root(padded(first, 0), padded(last - first + 1, 0), len(field))


def against_bounds(domain: Domain, regions: Regions, dim: int) -> tuple[Array, Array]:
    """Which regions have samples within the bounds, and which have samples beyond them."""
    if math.isinf(max(domain.low)) and math.isinf(min(domain.high)):
        return np.ones(len(regions.spans), bool), np.array(False)
    origin, spacing, step = domain.grid
    starts = (regions.corners * step * np.array(spacing) + origin)[:, :dim]
    stops = starts + np.multiply(regions.size, spacing)[:dim] * step
    low, high = domain.low[:dim], domain.high[:dim]
    return ((stops >= low) & (starts <= high)).all(1), ((starts < low) | (stops > high)).any(1)


def surface_blocks(
    field: Field,
    domain: Domain,
    narrow: Callable[[Regions], Regions] | None = None,
    *,
    inside_too: bool = False,
    carried: Channels = NO_CHANNELS,
) -> Regions:
    """Every block with samples on both sides of the surface, and some more, sorted by z, y and x.

    Space is divided from the top down. What no ball reaches, or what is surely all outside, is
    dropped at each step. So is what is all inside, unless `inside_too`, and what `narrow` drops.
    """
    balls, grid = field.balls, domain.grid
    regions = root_region(field, domain)
    typical = field.survey.typical_support / (max(grid.spacing) * STEP)
    last = regions.corners + regions.size
    if len(regions.spans) and far.is_worthwhile(balls):
        regions = far.far_root(balls, regions, carried)
    while len(regions.spans):
        if regions.far is None:
            # Where every region lists the same few balls, a step costs more than its ranges do.
            wanted = max(regions.size) / 4 if balls.infinite_support else typical
            regions = bin_balls(balls, grid, regions, next_size(regions, len(field), wanted))
            regions = regions.select(regions.counts > 0)
        else:
            regions = far.descend(field.curve, balls, grid, regions, last, carried)
        size, (keep, cut) = regions.size[0], against_bounds(domain, regions, field.dim)
        if size < typical:  # Over a region wider than its balls, their ranges decide nothing.
            low, high = value_ranges(field.curve, balls, grid, regions)
            keep &= (high > 1) & ((low <= 1) | cut | inside_too)
        regions = regions.select(keep)
        if narrow:
            regions = narrow(regions)
        if size == 1:
            break
    return regions.select(np.lexsort(regions.corners.T))


def random_few(regions: Regions) -> tuple[Regions, float]:
    """And how many each stands for."""
    count, stride = min(len(regions.spans), _SAMPLE), max(len(regions.spans) / _SAMPLE, 1)
    chosen = (np.arange(count) + np.random.default_rng(len(regions.spans)).random(count)) * stride
    return regions.select(chosen.astype(int)), stride


def sampled_blocks(
    field: Field, domain: Domain, carried: Channels = NO_CHANNELS
) -> tuple[Regions, float]:
    """The `surface_blocks` while they are in proportion to the balls, or else a random few, which
    are found quickly. And how many each stands for."""
    factor = 1.0

    def thin(regions: Regions) -> Regions:
        nonlocal factor
        modest = 8 * len(regions.spans) <= len(field) >= regions.counts.sum() / 16
        if factor > 1 or not modest:
            regions, stride = random_few(regions)
            factor *= stride
        return regions

    return surface_blocks(field, domain, thin, carried=carried), factor
