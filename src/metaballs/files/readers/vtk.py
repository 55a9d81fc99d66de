"""The points of VTK's files, with their point data.

VTK reads the XML kinds. Of a damaged file it prints a complaint and returns what it has, so here
each complaint is caught and raised. It also believes any count, so those are checked first.
"""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.extras import require
from metaballs.files.readers.columns import from_columns
from metaballs.files.readers.particles import Particles
from metaballs.files.readers.source import Source
from metaballs.files.readers.vtk_legacy import parse_legacy
from metaballs.memory import require_memory

_HEAD = 2**16
_XML_COUNT = re.compile(rb"NumberOf(\w+)\s*=\s*.\s*(\d+)")
_BEST_PACKING = 1000
"""The most numbers that a byte of compressed data is believed to hold."""

_one_window = threading.Lock()


def _vtk(module: str) -> Any:
    return require(f"vtkmodules.{module}", "vtk", "reading VTU and VTP files")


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


def _require_xml_counts(data: bytes) -> None:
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


def _xml_reader(data: bytes) -> Any:
    if b"</VTKFile>" not in data[-_HEAD:]:
        raise ValueError("it is cut off: it does not end with '</VTKFile>'")
    kind = re.search(rb"<VTKFile[^>]*\stype\s*=\s*.(\w+)\W", data[:_HEAD])
    if kind is None:
        raise ValueError("it is damaged within its header")
    if kind[1] not in (b"PolyData", b"UnstructuredGrid"):
        raise ValueError(f"it holds a {kind[1].decode()}, which has no particles")
    _require_xml_counts(data)
    return getattr(_vtk("vtkIOXML"), f"vtkXML{kind[1].decode()}Reader")()


def _array(array: Any) -> Array:
    if array.IsNumeric() and array.GetDataTypeSize():
        return np.asarray(memoryview(array))
    values = np.array([array.GetValue(n) for n in range(array.GetNumberOfValues())])
    width = array.GetNumberOfComponents()
    return values if width == 1 else values.reshape(-1, width)


def _from_dataset(dataset: Any) -> Particles:
    if not dataset.GetNumberOfPoints():
        return Particles(np.empty((0, 3)))
    held = dataset.GetPointData()
    arrays = map(held.GetAbstractArray, range(held.GetNumberOfArrays()))
    columns = {str(array.GetName()): _array(array) for array in arrays}
    return from_columns(columns, _array(dataset.GetPoints().GetData()))


def read_vtk(source: Source) -> Particles:
    data = source.data()
    if b"# vtk datafile" in data[:32].lower():
        return parse_legacy(data)
    if b"<VTKFile" not in data[:_HEAD]:
        raise ValueError("it is not a VTK file, which would start with '# vtk' or '<VTKFile'")
    reader = _xml_reader(data)
    reader.ReadFromInputStringOn()
    reader.SetInputString(data)
    with _complaints_raised():
        reader.Update()
    return _from_dataset(reader.GetOutput())
