"""A triangle mesh."""

from dataclasses import dataclass

import numpy as np

from metaballs.arrays import Array
from metaballs.files.meshes import save_mesh
from metaballs.files.output import PathLike
from metaballs.files.solid import Solid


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
    """The distance between samples on the main grid."""

    def __repr__(self) -> str:
        return f"<Mesh: {len(self.faces):,} triangles, cell {self.cell:.4g}>"

    @property
    def volume(self) -> float:
        a, b, c = (self.vertices - self.vertices[:1])[self.faces.T]
        return float(np.einsum("ij,ij", a, np.cross(b - a, c - a))) / 6

    @property
    def area(self) -> float:
        a, b, c = self.vertices[self.faces.T]
        return float(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum()) / 2

    def save(self, path: PathLike, up: str = "z", unit: str = "mm") -> None:
        """Write PLY, STL, OBJ or GLB, by the path's ending. The file is whole or not there.

        Args:
            up: The axis that points up in the field, such as "y" or "-z". The mesh is turned to
                the axis that the format's readers expect: y for GLB and OBJ, z for the rest.
            unit: What a length of 1 is: "um", "mm", "cm", "m" or "in". STL is scaled to
                millimetres, for the slicer. The other formats keep the field's own numbers.
        """
        solid = Solid(self.vertices, self.faces, self.normals, self.colors, self.attributes)
        save_mesh(solid, path, up, unit)
