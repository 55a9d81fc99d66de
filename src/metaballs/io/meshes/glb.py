"""Binary glTF.

Its positions are float32. So a mesh that is far from the origin has its offset in a node, and
pieces that are far from each other have a node each.
"""

import json
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.data.meshes import MeshData
from metaballs.data.rims import parted_at_rims
from metaballs.formulas.light import to_linear
from metaballs.io.meshes.float32 import as_float32

_FLOAT, _UNSIGNED_INT, _VERTEX_DATA, _INDEX_DATA = 5126, 5125, 34962, 34963
_MATERIAL = {"pbrMetallicRoughness": {"metallicFactor": 0.0, "roughnessFactor": 0.4}}


class _Node(NamedTuple):
    offset: Array
    points: Array
    faces: Array
    kept: Array
    """Which of the mesh's vertices it has."""


def _nodes(vertices: Array, faces: Array, kept: Array) -> Iterator[_Node]:
    """The mesh, split at its widest gaps until float32 can hold each part."""
    low, high = bounding_box(vertices)
    far = abs(low + high).max() > 8 * (high - low).max()
    offset = (low + high) / 2 if far else np.zeros(3)
    if (points := as_float32(vertices - offset if far else vertices, faces)) is not None:
        yield _Node(offset, points, faces, kept)
        return
    spans = np.sort(vertices[:, (high - low).argmax()][faces], axis=1)
    order = spans[:, 0].argsort()
    gaps = spans[order[1:], 0] - np.maximum.accumulate(spans[order[:-1], 2])
    if gaps.max() <= 0:
        raise ValueError(
            "GLB holds only float32, which would merge this mesh's vertices; save it as PLY"
        )
    for side in np.split(order, np.flatnonzero(gaps > gaps.max() / 2) + 1):
        used, renumbered = np.unique(faces[side], return_inverse=True)
        yield from _nodes(vertices[used], renumbered.reshape(-1, 3), kept[used])


class _Document:
    def __init__(self) -> None:
        self.lists: dict[str, list[Any]] = {}
        self.arrays: list[Array] = []
        self.size = 0

    def add(self, kind: str, **entry: Any) -> int:
        self.lists.setdefault(kind, []).append(entry)
        return len(self.lists[kind]) - 1

    def store(self, array: Array, **more: Any) -> int:
        """An accessor for float32 rows of three, or for a flat array of indices."""
        vectors = array.ndim == 2
        target = _VERTEX_DATA if vectors else _INDEX_DATA
        view = self.add(
            "bufferViews", buffer=0, byteOffset=self.size, byteLength=array.nbytes, target=target
        )
        self.arrays.append(np.ascontiguousarray(array))
        self.size += array.nbytes
        return self.add(
            "accessors",
            bufferView=view,
            componentType=_FLOAT if vectors else _UNSIGNED_INT,
            type="VEC3" if vectors else "SCALAR",
            count=len(array),
            **more,
        )

    def add_node(self, mesh: MeshData, node: _Node) -> int:
        mesh = mesh._replace(attributes={}).part(node.kept, node.faces)
        mesh = parted_at_rims(mesh._replace(vertices=node.points))
        low, high = bounding_box(node.points).tolist()
        attributes = {
            "POSITION": self.store(mesh.vertices, min=low, max=high),
            "NORMAL": self.store(mesh.normals),
        }
        if mesh.colors is not None:
            attributes["COLOR_0"] = self.store(to_linear(mesh.colors).clip(0, 1))
        indices = self.store(mesh.faces.astype(np.int32, copy=False).ravel())
        index = self.add(
            "meshes", primitives=[{"attributes": attributes, "indices": indices, "material": 0}]
        )
        return self.add("nodes", name="metaballs", mesh=index, translation=node.offset.tolist())


def write_glb(mesh: MeshData, stream: IO[bytes]) -> None:
    document = _Document()
    if len(mesh.faces):
        nodes = _nodes(mesh.vertices, mesh.faces, np.arange(len(mesh.vertices)))
        document.add("scenes", nodes=[document.add_node(mesh, node) for node in nodes])
        document.add("materials", **_MATERIAL)
        document.add("buffers", byteLength=document.size)
    else:
        document.add("scenes")
    asset = {"version": "2.0", "generator": "metaballs"}
    text = json.dumps({"asset": asset, "scene": 0, **document.lists}).encode()
    text += b" " * (-len(text) % 4)
    total = 20 + len(text) + (document.size and 8 + document.size)
    if total >= 2**32:
        raise ValueError(
            f"GLB holds at most 4 GB, and this mesh takes {total / 2**30:.1f}; save it as PLY"
        )
    stream.write(struct.pack("<4sIII4s", b"glTF", 2, total, len(text), b"JSON") + text)
    if document.size:
        stream.write(struct.pack("<I4s", document.size, b"BIN"))
        stream.writelines(array.data for array in document.arrays)
