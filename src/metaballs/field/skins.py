"""Skins: parts that are meshes already, with a normal, a colour and attributes at each vertex.

A molecule's surface and a scan are skins. One that stands alone needs no meshing, and rays meet its
triangles directly.
"""

import copy
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from metaballs import limits
from metaballs.arrays import Array, frozen
from metaballs.colors import DEFAULT_COLOR
from metaballs.data.meshes import MeshData
from metaballs.field.base import FieldBase
from metaballs.field.sdf import Remeshable, SignedDistance

EVERYWHERE = frozen(np.full((2, 3), np.inf) * [[-1], [1]])


class Skin(SignedDistance):
    """Its triangles are made when they are first needed."""

    source: MeshData | Remeshable
    box: Array
    """(2, 3): round it, in the coordinates of its source."""
    center: Array
    extents: Array
    crease: float | None
    """Faces that meet at more degrees than this are shaded apart."""
    simple = is_painted = True
    facet_size = 0.0
    mean_color = frozen(np.array(DEFAULT_COLOR))
    """Its own is not known until it is meshed."""

    def __init__(
        self, source: MeshData | Remeshable, box: Array, half_width: float, crease: float | None
    ) -> None:
        center, extents = box.mean(axis=0), (box[1] - box[0]) / 2
        vars(self).update(source=source, box=box, half_width=half_width)
        vars(self).update(center=center, extents=extents, crease=crease)

    def __repr__(self) -> str:
        return "<Skin>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Skin, (self.source, self.box, self.half_width, self.crease)

    @property
    def dim(self) -> int:
        return 3

    @cached_property
    def mesh(self) -> MeshData:
        source = self.source
        return source.make(source.cell, EVERYWHERE) if isinstance(source, Remeshable) else source

    @cached_property
    def vertices(self) -> Array:
        return frozen(((self.mesh.vertices - self.center) / self.extents.max()).astype(np.float32))

    @cached_property
    def faces(self) -> Array:
        limits.FACES.check("the part", len(self.mesh.faces))
        return frozen(self.mesh.faces.view())

    @cached_property
    def colors(self) -> Array | None:
        return self.mesh.colors

    @cached_property
    def normals(self) -> Array:
        return self.mesh.normals


def skins_among(sdfs: Array | None) -> list[int]:
    rows = [] if sdfs is None else np.flatnonzero(sdfs).tolist()
    return [n for n in rows if isinstance(sdfs[n], Skin)]  # type: ignore[index]


def skin_rows(field: FieldBase) -> list[int]:
    return skins_among(field.sdfs)


def painted_rows(field: FieldBase) -> list[int]:
    """The skins, and the other parts whose vertices have colours or normals."""
    return [int(n) for n in np.flatnonzero(field.is_part) if field.sdfs[n].is_painted]  # type: ignore[index]


def shaded[F: FieldBase](field: F, smallest: float = 0.0) -> F:
    """The same solid, whose gradient shows no facets of its parts. With none, it is the field.

    Facets under the `smallest` size are not worth it.
    """
    if field.sdfs is None:
        return field
    sdfs, rows = field.sdfs.copy(), np.flatnonzero(field.is_part)
    for row in rows.tolist():
        if (size := sdfs[row].facet_size) and size * abs(frame_of(field, row)).max() > smallest:
            sdfs[row] = sdfs[row].shaded
    return field.replace(sdfs=sdfs) if (sdfs[rows] != field.sdfs[rows]).any() else field  # type: ignore[return-value]


def vertex_colors(field: FieldBase, row: int, own: Array | None, count: int) -> Array | None:
    """A colour that a part's ball has been given replaces those of its vertices."""
    assert field.sdfs is not None
    if field.colors is None:
        return own
    usual, color = (DEFAULT_COLOR, field.sdfs[row].mean_color), field.colors[row]
    if own is not None and np.isclose(usual, color, 0, 1e-6).all(axis=1).any():
        return own
    return np.full((count, 3), color, np.float32)


