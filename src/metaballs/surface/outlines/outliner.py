"""A field to an outline, by sparse marching squares.

The stages are: choose the cell, find the blocks near the outline, sum them, link each crossing
to the next, and follow the links round.
"""

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.files.outlines.loops import Loops
from metaballs.surface.outlines.nesting import nested
from metaballs.surface.outlines.sheet import survey_sheet
from metaballs.surface.outlines.squares import link_crossings
from metaballs.surface.outlines.tracing import trace
from metaballs.surface.patches import Patch
from metaballs.surface.resolution import patches_for


def extract_loops(field: Field, cell: float | None, box: Array) -> tuple[Loops, float, float]:
    """The loops, the cell of the main grid, and the finest spacing of any grid."""
    patches = patches_for(field, cell, box)
    loops, *finer = map(_loops_of, patches)
    if finer:
        loops = nested([ring for part in (loops, *finer) for ring in part.split()])
    finest = min(min(patch.domain.grid.spacing[:2]) for patch in patches)
    return loops, patches[0].cell, finest


def _loops_of(patch: Patch) -> Loops:
    field, _, domain, blocks = patch
    return trace(link_crossings(domain, survey_sheet(field.curve, field.balls, domain, blocks)))
