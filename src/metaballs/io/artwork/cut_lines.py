"""A drawing for a laser cutter, whose hairlines stand for the edges of what is cut out."""

from collections.abc import Sequence

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

from metaballs.arrays import Array
from metaballs.io.artwork.fills import Layer, grown, size_of, united
from metaballs.messages import say

_HAIRLINE = 0.201
"""In millimetres. A stroke of one pixel is wider."""
_FINE = 1 / 200
"""Nor is a hairline wider than this share of the drawing."""


def _pieces_between(lines: shapely.Geometry) -> Array:
    """Into which they cut a sheet. What is left round them comes first."""
    sheet = grown(lines.envelope, size_of(lines), 2)
    pieces = shapely.get_parts(sheet.difference(lines))
    return pieces[np.argsort(-shapely.area(shapely.envelope(pieces)))]


def _depths(pieces: Array, width: float) -> Array:
    """The fewest lines between each piece and the first. Two that meet at a corner have two."""
    ours, theirs = shapely.STRtree(pieces).query(pieces, "intersects")
    ours, theirs = ours[ours < theirs], theirs[ours < theirs]
    shared = shapely.area(shapely.intersection(pieces[ours], pieces[theirs]))
    lines = np.where(shared > 2 * width**2, 1, 2)
    graph = coo_array((lines, (ours, theirs)), (len(pieces), len(pieces)))
    return np.nan_to_num(dijkstra(graph, directed=False, indices=0), posinf=0)


def cut_out(layers: Sequence[Layer]) -> Layer | None:
    """What an odd number of lines part from the outside. None unless all the layers are hairlines.

    An outline may come in any number of pieces. They are joined where their strokes all but touch.
    """
    layers = [layer for layer in layers if not layer.area.is_empty]
    if not layers or not all(0 < layer.stroke <= _HAIRLINE for layer in layers):
        return None
    widest = max(layer.stroke for layer in layers)
    if widest > _FINE * size_of(shapely.GeometryCollection([layer.area for layer in layers])):
        return None
    lines = united(grown(layer.area, widest - layer.stroke / 2, 2) for layer in layers)
    # Each is grown past the middles of its lines, so that one which parts nothing is gone.
    pieces = grown(_pieces_between(lines), 1.25 * widest, 2)
    area = grown(united(pieces[_depths(pieces, widest) % 2 == 1]), -widest / 4, 2)
    if area.is_empty:
        return None
    if lines.difference(grown(area.convex_hull, 4 * widest, 2)).convex_hull.contains(area.centroid):
        say("its hairlines are kept as lines, since the outermost one has a gap in it")
        return None
    say("it has only hairlines, so it is taken for what a cutter would cut out along them")
    return Layer(area)
