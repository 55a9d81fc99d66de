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

SPECK = 0.5
"""In pixels, the half width under which one sample may miss a ball."""
_HAIR = 1 / 16
"""Likewise for 8 by 8 samples and a level stroke."""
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


def shown_widths(field: Field) -> Array:
    """Half of each ball's least width. One that would not show alone, as in a fluid, has none."""
    if "_shown_widths" not in vars(field):
        widths = half_widths(field, lone_radii(field))
        vars(field)["_shown_widths"] = np.where(widths > 0, widths, np.inf)
    return vars(field)["_shown_widths"]


def _alone(field: Field, rows: Array) -> Field:
    """These balls at the size that each shows, and reaching hardly further."""
    names = "extents", "axes", "tapers", "sdfs"
    shapes = {name: own[rows] for name in names if (own := getattr(field, name)) is not None}
    radii = np.where(field.is_part[rows], shown_widths(field)[rows], lone_radii(field, 1, rows))
    return Field(field.centers[rows], radii, falloff=_SNUG, **shapes)


def _zoomed(grid: Grid, zoom: int, inset: float) -> Grid:
    """Its first sample is `inset` samples in from the picture's corner."""
    (x, y, _), pixel = grid.origin, grid.spacing[0]
    shift = (inset / zoom - 0.5) * pixel
    return Grid((x + shift, y + shift, 0.0), (pixel / zoom, pixel / zoom, 1.0), SIDE)


def cells_of(field: Field, grid: Grid, size: tuple[int, int]) -> Cells | None:
    """The finest that the thinnest speck needs, or coarser ones where those would be too many."""
    pixel = grid.spacing[0]
    as_given = field.axes is None and field.strengths.min(initial=np.inf) >= field.threshold
    if as_given and field.radii.min(initial=np.inf) >= SPECK * pixel:
        return None  # A small frame would feel the general test.
    widths = shown_widths(field)
    if not len(rows := np.flatnonzero(widths < SPECK * pixel)):
        return None
    balls, pixels = _alone(field, rows).balls, _zoomed(grid, SIDE, 0)
    touched, room = root((0, 0, 0), (*size, 0), len(rows)), max(size[0] * size[1], _SMALL)
    for side in (SIDE, 4, 2, 1)[: 4 if widths.min() < _HAIR * pixel else 3]:
        finer = bin_balls(balls, pixels, touched, side)
        x, y, _ = finer.corners.T
        finer = finer.select((finer.counts > 0) & (x < size[0]) & (y < size[1]))
        if side < 4 and len(finer.spans) * LAYER > _MOST_SAMPLES * room:
            break
        if not len((touched := finer).spans):
            return None
    zoom = SIDE // touched.size[0]
    return Cells(touched.corners // touched.size[0], _zoomed(grid, zoom, 0.5), zoom)
