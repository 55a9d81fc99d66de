"""One outline less another, exactly, through manifold3d."""

from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.extras import require
from metaballs.field.field import Field, require_field
from metaballs.surface.outlines import outliner
from metaballs.surface.outlines.nesting import nested
from metaballs.surface.outlines.outline import Outline

_HAIR = 1 / 512
"""In cells. It is four of the steps to which a file is rounded."""


def _spaced(ring: Array) -> Array:
    """Without the points that all but repeat the one before."""
    return ring[abs(ring - np.roll(ring, 1, axis=0)).max(axis=1) > 0.5]


def cut(outline: Outline, other: Field | Outline, cell: float | None) -> Outline:
    if not isinstance(other, Field | Outline):
        raise TypeError(f"cut takes a Field or an Outline, not {checks.quoted(other)}")
    if isinstance(other, Outline) and cell is not None:
        raise ValueError("cell is for cutting with a field; leave it out with an outline")
    manifold3d = require("manifold3d", "cut", "cutting an outline")
    box = bounding_box(outline._loops.points) + [[-outline.cell], [outline.cell]]
    if isinstance(other, Field):
        require_field("cut", other, 2)
        other = outliner.outline(other, cell, box)
    low, high = bounding_box(other._loops.points)
    near: list[Array] = []
    far: list[Array] = []
    for piece in outline.pieces:
        first, last = bounding_box(piece[0])
        (near if (first <= high).all() and (last >= low).all() else far).extend(piece)
    if not near or not other.loops:
        return outline
    finest = min(outline._finest, other._finest)

    def section(rings: list[Array]) -> Any:
        """In hairs from the corner, since not all of manifold3d's tolerances are relative."""
        return manifold3d.CrossSection([(ring - box[0]) / (_HAIR * finest) for ring in rings])

    # Shrinking and then growing less leaves no film or gap that a file's rounding would close.
    square = manifold3d.JoinType.Miter
    left = (section(near) - section(other.loops)).offset(-2, square).offset(1, square)
    rings = [ring * (_HAIR * finest) + box[0] for ring in map(_spaced, left.to_polygons())]
    loops = nested(far + [ring for ring in rings if len(ring) > 2])
    return Outline(outline._field, loops, outline.cell, finest, outline._box)
