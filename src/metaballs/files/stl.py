"""Binary STL, in millimetres, which is what every slicer takes it for."""

import struct
from typing import IO

import numpy as np

from metaballs.files.solid import RUN, Solid, face_normals, in_runs, stays_whole
from metaballs.files.units import MILLIMETRES


def write_stl(solid: Solid, stream: IO[bytes]) -> None:
    points = (solid.vertices * MILLIMETRES[solid.unit]).astype(np.float32)
    if not stays_whole(points, solid.faces):
        raise ValueError(
            "STL holds only float32, which would merge this mesh's vertices, since they lie as far"
            f" as {abs(solid.vertices).max():g} from the origin; save it as PLY, or move it nearer"
        )
    stream.write(struct.pack("<80sI", b"metaballs", len(solid.faces)))
    for start in range(0, len(solid.faces), RUN):
        corners = points.take(solid.faces[start : start + RUN], axis=0)
        normals = face_normals(corners)
        normals /= np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]
        unused = np.zeros((len(corners), 1), np.uint16)
        stream.writelines(in_runs(normals.astype(np.float32), corners.reshape(-1, 9), unused))
