"""The faces of a PLY file. The reader of particles gives its vertices, and checks its lengths."""

import numpy as np

from metaballs.arrays import Array
from metaballs.data.triangles import Triangles
from metaballs.io.readers.ply import read_ply
from metaballs.io.readers.ply_layout import TEXT, Element, binary_table, read_header, walk_row
from metaballs.io.readers.source import Source, blamed_on_file, decoded
from metaballs.io.solids.polygons import triangulated


def _first_list(faces: Element) -> int:
    """It holds the vertices. A second one would hold texture coordinates."""
    return next(place for place, found in enumerate(faces.properties) if found.length)


def _binary_faces(data: bytes, start: int, faces: Element, order: str) -> tuple[Array, Array]:
    place = _first_list(faces)
    _, dtype, length = faces.properties[place]
    assert length
    dtype, first = np.dtype(order + dtype.char), walk_row(data, start, faces)
    step, sides = first[-1] - start, length.unpack_from(data, first[place])[0]
    if start + faces.rows * step <= len(data):
        counts: Array = np.ndarray(faces.rows, length.format, data, first[place], (step,))
        if (counts == sides).all():
            at, strides = first[place] + length.size, (step, dtype.itemsize)
            return np.ndarray((faces.rows, sides), dtype, data, at, strides).ravel(), counts
    rows = []
    for _ in range(faces.rows):
        places = walk_row(data, start, faces)
        rows.append(data[places[place] + length.size : places[place + 1]])
        start = places[-1]
    return np.frombuffer(b"".join(rows), dtype), np.array([*map(len, rows)]) // dtype.itemsize


def _text_faces(lines: list[str], faces: Element) -> tuple[Array, Array]:
    place, indices, sides = _first_list(faces), list[str](), list[int]()
    with blamed_on_file("a face is cut off or damaged", quote=False):
        for line in lines:
            count, *rest = line.split()[place:]
            sides.append(int(count))
            indices += rest[: sides[-1]]
        return np.array(indices, np.int64).reshape(sum(sides)), np.array(sides)


def read_ply_mesh(source: Source) -> Triangles:
    data, points = source.data, read_ply(source)
    order, elements, start = read_header(data)
    names = [element.name for element in elements]
    if len(points) != elements[names.index("vertex")].rows:
        raise ValueError("a vertex is NaN or infinite")
    *before, faces = elements[: names.index("face") + 1] if "face" in names else elements
    if faces.name != "face" or not faces.rows or faces.scalars == faces.properties:
        raise ValueError("it has points but no faces; read it as particles")
    if order == TEXT:
        lines = list(filter(str.strip, decoded(data[start:]).split("\n")))
        first = sum(element.rows for element in before)
        indices, sides = _text_faces(lines[first : first + faces.rows], faces)
    else:
        for element in before:
            start = binary_table(data, start, element)[1]
        indices, sides = _binary_faces(data, start, faces, order)
    if (vertices := points.positions).shape[1] != 3:
        raise ValueError("its vertices have no z")
    return Triangles(vertices, triangulated(vertices, indices, sides), points.colors)
