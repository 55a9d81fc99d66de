"""Tracers, which take a batch of rays through a field or a mesh."""

import threading
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.probes import NO_ATTRIBUTES
from metaballs.compute.simd import WIDTH
from metaballs.data.meshes import MeshData
from metaballs.formulas.curves import Curve, InverseCurve, InverseSquareCurve, RefinedCurve
from metaballs.formulas.paths import Lens
from metaballs.formulas.vectors import Vector
from metaballs.rays.hits import HIT_ROWS, resolve_hits
from metaballs.rays.packets import RAY_ROWS, Workspace
from metaballs.rays.perspective_grids import (
    PerspectiveGrid,
    grid_along,
    grid_for_eye,
    intersect_grid,
)
from metaballs.rays.scene import RayScene
from metaballs.rays.traversal import intersect
from metaballs.rays.triangle_bvh import TriangleBvh, build_triangle_bvh
from metaballs.rays.triangle_scene import build_triangle_scene
from metaballs.rays.triangles import intersect_triangles, resolve_triangles

BATCH = 16384
"""The most rays that go through each stage together. With fewer, threads queue for the GIL."""
ROW_PITCH = BATCH + WIDTH
"""The length of a row. Were it a power of two, all rows would fight for the same cache lines."""
_REFINED: dict[type, Curve] = {
    InverseCurve: RefinedCurve(0.5),
    InverseSquareCurve: RefinedCurve(1.0),
}

type Intersect = Callable[[Array, int, bool], None]


class Tracer(threading.local):
    """Each thread finds arrays of its own in it. `usual` is the colour where none is given."""

    box: Array | None = None
    """(6,): round all that a ray can hit, where that is known."""

    def __init__(self, usual: Vector) -> None:
        self.usual, self.rays = usual, np.zeros((RAY_ROWS, ROW_PITCH))
        self.hits = np.zeros((HIT_ROWS, ROW_PITCH), np.float32)
        self._found = np.empty(ROW_PITCH, np.int32)

    def trace(self, count: int, finely: bool = False) -> None:
        """Fill in the distances of the first `count` of `rays`, and their `hits`.

        `finely` takes more care over normals, as bounces magnify an error in one.
        """
        self.intersect(self.rays, count, False)
        self.resolve(count, finely)

    def occluded(self, rays: Array, count: int) -> None:
        """Give a finite distance to each of these rays that meets anything."""
        self.intersect(rays, count, True)

    def from_eye(self, lens: Lens) -> Intersect:
        """`intersect` for this camera's rays alone, which may be quicker."""
        return self.intersect

    def toward(self, direction: Vector) -> Intersect:
        """Likewise for rays that start outside the solid, and all go this way."""
        return self.intersect

    @abstractmethod
    def intersect(self, rays: Array, count: int, any_hit: bool) -> None: ...

    @abstractmethod
    def resolve(self, count: int, finely: bool) -> None: ...


class FieldTracer(Tracer):
    def __init__(self, curve: Curve, scene: RayScene, usual: Vector) -> None:
        super().__init__(usual)
        self.scene, self._rough, self._work = scene, curve, Workspace.of(scene)
        self.curve = _REFINED.get(type(curve), curve)
        """For a hit's last step and its normal."""
        self._paints = NO_ATTRIBUTES._replace(channels=scene.colors)
        self.box = scene.boxes[0] if len(scene.boxes) else None

    def intersect(self, rays: Array, count: int, any_hit: bool) -> None:
        intersect(self._rough, self.scene, rays, count, any_hit, self._found, self._work)

    def resolve(self, count: int, finely: bool) -> None:
        found = self._found, self._paints, self.usual, self.hits
        for _ in range(1 + finely):
            resolve_hits(self.curve, self.scene, self.rays, count, *found, self._work)


class Triangles:
    """A mesh's scene, and its BVH, which is built for the first ray that needs it."""

    def __init__(self, mesh: MeshData, box: Array, crease: float | None) -> None:
        self.scene, self._lock = build_triangle_scene(mesh, box, crease), threading.Lock()
        self._bvh: TriangleBvh | None = None

    @property
    def bvh(self) -> TriangleBvh:
        with self._lock:
            self._bvh = self._bvh or build_triangle_bvh(self.scene)
        return self._bvh


class TriangleTracer(Tracer):
    def __init__(self, triangles: Triangles, usual: Vector) -> None:
        self.triangles, self.scene, self.box = triangles, triangles.scene, triangles.scene.box
        super().__init__(self.scene.mean_color if self.scene.colors.size else usual)

    def intersect(self, rays: Array, count: int, any_hit: bool) -> None:
        intersect_triangles(self.scene, self.triangles.bvh, rays, count, any_hit, self._found)

    def from_eye(self, lens: Lens) -> Intersect:
        return self._through(grid_for_eye(self.scene, lens))

    def toward(self, direction: Vector) -> Intersect:
        return self._through(grid_along(self.scene, direction))

    def _through(self, grid: PerspectiveGrid | None) -> Intersect:
        if grid is None:
            return self.intersect
        return lambda rays, count, _: intersect_grid(grid, rays, count, self._found)

    def resolve(self, count: int, finely: bool) -> None:
        resolve_triangles(self.scene, self.rays, count, self._found, self.usual, self.hits)
