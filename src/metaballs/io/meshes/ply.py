"""Meshes as binary PLY, with their normals, colours and attributes."""

import json
import re
from collections.abc import Iterator
from typing import IO

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import color_levels
from metaballs.data.meshes import MeshData
from metaballs.io.meshes.records import in_runs

TYPE_NAMES = dict(
    i1="char", u1="uchar", i2="short", u2="ushort", i4="int", u4="uint", f4="float", f8="double"
)


def _storable(name: str, values: Array, comments: list[str]) -> Array:
    """PLY has no text and no 64-bit integers. Text becomes numbers, with the key in a comment."""
    if values.dtype.kind == "U":
        flat = values.ravel()
        # Neighbouring vertices mostly share a word, so only the first of each run is sorted.
        firsts = np.flatnonzero(np.append(len(flat) > 0, flat[1:] != flat[:-1]))
        words, codes = np.unique(flat[firsts], return_inverse=True)
        comments += [
            f"comment {name} {code} {json.dumps(word)}" for code, word in enumerate(words.tolist())
        ]
        lengths = np.diff(firsts, append=len(flat))
        values = codes.astype(np.int32).repeat(lengths).reshape(values.shape)
    if values.dtype.str[1:] in TYPE_NAMES:
        return values
    return values.astype(
        np.int32 if np.array_equal(values.astype(np.int32), values) else np.float64
    )


def _vertex_fields(mesh: MeshData, comments: list[str]) -> Iterator[tuple[list[str], Array]]:
    """Property names with their columns. A vector is several: Blender refuses a list here."""
    yield ["x", "y", "z"], mesh.vertices
    yield ["nx", "ny", "nz"], mesh.normals
    if mesh.colors is not None:
        yield ["red", "green", "blue"], color_levels(mesh.colors)
    taken = {"x", "y", "z", "nx", "ny", "nz", "red", "green", "blue", "alpha"}
    for name, values in mesh.attributes.items():
        stem, width = re.sub(r"[^!-~]", "_", name), int(np.prod(values.shape[1:]))
        endings = (
            [""]
            if values.ndim == 1
            else [f"_{end}" for end in ("xyz" if width == 3 else range(width))]
        )
        while taken & {stem + ending for ending in endings}:
            stem += "_"
        taken.update(names := [stem + ending for ending in endings])
        yield names, _storable(stem, values, comments).reshape(len(values), width)


def write_ply(mesh: MeshData, stream: IO[bytes]) -> None:
    comments: list[str] = []
    fields = list(_vertex_fields(mesh, comments))
    header = [
        *("ply", "format binary_little_endian 1.0", *comments),
        f"element vertex {len(mesh.vertices)}",
        *(
            f"property {TYPE_NAMES[a.dtype.str[1:]]} {name}"
            for names, a in fields
            for name in names
        ),
        f"element face {len(mesh.faces)}",
        *("property list uchar int vertex_indices", "end_header", ""),
    ]
    stream.write("\n".join(header).encode())
    stream.writelines(in_runs(*(values for _, values in fields)))
    stream.writelines(in_runs(np.broadcast_to(np.uint8(3), (len(mesh.faces), 1)), mesh.faces))
