"""The shapes of a scene file's parts. Each is checked as it is read, since kernels check nothing.

An array is stored without loss: the differences between its rows as 32-bit words, split into byte
planes, deflated, and written in base64. The checksum of the deflated stream shows any damage.
"""

import base64
import dataclasses
import zlib
from typing import Annotated, Any

import numpy as np
import pydantic

from metaballs import limits
from metaballs.arrays import Array, frozen
from metaballs.data.meshes import MeshData
from metaballs.field.arguments import checked_attributes
from metaballs.field.sdf import SignedDistance
from metaballs.field.skins import Skin
from metaballs.memory import require_memory
from metaballs.scene.storage.entries import Table, Whole, attribute_values

_FARTHEST = 2
"""A shape lies within 1 of its middle, but for rounding and the overlap of a drawing's colours."""

_Share = Annotated[float, pydantic.Field(ge=0, le=_FARTHEST)]


def _packed(array: Array) -> dict[str, Any]:
    steps = np.diff(array.view(np.int32), axis=0, prepend=np.int32(0)).astype("<i4", order="C")
    data = base64.b64encode(zlib.compress(steps.view(np.uint8).T.tobytes())).decode()
    return {"rows": len(array), "columns": array.shape[1], "data": data}


def stored(sdf: SignedDistance) -> dict[str, Any]:
    """The table that `StoredSdf` reads."""
    table: dict[str, Any] = {}
    for setting in dataclasses.fields(sdf):
        value = getattr(sdf, setting.name)
        if isinstance(value, np.ndarray):
            table[setting.name] = _packed(
                value.astype(np.int32 if setting.name == "faces" else np.float32)
            )
        elif value != setting.default:
            table[setting.name] = np.asarray(value).item()
    if isinstance(sdf, Skin):
        mesh = sdf.mesh
        table["cell"] = mesh.cell / float(sdf.extents.max())
        table |= {} if sdf.crease is None else {"crease": sdf.crease}
        table["attributes"] = {name: values.tolist() for name, values in mesh.attributes.items()}
    return table


class StoredArray(Table):
    rows: Annotated[Whole, pydantic.Field(ge=1, le=3 * limits.FACES.most)]
    columns: Annotated[Whole, pydantic.Field(ge=2, le=3)]
    data: str

    def words(self, name: str) -> Array:
        size, stream = 4 * self.rows * self.columns, zlib.decompressobj()
        require_memory(3 * size, f"reading its {name}", limits.FACES.remedy)
        try:
            data = stream.decompress(base64.b64decode(self.data), size + 1)
        except ValueError, zlib.error:
            data = b""
        if len(data) != size or not stream.eof:
            raise ValueError(
                f"{name}.data is damaged: it does not hold {self.rows:,} rows of {self.columns}"
            )
        steps = np.frombuffer(data, np.uint8).reshape(-1, self.rows).T.copy().view("<i4")
        return steps.cumsum(axis=0, dtype=np.int32)


class StoredSdf(Table):
    """By the arguments of `SignedDistance`."""

    vertices: StoredArray
    faces: StoredArray
    half_width: Annotated[float, pydantic.Field(gt=0)]
    signed: bool = True
    growth: Annotated[float, pydantic.Field(le=_FARTHEST)] = 0.0
    ring: _Share = 0.0
    half_depth: _Share = 0.0
    rounding: _Share = 0.0
    simple: bool = False
    uncrossed: Annotated[Whole, pydantic.Field(ge=0)] = 0
    colors: StoredArray | None = None
    normals: StoredArray | None = None
    cell: Annotated[float, pydantic.Field(gt=0)] | None = None
    crease: Annotated[float, pydantic.Field(gt=0, le=180)] | None = None
    attributes: dict[str, Any] = pydantic.Field(default_factory=dict)
    """These three are a skin's."""

    def _for_each(self, name: str, vertices: Array) -> Array | None:
        if (stored := getattr(self, name)) is None:
            return None
        values = stored.words(name).view(np.float32)
        if values.shape != vertices.shape or not (abs(values) <= 1.001).all():
            raise ValueError(f"{name} must have 3 numbers, none above 1, for each vertex")
        if self.faces.columns != 3 or (name == "normals" and not (self.simple or self.cell)):
            raise ValueError("colors need triangles, and normals need simple ones")
        return frozen(values)

    def _skin(
        self, vertices: Array, faces: Array, colors: Array | None, normals: Array | None
    ) -> Skin:
        if normals is None or self.cell is None:
            raise ValueError("cell, crease and attributes need triangles, a cell and normals")
        given = {name: attribute_values(name, values) for name, values in self.attributes.items()}
        attributes = {
            name: np.array(values, np.float32 if values.dtype.kind == "f" else None, order="C")
            for name, values in checked_attributes(given, len(vertices)).items()
        }
        mesh = MeshData(vertices.astype(float), faces, normals, colors, attributes, self.cell)
        return Skin(mesh, np.array([[-1.0] * 3, [1.0] * 3]), self.half_width, self.crease)

    def sdf(self) -> SignedDistance:
        limits.FACES.check("it", self.faces.rows)
        vertices, faces = (
            self.vertices.words("vertices").view(np.float32),
            self.faces.words("faces"),
        )
        if vertices.shape[1] != 3 or not (abs(vertices) <= _FARTHEST).all():
            raise ValueError("vertices must be rows of 3 numbers from -1 to 1")
        if len(strays := faces[(faces < 0) | (faces >= len(vertices))]):
            raise ValueError(f"a face has vertex {strays[0]}, but there are {len(vertices):,}")
        if faces.shape[1] == 2 and vertices[:, 2].any():
            raise ValueError("its faces are segments, so the z of its vertices must be 0")
        if (faces.shape[1] == 3) + bool(self.ring) + bool(self.half_depth) > 1:
            raise ValueError("it may have only one of triangles, a ring and a half_depth")
        settings: dict[str, Any] = {
            each.name: getattr(self, each.name) for each in dataclasses.fields(SignedDistance)
        }
        colors, normals = (self._for_each(name, vertices) for name in ("colors", "normals"))
        if self.model_fields_set - settings.keys():
            return self._skin(vertices, faces, colors, normals)
        settings.update(
            vertices=frozen(vertices), faces=frozen(faces), colors=colors, normals=normals
        )
        return SignedDistance(**settings)
