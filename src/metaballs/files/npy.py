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
from metaballs.files.columns import from_columns, name_columns, whole_position_name
from metaballs.files.particles import Particles
from metaballs.files.source import Source, cut_off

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


def _from_named(arrays: dict[str, Array], source: Source) -> Particles:
    if source.columns is not None:
        raise ValueError("it names its own columns; leave columns out")
    whole = whole_position_name(arrays)
    rows = arrays[whole].shape[:-1] if whole else max((a.shape for a in arrays.values()), key=len)
    if not 1 <= len(rows) <= 2:
        raise ValueError(f"it has no positions of the shape (N, 3) among {list(arrays)}")
    source.require_frame(rows[0] if whole and len(rows) == 2 else 1)
    count = rows[-1] if whole else rows[0]
    columns = {}
    for name, values in arrays.items():
        if whole and len(rows) == 2 and values.shape[:2] == rows:
            values = values[source.frame]
        elif values.size == 1 and "radi" in name.lower():
            values = np.broadcast_to(values.ravel(), count)
        if values.shape[:1] == (count,) and values.dtype.kind in "biufSU":
            columns[name] = _plain(values)
    return from_columns(columns, columns.pop(whole) if whole else None)


def read_numpy(source: Source) -> Particles:
    arrays = _arrays(source.data())
    if len(arrays) == 1:
        (array,) = arrays.values()
        if not array.dtype.names:
            return _from_table(array, source)
        arrays = {name: array[name] for name in array.dtype.names}
    return _from_named(arrays, source)
