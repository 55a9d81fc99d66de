"""A triangle mesh: measures, clean-up, transforms and files. Each method keeps the guarantee."""

import importlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.checks import Bounds
from metaballs.colors import Color
from metaballs.data.components import Components, label_components
from metaballs.data.meshes import MeshData
from metaballs.data.periods import Period
from metaballs.data.triangles import Triangles
from metaballs.field import transforms
from metaballs.field.facets import facet_size
from metaballs.field.field import Field, require_field
from metaballs.field.paints import are_several
from metaballs.field.skins import is_periodic, own_mesh, refined, shaded, skin_rows
from metaballs.field.thinning import thinned
from metaballs.io.axes import TO_Z_UP
from metaballs.io.meshes.formats import save_mesh
from metaballs.io.output import PathLike
from metaballs.limits import SMOOTHING
from metaballs.meshing.attributes import finely_painted
from metaballs.meshing.cleanup.periodic import Bodies, bodies_of
from metaballs.meshing.cleanup.shells import Shell, centers_of, describe, measures, with_contents
from metaballs.meshing.resolution import checked_resolution, grid_cell
from metaballs.meshing.uniform import uniform_mesh
from metaballs.messages import say


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Mesh:
    """Closed and manifold, with faces that wind counter-clockwise seen from outside.

    Triangles that are not so, or that cross, are refused. Vertices at one position are welded,
    and unused ones are dropped.

    Args:
        vertices: (V, 3).
        faces: (F, 3) rows of `vertices`.
        colors: One for all, or one for each vertex, as a `Field` takes them.
    """

    vertices: Array
    """(V, 3) float64, in world coordinates."""
    faces: Array
    """(F, 3) int32."""
    normals: Array
    """(V, 3) float32, of unit length."""
    colors: Array | None
    """(V, 3) float32 sRGB in 0..1, or None where the field has no colours."""
    attributes: dict[str, Array]
    """A row for each vertex. Floats are float32; integers and text keep their type."""
    cell: float
    """The least distance between samples, or the median edge of triangles that were given."""
    tolerance: float | None
    """The farthest that it was meshed from the true surface: None on a grid, 0 if it was given."""
    period: Period | None
    """The periodic box that it is cut to. Its measures are then those of the endless solid."""

    def __init__(self, vertices: ArrayLike, faces: ArrayLike, *, colors: Color = None) -> None:
        from metaballs.meshing.validation import NotSolidError, checked_triangles, solid_of

        try:
            self._hold(solid_of(checked_triangles(vertices, faces, colors)), 0.0)
        except NotSolidError as fault:
            remedy = "mesh(part(trimesh.Trimesh(vertices, faces))) repairs it"
            raise ValueError(f"{fault}; {remedy}") from None

    def _hold(self, data: MeshData, tolerance: float | None) -> None:
        vars(self).update(data._asdict(), tolerance=tolerance, _rims=data.rims)
        del vars(self)["unit"], vars(self)["rims"]

    @classmethod
    def unchecked(cls, data: MeshData, tolerance: float | None = None) -> Self:
        """For the meshers, whose triangles keep the guarantee already."""
        mesh = object.__new__(cls)
        mesh._hold(data, tolerance)
        return mesh

    @classmethod
    def load(cls, path: PathLike, up: str = "z", unit: str | None = None) -> Self:
        """An STL, OBJ, PLY, 3MF or GLB file's own triangles. Holes and flipped ones are repaired.

        If they cross, or are not manifold, the solid that they enclose is meshed afresh, and a
        note says so. `up` and `unit` are as in `save`, which this undoes.
        """
        from metaballs.io.solids.formats import read_triangles

        return cls.repaired(read_triangles(path, up, unit), path)

    @classmethod
    def repaired(cls, triangles: Triangles, path: PathLike) -> Self:
        """`load`, for the command, which has read the file already."""
        from metaballs.io.solids.repair import repaired
        from metaballs.meshing.validation import NotSolidError, solid_of

        triangles = repaired(triangles)
        try:
            return cls.unchecked(solid_of(triangles), 0.0)
        except NotSolidError as fault:
            data, tolerance = _remeshed(triangles)
            say(f"{path}: {fault}, so it is remeshed, to a tolerance of {tolerance:.3g}.")
            return cls.unchecked(data, tolerance)

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.faces):,} triangles, {self.resolution}>"

    @property
    def resolution(self) -> str:
        """Its tolerance or else its cell, in words."""
        if self.tolerance is None:
            return f"cell {self.cell:.4g}"
        return f"tolerance {self.tolerance:.3g}" if self.tolerance else "not remeshed"

    def _repr_html_(self) -> str:
        """A large mesh is decimated. Of a vast number of pieces, only the largest show."""
        from metaballs.io.meshes import notebook

        shown = self
        if len(self.faces) > notebook.MOST_FACES:
            sizes = abs(self._closed[0])
            largest = np.isin(
                self._components.labels, sizes.argsort()[-(notebook.MOST_FACES // 16) :]
            )
            shown = self._of(self.data.keeping(largest)).decimated(notebook.MOST_FACES)
        return notebook.mesh_html(shown.data, len(self.faces))

    @property
    def data(self) -> MeshData:
        """The mesh as the writers take it."""
        arrays = self.vertices, self.faces, self.normals, self.colors, self.attributes
        return MeshData(*arrays, self.cell, period=self.period, rims=vars(self)["_rims"])

    @cached_property
    def _components(self) -> Components:
        return label_components(self.faces, len(self.vertices))

    @cached_property
    def _closed(self) -> Array:
        """The measures of its own shells, with any caps."""
        return measures(self.vertices, self.faces, self._components)

    @cached_property
    def _bodies(self) -> Bodies | None:
        return self.period and bodies_of(self.data, self.period, self._components, self._closed[0])

    @property
    def _measures(self) -> Array:
        return self._bodies.measures if self._bodies else self._closed

    @property
    def volume(self) -> float:
        return float(self._closed[0].sum())

    @property
    def area(self) -> float:
        """It leaves out the caps on the sides of a periodic box."""
        return float(self._measures[1].sum())

    @property
    def size(self) -> tuple[float, ...]:
        """Along x, y and z."""
        return tuple(np.ptp(bounding_box(self.vertices), axis=0).tolist())

    @property
    def pieces(self) -> int:
        """How many separate solids it has. A cavity is not one, but a ball loose inside it is."""
        return int(np.count_nonzero(self._measures[0] > 0))

    @property
    def cavities(self) -> int:
        """How many sealed hollows it has. Each would trap resin in a print."""
        return int(np.count_nonzero(self._measures[0] < 0))

    @property
    def shells(self) -> list[Shell]:
        """The volume, area and centre of each closed surface, from the largest down."""
        if self._bodies:
            return describe(self._measures, self._bodies.centers)
        centers = centers_of(self.vertices, self.faces, self._components, self._closed[0])
        return describe(self._closed, centers)

    def smoothed(self, iterations: int = 10) -> Self:
        """With its bumps flattened. Each piece keeps its volume, and droplets and caps their shape.

        Args:
            iterations: It flattens bumps up to about twice the root of this, in cells, across. No
                vertex moves more cells than the root.
        """
        SMOOTHING.check("smoothing", checks.whole("iterations", iterations, 0))
        if not iterations or not len(self.faces):
            return self
        from metaballs.meshing.cleanup.smoothing import smooth

        farthest = math.sqrt(iterations) * self.cell
        pinned = self.period is not None and self.period.sides(self.vertices) != 0
        vertices, normals = smooth(
            self.vertices, self.faces, self.normals, self._components, iterations, farthest, pinned
        )
        return self._of(self.data._replace(vertices=vertices, normals=normals))

    def without_droplets(self, radius: float) -> Self:
        """Without the pieces that are smaller than a ball of this radius."""
        least = 4 / 3 * math.pi * checks.positive("radius", radius) ** 3
        return self._without((self._measures[0] > 0) & (self._measures[0] < least))

    def largest_piece(self) -> Self:
        """With only the piece whose outside encloses the most. It keeps its cavities."""
        others = self._measures[0] > 0
        if others.any():
            others[self._measures[0].argmax()] = False
        return self._without(others)

    def filled(self) -> Self:
        """Without its cavities, or anything loose inside them."""
        return self._without(self._measures[0] < 0)

    def decimated(self, triangles: int | None = None, error: float | None = None) -> Self:
        """With fewer triangles: until the first of these limits, or as few as keep its topology.

        Args:
            triangles: The most that it should have.
            error: The farthest that the surface may move, in world units.
        """
        from metaballs.meshing.cleanup.decimation import decimate

        if triangles is None and error is None:
            raise ValueError("decimated needs a count of triangles, an error, or both")
        triangles = 0 if triangles is None else checks.whole("triangles", triangles, 4)
        error = math.inf if error is None else checks.positive("error", error)
        return self._of(decimate(self.data, triangles, error))

    def cut(
        self, other: Field | Mesh, cell: float | None = None, *, tolerance: float | None = None
    ) -> Mesh:
        """Less the inside of a 3D field or another mesh, with a sharp rim.

        The new walls take the colours of `other` if both have colours. Otherwise they take this
        mesh's nearest colours, as they do its attributes.

        Args:
            cell: For meshing a field on a uniform grid.
            tolerance: For meshing a field. Left out, each part is held to 0.5% of its radius.
        """
        from metaballs.meshing.booleans import combined

        _require_operand("cut", other, cell, tolerance)
        if not len(self.faces):
            return self
        cutter = self._cutter(other, cell, tolerance) if isinstance(other, Field) else other.data
        return self._of(combined(self.data, cutter, -1)) if len(cutter.faces) else self

    def _cutter(self, field: Field, cell: float | None, tolerance: float | None) -> MeshData:
        """A lone part's own triangles, or else only what lies within this mesh's box."""
        edge = math.sqrt(2 * self._closed[1].sum() / len(self.faces))
        box = bounding_box(self.vertices) + [[-2 * edge], [2 * edge]]
        if (cell, tolerance) != (None, None) or field.kind is not None:
            return mesh(field, cell, box, tolerance=tolerance).data
        from metaballs.meshing.adaptive.mesher import Accuracy, adaptive_mesh
        from metaballs.meshing.own_faces import part_mesh

        # A wall takes its colours at its vertices, so it needs enough of them.
        patterned = bool(self.attributes) or are_several(self.colors)
        if not patterned and (exact := part_mesh(field)):
            return exact[0]
        longest = 3 * edge if self.colors is not None or self.attributes else math.inf
        return adaptive_mesh(field, Accuracy(self.tolerance or edge / 8, 0.005), box, longest)[0]

    def joined(
        self, other: Field | Mesh, cell: float | None = None, *, tolerance: float | None = None
    ) -> Mesh:
        """One solid with a 3D field or another mesh, with a sharp seam.

        Each side keeps its colours and attributes.

        Args:
            cell: For meshing a field, as `mesh` takes it.
            tolerance: Likewise.
        """
        from metaballs.meshing.booleans import combined

        _require_operand("joined", other, cell, tolerance)
        other = mesh(other, cell, tolerance=tolerance) if isinstance(other, Field) else other
        if not len(self.faces) or not len(other.faces):
            return self if len(self.faces) else other
        ours, theirs = self.tolerance, other.tolerance
        loosest = None if ours is None or theirs is None else max(ours, theirs)
        return self.unchecked(combined(self.data, other.data, 1), loosest)

    def moved(self, offset: ArrayLike) -> Self:
        return self._of(self.data.moved(checks.point("offset", offset, 3)))

    def rotated(
        self, degrees: float, axis: str | ArrayLike = "z", about: ArrayLike | None = None
    ) -> Self:
        """Turned counter-clockwise about `axis`, which is a name or a direction."""
        # Rounding makes a quarter turn exact, so that a flat face stays level.
        return self._transformed(transforms.rotation(degrees, axis, 3).round(15), about)

    def scaled(self, factor: ArrayLike, about: ArrayLike | None = None) -> Self:
        """Grown by one factor, or by one for each axis."""
        return self._transformed(transforms.scaling(factor, 3), about)

    def mirrored(self, axis: str | ArrayLike, about: ArrayLike | None = None) -> Self:
        """Reflected along `axis`: `mirrored("x")` negates x."""
        return self._transformed(transforms.reflection(axis, 3), about)

    def fitted(self, size: float) -> Self:
        """Scaled about the origin, until the longest side of its box is this long."""
        size = checks.positive("size", size)
        return self.scaled(size / max(self.size)) if len(self.faces) else self

    def centered(self, up: str = "z") -> Self:
        """Moved so that it stands on the origin: the middle of the bottom of its box is there."""
        upward = checks.named("up axis", up, TO_Z_UP, np.ndarray)[2]
        if not len(self.faces):
            return self
        low, high = bounding_box(self.vertices)
        return self.moved(-np.select([upward > 0, upward < 0], [low, high], (low + high) / 2))

    def _transformed(self, matrix: Array, about: ArrayLike | None) -> Self:
        pivot = np.zeros(3) if about is None else checks.point("about", about, 3)
        tolerance = self.tolerance and self.tolerance * float(np.linalg.norm(matrix, 2))
        return self.unchecked(self.data.transformed(matrix, pivot), tolerance)

    def _without(self, shells: Array) -> Self:
        if not shells.any():
            return self
        if self.period and self._bodies:
            from metaballs.meshing.cleanup.periodic_removal import without

            return self._of(without(self.data, self.period, self._components, self._bodies, shells))
        going = with_contents(self.vertices, self.faces, self._components, shells)
        return self._of(self.data.keeping(~going[self._components.labels]))

    def _of(self, data: MeshData) -> Self:
        return self.unchecked(data, self.tolerance)

    def save(self, path: PathLike, up: str = "z", unit: str | None = None) -> None:
        """Write PLY, STL, 3MF, OBJ, GLB, VTK or USD, by the path's ending: whole or not at all.

        Args:
            up: The axis that points up in the field, such as "y" or "-z". The mesh is turned to
                the axis that the format's readers expect: y for GLB and OBJ, z for the rest.
            unit: What a length of 1 is: "um", "mm", "cm", "m" or "in". STL is scaled to
                millimetres, 3MF and USD record it, and other formats have none. Left out, it is
                "mm", or "m" for USD.
        """
        save_mesh(self.data, path, up, unit)


def _remeshed(triangles: Triangles) -> tuple[MeshData, float | None]:
    """Closed triangles may cross and still make a part, though parts lie above this layer."""
    vertices, faces, colors = triangles
    soup = MeshData(vertices, faces, np.zeros(vertices.shape, np.float32), colors, {})
    result = mesh(importlib.import_module("metaballs").part(Mesh.unchecked(soup)))
    return result.data, result.tolerance


def _require_operand(
    method: str, other: object, cell: float | None, tolerance: float | None
) -> None:
    if not isinstance(other, Field | Mesh):
        raise TypeError(f"{method} takes a Field or a Mesh, not {checks.quoted(other)}")
    if isinstance(other, Field) and other.dim != 3:
        raise ValueError(f"{method} takes a 3D field, and this one is 2D; give its centres a z")
    if isinstance(other, Mesh) and (cell, tolerance) != (None, None):
        name = "tolerance" if cell is None else "cell"
        doing = "cutting" if method == "cut" else "joining"
        raise ValueError(f"{name} is for {doing} with a field; leave it out with a mesh")


def mesh(
    field: Field,
    cell: float | None = None,
    bounds: Bounds = None,
    *,
    tolerance: float | None = None,
) -> Mesh:
    """The surface of a 3D field: closed, manifold, wound outward, with no triangles that cross.

    Args:
        cell: The distance between the samples of a uniform grid, in place of a tolerance. It is
            quicker, and may lose what is thinner. Fluids, molecules and scans get one by default.
        bounds: `(low_corner, high_corner)`, where any side may be `None`. The mesh is capped
            where they cut it.
        tolerance: The farthest that the mesh may lie from the true surface. Left out, each part is
            held to a small share of its own thickness.
    """
    return meshed(field, cell, bounds, tolerance)


def meshed(
    field: Field, cell: float | None, bounds: Bounds, tolerance: float | None, steady: bool = False
) -> Mesh:
    """`steady` is for a frame of a sequence, in which what keeps still must keep its vertices."""
    require_field("mesh", field, 3)
    box, (cell, tolerance) = checks.box(bounds, 3), checked_resolution(field, cell, tolerance)
    if tolerance is not None and is_periodic(field):  # Only a grid gives opposite caps one rim.
        field, tolerance = field.replace(sdfs=refined(field, tolerance)), None
    if tolerance is None and (own := own_mesh(field, cell, box)):
        return Mesh.unchecked(own)
    if field.sdfs is not None and (cell, tolerance) == (None, None) and np.isinf(box).all():
        from metaballs.meshing.own_faces import part_mesh

        if found := part_mesh(field):
            return Mesh.unchecked(*found)
    if cell is None and tolerance is None:
        cell = grid_cell(field)
    if cell is not None:
        return Mesh.unchecked(uniform_mesh(shaded(field, cell), cell, box))
    from metaballs.meshing.adaptive.mesher import Accuracy, adaptive_mesh

    if tolerance is not None and skin_rows(field):
        field = field.replace(sdfs=refined(field, tolerance))
    accuracy = Accuracy.of(field, tolerance, box)._replace(steady=steady)
    data, tolerance = adaptive_mesh(field if tolerance else thinned(field), accuracy, box)
    data = finely_painted(field, data)
    if field.sdfs is None or not len(data.faces):
        return Mesh.unchecked(data, tolerance)
    # So large a mesh is mostly a draft, whose proxy has blurred any facets of under two voxels.
    blurred = 10 * facet_size(data.vertices, data.faces) if len(data.faces) > 100_000 else 0
    if (smooth := shaded(field, blurred)) is not field:
        from metaballs.meshing.smooth_normals import smoothly_shaded

        data = smoothly_shaded(smooth, data, box)
    return Mesh.unchecked(data, tolerance)
