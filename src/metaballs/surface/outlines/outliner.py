"""A field to an outline, by sparse marching squares.

The stages are: choose the cell, find the blocks near the outline, sum them, link each crossing
to the next, and follow the links round.
"""

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.blocks.points import blend
from metaballs.checks import Bounds
from metaballs.field.field import Field, require_field
from metaballs.files.loops import Loops
from metaballs.formulas.light import to_srgb
from metaballs.surface.outlines.nesting import nested
from metaballs.surface.outlines.outline import Outline
from metaballs.surface.outlines.sheet import survey_sheet
from metaballs.surface.outlines.squares import link_crossings
from metaballs.surface.outlines.tracing import trace
from metaballs.surface.patches import Patch
from metaballs.surface.resolution import patches_for

_STRIDE = 16
"""A loop's colour is taken at every so many points."""


def outline(field: Field, cell: float | None = None, bounds: Bounds = None) -> Outline:
    """The edge of a 2D field, as closed and simple loops that do not touch.

    Args:
        cell: The distance between samples. Halving it gives twice the points. Left out, it is a
            32nd of the median radius, and much smaller balls get a finer one.
        bounds: `(low_corner, high_corner)`, where any side may be `None`. Loops are closed along
            the sides that cut them.
    """
    require_field("outline", field, 2)
    box = checks.box(bounds, 2)
    patches = patches_for(field, cell, box)
    loops, *finer = map(_loops_of, patches)
    if finer:
        loops = nested([ring for part in (loops, *finer) for ring in part.split()])
    finest = min(min(patch.domain.grid.spacing[:2]) for patch in patches)
    return Outline(loops, _colors(field, loops), patches[0].cell, finest, box)


def _loops_of(patch: Patch) -> Loops:
    field, _, domain, blocks = patch
    return trace(link_crossings(domain, survey_sheet(field.curve, field.balls, domain, blocks)))


def _colors(field: Field, loops: Loops) -> Array | None:
    """The mean colour along each loop."""
    if field.linear_colors is None:
        return None
    points, starts, _ = loops.thinned(_STRIDE)
    owners = np.arange(len(starts) - 1).repeat(np.diff(starts))
    colors = blend(field.curve, field.balls, frozen(np.array(points)), field.linear_colors)
    sums = np.transpose([np.bincount(owners, channel) for channel in colors.T])
    return to_srgb((sums / np.diff(starts)[:, None]).clip(0, 1))
