"""The points of VTK's XML files, VTU and VTP, with their point data. Cells are never unpacked.

VTK's own reader is not used: one wrong count or name in a file ends the whole process.
"""

import binascii
import lzma
import re
from collections.abc import Iterable
from itertools import accumulate
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from zlib_ng import zlib_ng

from metaballs.arrays import Array
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.particles import Particles
from metaballs.extras import require
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.source import Frames, Source, ZlibError, cut_off, require_room
from metaballs.io.readers.vtk_legacy import count_in, mention_cell_data, numbers_in

_END = b"</VTKFile>"
_APPENDED = re.compile(rb"<AppendedData([^>]*)>\s*_")
_TYPES = {"Float32": "f4", "Float64": "f8", "Bit": "u1", "String": "u1"}
_TYPES |= {f"Int{8 * size}": f"i{size}" for size in (1, 2, 4, 8)}
_TYPES |= {f"UInt{8 * size}": f"u{size}" for size in (1, 2, 4, 8)}


def _damaged(part: str) -> ValueError:
    return ValueError(f"it is cut off or damaged, in {part}")


def _from_base64(text: bytes) -> bytes:
    """An array's header may be encoded apart from its numbers, and so be padded."""
    try:
        return b"".join(binascii.a2b_base64(part + b"==") for part in text.split(b"="))
    except binascii.Error:
        raise _damaged("its base64") from None


def _inflated(compressor: str, block: memoryview, size: int) -> bytes:
    """No more than `size` bytes, and none if the block is damaged."""
    if compressor == "vtkLZ4DataCompressor":
        lz4 = require("lz4.block", "vtk", "reading VTK files that are packed with LZ4")
        try:
            return lz4.decompress(block, min(size, 255 * len(block)))
        except lz4.LZ4BlockError:
            return b""
    kinds: dict[str, Any] = dict(
        vtkZLibDataCompressor=zlib_ng.decompressobj, vtkLZMADataCompressor=lzma.LZMADecompressor
    )
    if compressor not in kinds:
        raise _damaged(f"the name of its compressor, {compressor[:40]!r}")
    try:
        unpacker = kinds[compressor]()
        data = unpacker.decompress(block, size + 1)
    except ZlibError, lzma.LZMAError:
        return b""
    return data if unpacker.eof else b""


