"""Specks: the balls and strokes under a pixel wide, and the cells of a picture that they touch.

A cell is one block of a finer grid, so it is 4, 2 or 1 pixels a side.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import LAYER, SIDE, Grid
from metaballs.blocks.regions import root
from metaballs.field.extent import half_widths, lone_radii
from metaballs.field.falloffs import Smooth
from metaballs.field.field import Field
from metaballs.formulas.shading import SPECK, zoom_for
from metaballs.rendering.plans import HARD

_MOST_SAMPLES = 16
"""For each pixel of the picture, or of one of `_SMALL` pixels."""
_SMALL = 512 * 512
_SNUG = Smooth(reach=1.1)


class Cells(NamedTuple):
    corners: Array
    """(N, 3), in blocks of `grid`."""
    grid: Grid
    zoom: int
    """Samples along a pixel's side."""
    sharpness: float
    """An edge fades from one sample to the next, or sooner where that would swell a speck."""


def shown_widths(field: Field) -> Array:
    """Half of each ball's least width. One that would not show alone, as in a fluid, has none."""
    if "_shown_widths" not in vars(field):
        widths = half_widths(field, lone_radii(field))
        vars(field)["_shown_widths"] = np.where(widths > 0, widths, np.inf)
    return vars(field)["_shown_widths"]


def _least_width(field: Field) -> float:
    """At most the least of `shown_widths`, which plain balls at full strength are spared."""
    if field.axes is None and field.strengths.min(initial=np.inf) >= field.threshold:
        return float(field.radii.min(initial=np.inf))
    return 0.0


def _specks(field: Field, pixel: float) -> Array:
    """Their rows. Under an inverse falloff, the other balls may swell a small one into none."""
    rows = np.flatnonzero(shown_widths(field) < SPECK * pixel)
    if not field.balls.infinite_support or field.axes is not None or not len(rows):
        return rows
    inside = field(field.centers[rows] + (SPECK * pixel, 0)) > field.threshold
    return rows[inside != (field.strengths[rows] > 0)]


def _alone(field: Field, rows: Array) -> Field:
    """These balls at the size that each shows, and reaching hardly further."""
    names = "extents", "axes", "tapers", "sdfs"
    shapes = {name: own[rows] for name in names if (own := getattr(field, name)) is not None}
    radii = shown_widths(field)[rows]
    if shapes:
        radii = np.where(field.is_part[rows], radii, lone_radii(field, 1, rows))
    return Field(field.centers[rows], radii, falloff=_SNUG, **shapes)


def _zoomed(grid: Grid, zoom: int, inset: float) -> Grid:
    """Its first sample is `inset` samples in from the picture's corner."""
    (x, y, _), pixel = grid.origin, grid.spacing[0]
    shift = (inset / zoom - 0.5) * pixel
    return Grid((x + shift, y + shift, 0.0), (pixel / zoom, pixel / zoom, 1.0), SIDE)


def cells_of(field: Field, grid: Grid, size: tuple[int, int]) -> Cells | None:
    """They are finer for a thinner speck, as long as there are not too many."""
    pixel = grid.spacing[0]
    if _least_width(field) >= SPECK * pixel:
        return None
    if not len(rows := _specks(field, pixel)):
        return None
    specks, pixels = _alone(field, rows), _zoomed(grid, SIDE, 0)
    thinnest = float(shown_widths(field)[rows].min()) / pixel
    touched, room = root((0, 0, 0), (*size, 0), len(rows)), max(size[0] * size[1], _SMALL)
    finest = SIDE // max(int(zoom_for(thinnest)), 4)
    for side in (SIDE, 4, 2, 1):
        finer = bin_balls(specks.balls, pixels, touched, side, sparse=True)
        x, y, _ = finer.corners.T
        finer = finer.select((x < size[0]) & (y < size[1]))
        if not len(finer.spans):
            return None
        if side < 4 and len(finer.spans) * LAYER > _MOST_SAMPLES * room:
            break
        touched, zoom = finer, SIDE // side
        if side == finest:
            break
    sharpness = min(max(float(zoom), 2 / thinnest), HARD)
    return Cells(touched.corners // touched.size[0], _zoomed(grid, zoom, 0.5), zoom, sharpness)
