"""A field to an outline, by sparse marching squares.

The stages are: choose the cell, find the blocks near the outline, sum them, link each crossing
to the next, and follow the links round.
"""

from metaballs.arrays import Array
from metaballs.data.loops import Loops
from metaballs.field.field import Field
from metaballs.meshing.outlines.nesting import nested
from metaballs.meshing.outlines.sample_grid import sample_blocks
from metaballs.meshing.outlines.squares import link_crossings
from metaballs.meshing.outlines.tracing import trace
from metaballs.meshing.patches import Patch
from metaballs.meshing.resolution import patches_for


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
    return trace(link_crossings(domain, sample_blocks(field.curve, field.balls, domain, blocks)))
