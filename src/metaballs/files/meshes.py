"""Any mesh file, by its ending."""

from collections.abc import Callable
from typing import IO, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.files.glb import write_glb
from metaballs.files.obj import write_obj
from metaballs.files.output import PathLike, by_ending, drafting
from metaballs.files.ply import write_ply
from metaballs.files.solid import Solid
from metaballs.files.stl import write_stl
from metaballs.files.units import require_unit

TO_Z_UP = {
    "z": np.eye(3),
    "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "x": np.array([[0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-z": np.diag([1, -1, -1]),
    "-y": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "-x": np.array([[0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}
"""The turn that brings each axis to z."""


class MeshFormat(NamedTuple):
    write: Callable[[Solid, IO[bytes]], None]
    up: str
    """The axis that its readers take to be up."""
    attributes: bool = False
    """Whether it holds them."""


MESH_FORMATS = {
    ".ply": MeshFormat(write_ply, "z", attributes=True),
    ".stl": MeshFormat(write_stl, "z"),
    ".obj": MeshFormat(write_obj, "y"),
    ".glb": MeshFormat(write_glb, "y"),
}


def mesh_format(path: PathLike, up: str, unit: str) -> MeshFormat:
    """Also the check that a mesh could be saved with these settings."""
    checks.named("up axis", up, TO_Z_UP, np.ndarray)
    require_unit(unit)
    return by_ending(path, MESH_FORMATS, "save a mesh as")


def save_mesh(solid: Solid, path: PathLike, up: str, unit: str) -> None:
    kind = mesh_format(path, up, unit)
    solid = solid.turned(TO_Z_UP[kind.up].T @ TO_Z_UP[up])._replace(unit=unit)
    with drafting(path) as draft, draft.open("wb") as stream:
        kind.write(solid, stream)
