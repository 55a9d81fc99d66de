"""How many triangles a mesh would have, found quickly however many that is."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SUPPORT
from metaballs.field.extent import lone_radii, outer_box
from metaballs.field.field import Field
from metaballs.memory import fits, require_memory
from metaballs.surface.domain import domain_of, sampled_blocks
from metaballs.surface.painting import bytes_per_vertex
from metaballs.surface.survey import FACES, survey

_BYTES_PER_TRIANGLE = 40
"""30 in the mesh, and the rest while it is made."""
_MOST_TRIANGLES = 2**31
"""Vertices are numbered in int32, and there are half as many. That leaves room for error."""


def _ceiling(field: Field, cell: float, box: Array) -> float:
    """A count that no real mesh passes: that of the spheres at which the balls' effects end."""
    radii, extra = np.maximum(field.balls.terms[:, SUPPORT], 0), 0.0
    if field.balls.endless:
        # They have no end. So take twice each one's own size, and one blob as large as can be.
        low, high = outer_box(field).clip(*box)
        radii, extra = 2 * lone_radii(field), max((high - low).max() / cell, 0) ** 2
    return 40 * (float(np.einsum("i,i", radii, radii, dtype=float)) / cell**2 + len(radii) + extra)


def _estimate(field: Field, cell: float, box: Array) -> float:
    domain = domain_of(cell, box)
    blocks, factor = sampled_blocks(field, domain)
    found = survey(field.curve, field.balls, domain, blocks).starts[-1, FACES]
    # At an absurd cell the sample may miss the surface, but the blocks take room all the same.
    return factor * float(max(found, 4 * len(blocks.spans)))


def count_triangles(field: Field, cell: float, box: Array, few: float) -> float:
    """An estimate, or 0 where there are surely no more than `few`."""
    return 0 if _ceiling(field, cell, box) <= few else _estimate(field, cell, box)


def require_room(field: Field, cell: float, box: Array) -> None:
    """Refuse a mesh that could not be held."""
    each = _BYTES_PER_TRIANGLE + bytes_per_vertex(field) / 2
    if fits(_ceiling(field, cell, box) * each):
        return
    count = _estimate(field, cell, box)
    what = f"a cell of {cell:g} gives about {count:,.0f} triangles, which"
    require_memory(count * each, what, "use a larger cell")
    if count > _MOST_TRIANGLES:
        raise ValueError(f"{what} is more than a mesh can number; use a larger cell")
