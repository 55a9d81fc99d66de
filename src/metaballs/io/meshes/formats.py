"""Any mesh file, by its ending."""

from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from metaballs.data.meshes import MeshData
from metaballs.io.axes import turn_between
from metaballs.io.meshes.glb import write_glb
from metaballs.io.meshes.obj import write_obj
from metaballs.io.meshes.ply import write_ply
from metaballs.io.meshes.stl import write_stl
from metaballs.io.meshes.three_mf import write_3mf
from metaballs.io.meshes.usd import USD_FORMATS, USD_UNIT, require_usd, write_usd
from metaballs.io.meshes.vtk import write_vtk, write_vtp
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
    ".ply": MeshFormat(_streamed(write_ply), "z", attributes=True),
    ".stl": MeshFormat(_streamed(write_stl), "z"),
    ".3mf": MeshFormat(_streamed(write_3mf), "z"),
    ".obj": MeshFormat(_streamed(write_obj), "y"),
    ".glb": MeshFormat(_streamed(write_glb), "y"),
    ".vtk": MeshFormat(_streamed(write_vtk), "z", attributes=True),
    ".vtp": MeshFormat(_streamed(write_vtp), "z", attributes=True),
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
