"""The exact triangles of a lone part: its own, or those of a polygon that is extruded sharply."""

import numpy as np

from metaballs.arrays import Array
from metaballs.field.base import FieldBase
from metaballs.field.sdf import SignedDistance
from metaballs.field.skins import frame_of, is_lone_part, own_faces, skin_rows

_GRAIN = 3e-6
"""In half sizes. Points that add less than this to an outline would make slivers in float32."""


def _prism(sdf: SignedDistance) -> tuple[Array, Array] | None:
    """None if rounding has tangled its outline."""
    import shapely

    ends = sdf.vertices[sdf.faces, :2].astype(np.float64)
    area = shapely.build_area(shapely.multilinestrings(shapely.linestrings(ends)))
    area = shapely.orient_polygons(shapely.simplify(area, _GRAIN))
    slack = abs(area.area - np.linalg.det(ends).sum() / 2)
    if not (area.is_valid and slack < _GRAIN * area.length):
        return None
    rim, rings = shapely.get_coordinates(shapely.get_parts(area.boundary), return_index=True)
    triangles = shapely.orient_polygons(shapely.constrained_delaunay_triangles(area))
    corners = np.vstack([rim, shapely.get_coordinates(triangles)])
    points, numbers = np.unique(corners, axis=0, return_inverse=True)
    up, cap = len(points), numbers[len(rim) :].reshape(-1, 4)[:, :3]
    a = numbers[starts := np.flatnonzero(rings[1:] == rings[:-1])]
    b = numbers[starts + 1]
    walls = np.column_stack([a, b, b + up, a, b + up, a + up]).reshape(-1, 3)
    heights = np.repeat([-sdf.half_depth, sdf.half_depth], up)
    faces = np.vstack([cap[:, ::-1], walls, cap + up]).astype(np.int32)
    return np.column_stack([np.tile(points, (2, 1)), heights]), faces


def exact_faces(field: FieldBase) -> tuple[Array, Array] | None:
    """Vertices and faces where the field has them. None for a skin, and for any other field."""
    if field.sdfs is None or len(field) != 1 or skin_rows(field):
        return None
    if is_lone_part(field):
        return own_faces(field)
    sdf, shows = field.sdfs[0], field.strengths[0] == field.threshold and field.radii[0] > 0
    sharp = sdf.half_depth and sdf.signed and sdf.simple and not (sdf.growth or sdf.rounding)
    if not (shows and sharp and (prism := _prism(sdf))):
        return None
    frame, (vertices, faces) = frame_of(field, 0), prism
    return vertices @ frame.T + field.centers[0], faces[:, :: int(np.sign(np.linalg.det(frame)))]
