"""The points of classic BGEO, the big-endian format of Partio, SPlisHSPlasH and Houdini 11.

A header and a list of attributes are followed by a record of one size for each point. Primitives
and groups come after those, and are not read.
"""

import struct
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.source import Source, cut_off

_FLOAT, _INTEGER, _INDEX, _VECTOR = 0, 1, 4, 5
_LAST_BYTE = b"\xff"


class _Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.place = data, 0

    def take(self, layout: str) -> tuple[Any, ...]:
        start, self.place = self.place, self.place + struct.calcsize(">" + layout)
        if self.place > len(self.data):
            raise ValueError("it is cut off within its header")
        return struct.unpack_from(">" + layout, self.data, start)

    def word(self) -> str:
        (length,) = self.take("H")
        return self.take(f"{length}s")[0].decode("utf-8", "replace")


class _Attribute(NamedTuple):
    name: str
    kind: int
    width: int
    words: list[str]
    """What the values of an index stand for."""

    def values(self, cells: Array) -> Array:
        """From its big-endian cells of four bytes, a row for each point."""
        code = "f4" if self.kind in (_FLOAT, _VECTOR) else "i4"
        numbers = (cells[:, 0] if self.width == 1 else cells).view(">" + code).astype(code)
        if self.kind != _INDEX:
            return numbers
        if ((numbers < -1) | (numbers >= len(self.words))).any():
            raise ValueError(f"its attribute {self.name!r} is damaged")
        return np.array([*self.words, ""])[numbers]  # -1 is no word.


def _attribute(cursor: _Cursor) -> _Attribute:
    name = cursor.word()
    width, _qualifier, kind = cursor.take("3H")
    if kind == _INDEX:
        return _Attribute(name, kind, width, [cursor.word() for _ in range(*cursor.take("I"))])
    if kind not in (_FLOAT, _INTEGER, _VECTOR):
        raise ValueError(f"its attribute {name[:40]!r} has the unknown type {kind}")
    cursor.take(f"{4 * width}x")  # Its default value.
    return _Attribute(name, kind, width, [])


def read_bgeo(source: Source) -> Particles:
    cursor = _Cursor(data := source.data)
    if data.startswith((b"\x7fNSJb", b"\x7fbJSN", b"scf1")):
        raise ValueError("it is in Houdini's newer format; save it as .bhclassic or .ply")
    if cursor.take("5sI") != (b"BgeoV", 5):
        raise ValueError("it is not classic BGEO, which would start with 'BgeoV' and version 5")
    count, *counts = cursor.take("8I")
    attributes = [_attribute(cursor) for _ in range(counts.pop(3))]
    width = 4 + sum(attribute.width for attribute in attributes)  # A position is x, y, z and w.
    held = (len(data) - cursor.place) // (4 * width)
    if held < count:
        raise cut_off(count, held)
    after = data[cursor.place + 4 * width * count :]
    if not after.endswith(_LAST_BYTE):
        raise ValueError("it is cut off after its points")
    if not any(counts) and held > count and len(after) % (4 * width) == 2:
        raise ValueError(f"it is damaged: it holds more than the {count:,} points of its header")

    cells = np.ndarray((count, width), ">f4", data, cursor.place)
    columns, start = {}, 4
    for attribute in attributes:
        columns[attribute.name] = attribute.values(cells[:, start : start + attribute.width])
        start += attribute.width
    return from_columns(columns, cells[:, :3])
