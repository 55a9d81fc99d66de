"""A field with its BVH, occupancy grid and bounding spheres. A still one needs them only once."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.field.strays import without_strays
from metaballs.rays.scene import RayScene, build_scene
from metaballs.rendering.bounding_spheres import NO_SPHERES, Spheres, joined
from metaballs.rendering.camera import Camera
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid, build_pyramid
from metaballs.rendering.raytrace.occupancy import CELLS, OccupancyGrid, occupancy_of, silhouette


class PreparedField:
    """A field within bounds. What is known of it is found only if it is asked for.

    A film gives the `spheres` of all its frames, so that the floor and the depths keep still.
    """

    def __init__(self, field: Field, box: Array, spheres: Spheres | None = None) -> None:
        self.field, self.box, self._spheres = field, box, spheres

    @cached_property
    def scene(self) -> RayScene:
        return build_scene(self.field, self.box, self.field.linear_colors)

    @cached_property
    def colorless_scene(self) -> RayScene:
        return build_scene(self.field, self.box)

    @cached_property
    def _framed(self) -> tuple[Field, int]:
        return without_strays(self.field, self.box)

    @property
    def strays(self) -> int:
        """How many balls its spheres leave out."""
        return self._framed[1]

    @cached_property
    def occupancy(self) -> OccupancyGrid | None:
        return occupancy_of(self._framed[0], self.box)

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


def _spheres_of(field: Field, occupancy: OccupancyGrid | None, box: Array) -> Spheres:
    return silhouette(field, occupancy, box) if occupancy else NO_SPHERES


def spheres_round(fields: Iterable[Field], box: Array) -> Spheres:
    """A few that hold all of these, from a quick look at each."""
    each = (
        _spheres_of(field, occupancy_of(field, box, CELLS // 2), box).hull() for field in fields
    )
    return joined(each).hull().or_any()
