"""The vertices of a PLY file, in text or in either byte order.

Every element's length is checked against the header. Of the vertices' properties, all but lists
are kept. trimesh's reader is not used: it takes a text file that is cut off for a whole one.
"""

import re
import struct
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.meshes.ply import TYPE_NAMES
from metaballs.io.readers.columns import from_columns, narrowed
from metaballs.io.readers.source import Source, cut_off, decoded, require_last_digits

_TYPES = {name: code for code, name in TYPE_NAMES.items()}
_TYPES |= {np.dtype(code).name: code for code in (*TYPE_NAMES, "i8", "u8")}
_LENGTHS = {name for name, code in _TYPES.items() if code[0] != "f" and code[1] != "8"}
_TEXT = "="
_ORDERS = {"ascii": _TEXT, "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)")


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    length: struct.Struct | None = None
    """How to read a list's length, or None for one number."""


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]

    @property
    def scalars(self) -> list[_Property]:
        return [found for found in self.properties if found.length is None]

    def cut_off(self, rows: int) -> ValueError:
        return cut_off(self.rows, rows, f"of {self.name!r}")


def _header(text: str) -> tuple[str, list[_Element]]:
    """The byte order, and what the file holds."""
    order, elements = _TEXT, list[_Element]()
    for line in text.split("\n")[1:]:
        match line.split():
            case [] | ["comment" | "obj_info", *_]:
                pass
            case ["format", form, *_] if form in _ORDERS:
                order = _ORDERS[form]
            case ["element", name, rows] if rows.isdecimal():
                elements.append(_Element(name, int(rows), []))
            case ["property", "list", size, kind, *name] if (
                elements and size in _LENGTHS and kind in _TYPES
            ):
                length = struct.Struct(order + np.dtype(_TYPES[size]).char.upper())
                elements[-1].properties.append(_Property("", np.dtype(_TYPES[kind]), length))
            case ["property", kind, *name] if elements and name and kind in _TYPES:
                dtype = np.dtype(order + _TYPES[kind])
                elements[-1].properties.append(_Property(" ".join(name), dtype))
            case _:
                raise ValueError(f"its header has a line that is not PLY: {line[:60]!r}")
    return order, elements


def _walk_row(data: bytes, place: int, element: _Element) -> list[int]:
    """Where each property of the row at this place starts, and then where the row ends."""
    places = [place]
    for _, dtype, length in element.properties:
        if length is None:
            place += dtype.itemsize
        else:
            (count,) = length.unpack_from(data, place) if place + length.size <= len(data) else [0]
            place += length.size + count * dtype.itemsize
        places.append(place)
    return places


def _after_lists(data: bytes, place: int, element: _Element) -> int:
    """Where an element of lists alone ends, such as faces that are not all triangles."""
    lists = [(n.unpack_from, n.size, kind.itemsize) for _, kind, n in element.properties if n]
    for row in range(element.rows):
        try:
            for length_at, size, item in lists:
                place += size + length_at(data, place)[0] * item
        except struct.error:
            raise element.cut_off(row) from None
    if place > len(data):
        raise element.cut_off(element.rows - 1)
    return place


def _binary_table(data: bytes, start: int, element: _Element) -> tuple[list[Array], int]:
    """The bytes of each single number, a row to a row, and where the element ends."""
    *firsts, end = _walk_row(data, start, element)
    step = end - start

    def column(first: int, size: int) -> Array:
        return np.ndarray((element.rows, size), np.uint8, data, first, (step, 1))

    if not element.rows or not step:
        return [np.empty((0, found.dtype.itemsize), np.uint8) for found in element.scalars], start
    pairs = list(zip(element.properties, firsts, strict=True))
    if (end := start + element.rows * step) <= len(data):
        lengths = (column(first, found.length.size) for found, first in pairs if found.length)
        if all((length == length[0]).all() for length in lengths):
            return [column(first, p.dtype.itemsize) for p, first in pairs if not p.length], end
    elif element.scalars == element.properties:
        raise element.cut_off((len(data) - start) // step)

    # Lists of several lengths leave no way but row by row.
    if not element.scalars:
        return [], _after_lists(data, start, element)
    rows, end = [], start
    for row in range(element.rows):
        *firsts, end = _walk_row(data, end, element)
        if end > len(data):
            raise element.cut_off(row)
        rows.append(firsts)
    everything = np.frombuffer(data, np.uint8)
    places = zip(element.properties, np.array(rows).T[..., None], strict=True)
    return [everything[at + np.arange(p.dtype.itemsize)] for p, at in places if not p.length], end


def _binary_columns(data: bytes, start: int, elements: list[_Element]) -> dict[str, Array]:
    columns = {}
    for element in elements:
        table, start = _binary_table(data, start, element)
        if element.name == "vertex":
            for (name, dtype, _), column in zip(element.scalars, table, strict=True):
                columns[name] = column.view(dtype)[:, 0].astype(dtype.newbyteorder("="))
    if data[start:].strip(b"\0 \t\r\n"):
        raise ValueError("it is damaged: it holds more than its header promises")
    return columns


def _without_lists(line: str, element: _Element) -> str:
    words, kept = line.split(), []
    for found in element.properties:
        if found.length is None:
            kept += words[:1]
        words = words[1 + (int(words[0]) if found.length and words else 0) :]
    return " ".join(kept)


def _text_table(lines: list[str], element: _Element) -> Array:
    width = len(element.scalars)
    try:
        if element.scalars != element.properties:
            lines = [_without_lists(line, element) or "nan" for line in lines]
        table = np.loadtxt(lines, ndmin=2, comments=None) if lines else np.empty((0, width))
    except ValueError as error:
        raise ValueError(f"its vertices are cut off or damaged: {error}".split(";")[0]) from None
    if table.shape[1] != width:
        raise ValueError(f"its header gives a vertex {width} numbers, and it has {table.shape[1]}")
    return table


def _text_columns(text: str, elements: list[_Element]) -> dict[str, Array]:
    lines, columns = list(filter(str.strip, text.split("\n"))), {}
    for element in elements:
        rows, lines = lines[: element.rows], lines[element.rows :]
        if len(rows) < element.rows:
            raise element.cut_off(len(rows))
        if element.name == "vertex":
            table = zip(element.scalars, _text_table(rows, element).T, strict=True)
            columns = {name: narrowed(column, dtype) for (name, dtype, _), column in table}
    if lines:
        raise ValueError("it is damaged: it holds more rows than its header promises")
    return columns


def read_ply(source: Source) -> Particles:
    data = source.data
    if not decoded(data[:16], "replace").lower().startswith("ply"):
        raise ValueError("it is not a PLY file, which would start with 'ply'")
    if not (end := _HEADER_END.search(data)):
        raise ValueError("it is cut off within its header")
    order, elements = _header(decoded(data[: end.start()], "replace"))
    if not any(element.name == "vertex" for element in elements):
        raise ValueError("it has no element called 'vertex'")
    if order == _TEXT:
        require_last_digits(source)
        text = decoded(data[end.end() :]).replace("nan(ind)", "nan")  # As Windows prints it.
        return from_columns(_text_columns(text, elements))
    return from_columns(_binary_columns(data, end.end(), elements))
