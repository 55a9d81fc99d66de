"""A mesh that waits on disk to go into a USD: its NumPy arrays in turn, with no pickle."""

import io
from pathlib import Path

import numpy as np

from metaballs.files.meshes.solid import Solid
from metaballs.files.output import drafting

NO_SOLID = Solid(
    np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty((0, 3), np.float32), None, {}
)


def save_raw(solid: Solid, path: Path) -> None:
    names = np.array(list(solid.attributes), str)
    colors = np.empty(0) if solid.colors is None else solid.colors
    arrays = solid.vertices, solid.faces, solid.normals, colors, names, *solid.attributes.values()
    with drafting(path) as draft, draft.open("wb") as stream:
        for array in arrays:
            np.save(encoded := io.BytesIO(), array)  # Given a file, it may overlook a full disk.
            stream.write(encoded.getbuffer())


def load_raw(path: Path) -> Solid:
    with path.open("rb") as stream:
        vertices, faces, normals, colors, names = (np.load(stream) for _ in range(5))
        attributes = {name: np.load(stream) for name in names.tolist()}
    return Solid(vertices, faces, normals, colors if colors.ndim == 2 else None, attributes)
