"""3MF, the slicers' format: a zip of XML that names its unit and has a colour for each vertex.

Colours are a `colorgroup` of the materials extension, which a reader is free to pass over.
"""

from collections.abc import Iterator
from typing import IO

import numpy as np

from metaballs.colors import color_codes
from metaballs.data.meshes import MeshData
from metaballs.io.meshes.float32 import require_float32
from metaballs.io.meshes.number_text import Piece, pieces_of
from metaballs.io.meshes.zipping import write_zip

UNIT_NAMES = {"um": "micron", "mm": "millimeter", "cm": "centimeter", "m": "meter", "in": "inch"}
_MODEL = "3D/3dmodel.model"
_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_SCHEMAS = "http://schemas.microsoft.com/3dmanufacturing"
_INDEXES = {
    "[Content_Types].xml": f"""{_XML}<Types xmlns="{_PACKAGE}/content-types">
<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
<Default Extension="model" ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/>
</Types>""",
    "_rels/.rels": f"""{_XML}<Relationships xmlns="{_PACKAGE}/relationships">
<Relationship Id="model" Target="/{_MODEL}" Type="{_SCHEMAS}/2013/01/3dmodel"/>
</Relationships>""",
}
_FARTHEST = 1e9
"""The 3MF Consortium's reader refuses any larger coordinate."""
_LONGEST_ROW = 128
"""In bytes, for a vertex with its colour or for a triangle."""


def _object(mesh: MeshData) -> Iterator[Piece | bytes]:
    points = require_float32(mesh.vertices, mesh.faces, "Readers of 3MF hold")
    if (farthest := abs(points).max()) > _FARTHEST:
        raise ValueError(
            f"3MF holds coordinates up to {_FARTHEST:g}, and this mesh has one of {farthest:g};"
            " save it as PLY, or make it smaller"
        )
    painted, triangle, rows = b"", b'<triangle v1="{}" v2="{}" v3="{}"', mesh.faces
    if mesh.colors is not None:
        palette, numbers = np.unique(color_codes(mesh.colors), return_inverse=True)
        colors = b'<m:color color="#%06X"/>\n' * len(palette) % tuple(palette.tolist())
        yield b'<m:colorgroup id="2">\n%b</m:colorgroup>\n' % colors
        painted = b' pid="2" pindex="0"'
        if len(palette) > 1:
            triangle += b' pid="2" p1="{}" p2="{}" p3="{}"'
            rows = np.hstack([rows, numbers.astype(np.int32).take(rows)])
    yield b'<object id="1" type="model"%s><mesh>\n<vertices>\n' % painted
    yield from pieces_of(b'<vertex x="{}" y="{}" z="{}"/>\n', points)
    yield b"</vertices>\n<triangles>\n"
    yield from pieces_of(triangle + b"/>\n", rows)
    yield b"</triangles>\n</mesh></object>\n"


def _model(mesh: MeshData) -> Iterator[Piece | bytes]:
    yield (
        f'{_XML}<model unit="{UNIT_NAMES[mesh.unit]}" xmlns="{_SCHEMAS}/core/2015/02"'
        f' xmlns:m="{_SCHEMAS}/material/2015/02">\n'
        '<metadata name="Application">metaballs</metadata>\n<resources>\n'
    ).encode()
    if len(mesh.faces):
        yield from _object(mesh)
    item = b'<item objectid="1"/>' if len(mesh.faces) else b""
    yield b"</resources>\n<build>%s</build>\n</model>\n" % item


def write_3mf(mesh: MeshData, stream: IO[bytes]) -> None:
    indexes = {name: [text.encode()] for name, text in _INDEXES.items()}
    most = _LONGEST_ROW * (len(mesh.vertices) + len(mesh.faces))
    write_zip({**indexes, _MODEL: list(_model(mesh))}, most, stream)
