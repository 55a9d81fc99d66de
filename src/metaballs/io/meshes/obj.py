"""Wavefront OBJ, with every digit of each vertex, and colours after the coordinates."""

from typing import IO

import numpy as np

from metaballs.compute.threads import ordered_map
from metaballs.data.meshes import MeshData
from metaballs.data.rims import split_normals
from metaballs.io.meshes.number_text import pieces_of


def write_obj(mesh: MeshData, stream: IO[bytes]) -> None:
    rows = mesh.vertices
    if mesh.colors is not None:
        rows = np.column_stack([rows, mesh.colors.astype(np.float64).round(4)])
    normals, _, shades = split_normals(mesh) or (mesh.normals, None, mesh.faces)
    corners = np.stack([mesh.faces + 1, shades + 1], axis=2).reshape(-1, 6)
    pieces = [
        *pieces_of(b"v" + b" {}" * rows.shape[1] + b"\n", rows),
        *pieces_of(b"vn {} {} {}\n", normals.round(5)),
        *pieces_of(b"f {}//{} {}//{} {}//{}\n", corners),
    ]
    with ordered_map() as in_order:
        stream.writelines(in_order(lambda piece: piece(), pieces))
