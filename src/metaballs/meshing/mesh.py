"""A triangle mesh: its measures, its clean-up and its files. Every method keeps the guarantee."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, bounding_box
from metaballs.checks import Bounds
from metaballs.data.meshes import MeshData
from metaballs.field.field import Field, require_field
from metaballs.io.meshes.formats import save_mesh
from metaballs.io.output import PathLike
from metaballs.limits import SMOOTHING
from metaballs.meshing.cleanup.decimation import decimate
from metaballs.meshing.cleanup.shells import (
    Components,
    Shell,
    describe,
    label_components,
    measures,
    with_contents,
)
from metaballs.meshing.cleanup.smoothing import smooth
from metaballs.meshing.resolution import checked_resolution, grid_cell
from metaballs.meshing.uniform import uniform_mesh


@dataclass(frozen=True, eq=False, repr=False)
class Mesh:
    """Closed and manifold, with faces that wind counter-clockwise seen from outside."""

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
    """The least distance between samples."""
    tolerance: float | None = None
    """The farthest that it was meshed from the true surface, or None for a uniform grid."""

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.faces):,} triangles, {self.resolution}>"

    @property
    def resolution(self) -> str:
        """Its tolerance or else its cell, in words."""
        return f"tolerance {self.tolerance:.3g}" if self.tolerance else f"cell {self.cell:.4g}"

    def _repr_html_(self) -> str:
        """A large mesh is decimated. Of a vast number of pieces, only the largest show."""
        from metaballs.io.meshes import notebook

        shown = self
        if len(self.faces) > notebook.MOST_FACES:
            sizes = abs(self._measures[0])
            largest = np.isin(
                self._components.labels, sizes.argsort()[-(notebook.MOST_FACES // 16) :]
            )
            shown = self._of(self.data.keeping(largest)).decimated(notebook.MOST_FACES)
        return notebook.mesh_html(shown.data, len(self.faces))

    @property
    def data(self) -> MeshData:
        """The mesh as the writers take it."""
        return MeshData(
            self.vertices, self.faces, self.normals, self.colors, self.attributes, self.cell
        )

    @cached_property
    def _components(self) -> Components:
        return label_components(self.faces, len(self.vertices))

    @cached_property
    def _measures(self) -> Array:
        return measures(self.vertices, self.faces, self._components)

    @property
    def volume(self) -> float:
        return float(self._measures[0].sum())

    @property
    def area(self) -> float:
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
        return describe(self.vertices, self.faces, self._components, self._measures)

    def smoothed(self, iterations: int = 10) -> Self:
        """With its bumps flattened. Each piece keeps its volume, and droplets and caps their shape.

        Args:
            iterations: It flattens bumps up to about twice the root of this, in cells, across. No
                vertex moves more cells than the root.
        """
        SMOOTHING.check("smoothing", checks.whole("iterations", iterations, 0))
        if not iterations or not len(self.faces):
            return self
        farthest = math.sqrt(iterations) * self.cell
        vertices, normals = smooth(
            self.vertices, self.faces, self.normals, self._components, iterations, farthest
        )
        return replace(self, vertices=vertices, normals=normals)

    def without_droplets(self, radius: float) -> Self:
        """Without the pieces that are smaller than a ball of this radius."""
        least = 4 / 3 * math.pi * checks.positive("radius", radius) ** 3
        return self._without((self._measures[0] > 0) & (self._measures[0] < least))

    def filled(self) -> Self:
        """Without its cavities, or anything loose inside them."""
        return self._without(self._measures[0] < 0)

    def decimated(self, triangles: int | None = None, error: float | None = None) -> Self:
        """With fewer triangles: until the first of these limits, or as few as keep its topology.

        Args:
            triangles: The most that it should have.
            error: The farthest that the surface may move, in world units.
        """
        if triangles is None and error is None:
            raise ValueError("decimated needs a count of triangles, an error, or both")
        triangles = 0 if triangles is None else checks.whole("triangles", triangles, 4)
        error = math.inf if error is None else checks.positive("error", error)
        return self._of(decimate(self.data, triangles, error))

    def cut(
        self, other: Field | Mesh, cell: float | None = None, *, tolerance: float | None = None
    ) -> Mesh:
        """Less the inside of a 3D field or another mesh, with a sharp rim. Needs the extra `cut`.

        The new walls take the colours of `other` if both have colours. Otherwise they take this
        mesh's nearest colours, as they do its attributes.

        Args:
            cell: For meshing a field on a uniform grid.
            tolerance: For meshing a field. Left out, each part is held to 0.5% of its radius.
        """
        from metaballs.meshing.cutting import cut

        if not isinstance(other, Field | Mesh):
            raise TypeError(f"cut takes a Field or a Mesh, not {checks.quoted(other)}")
        if isinstance(other, Mesh) and (cell, tolerance) != (None, None):
            name = "tolerance" if cell is None else "cell"
            raise ValueError(f"{name} is for cutting with a field; leave it out with a mesh")
        if not len(self.faces):
            return self
        cutter = self._cutter(other, cell, tolerance) if isinstance(other, Field) else other.data
        return self._of(cut(self.data, cutter)) if len(cutter.faces) else self

    def _cutter(self, field: Field, cell: float | None, tolerance: float | None) -> MeshData:
        """Only the part of it that is within this mesh's box."""
        if field.dim != 3:
            raise ValueError("cut takes a 3D field, and this one is 2D; give its centres a z")
        edge = math.sqrt(2 * self.area / len(self.faces))
        box = bounding_box(self.vertices) + [[-2 * edge], [2 * edge]]
        if (cell, tolerance) != (None, None) or field.kind is not None:
            return mesh(field, cell, box, tolerance=tolerance).data
        from metaballs.meshing.adaptive.mesher import Accuracy, adaptive_mesh

        # A wall takes its colours at its vertices, so it needs enough of them.
        longest = 3 * edge if self.colors is not None or self.attributes else math.inf
        return adaptive_mesh(field, Accuracy(self.tolerance or edge / 8, 0.005), box, longest)[0]

    def _without(self, shells: Array) -> Self:
        if not shells.any():
            return self
        going = with_contents(self.vertices, self.faces, self._components, shells)
        return self._of(self.data.keeping(~going[self._components.labels]))

    def _of(self, data: MeshData) -> Self:
        return type(self)(*data[:-1], self.tolerance)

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
    require_field("mesh", field, 3)
    box, (cell, tolerance) = checks.box(bounds, 3), checked_resolution(field, cell, tolerance)
    if cell is None and tolerance is None:
        cell = grid_cell(field)
    if cell is not None:
        return Mesh(*uniform_mesh(field, cell, box)[:-1])
    from metaballs.meshing.adaptive.mesher import Accuracy, adaptive_mesh

    data, tolerance = adaptive_mesh(field, Accuracy.of(field, tolerance, box), box)
    return Mesh(*data[:-1], tolerance)
