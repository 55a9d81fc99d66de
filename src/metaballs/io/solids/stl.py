"""STL, in binary or as text. Its normals are passed over: the winding says the same."""

import re

import numpy as np

from metaballs.arrays import Array
from metaballs.data.triangles import Triangles
from metaballs.io.readers.source import Source, blamed_on_file, require_count

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("unused", "<u2")])
_TEXT_STARTS = re.compile(rb"\xff\xfe|\xfe\xff|[^\0]{%d}|[^\0]*\Z" % _HEADER)
"""A binary file may start with "solid" too, but there is a zero byte in its count."""


def _binary_corners(data: bytes, promised: int) -> Array:
    held = max(len(data) - _HEADER, 0) // _FACET.itemsize
    # A writer that cannot seek leaves the count at 0, and some pad the file.
    if promised and (
        held < promised or data[_HEADER + promised * _FACET.itemsize :][50:].strip(b"\0")
    ):
        require_count(promised, held, "triangles")
    return np.frombuffer(data[_HEADER:], _FACET, promised or held)["corners"].reshape(-1, 3)


def _text_corners(text: bytes) -> Array:
    text = text.lower().replace(b"\r", b"\n")
    if b"solid" not in text:
        raise ValueError("it is not an STL file")
    if (
        text.rfind(b"endsolid") < (last := text.rfind(b"vertex "))
        and b"endfacet" not in text[last:]
    ):
        raise ValueError("it is cut off within a triangle")
    if not re.search(rb"end ?solid", text[max(last, 0) :]):
        raise ValueError("it is cut off: it has no 'endsolid' at its end")
    rows = re.findall(rb"vertex[ \t]([^\n]*)", re.sub(rb"solid[^\n]*", b"", text))
    if len(rows) != 3 * text.count(b"endloop"):
        raise ValueError("it is damaged: a facet does not have three vertices")
    with blamed_on_file("a vertex is not three numbers"):
        return np.loadtxt(rows, ndmin=2).reshape(len(rows), 3) if rows else np.empty((0, 3))


def read_stl(source: Source) -> Triangles:
    data = source.data
    promised = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    if len(data) == _HEADER + promised * _FACET.itemsize or not _TEXT_STARTS.match(data):
        corners = _binary_corners(data, promised)
    else:
        corners = _text_corners(source.in_utf8().data)
    return Triangles(corners, np.arange(len(corners), dtype=np.int32).reshape(-1, 3))
