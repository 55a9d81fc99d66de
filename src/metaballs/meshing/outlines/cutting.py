"""The boolean difference of two outlines, exactly, through manifold3d."""

from typing import Any

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.loops import Loops
from metaballs.meshing.outlines.nesting import nested

_HAIR = 1 / 512
"""In grains. It is four of the steps to which a file is rounded."""
_MOST_HAIRS = 1e9
"""Across a drawing. manifold3d counts in 64-bit integers, with eight decimals."""


def _spaced(ring: Array) -> Array:
    """Without the points that all but repeat the one before."""
    return ring[abs(ring - np.roll(ring, 1, axis=0)).max(axis=1) > 0.5]


def cut(loops: Loops, other: Loops, box: Array, grain: float) -> Loops:
    """`box` is close round the loops, and `grain` is the finer of those of the two outlines."""
    import manifold3d

    (low, high), rings = bounding_box(other.points), loops.split()
    near: list[Array] = []
    far: list[Array] = []
    for piece in loops.pieces():
        first, last = bounding_box(rings[piece[0]])
        (near if (first <= high).all() and (last >= low).all() else far).extend(
            rings[n] for n in piece
        )
    if not near or not len(other.parents):
        return loops
    corner, hair = box[0], max(_HAIR * grain, np.ptp(box, axis=0).max() / _MOST_HAIRS)

    def section(rings: list[Array]) -> Any:
        """In hairs from the corner, since not all of manifold3d's tolerances are relative."""
        return manifold3d.CrossSection([(ring - corner) / hair for ring in rings])

    # Shrinking and then growing less leaves no film or gap that a file's rounding would close.
    square = manifold3d.JoinType.Miter
    left = (section(near) - section(other.split())).offset(-2, square).offset(1, square)
    rings = [ring * hair + corner for ring in map(_spaced, left.to_polygons())]
    return nested(far + [ring for ring in rings if len(ring) > 2])