class _Document:
    def __init__(self, data: bytes) -> None:
        if b"<VTKFile" not in data[: 2**16]:
            raise ValueError("it is not a VTK file, which would start with '# vtk' or '<VTKFile'")
        if _END not in data[-(2**16) :]:
            raise ValueError("it is cut off: it does not end with '</VTKFile>'")
        # Appended data may be raw, which is not XML.
        appended = _APPENDED.search(data)
        try:
            xml = data[: appended.start()] + _END if appended else data
            self.root = ElementTree.fromstring(xml.lstrip())
        except (ElementTree.ParseError, LookupError, ValueError) as error:
            raise _damaged(f"its XML: {error}") from None
        self.appended = (
            memoryview(data)[appended.end() : data.rfind(b"</App")] if appended else memoryview(b"")
        )
        self.raw = bool(appended and b"raw" in appended[1])
        self.offsets = [count_in(a.attrib["offset"]) for a in self.root.iterfind(".//*[@offset]")]
        self.order = ">" if self.root.get("byte_order") == "BigEndian" else "<"
        self.size = np.dtype(
            self.order + ("u8" if "64" in self.root.get("header_type", "") else "u4")
        )

    def _stored(self, array: Element) -> memoryview:
        """Its header and its bytes, which may be packed."""
        if array.get("format") != "appended":
            return memoryview(_from_base64(_text(array)))
        start = count_in(array.get("offset", ""))
        stored = self.appended[start : min((n for n in self.offsets if n > start), default=None)]
        return stored if self.raw else memoryview(_from_base64(bytes(stored)))

    def _sizes(self, stored: memoryview, count: int) -> list[int]:
        if count * self.size.itemsize > len(stored):
            raise _damaged("the header of an array")
        return np.frombuffer(stored, self.size, count).tolist()

    def _bytes(self, array: Element) -> memoryview | bytes:
        stored = self._stored(array)
        if not (compressor := self.root.get("compressor")):
            return stored[self.size.itemsize :][: self._sizes(stored, 1)[0]]
        count, whole, last, *packed = self._sizes(stored, 3 + self._sizes(stored, 1)[0])
        starts = [*accumulate(packed, initial=(3 + count) * self.size.itemsize)]
        sizes = ([whole] * count + [last or whole])[1:]
        require_room(sum(sizes))

        def unpack(first: int, stop: int) -> list[bytes]:
            blocks = range(first, stop)
            return [
                _inflated(compressor, stored[starts[n] : starts[n + 1]], sizes[n]) for n in blocks
            ]

        parts = [part for run in parallel_for(unpack, count, grain_size(count, 16)) for part in run]
        if [*map(len, parts)] != sizes:
            raise _damaged("its packed data")
        return b"".join(parts)

    def values(self, array: Element, rows: int) -> Array:
        kind, width = array.get("type", ""), count_in(array.get("NumberOfComponents") or "1")
        if kind not in _TYPES:
            raise _damaged(f"the type of an array, {kind[:20]!r}")
        if array.get("format") == "ascii":
            values = numbers_in(_text(array).split(), "i2" if kind == "String" else _TYPES[kind])
        else:
            data, dtype = self._bytes(array), np.dtype(self.order + _TYPES[kind])
            values = np.frombuffer(data, dtype, len(data) // dtype.itemsize).astype(_TYPES[kind])
            values = np.unpackbits(values)[: rows * width] if kind == "Bit" else values
        if kind == "String":
            text = values.astype(np.uint8).tobytes().decode("utf-8", "replace")
            values = np.array(text.split("\0")[:-1], str)
        if len(values) < rows * width:
            raise cut_off(rows * width, len(values), f"values of {array.get('Name', 'Points')!r}")
        if len(values) > rows * width or not width:
            raise ValueError("it is damaged: it holds more than its header promises")
        return values if width == 1 else values.reshape(rows, width)


def _text(array: Element) -> bytes:
    """ParaView keeps notes on an array among its numbers."""
    return " ".join([array.text or "", *(note.tail or "" for note in array)]).encode()


def _joined(parts: list[Array]) -> Array:
    if len({(part.dtype.kind, part.shape[1:]) for part in parts}) > 1:
        raise _damaged("its pieces, which have unlike arrays")
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _at_step(arrays: Iterable[Element], step: int | None) -> list[Element]:
    """An array with no `TimeStep` holds for all of them."""
    return [a for a in arrays if step is None or str(step) in a.get("TimeStep", str(step)).split()]


def _particles(document: _Document, pieces: list[Element], step: int | None) -> Particles:
    positions, columns = [], dict[str, list[Array]]()
    for piece in pieces:
        if not (rows := count_in(piece.get("NumberOfPoints", ""))):
            continue
        points = _at_step(piece.iterfind("Points/DataArray"), step)
        if not points or points[0].get("NumberOfComponents") not in ("2", "3"):
            raise _damaged("its points")
        positions.append(document.values(points[0], rows))
        for array in _at_step(piece.iterfind("PointData/*"), step):
            columns.setdefault(array.get("Name", ""), []).append(document.values(array, rows))
        if str(rows) in (piece.get("NumberOfVerts"), piece.get("NumberOfCells")):
            for array in _at_step(piece.iterfind("CellData/*"), step):
                mention_cell_data(array.get("Name", ""))
    whole = {name: _joined(parts) for name, parts in columns.items()}
    return from_columns(whole, _joined(positions or [np.empty((0, 3))]))


def read_xml_vtk(source: Source) -> Frames:
    """Each time step is a frame."""
    document = _Document(source.data)
    kind = document.root.get("type", "")
    if kind not in ("PolyData", "UnstructuredGrid"):
        raise ValueError(f"it holds a {kind[:40]}, which has no particles")
    if (dataset := document.root.find(kind)) is None:
        raise _damaged(f"its {kind}")
    pieces, count = dataset.findall("Piece"), len(dataset.get("TimeValues", "").split()) or 1
    if len({array.get("TimeStep") for array in dataset.iterfind(".//*[@TimeStep]")}) > 1:
        return Frames(count, lambda step: _particles(document, pieces, step))
    # Where the data is not appended, VTK writes all the pieces again for each step, as step 0.
    count = 1 if len(pieces) % count else count
    each = len(pieces) // count
    return Frames(count, lambda step: _particles(document, pieces[step * each :][:each], None))
