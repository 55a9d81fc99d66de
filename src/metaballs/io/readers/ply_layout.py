"""The layout of a PLY file: its header, and where each element's rows lie in a binary one."""

import re
import struct
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.io.meshes.ply import TYPE_NAMES
from metaballs.io.readers.source import cut_off, decoded

_TYPES = {name: code for code, name in TYPE_NAMES.items()}
_TYPES |= {np.dtype(code).name: code for code in (*TYPE_NAMES, "i8", "u8")}
_LENGTHS = {name for name, code in _TYPES.items() if code[0] != "f" and code[1] != "8"}
TEXT = "="
_ORDERS = {"ascii": TEXT, "binary_little_endian": "<", "binary_big_endian": ">"}
_HEADER_END = re.compile(rb"[\r\n][ \t]*end_header[ \t]*(\r\n|\n|\r|\Z)")


class Property(NamedTuple):
    name: str
    dtype: np.dtype
    length: struct.Struct | None = None
    """How to read a list's length, or None for one number."""


class Element(NamedTuple):
    name: str
    rows: int
    properties: list[Property]

    @property
    def scalars(self) -> list[Property]:
        return [found for found in self.properties if found.length is None]

    def cut_off(self, rows: int) -> ValueError:
        return cut_off(self.rows, rows, f"of {self.name!r}")


class Header(NamedTuple):
    order: str
    """The byte order, or `TEXT`."""
    elements: list[Element]
    end: int
    """Where the first row starts."""


def read_header(data: bytes) -> Header:
    if not decoded(data[:16], "replace").lower().startswith("ply"):
        raise ValueError("it is not a PLY file, which would start with 'ply'")
    if not (end := _HEADER_END.search(data)):
        raise ValueError("it is cut off within its header")
    order, elements = TEXT, list[Element]()
    for line in decoded(data[: end.start()], "replace").split("\n")[1:]:
        match line.split():
            case [] | ["comment" | "obj_info", *_]:
                pass
            case ["format", form, *_] if form in _ORDERS:
                order = _ORDERS[form]
            case ["element", name, rows] if rows.isdecimal():
                elements.append(Element(name, int(rows), []))
            case ["property", "list", size, kind, *name] if (
                elements and size in _LENGTHS and kind in _TYPES
            ):
                length = struct.Struct(order + np.dtype(_TYPES[size]).char.upper())
                elements[-1].properties.append(Property("", np.dtype(_TYPES[kind]), length))
            case ["property", kind, *name] if elements and name and kind in _TYPES:
                dtype = np.dtype(order + _TYPES[kind])
                elements[-1].properties.append(Property(" ".join(name), dtype))
            case _:
                raise ValueError(f"its header has a line that is not PLY: {line[:60]!r}")
    return Header(order, elements, end.end())


def walk_row(data: bytes, place: int, element: Element) -> list[int]:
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


def _after_lists(data: bytes, place: int, element: Element) -> int:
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


def binary_table(data: bytes, start: int, element: Element) -> tuple[list[Array], int]:
    """The bytes of each single number, a row to a row, and where the element ends."""
    *firsts, end = walk_row(data, start, element)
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
        *firsts, end = walk_row(data, end, element)
        if end > len(data):
            raise element.cut_off(row)
        rows.append(firsts)
    everything = np.frombuffer(data, np.uint8)
    places = zip(element.properties, np.array(rows).T[..., None], strict=True)
    return [everything[at + np.arange(p.dtype.itemsize)] for p, at in places if not p.length], end
