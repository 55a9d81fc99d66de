"""Wavefront OBJ: vertices, with any colours after them, and faces of any number of sides."""

import re

import numpy as np

from metaballs.arrays import Array
from metaballs.data.triangles import Triangles
from metaballs.io.readers.source import Source, blamed_on_file, decoded
from metaballs.io.solids.polygons import triangulated


def _statements(word: str) -> re.Pattern[str]:
    return re.compile(rf"\n[ \t]*{word}[ \t]+([^\n#]*)")


_VERTEX, _FACE = _statements("v"), _statements("f")


def _vertices(rows: list[str]) -> tuple[Array, Array | None]:
    with blamed_on_file("a vertex is not three numbers"):
        try:
            table = np.loadtxt(rows, ndmin=2)
        except ValueError:  # Perhaps only some of its objects have colours.
            table = np.loadtxt(rows, ndmin=2, usecols=range(3))
        vertices = table[:, [0, 1, 2]]
    if table.shape[1] < 6:
        return vertices, None
    colors = table[:, 3:6]
    return vertices, colors / 255 if colors.max() > 1.5 else colors


def _vertices_before(text: str) -> Array:
    """For each face. A negative index counts back from there."""
    vertices, faces = (
        [found.start() for found in kind.finditer(text)] for kind in (_VERTEX, _FACE)
    )
    return np.searchsorted(vertices, faces)


def read_obj(source: Source) -> Triangles:
    text = "\n" + decoded(source.in_utf8().data).replace("\\\n", " ")
    points, faces = _VERTEX.findall(text), _FACE.findall(text)
    if not points or not faces:
        raise ValueError("it has no faces")
    vertices, colors = _vertices(points)
    # 0 is no vertex's number, so it can end each face.
    numbers = re.sub(r"/\S*", "", " 0 ".join(faces) + " 0")
    with blamed_on_file("a face is not a list of vertices"):
        indices = np.fromstring(numbers, np.int64, sep=" ")
    sides = np.diff(np.flatnonzero(indices == 0), prepend=-1) - 1
    if len(sides) != len(faces) or sides.min() < 3:
        raise ValueError("it is cut off or damaged: a face has under three vertices, or a vertex 0")
    indices = indices[indices != 0]
    if indices.min() < 0:
        indices += (indices < 0) * (_vertices_before(text).repeat(sides) + 1)
    return Triangles(vertices, triangulated(vertices, indices - 1, sides), colors)
