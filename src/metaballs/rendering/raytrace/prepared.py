"""A field or a mesh with its BVH, occupancy grid and bounding spheres, each found only once."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.compute.compiling import expect
from metaballs.compute.threads import concurrently
from metaballs.data.creases import CREASE, ROUGH_CREASE
from metaballs.data.meshes import MeshData
from metaballs.field.extent import outer_box
from metaballs.field.field import Field
from metaballs.field.sdf import Remeshable
from metaballs.field.skins import EVERYWHERE, lone_surface, painted_rows, shaded
from metaballs.field.strays import without_strays
from metaballs.field.thinning import snug, thinned
from metaballs.formulas.paths import Lens
from metaballs.formulas.vectors import Vector
from metaballs.rays.scene import build_scene
from metaballs.rays.tracers import FieldTracer, Tracer, Triangles, TriangleTracer
from metaballs.rendering.bounding_spheres import NO_SPHERES, Spheres, joined
from metaballs.rendering.camera import Camera
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid, build_pyramid
from metaballs.rendering.raytrace.occupancy import (
    CELLS,
    Lattice,
    OccupancyGrid,
    cut_to,
    extent_of,
    grid_round,
    occupancy_of,
    silhouette,
)
from metaballs.rendering.raytrace.subpixel import Specks, seen_by, specks_of
from metaballs.rendering.raytrace.voxels import outskirts, voxels_of

_FEW_BALLS = 2000
"""With no more, a curved part's picture is quicker from a mesh than by marching."""
_CROWD, _CROWDED, _PIXELS = (500, 30_000), 0.7, (3, 70)
"""Glass is quicker as a mesh with a count of balls in this range, whose supports' cubes add up to
this share of their box. Their radii must be worth meshing, but too small for its facets to show."""
_FINE_FLUID = 50_000
"""Fewer particles than this are each large in a picture, and need a finer mesh."""


class Framed:
    """What a camera can be aimed at. What is known of it is found only if it is asked for.

    A film gives the `spheres` of all its frames, so that the floor and the depths keep still.
    """

    def __init__(self, box: Array, spheres: Spheres | None = None) -> None:
        self.box, self._spheres = box, spheres

    @property
    def strays(self) -> int:
        """How many balls its spheres leave out."""
        return 0

    @abstractmethod
    def outskirts(self, quick: bool = False) -> Spheres:
        """Spheres that reach as far as it does in each direction."""

    @cached_property
    def spheres(self) -> Spheres:
        return self._spheres or self.outskirts().or_any()

    @cached_property
    def size(self) -> float:
        return sum(self.spheres.span(axis) for axis in np.eye(3)) / 2

    def depths(self, camera: Camera) -> tuple[float, float]:
        """How far from the eye its nearest and farthest parts are."""
        centers, radii = self.spheres
        offsets, forward = centers - camera.position, np.subtract(camera.target, camera.position)
        along = offsets @ forward / np.linalg.norm(forward)
        distances = along if camera.orthographic else np.linalg.norm(offsets, axis=1)
        # The spheres are its outskirts, and between them it may come nearer than any.
        return max(float((along - radii).min()), 0.0), float((distances + radii).max())


