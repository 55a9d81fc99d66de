"""The vertices of a PLY file."""

import io
from typing import IO, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.files.columns import from_columns
from metaballs.files.particles import Particles
from metaballs.files.ply import TYPE_NAMES
from metaballs.files.source import Source

_TYPES = {name: code for code, name in TYPE_NAMES.items()}
_TYPES |= {np.dtype(code).name: code for code in (*TYPE_NAMES, "i8", "u8")}
_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class _Property(NamedTuple):
    name: str
    dtype: np.dtype
    length: np.dtype | None
    """The type of a list's length, or None for one number."""


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]

    @property
    def scalars(self) -> list[_Property]:
        return [found for found in self.properties if found.length is None]


def _header(stream: IO[bytes]) -> tuple[bool, list[_Element]]:
    """Whether the data is text, and what it holds."""
    if stream.readline(16).decode("utf-8-sig", "replace").strip().lower() != "ply":
        raise ValueError("it is not a PLY file, which would start with 'ply'")
    order, elements = "", list[_Element]()
    for raw in stream:
        match line := raw.decode("utf-8", "replace").split():
            case ["end_header"] if order:
                return order == "=", elements
            case [] | ["comment" | "obj_info", *_]:
                pass
            case ["format", form, *_] if form in _ORDERS:
                order = _ORDERS[form]
            case ["element", name, rows] if rows.isdecimal():
                elements.append(_Element(name, int(rows), []))
            case ["property", "list", length, kind, name] if (
                elements and {length, kind} <= _TYPES.keys() and _TYPES[length][0] != "f"
            ):
                types = np.dtype(order + _TYPES[kind]), np.dtype(order + _TYPES[length])
                elements[-1].properties.append(_Property(name, *types))
            case ["property", kind, *name] if elements and name and kind in _TYPES:
                elements[-1].properties.append(
                    _Property(" ".join(name), np.dtype(order + _TYPES[kind]), None)
                )
            case _:
                raise ValueError(f"its header has a line that is not PLY: {' '.join(line)[:60]!r}")
    raise ValueError("it is cut off within its header")


def _cut_off(element: _Element, rows: int) -> ValueError:
    return ValueError(
        f"it is cut off: its header promises {element.rows:,} of {element.name!r},"
        f" and {rows:,} are there"
    )


def _binary_rows(stream: IO[bytes], element: _Element, size: int) -> Array:
    layout = np.dtype([(found.name, found.dtype) for found in element.scalars])
    if len(element.scalars) == len(element.properties):
        data = stream.read(min(element.rows * layout.itemsize, size))
        if len(data) < element.rows * layout.itemsize:
            raise _cut_off(element, len(data) // layout.itemsize)
        return np.ndarray(element.rows, layout, data)
    kept = bytearray()
    for row in range(element.rows):
        for _, dtype, length in element.properties:
            wanted = (length or dtype).itemsize
            if len(data := stream.read(wanted)) < wanted:
                raise _cut_off(element, row)
            if length is None:
                kept += data
            else:
                stream.seek(abs(int(np.frombuffer(data, length)[0])) * dtype.itemsize, io.SEEK_CUR)
    return np.ndarray(element.rows, layout, kept)


def _without_lists(line: bytes, element: _Element) -> bytes:
    words, kept = line.split(), []
    for found in element.properties:
        if found.length is None:
            kept += words[:1]
        words = words[1 + (int(words[0]) if found.length and words else 0) :]
    return b" ".join(kept)


def _text_lines(stream: IO[bytes], element: _Element) -> list[bytes]:
    filled = (line for line in stream if not line.isspace())
    lines = [line for _, line in zip(range(element.rows), filled, strict=False)]
    if len(lines) < element.rows:
        raise _cut_off(element, len(lines))
    return lines


def _text_columns(lines: list[bytes], element: _Element) -> dict[str, Array]:
    if len(element.scalars) < len(element.properties):
        lines = [_without_lists(line, element) for line in lines]
    width = len(element.scalars)
    try:
        table = np.loadtxt(lines, ndmin=2, comments=None) if lines else np.empty((0, width))
    except ValueError as error:
        raise ValueError(
            f"its vertices are damaged or cut off: {str(error).split(';')[0]}"
        ) from None
    if table.shape[1] != width:
        raise ValueError(
            f"its header gives a vertex {width} numbers, and its rows have {table.shape[1]}"
        )
    # Whatever type the header claims, a coordinate keeps every digit that was written.
    columns = {}
    for (name, dtype, _), column in zip(element.scalars, table.T, strict=True):
        with np.errstate(invalid="ignore"):
            typed = column.astype(dtype) if dtype.kind != "f" else column
        columns[name] = typed if np.array_equal(typed, column) else column
    return columns


def read_ply(source: Source) -> Particles:
    with io.BytesIO(data := source.data()) as stream:
        text, elements = _header(stream)
        for element in elements:
            rows = (
                _text_lines(stream, element) if text else _binary_rows(stream, element, len(data))
            )
            if element.name != "vertex":
                continue
            if isinstance(rows, list):
                return from_columns(_text_columns(rows, element))
            return from_columns(
                {n: rows[n].astype(dtype.newbyteorder("=")) for n, dtype, _ in element.scalars}
            )
    raise ValueError("it has no element called 'vertex'")
