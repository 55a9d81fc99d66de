"""Binary STL, in millimetres, which is what every slicer takes it for."""

import struct
from typing import IO

import numpy as np

from metaballs.files.meshes.float32 import fill_facets, require_float32
from metaballs.files.meshes.solid import RUN, Solid
from metaballs.files.units import MILLIMETRES

_FACET = np.dtype([("numbers", np.float32, 12), ("unused", np.uint16)])


def write_stl(solid: Solid, stream: IO[bytes]) -> None:
    vertices = solid.vertices if solid.unit == "mm" else solid.vertices * MILLIMETRES[solid.unit]
    points = require_float32(vertices, solid.faces, "STL holds")
    stream.write(struct.pack("<80sI", b"metaballs", len(solid.faces)))
    facets = np.zeros(RUN, _FACET)
    for start in range(0, len(solid.faces), RUN):
        faces = solid.faces[start : start + RUN]
        fill_facets(points, faces, facets["numbers"])
        stream.write(facets[: len(faces)].view(np.uint8).data)
