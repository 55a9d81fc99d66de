"""The points of VTK's legacy and XML files, with their point data.

VTK reads them. Of a damaged file it prints a complaint and returns what it has, so here each
complaint is caught and raised. It also believes any count, so those are checked first.
"""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.extras import require
from metaballs.files.columns import from_columns
from metaballs.files.particles import Particles
from metaballs.files.source import Source

_LEGACY_READERS = {
    b"POLYDATA": "vtkPolyDataReader",
    b"UNSTRUCTURED_GRID": "vtkUnstructuredGridReader",
    b"STRUCTURED_GRID": "vtkStructuredGridReader",
}
_LEGACY_ARRAYS = ("Scalars", "Vectors", "Normals", "Tensors", "ColorScalars", "TCoords", "Fields")
_XML_READERS = {
    b"PolyData": "vtkXMLPolyDataReader",
    b"UnstructuredGrid": "vtkXMLUnstructuredGridReader",
}
_HEAD = 2**16
_BEST_PACKING = 1000
"""The most points that a byte of compressed data is believed to hold."""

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


def _require_room(promised: int, most: int) -> None:
    if promised > most:
        raise ValueError(f"it is cut off: its header promises {promised:,} points")


def _reader_name(kind: re.Match[bytes] | None, readers: dict[bytes, str]) -> str:
    if kind is None:
        raise ValueError("it is cut off or damaged within its header")
    if kind[1] not in readers:
        raise ValueError(f"it holds a {kind[1].decode()}, which has no particles")
    return readers[kind[1]]


def _legacy_reader(head: bytes, size: int) -> Any:
    body = head.upper().split(b"\n", 2)[-1]  # The title may say anything.
    name = _reader_name(re.search(rb"DATASET\s+(\w+)\s", body), _LEGACY_READERS)
    if points := re.search(rb"\sPOINTS\s+(\d+)", body):
        _require_room(int(points[1]), size // 3)
    reader = getattr(_vtk("vtkIOLegacy"), name)()
    for arrays in _LEGACY_ARRAYS:  # Left alone, it reads only the first of each kind.
        getattr(reader, f"ReadAll{arrays}On")()
    return reader


def _xml_reader(head: bytes, size: int) -> Any:
    name = _reader_name(re.search(rb"<VTKFile[^>]*\stype\s*=\s*.(\w+)\W", head), _XML_READERS)
    pieces = re.findall(rb"NumberOfPoints\s*=\s*.\s*(\d+)", head)
    _require_room(
        sum(map(int, pieces)), size * _BEST_PACKING if b"compressor" in head else size // 3
    )
    return getattr(_vtk("vtkIOXML"), name)()


def _array(array: Any) -> Array:
    if array.IsNumeric() and array.GetDataTypeSize():
        return np.asarray(memoryview(array))
    values = np.array([array.GetValue(n) for n in range(array.GetNumberOfValues())])
    width = array.GetNumberOfComponents()
    return values if width == 1 else values.reshape(-1, width)


def read_vtk(source: Source) -> Particles:
    size = source.path.stat().st_size
    with source.path.open("rb") as stream:
        head = stream.read(_HEAD)
        stream.seek(max(size - _HEAD, 0))
        tail = stream.read()
    if head.lower().startswith(b"# vtk datafile"):
        reader = _legacy_reader(head, size)
    elif b"<VTKFile" not in head:
        raise ValueError("it is not a VTK file, which would start with '# vtk' or '<VTKFile'")
    elif b"</VTKFile>" not in tail:
        raise ValueError("it is cut off: it does not end with '</VTKFile>'")
    else:
        reader = _xml_reader(head, size)
    reader.SetFileName(source.path)
    with _complaints_raised():
        reader.Update()

    dataset = reader.GetOutput()
    if dataset.GetPoints() is None:
        raise ValueError("it is cut off before its points")
    positions, data = _array(dataset.GetPoints().GetData()), dataset.GetPointData()
    arrays = map(data.GetAbstractArray, range(data.GetNumberOfArrays()))
    columns = {array.GetName(): _array(array) for array in arrays}
    for name, values in columns.items():
        if len(values) != len(positions):
            raise ValueError(f"it has {len(positions):,} points and {len(values):,} of {name!r}")
    return from_columns(columns, positions)
