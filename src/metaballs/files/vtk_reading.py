"""The points of VTK's legacy and XML files, with their point data.

VTK reads them. Of a damaged file it prints a complaint and returns what it has, so here each
complaint is caught and raised. It also believes any count, so those are checked first.
"""

import mmap
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.extras import require
from metaballs.files.columns import from_columns
from metaballs.files.particles import Particles
from metaballs.files.source import GZIP_START, Source, cut_off, require_last_digits
from metaballs.memory import require_memory

_LEGACY_READERS = {
    b"POLYDATA": "vtkPolyDataReader",
    b"UNSTRUCTURED_GRID": "vtkUnstructuredGridReader",
    b"STRUCTURED_GRID": "vtkStructuredGridReader",
}
_LEGACY_ARRAYS = ("Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords", "Fields")
_XML_READERS = {
    b"POLYDATA": "vtkXMLPolyDataReader",
    b"UNSTRUCTUREDGRID": "vtkXMLUnstructuredGridReader",
}
_HEAD = 2**16
_LEGACY_POINTS = re.compile(rb"(?i)\sPOINTS\s+(\d+)\s+\w+")
_LEGACY_KEYWORDS = re.compile(rb"\n[ \t]*(?!(?i:nan|inf)\b)[A-Za-z].*")
_ASCII = 1
_XML_COUNT = re.compile(rb"NumberOf(\w+)\s*=\s*.\s*(\d+)")
_BEST_PACKING = 1000
"""The most numbers that a byte of compressed data is believed to hold."""

_one_window = threading.Lock()


def _vtk(module: str) -> Any:
    return require(f"vtkmodules.{module}", "vtk", "reading VTK files")


@contextmanager
def _complaints_raised() -> Iterator[None]:
    """VTK has one output window and one log for the whole process, so these are borrowed."""
    core = _vtk("vtkCommonCore")
    with _one_window:
        usual, caught = core.vtkOutputWindow.GetInstance(), core.vtkStringOutputWindow()
        verbosity = core.vtkLogger.GetCurrentVerbosityCutoff()
        shown = core.vtkObject.GetGlobalWarningDisplay()
        core.vtkOutputWindow.SetInstance(caught)
        core.vtkLogger.SetStderrVerbosity(core.vtkLogger.VERBOSITY_OFF)
        core.vtkObject.SetGlobalWarningDisplay(True)
        try:
            yield
        finally:
            core.vtkOutputWindow.SetInstance(usual)
            core.vtkLogger.SetStderrVerbosity(verbosity)
            core.vtkObject.SetGlobalWarningDisplay(shown)
    if complaints := caught.GetOutput():
        first = complaints.decode("latin-1") if isinstance(complaints, bytes) else complaints
        first = first.strip().splitlines()[1].split("): ", 1)[-1]
        raise ValueError(f"it is cut off or damaged; VTK says {first[:120].strip()!r}")


def _reader_name(kind: re.Match[bytes] | None, readers: dict[bytes, str]) -> str:
    if kind is None:
        raise ValueError("it is cut off or damaged within its header")
    if kind[1].upper() not in readers:
        raise ValueError(f"it holds a {kind[1].decode()}, which has no particles")
    return readers[kind[1].upper()]


def _legacy_body(data: mmap.mmap) -> int:
    """Where it starts, past the title, which may say anything."""
    return data.find(b"\n", data.find(b"\n") + 1) + 1


def _legacy_reader(data: mmap.mmap) -> Any:
    start = _legacy_body(data)
    kind = re.search(rb"(?i)DATASET\s+(\w+)\s", data[start : start + _HEAD])
    reader = getattr(_vtk("vtkIOLegacy"), _reader_name(kind, _LEGACY_READERS))()
    if not (points := _LEGACY_POINTS.search(data, start)):
        raise ValueError("it is cut off before its points")
    if 3 * int(points[1]) > len(data) - points.end():
        raise ValueError(f"it is cut off: its header promises {int(points[1]):,} points")
    for arrays in _LEGACY_ARRAYS:  # Left alone, it reads only the first of each kind.
        getattr(reader, f"ReadAll{arrays}On")()
    return reader


def _count_words(text: bytes) -> int:
    filled = np.frombuffer(b" " + text, np.uint8) > ord(" ")
    return int(np.count_nonzero(filled[1:] > filled[:-1]))


