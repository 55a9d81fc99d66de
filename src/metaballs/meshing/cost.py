"""An estimate of a surface's size, from a random sample of its blocks.

Its size is a count of parts: the triangles of a mesh, or the points of an outline.
"""

import math

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.blocks.balls import SUPPORT
from metaballs.field.extent import lone_radii, outer_box
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP, domain_of, sampled_blocks
from metaballs.memory import fits, require_memory
from metaballs.meshing.attributes import bytes_per_vertex
from metaballs.meshing.classify import FACES, classify_cells

_POINTS_PER_BLOCK = 20
"""On average, in a block that an outline crosses."""
_BYTES = {2: 100, 3: 40}
"""For each part, while it is made."""


def sides_of(field: Field, box: Array) -> Array:
    """Of a box that holds all of the surface within `box`."""
    low, high = outer_box(field).clip(*box)
    return np.maximum(high - low, 0)


def _ceiling(field: Field, cell: float, box: Array) -> float:
    """A count that no real surface passes: that of all that the balls affect."""
    radii, extra = np.maximum(field.balls.terms[:, SUPPORT], 0).astype(float), 0.0
    if field.dim == 2:
        sides, squares = (n / (STEP * cell) + 2 for n in (sides_of(field, box), 2 * radii))
        return _POINTS_PER_BLOCK * min(sides.prod(), np.square(squares).sum())
    if field.balls.infinite_support:
        # They have no end. So take twice each one's own size, and one blob as large as can be.
        radii, extra = 2 * lone_radii(field), (sides_of(field, box).max() / cell) ** 2
    return 40 * (np.square(radii).sum() / cell**2 + len(radii) + extra)


def _estimate(field: Field, cell: float, box: Array) -> float:
    domain = domain_of(cell, box)
    blocks, factor = sampled_blocks(field, domain)
    if field.dim == 2:
        return factor * _POINTS_PER_BLOCK * len(blocks.spans)
    found = classify_cells(field.curve, field.balls, domain, blocks).starts[-1, FACES]
    # At an absurd cell the sample may miss the surface, but the blocks take room all the same.
    return factor * float(max(found, 4 * len(blocks.spans)))


def affordable(field: Field, cell: float, box: Array, budget: float) -> float:
    """This cell, or a larger one that gives about `budget` parts."""
    while _ceiling(field, cell, box) > budget and cell < sides_of(field, box).max():
        excess = _estimate(field, cell, box) / budget
        if excess < 1.05:
            break
        cell *= math.sqrt(excess)
    return cell


def require_room(field: Field, cell: float, box: Array) -> None:
    """Refuse a surface that could not be held."""
    each = _BYTES[field.dim] + (field.dim == 3) * bytes_per_vertex(field) / 2
    limit = limits.POINTS if field.dim == 2 else limits.TRIANGLES
    if (count := _ceiling(field, cell, box)) <= limit.most and fits(count * each):
        return
    count = _estimate(field, cell, box)
    limit.check(f"the surface at a cell of {cell:g}", count)
    what = f"a cell of {cell:g} gives {count:,.0f} {limit.unit}, which"
    require_memory(count * each, what, limit.remedy)
