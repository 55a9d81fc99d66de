"""The Point Cloud Library's PCD, through pypcd4: text, binary and compressed.

The rows of a text are read here, since the library rounds them to the header's float32, which
moves a surveyed point by up to half a metre.
"""

import io
import re
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.extras import require
from metaballs.io.readers.columns import as_floats, from_columns, narrowed
from metaballs.io.readers.source import (
    Source,
    blamed_on_file,
    cut_off,
    decoded,
    require_count,
    require_last_digits,
    require_room,
)
from metaballs.io.readers.words import columns_of_words

_LAST_OF_HEADER = re.compile(rb"\bDATA[ \t]+(\w+)[ \t]*(\r?\n|\r|\Z)")
_PACKED_COLORS = ("rgb", "rgba")


def _from_text(source: Source, start: int, count: int, layout: Any) -> dict[str, Array]:
    lines = [line for line in decoded(source.data[start:]).split("\n") if line.strip(" \t\x1a")]
    require_count(count, len(lines), "points")
    if not lines:
        return {name: np.empty(0, layout[name]) for name in layout.names}
    require_last_digits(source)
    values = columns_of_words(lines, len(layout))
    if len(values) > len(layout):
        raise ValueError(f"its points have {len(values)} columns, and its header {len(layout)}")
    columns = zip(layout.names, values, strict=True)
    return {name: narrowed(as_floats(name, column), layout[name]) for name, column in columns}


def _from_binary(pypcd4: Any, data: bytes, header: Any, start: int) -> dict[str, Array]:
    size = header.build_dtype().itemsize
    if header.data == "binary" and (held := (len(data) - start) // size) < header.points:
        raise cut_off(header.points, held)
    require_room(header.points * size)
    with blamed_on_file("its points are cut off or damaged", quote=False):
        records = pypcd4.PointCloud.from_fileobj(io.BytesIO(data)).pc_data
    return {name: records[name].copy() for name in records.dtype.names}


def _unpacked_colors(pypcd4: Any, packed: Array) -> Array:
    """Three bytes of an integer, or of a float that has the same bits."""
    with np.errstate(over="ignore"):
        bits = packed.astype(np.float32 if packed.dtype.kind == "f" else np.uint32, copy=False)
    return pypcd4.PointCloud.decode_rgb(bits)


def read_pcd(source: Source) -> Particles:
    pypcd4 = require("pypcd4", "lidar", "reading PCD files")
    if not _LAST_OF_HEADER.search(source.data):
        source = source.in_utf8()
    if not (last := _LAST_OF_HEADER.search(source.data)):
        raise ValueError("it is cut off within its header, or is not PCD: it has no DATA line")
    lines = decoded(source.data[: last.end()], "replace").split("\n")
    with blamed_on_file("its header is damaged, or is not that of PCD 0.7", quote=False):
        header = pypcd4.MetaData.parse_header([line.strip() for line in lines])
        if sum(header.count) > 2**16:
            raise ValueError
        layout = header.build_dtype()
    if header.data == "ascii":
        columns = _from_text(source, last.end(), header.points, layout)
    else:
        columns = _from_binary(pypcd4, source.data, header, last.end())
    # The other fields are padding, which the library names anew each time, and descriptors.
    columns = {name: columns[name] for name in header.fields if name in columns and name[0] != "#"}
    for name in columns.keys() & _PACKED_COLORS:
        columns[name] = _unpacked_colors(pypcd4, columns[name])
    return from_columns(columns)
