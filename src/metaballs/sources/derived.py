"""What starts from the signed distance to a field's own surface: offsets, walls and extrusions."""

import operator
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.blocks.csg import ACTION, LARGER, borrowers
from metaballs.compute.morton import morton_order
from metaballs.field.coats import coat, faded, trim
from metaballs.field.extent import lone_box, outer_box
from metaballs.field.field import Field, nothing_like
from metaballs.field.paints import are_several
from metaballs.field.prisms import exact_faces
from metaballs.field.sdf import Remeshable, SignedDistance, fitted
from metaballs.field.selecting import selection
from metaballs.field.shapes import part_of, skin
from metaballs.field.shoreline import closest_points, shoreline_of
from metaballs.field.skins import (
    at_cell,
    cell_of,
    is_lone_part,
    is_lone_skin,
    lone_sdf,
    own_colors,
    own_faces,
    own_normals,
)
from metaballs.meshing.edge_splits import shortened
from metaballs.meshing.mesh import mesh
from metaballs.meshing.outlines.coloring import colors_in
from metaballs.meshing.outlines.outline import outline
from metaballs.meshing.recoloring import recolored
from metaballs.meshing.resolution import cell_to_offset, grid_cell
from metaballs.meshing.uniform import uniform_mesh
from metaballs.sources.coasts import coast_of
from metaballs.sources.parts import half_width_of, outline_color, segments_of, vertex_paint

_COARSEST, _FINEST = 4e-4, 5e-5
"""The limits on the tolerance of a boundary, as shares of the field's size."""


class _Boundary(NamedTuple):
    vertices: Array
    faces: Array
    color: Array | None
    colors: Array | None = None
    """In its place, where a 3D one has several. The rest are as in `SignedDistance` too."""
    normals: Array | None = None
    uncrossed: int | None = None
    """If the faces overlap."""

    def fitted(self, half_width: float, **options: Any) -> tuple[SignedDistance, Array, Array]:
        options |= dict(simple=self.uncrossed is None, uncrossed=self.uncrossed or 0)
        own: dict[str, Any] = dict(colors=self.colors, normals=self.normals)
        return fitted(self.vertices, self.faces, half_width, **own | options)


def _own_boundary(field: Field, vertices: Array, faces: Array) -> _Boundary:
    if field.dim == 2:
        return _Boundary(vertices, faces, None if field.colors is None else field.colors[0])
    paint = vertex_paint(own_colors(field, len(vertices)))
    return _Boundary(vertices, faces, *paint, own_normals(field))


def _is_curved(field: Field) -> bool:
    """Whether its surface has no sharp edge that a vertex's normal would blur."""
    if is_lone_skin(field):
        return field.sdfs[0].crease is None  # type: ignore[index]
    return field.grouping is None and field.sdfs is None


def _boundary(field: Field, what: str, tolerance: float | None = None) -> _Boundary:
    if exact := exact_faces(field):
        return _own_boundary(field, *exact)
    if (sdf := lone_sdf(field)) and sdf.overlaps:
        return _own_boundary(field, *own_faces(field))._replace(uncrossed=sdf.uncrossed)
    if tolerance is not None and (size := np.ptp(lone_box(field), axis=0).max()) > 0:
        tolerance = float(np.clip(tolerance, _FINEST * size, _COARSEST * size))
    if field.dim == 2:
        edge = outline(field, tolerance=tolerance and tolerance / 2)
        found = _Boundary(edge.data.points, segments_of(edge.data), outline_color(edge))
    else:
        cell = grid_cell(field)
        made = mesh(field, cell, tolerance=None if cell or is_lone_part(field) else tolerance)
        normals = made.normals if _is_curved(field) else None
        found = _Boundary(made.vertices, made.faces, *vertex_paint(made.colors), normals)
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


def _coated(field: Field, part: Field, margin: float) -> Field:
    """A part in the colours of a field, which it outgrows by this margin.

    In 2D those show within the boundary too. So the field stays, too faint to shape anything.
    """
    if field.dim == 3 or not are_several(field.colors):
        return part
    margins = np.where(field.is_part, margin, margin / 2) * (field.radii > 0)
    paint = faded(field.replace(radii=field.radii + margins), part)
    # However faint, a pole would show.
    return coat(paint & part if field.balls.infinite_support else paint, part)


def _without_needles(boundary: _Boundary) -> _Boundary:
    """A flat face is often a fan of long triangles, whose boxes all overlap in a BVH."""
    vertices, faces, _, *more = boundary
    if faces.shape[1] == 2 or len(faces) < 1000 or any(each is not None for each in more):
        return boundary
    vertices, faces, _ = shortened(vertices, faces, np.ptp(vertices, axis=0).max() / 8)
    return boundary._replace(vertices=vertices, faces=faces)


