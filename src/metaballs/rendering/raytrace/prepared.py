"""A field or a mesh with its BVH, occupancy grid and bounding spheres, each found only once."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.data.meshes import MeshData
from metaballs.field.field import Field
from metaballs.field.skins import lone_surface, skin_rows
from metaballs.field.strays import without_strays
from metaballs.formulas.paths import Lens
from metaballs.formulas.vectors import Vector
from metaballs.rays.scene import build_scene, curve_for_rays
from metaballs.rays.tracers import FieldTracer, Tracer, TriangleTracer
from metaballs.rays.triangle_scene import build_triangle_scene
from metaballs.rendering.bounding_spheres import NO_SPHERES, Spheres, joined
from metaballs.rendering.camera import Camera
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid, build_pyramid
from metaballs.rendering.raytrace.occupancy import CELLS, OccupancyGrid, occupancy_of, silhouette
from metaballs.rendering.raytrace.subpixel import Specks, specks_of
from metaballs.rendering.raytrace.voxels import outskirts, voxels_of

_FACETED, _CREASED = 0.1, 32.0
"""In degrees, the angle between faces past which they are shaded apart: of a part, and a mesh."""


class Prepared:
    """A solid within bounds. What is known of it is found only if it is asked for.

    A film gives the `spheres` of all its frames, so that the floor and the depths keep still.
    """

    strays = 0
    """How many balls its spheres leave out."""

    def __init__(self, box: Array, spheres: Spheres | None = None) -> None:
        self.box, self._spheres, self._makers = box, spheres, cache(self._maker)

    @abstractmethod
    def _maker(self, painted: bool) -> Callable[[Vector], Tracer]:
        """The slow half of making a tracer. What it returns takes the usual colour."""

    @abstractmethod
    def occupancy_in(self, cells: int) -> OccupancyGrid | None: ...

    @abstractmethod
    def spheres_from(self, occupancy: OccupancyGrid | None) -> Spheres: ...

    def specks(self, tracer: Tracer, lens: Lens) -> Specks | None:
        return None

    def tracer(self, color: Color) -> Tracer:
        """A colour replaces its own."""
        return self._makers(not color)(paint_of(color or DEFAULT_COLOR)[:3])

    @cached_property
    def occupancy(self) -> OccupancyGrid | None:
        return self.occupancy_in(CELLS)

    @cached_property
    def pyramid(self) -> OcclusionPyramid:
        return build_pyramid(self.occupancy) if self.occupancy else NO_PYRAMID

    @cached_property
    def thickness(self) -> float:
        return self.occupancy.thickness if self.occupancy else 1.0

    @cached_property
    def spheres(self) -> Spheres:
        return self._spheres or self.spheres_from(self.occupancy).or_any()

    def depths(self, camera: Camera) -> tuple[float, float]:
        """How far from the eye its nearest and farthest parts are."""
        centers, radii = self.spheres
        offsets, forward = centers - camera.position, np.subtract(camera.target, camera.position)
        along = offsets @ forward / np.linalg.norm(forward)
        distances = along if camera.orthographic else np.linalg.norm(offsets, axis=1)
        # The spheres are its outskirts, and between them it may come nearer than any.
        return max(float((along - radii).min()), 0.0), float((distances + radii).max())


class PreparedField(Prepared):
    def __init__(self, field: Field, box: Array, spheres: Spheres | None = None) -> None:
        super().__init__(box, spheres)
        self.field = field

    def _maker(self, painted: bool) -> Callable[[Vector], Tracer]:
        scene = build_scene(self.field, self.box, self.field.linear_paints if painted else None)
        return partial(FieldTracer, curve_for_rays(self.field), scene)

    @cached_property
    def _framed(self) -> tuple[Field, int]:
        return without_strays(self.field, self.box)

    @property
    def strays(self) -> int:  # type: ignore[override]
        return self._framed[1]

    def occupancy_in(self, cells: int) -> OccupancyGrid | None:
        return occupancy_of(self._framed[0], self.box, cells)

    def spheres_from(self, occupancy: OccupancyGrid | None) -> Spheres:
        return silhouette(self._framed[0], occupancy, self.box) if occupancy else NO_SPHERES

    def specks(self, tracer: Tracer, lens: Lens) -> Specks | None:
        assert isinstance(tracer, FieldTracer)
        boxes = tracer.scene.boxes
        return specks_of(self.field, boxes[0], lens) if len(boxes) else None


class PreparedMesh(Prepared):
    def __init__(
        self, mesh: MeshData, crease: float | None, box: Array, spheres: Spheres | None = None
    ) -> None:
        super().__init__(box, spheres)
        self.mesh, self._crease = mesh, crease

    def _maker(self, painted: bool) -> Callable[[Vector], Tracer]:
        mesh = self.mesh if painted else self.mesh._replace(colors=None)
        return partial(TriangleTracer, build_triangle_scene(mesh, self.box, self._crease))

    def occupancy_in(self, cells: int) -> OccupancyGrid | None:
        return voxels_of(self.mesh, self.box, cells)

    def spheres_from(self, occupancy: OccupancyGrid | None) -> Spheres:
        return outskirts(self.mesh, occupancy, self.box)


def prepare(field: Field, box: Array, spheres: Spheres | None = None) -> Prepared:
    """A lone part is traced as its triangles. So is the mesh of any field that has a skin, whose
    many small faces would make marching slow."""
    crease = None if skin_rows(field) else _FACETED
    if (surface := lone_surface(field)) is None and skin_rows(field):
        from metaballs.meshing.mesh import mesh

        made = mesh(field)
        surface, crease = made.data, None if made.tolerance is None else _CREASED
    if surface is None or not len(surface.faces):
        return PreparedField(field, box, spheres)
    return PreparedMesh(surface, crease, box, spheres)


def spheres_round(fields: Iterable[Field], box: Array) -> Spheres:
    """A few that hold all of these, from a quick look at each."""
    each = (prepare(field, box) for field in fields)
    hulls = (one.spheres_from(one.occupancy_in(CELLS // 2)).hull() for one in each)
    return joined(hulls).hull().or_any()
