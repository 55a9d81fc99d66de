"""The points of a legacy VTK file, in text or big-endian, with their point data.

VTK's own reader is not used. Where text runs out it silently returns stale memory, and one bad
byte among the cells ends the process. Here cells are only measured, and stepped over.
"""

import re
from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.columns import from_columns, narrowed
from metaballs.io.readers.source import Source, cut_off, require_last_digits
from metaballs.messages import say

_TYPES = dict(float="f4", double="f8", vtkidtype="i4", signed_char="i1", bit="u1")
for _name, _size in dict(char=1, short=2, int=4, long=8).items():
    _TYPES |= {_name: f"i{_size}", f"vtktypeint{8 * _size}": f"i{_size}"}
    _TYPES |= {f"unsigned_{_name}": f"u{_size}", f"vtktypeuint{8 * _size}": f"u{_size}"}
_WIDTHS = dict(VECTORS=3, NORMALS=3, TENSORS=9, TENSORS6=6)
_WIDTHS |= dict(GLOBAL_IDS=1, PEDIGREE_IDS=1, EDGE_FLAGS=1)
_HEADER = re.compile(rb"(?i).*\n.*\n\s*(ASCII|BINARY)\s+DATASET\s+(\w+)\s")
_LINE = re.compile(rb"\s*(.*)\n?")
_OFFSETS = re.compile(rb"(?i)\s*OFFSETS")
_METADATA = re.compile(rb"(?i)\s*METADATA\b.*\n?")
_COMPONENT_NAMES = re.compile(rb"(?i)COMPONENT_NAMES.*\n")
_FILLED_LINES = re.compile(rb"(?:.*\S.*\n?)*")


