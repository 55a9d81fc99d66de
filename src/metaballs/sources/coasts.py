"""The edge of a sum of 2D balls, shapes and parts, for distances on every frame of a game.

A uniform grid traces it many times faster than a quadtree would. That blunts the parts' corners and
may miss their hairlines, so their own segments are added wherever nothing covers those.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.field.extent import half_widths, outer_box, visible_radii
from metaballs.field.falloffs import FiniteSupport
from metaballs.field.field import Field
from metaballs.field.skins import frame_of
from metaballs.meshing.outlines.outline import outline
from metaballs.sources.parts import segments_of

_CELLS = 8
"""Across the smallest ball's radius, or half the thickness of a part."""
_WIDEST = 4000
"""In cells. Past this a quadtree is quicker."""
_BARE = 2e-3
"""In thresholds: how far the value on a segment may be from 1, if nothing covers it."""


def _bare_segments(field: Field, row: int, longest: float) -> Array:
    """(S, 2, 2): the ends of short pieces of a part's segments that lie on the surface."""
    assert field.sdfs is not None
    sdf = field.sdfs[row]
    starts, stops = (sdf.vertices[:, :2] @ frame_of(field, row).T + field.centers[row])[sdf.faces.T]
    counts = (np.hypot(*(stops - starts).T) // longest).astype(int) + 1
    starts, steps = starts.repeat(counts, 0), ((stops - starts) / counts[:, None]).repeat(counts, 0)
    starts += steps * (np.arange(len(steps)) - (counts.cumsum() - counts).repeat(counts))[:, None]
    bare = abs(field(starts + steps / 2) / field.threshold - 1) < _BARE
    return np.stack([starts, starts + steps], axis=1)[bare]


def coast_of(field: Field) -> tuple[Array, Array] | None:
    """Vertices, and segments that need not join. None for any other kind of field."""
    if field.dim != 2 or field.extents is None or field.grouping or len(field) < 2:
        return None
    rows, radii = np.flatnonzero(field.is_part), visible_radii(field)
    grown = field.sdfs is not None and any(sdf.growth for sdf in field.sdfs[rows])
    if grown or not isinstance(field.falloff, FiniteSupport):
        return None
    widths = np.minimum(half_widths(field, radii), radii)
    cell = float(widths[widths > 0].min(initial=np.inf)) / _CELLS
    if not cell < np.ptp(outer_box(field), axis=0).max() < _WIDEST * cell:
        return None
    loops = outline(field, cell).data
    pieces = [_bare_segments(field, row, cell) for row in rows.tolist()]
    ends = np.concatenate([loops.points[segments_of(loops)], *pieces]).reshape(-1, 2)
    return (ends, np.arange(len(ends)).reshape(-1, 2)) if len(ends) else None
