"""Binary STL, in millimetres, which is what every slicer takes it for."""

import struct
from typing import IO

import numpy as np

from metaballs.data.meshes import MeshData
from metaballs.io.meshes.float32 import fill_facets, require_float32
from metaballs.io.meshes.records import RUN
from metaballs.io.units import MILLIMETRES

_FACET = np.dtype([("numbers", np.float32, 12), ("unused", np.uint16)])


def write_stl(mesh: MeshData, stream: IO[bytes]) -> None:
    vertices = mesh.vertices if mesh.unit == "mm" else mesh.vertices * MILLIMETRES[mesh.unit]
    points = require_float32(vertices, mesh.faces, "STL holds")
    stream.write(struct.pack("<80sI", b"metaballs", len(mesh.faces)))
    facets = np.zeros(RUN, _FACET)
    for start in range(0, len(mesh.faces), RUN):
        faces = mesh.faces[start : start + RUN]
        fill_facets(points, faces, facets["numbers"])
        stream.write(facets[: len(faces)].view(np.uint8).data)
