"""NumPy's NPY and NPZ files. Nothing is ever unpickled.

NumPy parses the header. `np.load` is not used, since it allocates whatever a damaged header claims.

One plain array is a table, and a stack of tables is frames. Named arrays, or the fields of a
record array, are columns.
"""

import io
import lzma
import math
import zipfile
import zlib
from tokenize import TokenError

import numpy as np
from numpy.lib import format as npy

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.column_names import position_names, whole_position_name
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.headerless import name_columns
from metaballs.io.readers.source import Frames, Source, cut_off, require_room

_MOST_COLUMNS = 32
_MOST_OF_NOTHING = 10**6
"""The longest side of an array that has no values, and so could claim any count of frames."""
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, OSError)


def _array(data: bytes) -> Array | None:
    """None for Python objects. `np.load` would allocate all that the header claims."""
    stream = io.BytesIO(data)
    try:
        old = npy.read_magic(stream) == (1, 0)
        header = npy.read_array_header_1_0 if old else npy.read_array_header_2_0
        shape, fortran, dtype = header(stream)
    except ValueError, TypeError, SyntaxError, TokenError:
        raise ValueError("it is not a NumPy file, or is cut off within its header") from None
    if dtype.hasobject:
        return None
    if any(n < 0 or isinstance(n, bool) for n in shape) or (
        0 in shape and max(shape) > _MOST_OF_NOTHING
    ):
        raise ValueError(f"it is damaged: its header gives the shape {shape}")
    held = (len(data) - stream.tell()) // max(dtype.itemsize, 1)
    if held < math.prod(shape):
        raise cut_off(math.prod(shape), held, "values")
    return np.ndarray(shape, dtype, data, stream.tell(), order="F" if fortran else "C")


def _members(data: bytes) -> dict[str, bytes]:
    damaged = ValueError("its zip archive is cut off or damaged")
    try:
        archive = zipfile.ZipFile(io.BytesIO(data))
    except (*_ZIP_ERRORS, ValueError):
        raise damaged from None
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    require_room(sum(member.file_size for member in members))
    try:
        return {member.filename.removesuffix(".npy"): archive.read(member) for member in members}
    except (*_ZIP_ERRORS, ValueError):
        raise damaged from None


def _arrays(data: bytes) -> dict[str, Array]:
    members = _members(data) if data.startswith(b"PK") else {"": data}
    arrays = {name: a for name, held in members.items() if (a := _array(held)) is not None}
    if not arrays:
        raise ValueError("it holds no arrays of numbers; pickled objects are never loaded")
    return arrays


def _plain(values: Array) -> Array:
    """A copy in this machine's byte order, with bytes as text."""
    return values.astype(str if values.dtype.kind == "S" else values.dtype.newbyteorder("="))


def _table_frames(table: Array, source: Source) -> Frames:
    frames = table if table.ndim == 3 else table[None]
    if frames.ndim != 3 or not len(frames) or not 2 <= frames.shape[2] <= _MOST_COLUMNS:
        raise ValueError(
            f"its array has the shape {table.shape}; it needs a row for each particle,"
            " as in (N, 3) or (frames, N, 3)"
        )

    def at(frame: int) -> Particles:
        return from_columns(name_columns(list(_plain(frames[frame]).T), source.columns, source))

    return Frames(len(frames), at)


def _from_named(arrays: dict[str, Array], names: list[str]) -> Particles:
    """`names` are those of the positions: of one array for all axes, or of one for each."""
    count = len(arrays[names[0]])
    if any(len(arrays[name]) != count for name in names):
        raise ValueError(f"its arrays {names} differ in length")
    if "radius" in arrays and arrays["radius"].size == 1:
        arrays["radius"] = arrays["radius"].repeat(count)
    columns = {
        name: _plain(values)
        for name, values in arrays.items()
        if name in names or (values.shape[:1] == (count,) and values.dtype.kind in "biufSU")
    }
    return from_columns(columns, columns.pop(names[0]) if len(names) == 1 else None)


def _named_frames(arrays: dict[str, Array]) -> Frames:
    whole = whole_position_name(arrays)
    names = [whole] if whole else position_names(n for n, a in arrays.items() if a.ndim == 1)
    shape = arrays[names[0]].shape if names else ()
    if not 1 <= len(shape) <= 3 or (len(shape) == 3 and not shape[0]):
        raise ValueError(f"it has no 'positions' of shape (N, 3), or x and y, among {list(arrays)}")

    def at(frame: int) -> Particles:
        """Those arrays that have no frames hold for every frame."""
        stacked = {n for n, a in arrays.items() if len(shape) == 3 and a.shape[:2] == shape[:2]}
        return _from_named({n: a[frame] if n in stacked else a for n, a in arrays.items()}, names)

    return Frames(shape[0] if len(shape) == 3 else 1, at)


def read_numpy(source: Source) -> Frames:
    arrays = _arrays(source.data)
    if len(arrays) == 1:
        (array,) = arrays.values()
        if not array.dtype.names:
            return _table_frames(array, source)
        arrays = {name: array[name] for name in array.dtype.names}
    source.require_no_columns()
    return _named_frames(arrays)
