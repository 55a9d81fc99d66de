"""Fill rules and unions: from polylines that may cross to simple loops that do not."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import shapely

from metaballs.arrays import Array
from metaballs.data.artwork import Artwork, Region
from metaballs.data.loops import Loops
from metaballs.io.artwork.curves import FLATNESS

type Area = Any
"""A valid Shapely polygon or multipolygon, which may be empty."""

type Paint = tuple[float, float, float, float]
"""sRGB and opacity."""

_PAIRS_AT_ONCE = 1 << 22
_ROUNDING = 1e-9
"""As a share of the whole size."""


class Layer(NamedTuple):
    area: Area
    color: tuple[float, float, float] | None = None
    opacity: float = 1.0
    stroke: float = 0.0
    """Its width, if it is one."""


def _windings(rings: Sequence[Array], points: Array) -> Array:
    """The winding number at each point, from the edges that cross a ray along x."""
    order = points[:, 1].argsort()
    x, y = points[order].T
    edges = np.vstack([np.hstack([ring[:-1], ring[1:]]) for ring in rings])
    first, last = np.sort(y.searchsorted(edges[:, 1::2]), axis=1).T
    windings, counts = np.zeros(len(points)), last - first
    batches = np.flatnonzero(np.diff(counts.cumsum() // _PAIRS_AT_ONCE)) + 1
    for batch in np.split(np.arange(len(edges)), batches):
        edge = batch.repeat(spans := counts[batch])
        point = first[edge] + np.arange(len(edge)) - (spans.cumsum() - spans).repeat(spans)
        ax, ay, bx, by = edges[edge].T
        right = ax + (bx - ax) * (y[point] - ay) / (by - ay) > x[point]
        windings += np.bincount(order[point], np.sign(by - ay) * right, len(points))
    return windings


def _points_within(faces: Array) -> Array:
    """One for each, away from any spike, where rounding may have changed the winding number."""
    points, sizes = shapely.point_on_surface(faces), shapely.length(faces)
    unsafe = shapely.distance(points, shapely.boundary(faces)) < 1e-5 * sizes
    radii = shapely.maximum_inscribed_circle(faces[unsafe], 1e-3 * sizes[unsafe])
    points[unsafe] = shapely.get_point(radii, 0)
    return shapely.get_coordinates(points)


def filled(polylines: Iterable[Array], even_odd: bool = False) -> Area:
    """What they enclose once each is closed, by the nonzero rule or the even-odd one."""
    rings = [np.vstack([line, line[:1]]) for line in polylines if len(line) > 2]
    if not rings:
        return shapely.MultiPolygon()
    noded = shapely.MultiLineString([shapely.LineString(ring) for ring in rings])
    if not noded.is_simple:
        # Without snap rounding, edges that nearly coincide leave faces that GEOS drops.
        noded = shapely.union_all(noded, grid_size=2.0 ** (math.frexp(size_of(noded))[1] - 34))
    faces = shapely.get_parts(shapely.polygonize([noded]))
    windings = _windings(rings, _points_within(faces))
    inside = shapely.MultiPolygon(list(faces[(windings % 2 if even_odd else windings) != 0]))
    return inside if inside.is_valid else united(inside.geoms)


def united(areas: Iterable[Area]) -> Area:
    return _polygonal(shapely.union_all(list(areas)))


def clipped(area: Area, window: Area) -> Area:
    return area if window.covers(area) else _polygonal(area.intersection(window))


def _polygonal(geometry: Any) -> Area:
    """Without the lines and points at which areas only touched."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def size_of(area: Area) -> float:
    return float(np.ptp(np.reshape(area.bounds, (2, 2)), axis=0).max())


def grown(area: Area, distance: float, mitre_limit: float = 20) -> Area:
    """With sharp corners. Where it has slivers, GEOS may give a polygon that is not valid."""
    wider = shapely.buffer(area, distance, join_style="mitre", mitre_limit=mitre_limit)
    return shapely.make_valid(wider, method="structure", keep_collapsed=False)


