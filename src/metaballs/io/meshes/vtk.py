"""Meshes for ParaView: legacy VTK and its XML successor VTP, both binary, with float64 vertices.

A header and raw arrays are all that either needs, so writing them does not take the vtk library.
"""

from collections.abc import Iterable, Iterator
from html import escape
from typing import IO
from urllib.parse import quote

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import color_levels
from metaballs.data.meshes import MeshData, free_name
from metaballs.io.meshes.records import RUN

_LEGACY_TYPES = {
    "float32": "float",
    "float64": "double",
    "int8": "signed_char",
    "uint8": "unsigned_char",
    "int16": "short",
    "uint16": "unsigned_short",
    "int32": "int",
    "uint32": "unsigned_int",
    "int64": "vtktypeint64",
    "uint64": "vtktypeuint64",
}
_LONGEST_NAME = 240
"""Once it is escaped. The legacy reader has room for 255 letters, and loses the array past that."""
_XML_KINDS = {"f": "Float", "i": "Int", "u": "UInt"}


def _point_data(mesh: MeshData) -> dict[str, Array]:
    """Tables with a row for each vertex, starting with the normals and any colours."""
    tables = {"Normals": mesh.normals}
    if mesh.colors is not None:
        tables["Colors"] = color_levels(mesh.colors)
    for name, values in mesh.attributes.items():
        while len(quote(name, safe="")) > _LONGEST_NAME:
            name = name[: min(len(name) - 1, _LONGEST_NAME)]
        name = free_name(name, tables)
        values = values.view(np.uint8) if values.dtype == bool else values
        tables[name] = values.reshape(len(values), int(np.prod(values.shape[1:])))
    return tables


def _big_endian(table: Array) -> Iterator[memoryview]:
    for start in range(0, len(table), RUN):
        yield table[start : start + RUN].astype(table.dtype.newbyteorder(">"), order="C").data


def _polygons(faces: Array) -> Iterator[memoryview]:
    for start in range(0, len(faces), RUN):
        rows = np.full((len(faces[start : start + RUN]), 4), 3, np.int32)
        rows[:, 1:].view("V12")[:] = np.ascontiguousarray(faces[start : start + RUN]).view("V12")
        yield rows.astype(">i4").data


def _spelled(words: Array, before: int, after: int) -> Array:
    """All of them in UTF-8, each with so many NULs before it and after."""
    codes = words.reshape(-1, 1).view(np.uint32)
    kept = np.pad(codes != 0, ((0, 0), (before, after)), constant_values=True)
    letters = np.pad(codes, ((0, 0), (before, after)))[kept].astype("<u4")
    return np.frombuffer(bytearray(letters.tobytes().decode("utf-32-le"), "utf-8"), np.uint8)


def _counted(words: Array) -> Iterator[memoryview]:
    """Each word after its length, whose top two bits say that it takes four bytes."""
    text = _spelled(words, 4, 0)
    blanks = np.flatnonzero(text == 0)
    lengths = np.diff(blanks[::4], append=len(text)) - 4
    text[blanks] = (1 << 30 | lengths).astype(">u4").view(np.uint8)
    yield text.data


def write_vtk(mesh: MeshData, stream: IO[bytes]) -> None:
    def section(title: str, data: Iterable[bytes | memoryview] = ()) -> None:
        stream.write(f"\n{title}\n".encode())
        stream.writelines(data)

    count, tables = len(mesh.vertices), _point_data(mesh)
    stream.write(b"# vtk DataFile Version 4.2\nmetaballs\nBINARY\nDATASET POLYDATA")
    section(f"POINTS {count} double", _big_endian(mesh.vertices))
    if not count:
        return
    section(f"POLYGONS {len(mesh.faces)} {4 * len(mesh.faces)}", _polygons(mesh.faces))
    section(f"POINT_DATA {count}\nNORMALS Normals float", _big_endian(tables.pop("Normals")))
    if mesh.colors is not None:
        section("COLOR_SCALARS Colors 3", _big_endian(tables.pop("Colors")))
    if tables:
        section(f"FIELD attributes {len(tables)}")
    for name, table in tables.items():
        title = f"{quote(name, safe='')} {table.shape[1]} {count}"
        if table.dtype.kind == "U":
            section(f"{title} string", _counted(table))
        else:
            section(f"{title} {_LEGACY_TYPES[table.dtype.name]}", _big_endian(table))
    stream.write(b"\n")


def write_vtp(mesh: MeshData, stream: IO[bytes]) -> None:
    blocks: list[Array] = []

    def element(name: str, table: Array) -> str:
        if table.dtype.kind == "U":
            tag, kind, data = "Array", "String", _spelled(table, 0, 1)
        else:
            kind = f"{_XML_KINDS[table.dtype.kind]}{8 * table.itemsize}"
            tag, data = "DataArray", np.ascontiguousarray(table, table.dtype.newbyteorder("<"))
        offset = sum(block.nbytes for block in blocks)
        blocks.extend([np.array([data.nbytes], "<u8"), data])
        return (
            f'<{tag} type="{kind}" Name="{escape(name)}" NumberOfComponents="{table.shape[1]}"'
            f' format="appended" offset="{offset}"/>'
        )

    ends = np.arange(3, mesh.faces.size + 1, 3, dtype=np.int32)
    colors = "" if mesh.colors is None else ' Scalars="Colors"'
    lines = [
        '<VTKFile type="PolyData" version="1.0" byte_order="LittleEndian" header_type="UInt64">',
        f'<PolyData><Piece NumberOfPoints="{len(mesh.vertices)}" NumberOfPolys="{len(ends)}">',
        f'<PointData Normals="Normals"{colors}>',
        *(element(name, table) for name, table in _point_data(mesh).items()),
        "</PointData><Points>",
        element("Points", mesh.vertices),
        "</Points><Polys>",
        element("connectivity", mesh.faces.reshape(-1, 1)),
        element("offsets", ends[:, None]),
        "</Polys></Piece></PolyData>",
        '<AppendedData encoding="raw">_',
    ]
    stream.write("\n".join(lines).encode())
    stream.writelines(block.data for block in blocks)
    stream.write(b"\n</AppendedData></VTKFile>\n")
