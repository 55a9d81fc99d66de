"""Meshes that a scene graph places: trimesh's objects, and GLB through trimesh."""

import io
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR
from metaballs.data.triangles import Triangles
from metaballs.formulas.light import to_linear, to_srgb
from metaballs.io.readers.source import Source, blamed_on_file
from metaballs.io.solids.welding import require_indices, welded
from metaballs.limits import Limit

PLACEMENTS = Limit(200_000, "placed objects", "join them in the program that made it")
_COMPRESSIONS = ("KHR_draco_mesh_compression", "EXT_meshopt_compression", "KHR_meshopt_compression")


def combined(pieces: Sequence[Triangles]) -> Triangles:
    """Where only some have colours, the rest take the default."""
    if not pieces:
        raise ValueError("it has no faces")
    if len(pieces) == 1:
        return pieces[0]
    vertices, faces, colors, count = [], [], [], 0
    for piece in pieces:
        require_indices(piece.faces, size := len(piece.vertices))
        vertices.append(piece.vertices)
        faces.append(piece.faces + count)
        colors.append(np.tile(DEFAULT_COLOR, (size, 1)) if piece.colors is None else piece.colors)
        count += size
    colored = any(piece.colors is not None for piece in pieces)
    return Triangles(np.vstack(vertices), np.vstack(faces), np.vstack(colors) if colored else None)


def _colors(mesh: Any) -> Array | None:
    visual = mesh.visual
    if visual.kind in ("vertex", "face"):
        return visual.vertex_colors[:, :3] / 255
    # trimesh keeps the colours of a mesh that has a material here, as the file has them.
    colors = getattr(visual, "vertex_attributes", {}).get("color")
    if colors is None:
        return None
    return colors[:, :3] / (1 if colors.dtype.kind == "f" else np.iinfo(colors.dtype).max)


def _gltf_colors(mesh: Any) -> Array | None:
    """The vertices' colours times the material's, and times its texture's at each vertex."""
    material, factors = getattr(mesh.visual, "material", None), [_colors(mesh)]
    if (base := getattr(material, "baseColorFactor", None)) is not None:
        factors.append(np.tile(base[:3] / 255, (len(mesh.vertices), 1)))
    if (image := getattr(material, "baseColorTexture", None)) and mesh.visual.uv is not None:
        texels = np.asarray(image.convert("RGB"))[::-1]
        uv = np.nan_to_num(mesh.visual.uv)
        uv = np.where(uv == 1, 1, uv % 1)  # The far edge does not wrap round.
        x, y = np.minimum(uv * image.size, np.subtract(image.size, 1)).astype(int).T
        factors.append(to_linear(texels[y, x] / 255))
    given = [factor for factor in factors if factor is not None]
    return to_srgb(np.prod(given, axis=0)) if given else None


def _placed(source: Any, colors: Callable[[Any], Array | None]) -> Iterator[Triangles]:
    if hasattr(source, "graph"):
        for node in source.graph.nodes_geometry:
            matrix, name = source.graph[node]
            yield from (mesh.transformed(matrix) for mesh in _placed(source.geometry[name], colors))
    elif len(getattr(source, "faces", ())):
        yield Triangles(np.asarray(source.vertices), np.asarray(source.faces), colors(source))


def from_trimesh(source: Any) -> Triangles:
    """The triangles of a `Trimesh` or a `Scene`, welded, in its own axes and unit."""
    return welded(combined(list(_placed(source, _colors))))


def read_glb(source: Source) -> Triangles:
    import trimesh

    data = source.data
    if not data.startswith(b"glTF"):
        raise ValueError("it is not a GLB file, which would start with 'glTF'")
    if len(data) < int.from_bytes(data[8:12], "little"):
        raise ValueError("it is cut off")
    with blamed_on_file("it is damaged"):
        header = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    for name in set(header.get("extensionsRequired", ())) & set(_COMPRESSIONS):
        raise ValueError(f"it is packed with {name}; export it without compression")
    with blamed_on_file("it is damaged"):
        scene = trimesh.load_scene(io.BytesIO(data), "glb", process=False)
        pieces = list(_placed(scene, _gltf_colors))
    return combined(pieces)