def _sealed(area: Area, gap: float) -> Area:
    """Without the cracks that flattening and rounding leave between shapes that abut.

    A morphological closing finds them. It is only added, so the other edges stay exact.
    """
    # It shrinks by a little more, so that what is left does not run along every edge.
    closed = grown(grown(area, gap / 2), -gap * 0.51)
    cracks = shapely.get_parts(_polygonal(closed.difference(area)))
    cracks = cracks[shapely.length(cracks) > 8 * gap]
    return united([area, *grown(cracks, gap / 100, 2)])


def _loops(area: Area, size: float) -> Loops:
    """Each outer loop comes before its holes, and each hole before its islands."""
    area = shapely.simplify(area, _ROUNDING * size)
    pieces = shapely.get_parts(shapely.orient_polygons(area))
    pieces = pieces[np.argsort(-shapely.area(shapely.envelope(pieces)), kind="stable")]
    rings, owners = shapely.get_rings(pieces, return_index=True)
    outer = owners.searchsorted(owners)
    parents = np.where(outer == np.arange(len(rings)), -1, outer)
    if len(pieces) > 1 and len(holes := np.flatnonzero(parents >= 0)):
        insides = shapely.polygons(rings[holes])
        hole, piece = shapely.STRtree(pieces).query(insides, "covers")
        np.maximum.at(parents, owners.searchsorted(piece), holes[hole])
    ends = shapely.get_num_coordinates(rings).cumsum()
    points = np.delete(shapely.get_coordinates(rings), ends - 1, axis=0)
    return Loops(points, np.append(0, ends - np.arange(1, len(ends) + 1)), parents)


def artwork_of(layers: Sequence[Layer], seal: bool = False) -> Artwork:
    """From layers in paint order. Neighbours with the same paint become one region.

    `seal` closes the union's hairline cracks.
    """
    layers = [layer for layer in layers if not layer.area.is_empty]
    if not layers:
        raise ValueError("it draws nothing")
    size = size_of(whole := united(layer.area for layer in layers))
    union = _loops(_sealed(whole, FLATNESS * size) if seal else whole, size)
    runs = [
        (*paint, [layer.area for layer in run])
        for paint, run in groupby(layers, attrgetter("color", "opacity"))
    ]
    regions = [
        Region(color, union if len(runs) == 1 else _loops(united(areas), size), opacity)
        for color, opacity, areas in runs
    ]
    return Artwork(regions, union)


def _over(top: Paint, below: Paint) -> Paint:
    """In sRGB, as a browser composites."""
    share = below[3] * (1 - top[3])
    r, g, b = ((top[n] * top[3] + below[n] * share) / (top[3] + share) for n in range(3))
    return r, g, b, top[3] + share


def _area_of(loops: Loops) -> Area:
    rings = loops.split()
    pieces = [
        shapely.Polygon(rings[first], [rings[n] for n in rest]) for first, *rest in loops.pieces()
    ]
    return shapely.make_valid(
        shapely.MultiPolygon(pieces), method="structure", keep_collapsed=False
    )


def by_color(artwork: Artwork, underlap: float) -> list[tuple[Paint, Loops]]:
    """Where each colour shows. Each runs this far under its neighbours, so that no seam does."""
    shown: dict[Paint, Area] = {}
    for color, loops, opacity in artwork.regions:
        paint, area = (*(color or (0.0, 0.0, 0.0)), opacity), _area_of(loops)
        layers, bare = [], area
        for below, old in shown.items():
            if area.intersects(old):
                layers += [
                    (
                        _over(paint, below) if opacity < 1 else paint,
                        _polygonal(old.intersection(area)),
                    )
                ]
                old, bare = _polygonal(old.difference(area)), _polygonal(bare.difference(old))
            layers += [(below, old)]
        shown = {}
        for key, piece in [*layers, (paint, bare)]:
            if not piece.is_empty:
                shown[key] = united([shown[key], piece]) if key in shown else piece
    size = size_of(whole := _area_of(artwork.union))
    lapped = ((key, clipped(grown(area, underlap, 2), whole)) for key, area in shown.items())
    return [(key, _loops(area, size)) for key, area in lapped if not area.is_empty]