def frame_of(field: FieldBase, row: int) -> Array:
    """The matrix that takes a part's own coordinates to offsets from its centre."""
    assert field.axes is not None
    assert field.extents is not None
    return field.axes[row] * field.extents[row].max()


def placed(
    field: FieldBase,
    row: int,
    cell: float | None = None,
    box: Array = EVERYWHERE,
    afresh: bool = False,
) -> MeshData:
    """A skin's mesh where the field has it. Only one made `afresh` heeds `cell` and `box`."""
    assert field.sdfs is not None
    skin, center = field.sdfs[row], field.centers[row]
    matrix = frame_of(field, row) / skin.extents.max()
    if not afresh:
        mesh = skin.mesh
    else:
        scale = np.linalg.norm(matrix, 2)
        box = box / scale + (skin.center - center / scale)
        mesh = skin.source.make(skin.source.cell if cell is None else cell / scale, box)
    if not np.array_equal(matrix, np.eye(3)):
        mesh = mesh.transformed(matrix, skin.center)
    if not np.array_equal(center, skin.center):
        mesh = mesh.moved(center - skin.center)

    def spread(values: Array) -> Array:
        kind = np.float32 if values.dtype.kind == "f" else values.dtype
        return np.full((len(mesh.vertices), *values.shape[1:]), values[row], kind)

    colors = vertex_colors(field, row, mesh.colors, len(mesh.vertices))
    lacking = {k: spread(v) for k, v in field.attributes.items() if k not in mesh.attributes}
    return mesh._replace(colors=colors, attributes=mesh.attributes | lacking)


def lone_sdf(field: FieldBase) -> SignedDistance | None:
    """The shape of its one part, if the field's solid is just what that one's faces enclose."""
    if len(field) != 1 or field.sdfs is None:
        return None
    sdf = field.sdfs[0]
    plain = sdf.signed and not (sdf.growth or sdf.ring or sdf.half_depth)
    return sdf if plain and field.strengths[0] == field.threshold and field.radii[0] > 0 else None


def is_lone_part(field: FieldBase) -> bool:
    """Whether the field's surface is just the faces of one part."""
    return bool((sdf := lone_sdf(field)) and sdf.simple)


def is_lone_skin(field: FieldBase) -> bool:
    return is_lone_part(field) and bool(skin_rows(field))


def own_faces(field: FieldBase) -> tuple[Array, Array]:
    """The vertices and faces of a lone part, where the field has them."""
    assert field.sdfs is not None
    sdf, frame = field.sdfs[0], frame_of(field, 0)
    faces = sdf.faces[:, ::-1] if np.linalg.det(frame) < 0 else sdf.faces
    return sdf.vertices[:, : field.dim].astype(np.float64) @ frame.T + field.centers[0], faces


def own_colors(field: FieldBase, count: int) -> Array | None:
    """Those of a lone 3D part's vertices, of which there are so many."""
    assert field.sdfs is not None
    return vertex_colors(field, 0, field.sdfs[0].colors, count)


def own_normals(field: FieldBase) -> Array | None:
    assert field.sdfs is not None
    if (normals := field.sdfs[0].normals) is None:
        return None
    normals = normals @ np.linalg.inv(frame_of(field, 0))
    return np.asarray(normals / np.linalg.norm(normals, axis=1, keepdims=True), np.float32)


def lone_surface(field: FieldBase) -> MeshData | None:
    """The triangles of a lone 3D part. Their normals are 0 unless it has its own."""
    if field.dim != 3 or not is_lone_part(field):
        return None
    if skin_rows(field):
        return mesh if len((mesh := placed(field, 0)).faces) else None
    vertices, faces = own_faces(field)
    normals = own_normals(field)
    normals = np.zeros(vertices.shape, np.float32) if normals is None else normals
    return MeshData(vertices, faces, normals, own_colors(field, len(vertices)), {})


