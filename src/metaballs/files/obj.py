"""Wavefront OBJ, with every digit of each vertex, and colours after the coordinates."""

from typing import IO

import numpy as np

from metaballs.files.solid import Solid, as_text


def write_obj(solid: Solid, stream: IO[bytes]) -> None:
    rows = solid.vertices
    if solid.colors is not None:
        rows = np.column_stack([rows, solid.colors.astype(np.float64).round(4)])
    stream.writelines(as_text("v" + " {}" * rows.shape[1] + "\n", rows))
    stream.writelines(as_text("vn {} {} {}\n", solid.normals.astype(np.float64).round(5)))
    stream.writelines(as_text("f {}//{} {}//{} {}//{}\n", (solid.faces + 1).repeat(2, axis=1)))
