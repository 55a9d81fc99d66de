"""Wavefront OBJ, with every digit of each vertex, and colours after the coordinates."""

from typing import IO

import numpy as np

from metaballs.compute.threads import ordered_map
from metaballs.files.meshes.number_text import pieces_of
from metaballs.files.meshes.solid import Solid


def write_obj(solid: Solid, stream: IO[bytes]) -> None:
    rows = solid.vertices
    if solid.colors is not None:
        rows = np.column_stack([rows, solid.colors.astype(np.float64).round(4)])
    pieces = [
        *pieces_of(b"v" + b" {}" * rows.shape[1] + b"\n", rows),
        *pieces_of(b"vn {} {} {}\n", solid.normals.round(5)),
        *pieces_of(b"f {}//{} {}//{} {}//{}\n", (solid.faces + 1).repeat(2, axis=1)),
    ]
    with ordered_map() as in_order:
        stream.writelines(in_order(lambda piece: piece(), pieces))
