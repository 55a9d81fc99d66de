"""A triangle mesh as plain arrays."""

import re
from collections.abc import Container, Sequence
from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.data.periods import Period

_UNFIT = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
"""What XML cannot hold in a name."""


class MeshData(NamedTuple):
    """The arrays are as `Mesh` describes them."""

    vertices: Array
    faces: Array
    normals: Array
    colors: Array | None
    attributes: dict[str, Array]
    cell: float = 0.0
    unit: str = "mm"
    period: Period | None = None
    rims: Array | None = None
    """A mask of the vertices where a cut or a join has left a sharp edge."""

    def part(self, kept: Array, faces: Array) -> Self:
        """With only these vertices, and these faces among them."""
        return self._replace(
            vertices=self.vertices.take(kept, axis=0),
            faces=faces,
            normals=self.normals.take(kept, axis=0),
            colors=None if self.colors is None else self.colors[kept],
            attributes={name: values[kept] for name, values in self.attributes.items()},
            rims=None if self.rims is None else self.rims[kept],
        )

    def keeping(self, stays: Array) -> Self:
        """With only the shells whose vertices are marked."""
        numbers = stays.cumsum(dtype=np.int32) - 1
        faces = self.faces.compress(stays[self.faces[:, 0]], axis=0)
        return self.part(np.flatnonzero(stays), numbers[faces])

    def moved(self, offset: Array) -> Self:
        period = self.period and self.period._replace(origin=self.period.origin + offset)
        return self._replace(vertices=self.vertices + offset, period=period)

    def turned(self, matrix: Array) -> Self:
        """By a matrix that only swaps and negates axes, so no digit changes."""
        if np.array_equal(matrix, np.eye(3)):
            return self
        order, signs = abs(matrix).argmax(axis=1), matrix.sum(axis=1).astype(np.float32)

        def turn(vectors: Array) -> Array:
            return np.multiply(vectors[:, order], signs, order="C")

        attributes = {
            name: turn(values) if _is_direction(name, values) else values
            for name, values in self.attributes.items()
        }
        return self._replace(
            vertices=turn(self.vertices), normals=turn(self.normals), attributes=attributes
        )

    def transformed(self, matrix: Array, pivot: Array) -> Self:
        """By any linear map about a point. A mirror image still faces outward."""
        covariant, least = np.linalg.inv(matrix), np.linalg.norm(matrix, -2)

        def facing(normals: Array) -> Array:
            normals = normals @ covariant
            sizes = np.linalg.norm(normals, axis=1, keepdims=True)
            return (normals / np.where(sizes, sizes, 1)).astype(np.float32)

        def carried(name: str, values: Array) -> Array:
            if not _is_direction(name, values):
                return values
            moves = name.lower() == "velocity"
            return (values @ matrix.T).astype(np.float32) if moves else facing(values)

        return self._replace(
            vertices=(self.vertices - pivot) @ matrix.T + pivot,
            faces=self.faces[:, ::-1].copy() if np.linalg.slogdet(matrix)[0] < 0 else self.faces,
            normals=facing(self.normals),
            attributes={name: carried(name, values) for name, values in self.attributes.items()},
            cell=self.cell * float(least),
            period=self.period and self.period.transformed(matrix, pivot),
        )

    def storable(self) -> Self:
        """With no attribute that is empty or byte-swapped, and no character that breaks a text."""
        attributes: dict[str, Array] = {}
        for name, values in self.attributes.items():
            if 0 not in values.shape[1:]:
                name = free_name(_UNFIT.sub("_", name) or "_", attributes)
                values = values.astype(values.dtype.newbyteorder("="), copy=False)
                attributes[name] = _encodable(values) if values.dtype.kind == "U" else values
        return self._replace(attributes=attributes)


def side_by_side(meshes: Sequence[MeshData]) -> MeshData:
    """As one, with the first's cell. It has the colours and attributes that all of them have."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)], dtype=np.int32)
    colors = [mesh.colors for mesh in meshes if mesh.colors is not None]
    names = [name for name in meshes[0].attributes if all(name in m.attributes for m in meshes)]
    rims = [np.zeros(len(m.vertices), bool) if m.rims is None else m.rims for m in meshes]
    return MeshData(
        np.concatenate([mesh.vertices for mesh in meshes]),
        np.concatenate([mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]),
        np.concatenate([mesh.normals for mesh in meshes]),
        np.concatenate(colors) if len(colors) == len(meshes) else None,
        {name: np.concatenate([mesh.attributes[name] for mesh in meshes]) for name in names},
        meshes[0].cell,
        rims=np.concatenate(rims) if any(map(np.any, rims)) else None,
    )


def _is_direction(name: str, values: Array) -> bool:
    """Whether an attribute turns with the mesh."""
    return name.lower() in ("velocity", "normal") and values.shape[1:] == (3,)


def free_name(name: str, taken: Container[str]) -> str:
    """Two names may become one as a format spells them, and neither's values may be lost."""
    while name in taken:
        name += "_"
    return name


def _encodable(words: Array) -> Array:
    """With U+FFFD for each NUL within a word, and for each byte that was never decoded."""
    words = np.ascontiguousarray(words)
    codes, lengths = words[..., None].view(np.uint32), np.strings.str_len(words)
    if codes.max(initial=0) < 0xD800 and np.count_nonzero(codes) == lengths.sum():
        return words
    within = np.arange(codes.shape[-1]) < lengths[..., None]
    unfit = within & (codes == 0) | (codes >> 11 == 0xD800 >> 11)
    return np.where(unfit, np.uint32(0xFFFD), codes).view(words.dtype)[..., 0]


def face_normals(corners: Array) -> Array:
    """For triangles (F, 3, 3): not of unit length, and 0 where there is no area."""
    u, v = (np.subtract(corners[:, i], corners[:, 0], dtype=np.float64) for i in (1, 2))
    return np.cross(u, v)