class Prepared(Framed):
    """One solid within bounds."""

    def __init__(self, box: Array, spheres: Spheres | None = None) -> None:
        super().__init__(box, spheres)
        self._makers: dict[bool, Callable[[Vector], Tracer]] = {}

    @abstractmethod
    def _maker(self, painted: bool) -> Callable[[Vector], Tracer]:
        """The slow half of making a tracer. What it returns takes the usual colour."""

    @abstractmethod
    def _extent(self) -> Array | None: ...

    @abstractmethod
    def _occupancy(self, grid: Lattice) -> OccupancyGrid: ...

    @abstractmethod
    def spheres_from(self, occupancy: OccupancyGrid | None) -> Spheres: ...

    def specks(self, lens: Lens) -> Specks | None:
        return None

    def as_glass(self, lens: Lens) -> Prepared:
        """The form in which rays pass through it soonest."""
        return self

    def tracer(self, color: Color, usual: Color = None) -> Tracer:
        """`color` replaces its own, and `usual` stands in where it has none."""
        if (painted := not color) not in self._makers:
            self._makers[painted] = self._maker(painted)
        return self._makers[painted](paint_of(color or usual or DEFAULT_COLOR)[:3])

    @cached_property
    def extent(self) -> Array | None:
        """A box round all that shows, if anything may."""
        box = None if (box := self._extent()) is None else box.clip(*self.box)
        return box if box is not None and (box[0] < box[1]).all() else None

    def occupancy_on(self, grid: Lattice) -> OccupancyGrid:
        return cut_to(self._occupancy(grid), self.box)

    def _occupancy_in(self, cells: int) -> OccupancyGrid | None:
        return None if self.extent is None else self.occupancy_on(grid_round(self.extent, cells))

    @cached_property
    def occupancy(self) -> OccupancyGrid | None:
        return self._occupancy_in(CELLS)

    def outskirts(self, quick: bool = False) -> Spheres:
        return self.spheres_from(self._occupancy_in(CELLS // 2) if quick else self.occupancy)

    @cached_property
    def pyramid(self) -> OcclusionPyramid:
        return build_pyramid(self.occupancy) if self.occupancy else NO_PYRAMID

    @cached_property
    def thickness(self) -> float:
        return self.occupancy.thickness if self.occupancy else 1.0


class PreparedField(Prepared):
    def __init__(self, field: Field, box: Array, spheres: Spheres | None = None) -> None:
        super().__init__(box, spheres)
        expect("rays")
        self.field = field

    def _maker(self, painted: bool) -> Callable[[Vector], Tracer]:
        if self._fluid_mesh:
            return self._fluid_mesh._maker(painted)
        field = shaded(snug(self.field))
        scene = build_scene(field, self.box, self.field.linear_paints if painted else None)
        return partial(FieldTracer, field.curve, scene)

    @cached_property
    def _framed(self) -> tuple[Field, int]:
        return without_strays(self.field, self.box)

    @property
    def strays(self) -> int:
        return self._framed[1]

    def _extent(self) -> Array | None:
        return extent_of(self._framed[0])

    def _occupancy(self, grid: Lattice) -> OccupancyGrid:
        return occupancy_of(self._framed[0], grid)

    @cached_property
    def _fluid_mesh(self) -> Prepared | None:
        """A ray would march past the many particles that reach each point of a fluid's surface.

        A mesh's rays are in float32, which a far stray would leave too coarse. Its caps have one
        colour, where a section should show those within.
        """
        if self.field.kind != "fluid" or self.strays or self.extent is None:
            return None
        cut = self.field.colors is not None and bool((self.extent != self._extent()).any())
        if cut and not self.field.grouping:
            return None
        from metaballs.meshing.resolution import grid_cell

        if (cell := grid_cell(self.field)) is None:
            return None
        cell *= float(np.clip(np.cbrt(len(self.field) / _FINE_FLUID), 0.1, 1))
        return _meshed(self.field, cell, self.box, None, capped=cut)

    @cached_property
    def _crowd_mesh(self) -> Prepared | None:
        """Of plain balls of like size that overlap deeply, if it is all within the bounds."""
        field, survey = self.field, self.field.survey
        if field.extents is not None or field.grouping or field.balls.infinite_support:
            return None
        crowded = survey.live * survey.typical_support**3 > _CROWDED * np.ptp(survey.box, 0).prod()
        whole = np.array_equal(survey.box, survey.box.clip(*self.box))
        alike = survey.greatest_support < 4 * survey.least_support
        return _meshed(field, None, self.box, None) if crowded and whole and alike else None

    def as_glass(self, lens: Lens) -> Prepared:
        """Rays that scatter within a crowd would each march past hundreds of its balls."""
        if self.field.kind or not _CROWD[0] <= len(self.field) <= _CROWD[1]:
            return self
        with np.errstate(all="ignore"):
            sizes = seen_by(lens, self.field.centers, self.field.radii).radii
        suits = _PIXELS[0] < sizes.max() < _PIXELS[1]
        return (suits and self._crowd_mesh) or self

    def outskirts(self, quick: bool = False) -> Spheres:
        """A fluid is meshed meanwhile, since each job leaves cores idle between its loops."""
        find = partial(super().outskirts, quick)
        if quick or self.field.kind != "fluid" or self.extent is None:
            return find()
        return concurrently(lambda: self._fluid_mesh, find)[1]

    def spheres_from(self, occupancy: OccupancyGrid | None) -> Spheres:
        return silhouette(self._framed[0], occupancy, self.box) if occupancy else NO_SPHERES

    def specks(self, lens: Lens) -> Specks | None:
        box = outer_box(self.field).clip(*self.box)
        return specks_of(self.field, box, lens) if (box[0] < box[1]).all() else None


class PreparedMesh(Prepared):
    def __init__(
        self,
        mesh: MeshData,
        crease: float | None,
        box: Array,
        spheres: Spheres | None = None,
        bulk: MeshData | None = None,
        strays: int = 0,
    ) -> None:
        """`bulk` is the part of it to frame, which lacks so many `strays`."""
        super().__init__(box, spheres)
        self.mesh, self.crease, self._bulk, self._strays = mesh, crease, bulk or mesh, strays

    @property
    def strays(self) -> int:
        return self._strays

    def _maker(self, painted: bool) -> Callable[[Vector], Tracer]:
        mesh = self.mesh if painted else self.mesh._replace(colors=None)
        return partial(TriangleTracer, Triangles(mesh, self.box, self.crease))

    def _extent(self) -> Array:
        return bounding_box(self._bulk.vertices)

    def _occupancy(self, grid: Lattice) -> OccupancyGrid:
        return voxels_of(self._bulk, grid)

    def spheres_from(self, occupancy: OccupancyGrid | None) -> Spheres:
        return outskirts(self._bulk, occupancy, self.box)


def _meshed(
    field: Field, cell: float | None, box: Array, spheres: Spheres | None, capped: bool = False
) -> Prepared | None:
    """Where it is `capped` by the mesher, and not by rays, its caps have the field's colours."""
    from metaballs.meshing.mesh import mesh
    from metaballs.meshing.smooth_normals import parted_at_creases

    wider = box + [[-3 * cell], [3 * cell]] if cell else None
    made, box = (mesh(field, cell, box), EVERYWHERE) if capped else (mesh(field, cell, wider), box)
    if not len(made.faces):
        return None
    if made.tolerance and (smooth := shaded(field)) is not field:
        return PreparedMesh(parted_at_creases(smooth, made.data), None, box, spheres)
    crease = CREASE if made.tolerance else ROUGH_CREASE if field.grouping or capped else None
    return PreparedMesh(made.data, crease, box, spheres)


def prepare(field: Field, box: Array, spheres: Spheres | None = None) -> Prepared:
    """A lone part is traced as its triangles. So is the mesh of any field that has a painted part,
    whose many small faces would make marching slow, and whose colours the GPU cannot look up.
    The same goes for a curved part and its normals."""
    if (surface := lone_surface(field)) is not None:
        assert field.sdfs is not None
        sdf, (low, high) = field.sdfs[0], bounding_box(surface.vertices)
        if surface.colors is not None and isinstance(getattr(sdf, "source", None), Remeshable):
            cut = (box[0] > low).any() or (box[1] < high).any()
            if cut and (section := _meshed(field, None, box, spheres, capped=True)):
                return section
        crease = getattr(sdf, "crease", CREASE)
        bulk, strays = without_strays(field, box)
        framed = lone_surface(bulk) if strays else None
        return PreparedMesh(surface, crease, box, spheres, framed, strays)
    curved = field.kind != "fluid" and len(field) <= _FEW_BALLS and shaded(field) is not field
    meshed = _meshed(field, None, box, spheres) if curved or painted_rows(field) else None
    return meshed or PreparedField(thinned(field), box, spheres)


def spheres_round(moments: Iterable[Framed]) -> Spheres:
    """A few that hold all of these, from a quick look at each."""
    return joined(moment.outskirts(quick=True).hull() for moment in moments).hull().or_any()