def _require_legacy_text(data: mmap.mmap, positions: Array, columns: dict[str, Array]) -> None:
    """Where numbers in text run out or are garbled, VTK says nothing and returns stale memory."""
    body = data[_legacy_body(data) :]
    require_last_digits(body[-4096:].decode("latin-1"))
    points = _LEGACY_KEYWORDS.split(_LEGACY_POINTS.split(body, 1)[-1], 1)[0]
    if points.translate(None, b"0123456789+-.eEnNaAiIfF \t\r\n"):
        raise ValueError("it is damaged: not all of its points are numbers")
    if (found := _count_words(points)) < positions.size:
        raise cut_off(len(positions), found // 3)
    numbers = _LEGACY_KEYWORDS.sub(b"", re.split(rb"(?i)POINT_DATA.*", body, maxsplit=1)[-1])
    promised = sum(values.size for values in columns.values() if values.dtype.kind != "U")
    if (found := _count_words(numbers)) < promised:
        raise cut_off(promised, found, "numbers of point data")


def _require_xml_counts(data: mmap.mmap) -> None:
    """Where a count is more than memory holds, VTK ends the process."""
    appended = data.find(b"<AppendedData")
    counts = defaultdict[bytes, list[int]](list)
    for things, count in _XML_COUNT.findall(data, 0, len(data) if appended < 0 else appended):
        counts[things].append(int(count))
    widest = max(counts.pop(b"Components", [1]))
    most = len(data) * (_BEST_PACKING if b"compressor" in data[:_HEAD] else 1)
    for things, pieces in counts.items():
        if sum(pieces) * (widest if things == b"Points" else 1) > most:
            promised = f"{sum(pieces):,} {things.decode().lower()}"
            raise ValueError(f"it is cut off or damaged: it is too small for its {promised}")
        require_memory(32 * sum(pieces), "reading it", "split it into pieces")


def _xml_reader(data: mmap.mmap) -> Any:
    if b"</VTKFile>" not in data[-_HEAD:]:
        raise ValueError("it is cut off: it does not end with '</VTKFile>'")
    kind = re.search(rb"<VTKFile[^>]*\stype\s*=\s*.(\w+)\W", data[:_HEAD])
    reader = getattr(_vtk("vtkIOXML"), _reader_name(kind, _XML_READERS))()
    _require_xml_counts(data)
    return reader


def _checked_reader(data: mmap.mmap) -> Any:
    head = data[:_HEAD]
    if head.startswith(GZIP_START):
        raise ValueError("it is gzipped, which VTK cannot read; unpack it first")
    if b"# vtk datafile" in head[:32].lower():
        return _legacy_reader(data)
    if b"<VTKFile" in head:
        return _xml_reader(data)
    raise ValueError("it is not a VTK file, which would start with '# vtk' or '<VTKFile'")


def _array(array: Any) -> Array:
    if array.IsNumeric() and array.GetDataTypeSize():
        return np.asarray(memoryview(array))
    values = np.array([array.GetValue(n) for n in range(array.GetNumberOfValues())])
    width = array.GetNumberOfComponents()
    return values if width == 1 else values.reshape(-1, width)


def _contents(dataset: Any) -> tuple[Array, dict[str, Array]]:
    if not dataset.GetNumberOfPoints():
        return np.empty((0, 3)), {}
    positions, held = _array(dataset.GetPoints().GetData()), dataset.GetPointData()
    arrays = map(held.GetAbstractArray, range(held.GetNumberOfArrays()))
    columns = {array.GetName(): _array(array) for array in arrays}
    for name, values in columns.items():
        if len(values) != len(positions):
            raise ValueError(f"it has {len(positions):,} points and {len(values):,} of {name!r}")
    return positions, columns


def read_vtk(source: Source) -> Particles:
    with (
        source.path.open("rb") as stream,
        mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        reader = _checked_reader(data)
        reader.SetFileName(source.path)
        with _complaints_raised():
            reader.Update()
        positions, columns = _contents(reader.GetOutput())
        if reader.IsA("vtkDataReader") and reader.GetFileType() == _ASCII:
            _require_legacy_text(data, positions, columns)
    return from_columns(columns, positions)
