"""The reader of each kind of mesh file. The command asks what a file is, so this loads nothing."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from metaballs.extras import lazy

if TYPE_CHECKING:
    from metaballs.data.triangles import Triangles
    from metaballs.io.readers.source import Source

MESH_READERS: dict[str, Callable[[Source], Triangles]] = {
    ".stl": lazy("io.solids.stl:read_stl"),
    ".obj": lazy("io.solids.obj:read_obj"),
    ".ply": lazy("io.solids.ply:read_ply_mesh"),
    ".3mf": lazy("io.solids.three_mf:read_3mf"),
    ".glb": lazy("io.solids.scene_graphs:read_glb"),
}
