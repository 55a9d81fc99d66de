"""The vertices of a PLY file, in text or in either byte order.

Every element's length is checked against the header. Of the vertices' properties, all but lists
are kept. trimesh's reader is not used: it takes a text file that is cut off for a whole one.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.columns import from_columns, narrowed
from metaballs.io.readers.ply_layout import TEXT, Element, binary_table, read_header
from metaballs.io.readers.source import Source, decoded, require_last_digits


def _binary_columns(data: bytes, start: int, elements: list[Element]) -> dict[str, Array]:
    columns = {}
    for element in elements:
        table, start = binary_table(data, start, element)
        if element.name == "vertex":
            for (name, dtype, _), column in zip(element.scalars, table, strict=True):
                columns[name] = column.view(dtype)[:, 0].astype(dtype.newbyteorder("="))
    if data[start:].strip(b"\0 \t\r\n"):
        raise ValueError("it is damaged: it holds more than its header promises")
    return columns


def _without_lists(line: str, element: Element) -> str:
    words, kept = line.split(), []
    for found in element.properties:
        if found.length is None:
            kept += words[:1]
        words = words[1 + (int(words[0]) if found.length and words else 0) :]
    return " ".join(kept)


def _text_table(lines: list[str], element: Element) -> Array:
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


def _text_columns(text: str, elements: list[Element]) -> dict[str, Array]:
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
    order, elements, start = read_header(data)
    if not any(element.name == "vertex" for element in elements):
        raise ValueError("it has no element called 'vertex'")
    if order == TEXT:
        require_last_digits(source)
        text = decoded(data[start:]).replace("nan(ind)", "nan")  # As Windows prints it.
        return from_columns(_text_columns(text, elements))
    return from_columns(_binary_columns(data, start, elements))
