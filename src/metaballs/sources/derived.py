"""What starts from the signed distance to a field's own surface: offsets, walls and extrusions."""

import operator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.compute.morton import morton_order
from metaballs.field.extent import lone_box
from metaballs.field.field import Field
from metaballs.field.prisms import exact_faces
from metaballs.field.sdf import SignedDistance, fitted
from metaballs.field.selecting import selection
from metaballs.field.shapes import part_of
from metaballs.field.shoreline import closest_points, shoreline_of
from metaballs.field.skins import is_lone_part, lone_sdf, own_faces
from metaballs.meshing.mesh import mesh
from metaballs.meshing.outlines.outline import outline
from metaballs.meshing.resolution import grid_cell
from metaballs.sources.parts import half_width_of, mean_color, segments_of, surface_color

_COARSEST, _FINEST = 4e-4, 5e-5
"""The limits on the tolerance of a boundary, as shares of the field's size."""


class _Boundary(NamedTuple):
    vertices: Array
    faces: Array
    color: Array | None
    uncrossed: int | None = None
    """As in `SignedDistance`, if the faces overlap."""

    def fitted(self, half_width: float, **options: Any) -> tuple[SignedDistance, Array, Array]:
        options |= dict(simple=self.uncrossed is None, uncrossed=self.uncrossed or 0)
        return fitted(self.vertices, self.faces, half_width, **options)


def _boundary(field: Field, what: str, tolerance: float | None = None) -> _Boundary:
    color = None if field.colors is None or not len(field) else field.colors[0]
    if exact := exact_faces(field):
        return _Boundary(*exact, color)
    if (sdf := lone_sdf(field)) and sdf.overlaps:
        return _Boundary(*own_faces(field), color, sdf.uncrossed)
    if tolerance is not None and (size := np.ptp(lone_box(field), axis=0).max()) > 0:
        tolerance = float(np.clip(tolerance, _FINEST * size, _COARSEST * size))
    if field.dim == 2:
        edge = outline(field, tolerance=tolerance and tolerance / 2)
        color = mean_color(edge.colors, abs(edge.areas)) if len(edge.areas) else None
        found = _Boundary(edge.data.points, segments_of(edge.data), color)
    else:
        cell = grid_cell(field)
        skin = mesh(field, cell, tolerance=None if cell or is_lone_part(field) else tolerance)
        found = _Boundary(
            skin.vertices, skin.faces, surface_color(skin) if len(skin.faces) else None
        )
    if not len(found.faces):
        raise ValueError(f"{what} needs a surface, and this field is nowhere above its threshold")
    return found


def _like(field: Field, color: Array | None) -> dict[str, Any]:
    """The options for a part that blends as this field does, with what all its balls share."""
    reach = None if field.reach is None or field.kind == "fluid" else np.median(field.reach)
    shared = {name: v[:1] for name, v in field.attributes.items() if (v == v[0]).all()}
    sums = dict(falloff=field.falloff, threshold=field.threshold, reach=reach)
    return dict(color=color, attributes=shared, **sums)


def _usual_radius(field: Field) -> float:
    return float(np.median(field.radii[(field.radii > 0) & (field.strengths > 0)]))


def offset(field: Field, distance: float) -> Field:
    distance = checks.numbers("distance", distance).item()
    boundary = _boundary(field, "offset", abs(distance) / 50)
    half_width = half_width_of(boundary.vertices, boundary.faces)
    shape = boundary.fitted(max(half_width + distance, half_width / 4), growth=distance)
    return part_of(shape, _usual_radius(field), **_like(field, boundary.color))


def hollowed(field: Field, wall: float) -> Field:
    """What is both inside the field and near its surface."""
    wall = checks.positive("wall", wall)
    boundary = _boundary(field, "hollowed", wall / 100)
    shape = boundary.fitted(wall / 2, signed=False, growth=wall)
    return field & part_of(shape, wall, **_like(field, boundary.color))


def extruded(field: Field, depth: float, radius: float | None) -> Field:
    if field.dim != 2:
        raise ValueError("extruded takes a 2D field, and this one is 3D")
    half = checks.positive("depth", depth) / 2
    radius = checks.numbers("radius", radius or 0, 0).item()
    if radius > half:
        raise ValueError(f"a depth of {depth:g} has room for a radius of {half:g}, not {radius:g}")
    layers = [field]
    if len(field) > 1 and field.is_part.all() and field.grouping == ("|", *[1] * len(field)):
        layers = [selection(field, np.array([row])) for row in np.flatnonzero(field.strengths > 0)]
    boundaries = [_boundary(layer, "extruded") for layer in layers]
    box = bounding_box(np.vstack([boundary.vertices for boundary in boundaries]))

    def solid(layer: Field, boundary: _Boundary) -> Field:
        """All get one box, and so one centre, by which they move as one."""
        vertices, faces, color, _ = boundary
        half_width, flipped = (
            min(half_width_of(vertices, faces), half),
            np.vstack([vertices, box]) * (1, -1),
        )
        shape = fitted(flipped, faces[:, ::-1], half_width, half_depth=half, rounding=radius)
        return part_of(
            shape, _usual_radius(layer), **_like(layer, None if color is None else color[:3])
        )

    return reduce(operator.or_, map(solid, layers, boundaries, strict=True)).moved((0, 0, half))


def _among_faces(field: Field, points: Array) -> tuple[Array, Array]:
    if "_boundary" not in vars(field):
        vars(field)["_boundary"] = _boundary(field, "a distance").fitted(1.0, signed=False)
    sdf, center, extents = vars(field)["_boundary"]
    unit, distances, gradients = extents.max(), np.empty(len(points)), np.empty(points.shape)
    if len(points):
        order = morton_order(np.pad(points, [(0, 0), (0, 3 - field.dim)]))
        distances[order], gradients[order] = sdf((points[order] - center) / unit)
    closest = points - (distances * unit)[:, None] * gradients
    return distances * np.where(field(points) > field.threshold, -unit, unit), closest


def nearest(field: Field, points: Array) -> tuple[Array, Array]:
    """The signed distances and the nearest points. The field keeps its boundary for next time."""
    if not len(field):  # As when a game's last ball is gone.
        return np.full(points.shape[:-1], np.inf), np.full(points.shape, np.nan)
    if "_shoreline" not in vars(field):
        vars(field)["_shoreline"] = shoreline_of(field)
    shoreline, rows = vars(field)["_shoreline"], points.reshape(-1, field.dim)
    distances, closest = closest_points(shoreline, rows) if shoreline else _among_faces(field, rows)
    return distances.reshape(points.shape[:-1]), closest.reshape(points.shape)
