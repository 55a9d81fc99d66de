"""A field to an outline, by sparse marching squares.

The stages are: choose the cell, find the blocks near the outline, sum them, link each crossing
to the next, and follow the links round.
"""

from metaballs import checks
from metaballs.checks import Bounds
from metaballs.field.field import Field, require_field
from metaballs.files.outlines.loops import Loops
from metaballs.surface.outlines.nesting import nested
from metaballs.surface.outlines.outline import Outline
from metaballs.surface.outlines.sheet import survey_sheet
from metaballs.surface.outlines.squares import link_crossings
from metaballs.surface.outlines.tracing import trace
from metaballs.surface.patches import Patch
from metaballs.surface.resolution import patches_for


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
    return Outline(field, loops, patches[0].cell, finest, box)


def _loops_of(patch: Patch) -> Loops:
    field, _, domain, blocks = patch
    return trace(link_crossings(domain, survey_sheet(field.curve, field.balls, domain, blocks)))