class _Cursor:
    def __init__(self, data: bytes, place: int, text: bool) -> None:
        self.data, self.place, self.text = data, place, text
        self.width = 1
        """Of the last array, which the metadata after it describes."""

    def skip(self, pattern: re.Pattern[bytes] | bytes) -> bytes:
        """What this matches here, if anything."""
        found = re.compile(pattern).match(self.data, self.place)
        self.place = found.end() if found else self.place
        return found[0] if found else b""

    def line(self) -> list[str]:
        if self.skip(_METADATA):
            # An empty line ends it, except where it stands for a component with no name.
            if self.skip(_COMPONENT_NAMES):
                self.skip(rb"(?:.*\n){0,%d}" % min(self.width, len(self.data)))
            self.skip(_FILLED_LINES)
        return self.skip(_LINE).decode("utf-8", "replace").split()

    def take(self, size: int) -> memoryview:
        if size > len(self.data) - self.place:
            raise cut_off(size, len(self.data) - self.place, "more bytes")
        self.place += size
        return memoryview(self.data)[self.place - size : self.place]

    def string(self) -> str:
        if self.place == len(self.data):
            raise ValueError("it is cut off within its strings")
        if self.text:
            return unquote(self.skip(rb".*\n?").strip())
        size = 8 >> (self.data[self.place] >> 6)  # Two bits say how long the length is.
        length = int.from_bytes(self.take(size)) % 2 ** (8 * size - 2)
        return str(self.take(length), "utf-8", "replace")

    def values(self, count: int, kind: str) -> Array:
        if (kind := kind.lower()) in ("string", "utf8_string"):
            return np.array([self.string() for _ in range(count)], str)
        if kind not in _TYPES:
            raise ValueError(f"it is cut off or damaged: {kind[:20]!r} is no type of number")
        if not self.text and kind == "bit":
            return np.unpackbits(np.frombuffer(self.take((count + 7) // 8), np.uint8), count=count)
        if not self.text:
            dtype = np.dtype(">" + _TYPES[kind])
            return np.frombuffer(self.take(count * dtype.itemsize), dtype)
        words = self.data[self.place :].split(None, min(count, len(self.data)))
        if len(words) < count:
            raise cut_off(count, len(words), "more numbers")
        self.place = len(self.data) - (len(words.pop()) if len(words) > count else 0)
        return numbers_in(words, _TYPES[kind])

    def table(self, rows: int, width: int, kind: str) -> Array:
        values, self.width = self.values(rows * width, kind), width
        return values if width == 1 else values.reshape(rows, width)


def _damaged(words: list[str]) -> ValueError:
    return ValueError(f"it is cut off or damaged, at the line {' '.join(words)[:40]!r}")


def count_in(word: str) -> int:
    if not re.fullmatch(r"\s*[0-9]{1,18}\s*", word):
        raise ValueError(f"it is cut off or damaged: {word[:40]!r} is not a count")
    return int(word)


def numbers_in(words: list[bytes], code: str) -> Array:
    """Whatever its type, a float keeps every digit that was written."""
    try:
        if b"-nan(ind)" in words:  # As Windows prints it.
            words = [word.removesuffix(b"(ind)") for word in words]
        return np.array(words, code.replace("f4", "f8"))
    except (ValueError, OverflowError) as error:
        raise ValueError(f"it is cut off or damaged: {str(error)[:80]}") from None


def _skip_cells(cursor: _Cursor, first: int, second: int) -> None:
    if not _OFFSETS.match(cursor.data, cursor.place):
        cursor.values(second, "int")
        return
    for count in (first, second):  # Since version 5: offsets, and then connectivity.
        cursor.values(count, "".join(cursor.line()[1:]))


def _field(cursor: _Cursor, arrays: int) -> Iterator[tuple[str, Array]]:
    for _ in range(arrays):
        match words := cursor.line():
            case ["NULL_ARRAY"]:
                pass
            case [name, width, rows, kind]:
                yield name, cursor.table(count_in(rows), count_in(width), kind)
            case _:
                raise _damaged(words)


def _arrays(cursor: _Cursor, words: list[str], rows: int) -> Iterator[tuple[str, Array]]:
    """Those of the section that starts with these words."""
    level = "float" if cursor.text else "unsigned_char"
    match words:
        case ["SCALARS", name, kind, *width]:
            cursor.skip(rb"(?i)\s*LOOKUP_TABLE.*\n")
            yield name, cursor.table(rows, count_in("".join(width) or "1"), kind)
        case ["COLOR_SCALARS", _, "3" | "4" as size]:
            yield "color", cursor.table(rows, count_in(size), level)
        case ["COLOR_SCALARS", name, size]:  # VTK writes any uint8 scalars so, in text over 255.
            values = cursor.table(rows, count_in(size), level)
            yield name, narrowed(np.rint(255 * values), np.dtype("u1")) if cursor.text else values
        case ["TEXTURE_COORDINATES", name, size, kind]:
            yield name, cursor.table(rows, count_in(size), kind)
        case [keyword, name, kind] if keyword in _WIDTHS:
            yield name, cursor.table(rows, _WIDTHS[keyword], kind)
        case ["FIELD", _, arrays]:
            yield from _field(cursor, count_in(arrays))
        case ["LOOKUP_TABLE", _, size]:
            cursor.table(count_in(size), 4, level)
        case ["CELLS" | "VERTICES" | "LINES" | "POLYGONS" | "TRIANGLE_STRIPS", first, second]:
            _skip_cells(cursor, count_in(first), count_in(second))
        case ["CELL_TYPES", size]:
            cursor.values(count_in(size), "int")
        case ["DIMENSIONS", *_]:
            pass
        case _:
            raise _damaged(words)


def mention_cell_data(name: str) -> None:
    """Of an array with as many rows as there are points, though its cells may be in any order."""
    say(f"its cell data {name!r} is left out; ParaView's Cell Data to Point Data would keep it")


def read_legacy_vtk(source: Source) -> Particles:
    if not (header := _HEADER.match(data := source.data)):
        raise ValueError("it is cut off or damaged within its header")
    if header[2].upper() not in (b"POLYDATA", b"UNSTRUCTURED_GRID", b"STRUCTURED_GRID"):
        raise ValueError(f"it holds a {header[2].decode()}, which has no particles")
    cursor = _Cursor(data, header.end(), header[1].upper() == b"ASCII")
    if cursor.text:
        require_last_digits(source)

    positions, columns, owner, rows = None, {}, "", 0
    while words := cursor.line():
        match words := [words[0].upper(), *words[1:]]:
            case ["POINTS", count, kind]:
                positions = cursor.table(count_in(count), 3, kind)
            case ["POINT_DATA" | "CELL_DATA", count]:
                owner, rows = words[0], count_in(count)
            case _:
                for name, values in _arrays(cursor, words, rows):
                    if owner == "POINT_DATA":
                        columns[unquote(name)] = values.astype(values.dtype.newbyteorder("="))
                    elif owner and positions is not None and rows == len(positions):
                        mention_cell_data(unquote(name))
    if positions is None:
        raise ValueError("it is cut off before its points")
    return from_columns(columns, positions)
