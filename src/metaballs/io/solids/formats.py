"""Any mesh file, by its ending. Reading undoes what saving does to the up axis and the unit."""

from pathlib import Path

import numpy as np

from metaballs.data.triangles import Triangles
from metaballs.io.axes import turn_between
from metaballs.io.meshes.formats import MESH_FORMATS, PRINT_FORMATS
from metaballs.io.output import PathLike, by_ending
from metaballs.io.readers.source import Reading, Source, naming_file, unpacked, unpacked_name
from metaballs.io.solids.readers import MESH_READERS
from metaballs.io.solids.welding import welded
from metaballs.io.units import MILLIMETRES, require_unit


def read_triangles(path: PathLike, up: str = "z", unit: str | None = None) -> Triangles:
    """A file's triangles, welded. `up` and `unit` mean what they do in `Mesh.save`."""
    name = unpacked_name(Path(path))
    read, ending = by_ending(name, MESH_READERS, "read a mesh from"), name.suffix.lower()
    turn = turn_between(up, MESH_FORMATS[ending].up)
    require_unit(unit := unit or "mm")
    with naming_file(path):
        source = Source(unpacked(Path(path).read_bytes()), ending, Path(path), Reading())
        if not source.data:
            raise ValueError("it is empty")
        mesh = welded(read(source))
    scale = MILLIMETRES[unit] if ending in PRINT_FORMATS else 1
    if scale == 1 and np.array_equal(turn, np.eye(3)):
        return mesh
    return mesh._replace(vertices=mesh.vertices @ turn / scale)
