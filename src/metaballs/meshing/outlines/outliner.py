"""A field to an outline, by marching squares on a quadtree or on a sparse uniform grid."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.compute.compiling import expect
from metaballs.data.loops import Loops
from metaballs.field.extent import outer_box, surface_box
from metaballs.field.field import Field
from metaballs.field.narrow_band import CORNER_GAP, STEP, domain_of, sampled_blocks, surface_blocks
from metaballs.memory import fits, free_memory, require_memory
from metaballs.meshing.outlines.nesting import nested
from metaballs.meshing.outlines.quadtree import (
    NO_LEAVES,
    Fineness,
    Leaves,
    Level,
    lattice_over,
    refine,
)
from metaballs.meshing.outlines.sample_grid import sample_blocks
from metaballs.meshing.outlines.simplifying import simplified
from metaballs.meshing.outlines.squares import link_crossings
from metaballs.meshing.outlines.stitching import stitch
from metaballs.meshing.outlines.tracing import trace
from metaballs.meshing.resolution import checked_resolution
from metaballs.messages import rounded_up

_OF_WHOLE = 1 / 4200
"""The default tolerance, as a share of the whole outline's size. No view of it shows a facet."""
_FOR_LEAVES, _FOR_CHORDS = 0.4, 0.7
"""The shares of a tolerance. A leaf's error is that of a corner, and a curve's is half of it."""

_POINTS_PER_BLOCK = 20
"""On average, in a block that an outline crosses."""
_BYTES_PER_POINT, _BYTES_PER_LEAF = 100, 600
"""While the outline is made."""


class _Care(NamedTuple):
    """How a part is treated that is small beside the tolerance."""

    turn: float
    """As `Fineness` has it."""
    share: float
    """Of its own thickness, that it is held to."""


_BY_DEFAULT, _WITH_TOLERANCE = _Care(0.3, 1 / 250), _Care(0.9, 1 / 8)


class Traced(NamedTuple):
    loops: Loops
    cell: float
    tolerance: float | None
    grain: float
    """No two points are nearer than a 200th of this."""


def extract_loops(field: Field, cell: float | None, tolerance: float | None, box: Array) -> Traced:
    cell, tolerance = checked_resolution(field, cell, tolerance)
    expect("outline" if cell is None else "")
    return _adaptive(field, tolerance, box) if cell is None else _uniform(field, cell, box)


def _uniform(field: Field, cell: float, box: Array) -> Traced:
    domain, (low, high) = domain_of(cell, box), outer_box(field).clip(*box)
    most = np.prod(np.maximum(high - low, 0) / (STEP * cell) + 2)
    if not fits(most * _POINTS_PER_BLOCK * _BYTES_PER_POINT):
        some, factor = sampled_blocks(field, domain)
        count = factor * _POINTS_PER_BLOCK * len(some.spans)
        limits.POINTS.check(f"the outline at a cell of {cell:g}", count)
        what = f"a cell of {cell:g} gives {count:,.0f} {limits.POINTS.unit}, which"
        require_memory(count * _BYTES_PER_POINT, what, limits.POINTS.remedy)
    samples = sample_blocks(field.curve, field.balls, domain, surface_blocks(field, domain))
    return Traced(trace(link_crossings(domain, samples)), cell, None, min(domain.grid.spacing[:2]))


def _default_tolerance(field: Field, page: Array) -> float:
    surface = surface_box(field)
    sides = np.ptp(page if surface is None else surface.clip(*page), axis=0)
    return _OF_WHOLE * float(sides.max() if sides.all() else np.ptp(page, axis=0).max())


def _adaptive(field: Field, given: float | None, box: Array) -> Traced:
    page = outer_box(field)
    if (page[0] < page[1]).all():
        # Uneven margins keep the grid off the round numbers at which users put their edges.
        page = (page + [[-0.0137], [0.0071]] * (page[1] - page[0])).clip(*box)
    if not (page[0] < page[1]).all():
        return Traced(nested([]), given or 1.0, given or 1.0, 1.0)
    tolerance = given or _default_tolerance(field, page)
    care = _WITH_TOLERANCE if given else _BY_DEFAULT
    (grid, counts), fineness = lattice_over(page), Fineness(_FOR_LEAVES * tolerance, care.turn)
    leaves = _gathered(refine(field, grid, counts, fineness), tolerance, care)
    cell = float(leaves.sizes.min(initial=counts.min()) * min(grid.spacing[:2]))
    grain = min(cell, 4 * tolerance)
    loops = stitch(field, grid, counts, page, leaves, fineness.error, CORNER_GAP * grain)
    loops = simplified(loops, _FOR_CHORDS * tolerance, care.share, page)
    return Traced(nested(loops.split()), cell, tolerance, grain)


def _gathered(levels: Iterator[Level], tolerance: float, care: _Care) -> Leaves:
    """All the leaves, or a refusal as soon as it is clear that they cannot be held."""
    found, count = [NO_LEAVES], 0
    for leaves, excess in levels:
        found.append(leaves)
        count += len(leaves.sizes)
        # Once a cell holds one gentle arc, halving it quarters the error.
        errors = excess[excess[:, 1] * care.turn <= _WITH_TOLERANCE.turn, 0]
        for_tolerance = 1.5 * np.sqrt(errors).sum()
        needed = _BYTES_PER_LEAF * (count + len(excess) + for_tolerance)
        if not fits(needed):
            spare = free_memory() / _BYTES_PER_LEAF - count - 2 * len(excess)
            remedy = "no tolerance keeps all its parts in that; use a cell, or closer bounds"
            if spare > 0 and for_tolerance > 2 * len(excess):
                # Cells that are not yet so simple will need their share as well.
                growth = 2 * for_tolerance * len(excess) / max(len(errors), 1) / spare
                remedy = f"use a tolerance of {rounded_up(tolerance * max(growth**2, 2)):g}"
            require_memory(needed, f"the outline at a tolerance of {tolerance:.3g}", remedy)
    return Leaves(*map(np.concatenate, zip(*found, strict=True)))
