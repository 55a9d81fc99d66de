"""A drawing for a laser cutter, whose hairlines stand for the edges of what is cut out."""

from collections.abc import Sequence

import numpy as np
import shapely

from metaballs.io.artwork.fills import Layer, grown, size_of, united

_HAIRLINE = 0.201
"""In millimetres. A stroke of one pixel is wider."""
_FINE = 1 / 200
"""Nor is a hairline wider than this share of the drawing."""


def cut_out(layers: Sequence[Layer]) -> Layer | None:
    """What lies within an odd number of outlines. None unless all the layers are hairlines.

    An outline may come in any number of pieces. They are joined where their strokes all but touch.
    """
    layers = [layer for layer in layers if not layer.area.is_empty]
    if not layers or not all(0 < layer.stroke <= _HAIRLINE for layer in layers):
        return None
    widest = max(layer.stroke for layer in layers)
    if widest > _FINE * size_of(shapely.GeometryCollection([layer.area for layer in layers])):
        return None
    lines = united(grown(layer.area, widest - layer.stroke / 2, 2) for layer in layers)
    insides = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(lines)))
    # Back to the middles of the lines, and past them, so that one which encloses nothing is gone.
    insides = grown(grown(insides, -1.25 * widest, 2), widest / 4, 2)
    inner, outer = shapely.STRtree(insides).query(insides, "covered_by")
    depths = np.bincount(inner[inner != outer], minlength=len(insides))
    area = shapely.MultiPolygon()
    for depth in range(depths.max() + 1):
        area = area.symmetric_difference(united(insides[depths == depth]))
    return None if area.is_empty else Layer(area)
