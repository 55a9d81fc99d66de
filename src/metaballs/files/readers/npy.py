"""NumPy's NPY and NPZ files. Nothing is ever unpickled.

One plain array is a table, and a stack of tables is frames. Named arrays, or the fields of a
record array, are columns.
"""

import io
import math
import zipfile
import zlib
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from metaballs.arrays import Array
from metaballs.files.readers.columns import (
    from_columns,
    name_columns,
    position_names,
    whole_position_name,
)
from metaballs.files.readers.particles import Particles
from metaballs.files.readers.source import Source, cut_off

_MOST_COLUMNS = 32


def _array(data: bytes) -> Array | None:
    """None for Python objects. `np.load` would allocate all that the header claims."""
    stream = io.BytesIO(data)
    try:
        old = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = header(stream)
    except (ValueError, TypeError, SyntaxError, TokenError):
        raise ValueError("it is not a NumPy file, or is cut off within its header") from None
    if dtype.hasobject:
        return None
    held = (len(data) - stream.tell()) // max(dtype.itemsize, 1)
    if held < math.prod(shape):
        raise cut_off(math.prod(shape), held, "values")
    return np.ndarray(shape, dtype, data, stream.tell(), order="F" if fortran else "C")


def _arrays(data: bytes) -> dict[str, Array]:
    members = {"": data}
    if data.startswith(b"PK"):
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                members = {name.removesuffix(".npy"): archive.read(name) for name in names}
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError):
            raise ValueError("its zip archive is cut off or damaged") from None
    arrays = {name: a for name, held in members.items() if (a := _array(held)) is not None}
    if not arrays:
        raise ValueError("it holds no arrays of numbers; pickled objects are never loaded")
    return arrays


def _plain(values: Array) -> Array:
    """A copy in this machine's byte order, with bytes as text."""
    return values.astype(str if values.dtype.kind == "S" else values.dtype.newbyteorder("="))


def _from_table(table: Array, source: Source) -> Particles:
    frames = table if table.ndim == 3 else table[None]
    if frames.ndim != 3 or not 2 <= frames.shape[2] <= _MOST_COLUMNS:
        raise ValueError(
            f"its array has the shape {table.shape}; it needs a row for each particle,"
            " as in (N, 3) or (frames, N, 3)"
        )
    source.require_frame(len(frames))
    return from_columns(name_columns(list(_plain(frames[source.frame]).T), source.columns))


def _one_frame(arrays: dict[str, Array], positions: Array, source: Source) -> dict[str, Array]:
    """Those arrays that have no frames hold for every frame."""
    stacked = positions.ndim == 3
    source.require_frame(len(positions) if stacked else 1)
    return {
        name: values[source.frame]
        if stacked and values.shape[:2] == positions.shape[:2]
        else values
        for name, values in arrays.items()
    }


def _from_named(arrays: dict[str, Array], source: Source) -> Particles:
    source.require_no_columns()
    whole = whole_position_name(arrays)
    names = [whole] if whole else position_names(n for n, a in arrays.items() if a.ndim == 1)
    if not names or arrays[names[0]].ndim > 3:
        raise ValueError(f"it has no 'positions' of shape (N, 3), or x and y, among {list(arrays)}")
    arrays = _one_frame(arrays, arrays[names[0]], source)
    count = len(arrays[names[0]])
    if any(len(arrays[name]) != count for name in names):
        raise ValueError(f"its arrays {names} differ in length")
    if "radius" in arrays and arrays["radius"].size == 1:
        arrays["radius"] = np.full(count, arrays["radius"].item())
    columns = {
        name: _plain(values)
        for name, values in arrays.items()
        if name in names or (values.shape[:1] == (count,) and values.dtype.kind in "biufSU")
    }
    return from_columns(columns, columns.pop(whole) if whole else None)


def read_numpy(source: Source) -> Particles:
    arrays = _arrays(source.data())
    if len(arrays) == 1:
        (array,) = arrays.values()
        if not array.dtype.names:
            return _from_table(array, source)
        arrays = {name: array[name] for name in array.dtype.names}
    return _from_named(arrays, source)