def offset(field: Field, distance: float) -> Field:
    distance = checks.numbers("distance", distance).item()
    if not len(field):
        return field
    if cell := is_lone_skin(field) and cell_to_offset(field):
        field = field.replace(sdfs=at_cell(field, 0, cell))
    boundary = _boundary(field, "offset", abs(distance) / 50)
    half_width = half_width_of(boundary.vertices, boundary.faces)
    shape = _without_needles(boundary).fitted(
        max(half_width + distance, half_width / 4), growth=distance
    )
    grown = part_of(shape, radius := _usual_radius(field), **_like(field, boundary.color))
    if cell:  # The facets of a grid are not worth following.
        source = Remeshable(partial(uniform_mesh, grown), outer_box(grown), cell_of(field, 0))
        meshed = skin(source, radius, kind=field.kind, **_like(field, boundary.color))
        return meshed if distance >= 0 or len(meshed.sdfs[0].faces) else grown  # type: ignore[index]
    return _coated(field, grown, max(distance, 0))


def hollowed(field: Field, wall: float) -> Field:
    """What is both inside the field and near its surface."""
    wall = checks.positive("wall", wall)
    if not len(field):
        return field
    boundary = _boundary(field, "hollowed", wall / 100)
    shape = boundary.fitted(wall / 2, signed=False, growth=wall, normals=None)
    color = boundary.color if field.dim == 3 else None  # In 2D it only trims the field.
    near = part_of(shape, wall, **_like(field, color))
    if near.attributes.keys() != field.attributes.keys():
        return trim(field, near)
    return field._then("&", near)  # It is no container, for a fluid to be mirrored in.


def _painted_from_above(field: Field, solid: Field, curved: bool) -> Field:
    """An extrusion as triangles, which have the colours of the 2D field below them."""

    def colors_at(points: Array) -> Array:
        return colors_in(field, points[:, :2] * (1, -1))[:, :3].astype(np.float32)

    made = mesh(solid).data
    made = recolored(made._replace(colors=colors_at(made.vertices), attributes={}), colors_at)
    boundary = _Boundary(*made[:2], None, made.colors, made.normals if curved else None)
    shape = boundary.fitted(half_width_of(*made[:2]))
    return part_of(shape, float(solid.radii[0]), **_like(field, None))


def _layered(field: Field, rounded: bool) -> Field | None:
    """A union of parts that can be extruded apart, such as the colours of a drawing."""
    tree = field.balls.tree
    if field.sdfs is None or tree is None or (tree.nodes[:, ACTION] != LARGER).any():
        return None
    wholes = borrowers(tree)
    if not field.is_part.all() or any(sdf.growth for sdf in field.sdfs[wholes]):
        return None
    if wholes.any():
        field = field.replace(strengths=np.sign(field.strengths) * field.strengths.max())
    # Only rounded edges leave grooves for a whole drawing to fill.
    return selection(field, np.flatnonzero((field.strengths > 0) & (rounded | ~wholes)))


def extruded(field: Field, depth: float, radius: float | None) -> Field:
    if field.dim != 2:
        raise ValueError("extruded takes a 2D field, and this one is 3D")
    half = checks.positive("depth", depth) / 2
    radius = checks.numbers("radius", radius or 0, 0).item()
    if radius > half:
        raise ValueError(f"a depth of {depth:g} has room for a radius of {half:g}, not {radius:g}")
    if not len(field):
        return nothing_like(field, 3)
    union = _layered(field, radius > 0)
    layers = [selection(union, row) for row in np.arange(len(union))[:, None]] if union else [field]
    boundaries = [_boundary(layer, "extruded") for layer in layers]
    box = bounding_box(np.vstack([boundary.vertices for boundary in boundaries]))

    def solid(layer: Field, boundary: _Boundary) -> Field:
        """All get one box, and so one centre, by which they move as one."""
        vertices, faces, color = boundary[:3]
        half_width, flipped = (
            min(half_width_of(vertices, faces), half),
            np.vstack([vertices, box]) * (1, -1),
        )
        shape = fitted(flipped, faces[:, ::-1], half_width, half_depth=half, rounding=radius)
        return part_of(
            shape, _usual_radius(layer), **_like(layer, None if color is None else color[:3])
        )

    whole = reduce(operator.add, map(solid, layers, boundaries, strict=True)).moved((0, 0, half))
    if union:
        return whole.replace(grouping=union.grouping)
    return _painted_from_above(field, whole, radius > 0) if are_several(field.colors) else whole


def _among_faces(field: Field, points: Array) -> tuple[Array, Array]:
    if "_boundary" not in vars(field):
        coast = coast_of(field)
        boundary = _Boundary(*coast, None) if coast else _boundary(field, "a distance")
        vars(field)["_boundary"] = boundary.fitted(1.0, signed=False, colors=None, normals=None)
    sdf, center, extents = vars(field)["_boundary"]
    unit, distances, gradients = extents.max(), np.empty(len(points)), np.empty(points.shape)
    if len(points):
        order = morton_order(np.pad(points, [(0, 0), (0, 3 - field.dim)]))
        distances[order], gradients[order] = sdf((points.take(order, axis=0) - center) / unit)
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
