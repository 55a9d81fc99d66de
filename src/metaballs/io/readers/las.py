"""Lidar in LAS and LAZ, through laspy. Positions are scaled and offset in float64."""

import io

import numpy as np

from metaballs.data.particles import Particles
from metaballs.extras import require
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.source import Source, blamed_on_file, cut_off, require_room

_RECORD_COUNT = slice(100, 104)
_COLOR = ("red", "green", "blue")
_KEPT = ("intensity", "classification", "return_number", "number_of_returns", "gps_time", "nir")
"""Of the standard fields. The others are the scanner's flags and bookkeeping."""


def read_las(source: Source) -> Particles:
    laspy = require("laspy", "lidar", "reading LAS and LAZ files")
    # The library would take an hour to look for a billion records.
    records = int.from_bytes(source.data[_RECORD_COUNT], "little")
    if source.data.startswith(b"LASF") and records > len(source.data):
        raise ValueError(f"its header is damaged: it promises {records:,} records of metadata")
    with blamed_on_file("it is cut off within its header, or is not LAS or LAZ"):
        reader = laspy.open(io.BytesIO(source.data), read_evlrs=False)
    header, layout = reader.header, reader.header.point_format
    held = max(len(source.data) - header.offset_to_point_data, 0) // layout.size
    if header.are_points_compressed:
        require("lazrs", "lidar", "reading LAZ files")
        require_room(header.point_count * layout.size)
    elif held < header.point_count:
        raise cut_off(header.point_count, held)
    with blamed_on_file("its points are cut off or damaged"), np.errstate(all="ignore"):
        points = reader.read_points(-1)
        names = [name for name in (*_KEPT, *_COLOR) if name in layout.standard_dimension_names]
        columns = {name: np.array(points[name]) for name in (*names, *layout.extra_dimension_names)}
        positions = np.column_stack([points.x, points.y, points.z])
    # A layout with room for colours is often used where none were taken.
    if "red" in names and not any(columns[name].any() for name in _COLOR):
        columns = {name: values for name, values in columns.items() if name not in _COLOR}
    return from_columns(columns, positions)
