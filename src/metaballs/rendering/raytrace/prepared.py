"""A field with its BVH, occupancy grid and bounding spheres. A still one needs them only once."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.field.field import Field
from metaballs.field.skins import lone_surface
from metaballs.field.strays import without_strays
from metaballs.formulas.vectors import Vector
from metaballs.rays.raycast import tracer_maker
from metaballs.rays.tracers import Tracer
from metaballs.rendering.bounding_spheres import NO_SPHERES, Spheres, joined
from metaballs.rendering.camera import Camera
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid, build_pyramid
from metaballs.rendering.raytrace.occupancy import CELLS, OccupancyGrid, occupancy_of, silhouette
from metaballs.rendering.raytrace.voxels import outskirts, voxels_of


class PreparedField:
    """A field within bounds. What is known of it is found only if it is asked for.

    A film gives the `spheres` of all its frames, so that the floor and the depths keep still.
    """

    def __init__(self, field: Field, box: Array, spheres: Spheres | None = None) -> None:
        self.field, self.box, self._spheres = field, box, spheres

    @cached_property
    def _painted(self) -> Callable[[Vector], Tracer]:
        return tracer_maker(self.field, self.box, True)

    @cached_property
    def _colorless(self) -> Callable[[Vector], Tracer]:
        return tracer_maker(self.field, self.box, False)

    def tracer(self, color: Color) -> Tracer:
        """A colour replaces the field's own."""
        return (self._colorless if color else self._painted)(paint_of(color or DEFAULT_COLOR)[:3])

    @cached_property
    def _framed(self) -> tuple[Field, int]:
        return without_strays(self.field, self.box)

    @property
    def strays(self) -> int:
        """How many balls its spheres leave out."""
        return self._framed[1]

    @cached_property
    def occupancy(self) -> OccupancyGrid | None:
        return _occupancy(self._framed[0], self.box, CELLS)

    @cached_property
    def pyramid(self) -> OcclusionPyramid:
        return build_pyramid(self.occupancy) if self.occupancy else NO_PYRAMID

    @cached_property
    def thickness(self) -> float:
        return self.occupancy.thickness if self.occupancy else 1.0

    @cached_property
    def spheres(self) -> Spheres:
        return self._spheres or _spheres_of(self._framed[0], self.occupancy, self.box).or_any()

    def depths(self, camera: Camera) -> tuple[float, float]:
        """How far from the eye its nearest and farthest parts are."""
        centers, radii = self.spheres
        offsets, forward = centers - camera.position, np.subtract(camera.target, camera.position)
        along = offsets @ forward / np.linalg.norm(forward)
        distances = along if camera.orthographic else np.linalg.norm(offsets, axis=1)
        # The spheres are its outskirts, and between them it may come nearer than any.
        return max(float((along - radii).min()), 0.0), float((distances + radii).max())


def _occupancy(field: Field, box: Array, cells: int) -> OccupancyGrid | None:
    mesh = lone_surface(field)
    return occupancy_of(field, box, cells) if mesh is None else voxels_of(mesh, box, cells)


def _spheres_of(field: Field, occupancy: OccupancyGrid | None, box: Array) -> Spheres:
    if (mesh := lone_surface(field)) is not None:
        return outskirts(mesh, occupancy, box)
    return silhouette(field, occupancy, box) if occupancy else NO_SPHERES


def spheres_round(fields: Iterable[Field], box: Array) -> Spheres:
    """A few that hold all of these, from a quick look at each."""
    each = (_spheres_of(field, _occupancy(field, box, CELLS // 2), box).hull() for field in fields)
    return joined(each).hull().or_any()