def own_mesh(field: FieldBase, cell: float | None, box: Array) -> MeshData | None:
    """That of a lone skin, if it can give one at this cell and within this box."""
    if not is_lone_skin(field):
        return None
    assert field.sdfs is not None
    frame, bounded = frame_of(field, 0), np.isfinite(box).any()
    remeshable = isinstance((skin := field.sdfs[0]).source, Remeshable)
    if (cell is not None or bounded) and not remeshable:
        return None
    if bounded and not np.array_equal(frame, abs(frame[0, 0]) * np.eye(3)):
        return None
    # A mesh's arrays can be written to, so the caller must not get those that the skin keeps.
    if cell is None and not bounded and ("mesh" in vars(skin) or not remeshable):
        return copy.deepcopy(placed(field, 0))
    return placed(field, 0, cell, box, afresh=True)


def is_periodic(field: FieldBase) -> bool:
    """Whether it is just a solid that is cut to a periodic box."""
    if not is_lone_skin(field):
        return False
    assert field.sdfs is not None
    return isinstance(source := field.sdfs[0].source, Remeshable) and source.periodic


def cell_of(field: FieldBase, row: int) -> float:
    """That of a skin's own mesh, where the field has it."""
    assert field.sdfs is not None
    skin = field.sdfs[row]
    return float(skin.source.cell * np.linalg.norm(frame_of(field, row), -2) / skin.extents.max())


def at_cell(field: FieldBase, row: int, cell: float) -> Skin:
    """This skin, with a cell no larger than this if it can be meshed afresh."""
    assert field.sdfs is not None
    skin: Skin = field.sdfs[row]
    cell /= np.linalg.norm(frame_of(field, row), 2) / skin.extents.max()
    if isinstance(source := skin.source, Remeshable) and cell < 0.999 * source.cell:
        return Skin(source._replace(cell=float(cell)), skin.box, skin.half_width, skin.crease)
    return skin


def refined(field: FieldBase, tolerance: float) -> Array:
    """Its `sdfs`, where each skin that can be is fine enough for its facets not to count."""
    assert field.sdfs is not None
    sdfs = field.sdfs.copy()
    for row in skin_rows(field):
        # The sag of a chord across a cell, on a curve of its ball's radius, is half the tolerance.
        sdfs[row] = at_cell(field, row, np.sqrt(4 / 3 * tolerance * field.radii[row]))
    return sdfs


class Paints(NamedTuple):
    """A row for each ball, and then one for each vertex of each painted part."""

    colors: Array | None
    attributes: Mapping[str, Array]


def _vertex_paints(field: FieldBase, row: int) -> tuple[int, Paints]:
    """With their count."""
    assert field.sdfs is not None
    if isinstance(sdf := field.sdfs[row], Skin):
        mesh = placed(field, row)
        return len(mesh.vertices), Paints(mesh.colors, mesh.attributes)
    count = sdf.painted_vertices
    attributes = {name: values[[row] * count] for name, values in field.attributes.items()}
    return count, Paints(vertex_colors(field, row, sdf.packed_colors, count), attributes)


def paints_of(field: FieldBase) -> Paints:
    """Rows that lack a colour or an attribute get the usual colour, and 0 or empty text."""
    own = Paints(field.colors, field.attributes)
    if not (rows := painted_rows(field)):
        return own
    counts, owners = zip((len(field), own), *(_vertex_paints(field, n) for n in rows), strict=True)

    def joint(columns: list[Array | None], usual: Callable[[Array], Any]) -> Array | None:
        like = next((column for column in columns if column is not None), None)
        if like is None:
            return None
        return np.concatenate(
            [
                np.full((count, *like.shape[1:]), usual(like), like.dtype) if c is None else c
                for count, c in zip(counts, columns, strict=True)
            ]
        )

    names = dict.fromkeys(name for owner in owners for name in owner.attributes)
    attributes: dict[str, Any] = {
        name: joint([o.attributes.get(name) for o in owners], lambda like: like.dtype.type())
        for name in names
    }
    return Paints(joint([owner.colors for owner in owners], lambda _: DEFAULT_COLOR), attributes)
