"""A mesh that waits on disk to go into a USD: its NumPy arrays in turn, with no pickle."""

import io
from pathlib import Path

import numpy as np

from metaballs.data.meshes import MeshData
from metaballs.io.output import drafting

EMPTY_MESH = MeshData(
    np.empty((0, 3)), np.empty((0, 3), np.int32), np.empty((0, 3), np.float32), None, {}
)


def save_raw(mesh: MeshData, path: Path) -> None:
    names = np.array(list(mesh.attributes), str)
    colors = np.empty(0) if mesh.colors is None else mesh.colors
    arrays = mesh.vertices, mesh.faces, mesh.normals, colors, names, *mesh.attributes.values()
    with drafting(path) as draft, draft.open("wb") as stream:
        for array in arrays:
            np.save(encoded := io.BytesIO(), array)  # Given a file, it may overlook a full disk.
            stream.write(encoded.getbuffer())


def load_raw(path: Path) -> MeshData:
    with path.open("rb") as stream:
        vertices, faces, normals, colors, names = (np.load(stream) for _ in range(5))
        attributes = {name: np.load(stream) for name in names.tolist()}
    return MeshData(vertices, faces, normals, colors if colors.ndim == 2 else None, attributes)
