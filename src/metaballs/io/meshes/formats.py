"""Any mesh file, by its ending."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from metaballs.data.meshes import MeshData
from metaballs.extras import lazy
from metaballs.io.axes import turn_between
from metaballs.io.meshes.usd import USD_FORMATS, USD_UNIT, require_usd, write_usd
from metaballs.io.output import PathLike, by_ending, drafting
from metaballs.io.units import require_unit


class MeshFormat(NamedTuple):
    write: Callable[[MeshData, Path], None]
    up: str
    """The axis that its readers take to be up."""
    attributes: bool = False
    """Whether it holds them."""
    unit: str = "mm"
    """The unit under which its readers leave the numbers as they are."""


def _streamed(write: Callable[[MeshData, IO[bytes]], None]) -> Callable[[MeshData, Path], None]:
    def to_path(mesh: MeshData, path: Path) -> None:
        with path.open("wb") as stream:
            write(mesh, stream)

    return to_path


MESH_FORMATS = {
    ".ply": MeshFormat(_streamed(lazy("io.meshes.ply:write_ply")), "z", attributes=True),
    ".stl": MeshFormat(_streamed(lazy("io.meshes.stl:write_stl")), "z"),
    ".3mf": MeshFormat(_streamed(lazy("io.meshes.three_mf:write_3mf")), "z"),
    ".obj": MeshFormat(_streamed(lazy("io.meshes.obj:write_obj")), "y"),
    ".glb": MeshFormat(_streamed(lazy("io.meshes.glb:write_glb")), "y"),
    ".vtk": MeshFormat(_streamed(lazy("io.meshes.vtk:write_vtk")), "z", attributes=True),
    ".vtp": MeshFormat(_streamed(lazy("io.meshes.vtk:write_vtp")), "z", attributes=True),
    **dict.fromkeys(USD_FORMATS, MeshFormat(write_usd, "z", attributes=True, unit=USD_UNIT)),
}
PRINT_FORMATS = ".stl", ".3mf"
"""Those that slicers take, whose lengths stand for millimetres."""


def mesh_format(path: PathLike, up: str = "z", unit: str | None = None) -> MeshFormat:
    """Also the check that a mesh could be saved with these settings."""
    kind = by_ending(path, MESH_FORMATS, "save a mesh as")
    turn_between(up, kind.up)
    require_unit(unit or kind.unit)
    if kind.write is write_usd:
        require_usd()
    return kind


def save_mesh(mesh: MeshData, path: PathLike, up: str = "z", unit: str | None = None) -> None:
    kind = mesh_format(path, up, unit)
    mesh = mesh.storable().turned(turn_between(up, kind.up))._replace(unit=unit or kind.unit)
    with drafting(path) as draft:
        kind.write(mesh, draft)
