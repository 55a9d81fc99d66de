"""The shape of a part: triangles or segments, what is made of them, and their BVH."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from metaballs import limits
from metaballs.arrays import Array, bounding_box, frozen
from metaballs.blocks import sdfs as columns
from metaballs.blocks.sdfs import QUERY, Sdfs, find_distances, find_windings
from metaballs.blocks.wide_bvh.layout import ROW
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack, unsigned
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.data.components import label_components
from metaballs.data.meshes import MeshData, face_normals
from metaballs.data.splinters import altitudes, splinters, uppermost
from metaballs.field.facets import corner_normals, facet_size, stand_ins
from metaballs.field.paints import mean_color
from metaballs.field.wide_tables import aligned_rows, wide_table
from metaballs.formulas.triangles import weights_at
from metaballs.formulas.vectors import cross, dot, madd

_LEAF = 4
"""The most faces in one."""
_BESIDE = 2e-5
"""How far off a face its outside is probed."""


class Remeshable(NamedTuple):
    """A surface that can be meshed at any cell and within any bounds."""

    make: Callable[[float, Array], MeshData]
    box: Array
    """(2, 3): it holds the whole surface."""
    cell: float
    """The default."""
    periodic: bool = False


@dataclass(frozen=True, eq=False, repr=False)
class SignedDistance:
    """A shape about the origin, whose unit is half its longest side. A field's extents scale it."""

    vertices: Array
    """(V, 3) float32. z is 0 where the faces are segments."""
    faces: Array
    """int32: (F, 3) triangles that wind outward, or (F, 2) segments that turn from x to y."""
    half_width: float
    """About half of how thick it is."""
    signed: bool = True
    """Whether the faces enclose it. If not, it is only what lies within `growth` of them."""
    growth: float = 0.0
    ring: float = 0.0
    """Unless it is 0, the segments are the cross-section of a ring of this radius round z."""
    half_depth: float = 0.0
    """Unless it is 0, the segments are extruded this far up and down z."""
    rounding: float = 0.0
    """The radius of an extrusion's edges."""
    simple: bool = False
    """Whether it is known that no faces cross or lie within the solid, which makes it quicker."""
    uncrossed: int = 0
    """Where it is not simple: how many of its faces, from the first on, cross no other."""
    colors: Array | None = None
    """(V, 3) float32 sRGB, for triangles. Each point has the colour of the nearest on those."""
    normals: Array | None = None
    """(V, 3) float32, where simple triangles stand for a curved surface, and are shaded so."""

    def __repr__(self) -> str:
        return f"<SignedDistance: {len(self.faces):,} faces>"

    def __reduce__(self) -> tuple[Any, ...]:
        return SignedDistance, tuple(getattr(self, each.name) for each in fields(self))

    @property
    def dim(self) -> int:
        return 3 if self.faces.shape[1] == 3 or self.ring or self.half_depth else 2

    @cached_property
    def packed(self) -> Sdfs:
        return self._sorted[0]

    @cached_property
    def _sorted(self) -> tuple[Sdfs, Array]:
        """With the order of its faces."""
        vertices, corners, clear, colors, _ = self._splintered
        spans, boxes, faces, order = _binary(vertices, corners)
        clear = clear[order]
        if self.overlaps:
            splintered = order >= (len(corners) + len(self.faces)) // 2
            faces[:, columns.ROLE] = _roles(_for_windings(spans, boxes, faces), clear, splintered)
            clear &= faces[:, columns.ROLE] != columns.BURIED
        _tell_sides(corners.take(order, axis=0), clear, np.zeros((len(vertices), 4)), faces)
        wide, nodes, skipped, span = wide_table(faces, len(boxes) // 2)
        spans[0, columns.NODES :] = nodes, skipped
        lengths = self.growth, self.ring, self.half_depth, self.rounding
        settings = np.array([(self.signed, *lengths, self.normals is not None, span)], np.float32)
        numbers, normals = np.full((len(order), 6), -1, np.int32), np.empty((0, 4), np.float32)
        if self.is_painted:
            numbers[:, :3] = numbers[:, 3:] = corners.take(order, axis=0)
        if colors is not None:
            deep = stand_ins(vertices, self.faces, colors, np.asarray(self.mean_color))
            numbers[:, 3:] = deep[numbers[:, :3]]
        if self.normals is not None:
            normals = np.insert(self.normals, 3, -1, axis=1).take(numbers[:, :3].ravel(), axis=0)
        return _laid_out(spans, settings, boxes, faces, wide.ravel(), numbers, normals), order

    @cached_property
    def facet_size(self) -> float:
        """0 where there are none to be seen."""
        plain = self.faces.shape[1] == 3 and self.normals is None
        return facet_size(self.vertices, self.faces) if plain else 0.0

    @cached_property
    def shaded(self) -> SignedDistance:
        """The same shape and BVH, with a gradient that is smooth but at creases."""
        if (table := corner_normals(self.vertices, self.faces)) is None:
            return self
        (packed, order), (vertices, corners, _, _, parents) = self._sorted, self._splintered
        more = _blended(vertices, self.faces[parents], table[parents], corners[len(self.faces) :])
        normals = np.concatenate([table, more], dtype=np.float32).take(order, axis=0).reshape(-1, 4)
        settings = packed.settings.copy()
        settings[:, columns.CURVED] = True
        packed = packed._replace(settings=frozen(settings), normals=frozen(normals))
        vars(twin := replace(self)).update(vars(self), packed=packed)
        return twin

    @property
    def is_painted(self) -> bool:
        """Whether its vertices have rows of their own in a field's paints."""
        return self.colors is not None or self.normals is not None

    @property
    def packed_colors(self) -> Array | None:
        """For the vertices as `packed` numbers them."""
        return self._splintered[3]

    @property
    def painted_vertices(self) -> int:
        return len(self._splintered[0]) * self.is_painted

    @cached_property
    def mean_color(self) -> Array | None:
        """By area. A ball of this colour leaves the vertices their own."""
        if self.colors is None:
            return None
        areas = np.linalg.norm(face_normals(self.vertices[self.faces]), axis=1).repeat(3)
        return mean_color(self.colors, np.bincount(self.faces.ravel(), areas, len(self.vertices)))

    @property
    def overlaps(self) -> bool:
        """Whether its triangles may cross, or lie within the solid that they enclose."""
        return not self.simple and self.faces.shape[1] == 3

    @cached_property
    def _splintered(self) -> tuple[Array, Array, Array, Array | None, Array]:
        """Its vertices and faces, a mask of the faces that cross no other, its colours, and the
        face that each splinter is of.

        Triangles that cross still give the winding number, but their splinters give the distance.
        Those come after them, inside out and then as they are, so that they add no winding.
        """
        vertices, faces, colors, owners = self.vertices, self.faces, self.colors, np.arange(0)
        if self.overlaps and self.uncrossed < len(faces):
            depths = partial(_depths, _for_windings(*_binary(vertices, faces)[:3]))
            crossed = np.arange(self.uncrossed, len(faces))
            if colors is not None:  # Where bodies coincide, the same one is first all over.
                bodies = label_components(faces.copy(), len(vertices)).labels
                crossed = crossed[bodies[faces[crossed, 0]].argsort(stable=True)]
            pieces, parents = splinters(whole := vertices[faces[crossed]].astype(float), depths)
            rows = len(vertices) + np.arange(3 * len(pieces), dtype=np.int32).reshape(-1, 3)
            vertices = frozen(np.vstack([vertices, pieces.reshape(-1, 3)], dtype=np.float32))
            if colors is not None:
                under = faces[crossed[uppermost(whole, pieces, parents)]]
                blends = _blended(vertices, under, colors[under], rows)
                colors = np.vstack([colors, blends.reshape(-1, 3)], dtype=np.float32)
            faces = frozen(np.vstack([faces, rows[:, [0, 2, 1]], rows]))
            owners = np.tile(crossed[parents], 2)
        uncrossed = len(faces) if self.simple else min(self.uncrossed, len(self.faces))
        return vertices, faces, np.arange(len(faces)) < uncrossed, colors, owners

    @cached_property
    def extremes(self) -> Array:
        """Points of its surface that lie farthest in many directions."""
        ways = np.indices([7] * self.dim).reshape(self.dim, -1).T - 3.0
        ways = ways[abs(ways).max(axis=1) == 3] * 3
        distances, gradients = self(ways)
        return ways - distances[:, None] * gradients

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The distances and their gradients. It is quickest if points in a row are close."""
        out = _distances(self.packed, points)
        return out[:, 3], out[:, : self.dim]


def _blended(vertices: Array, faces: Array, values: Array, within: Array) -> Array:
    """From values at the corners of faces, those at the corners of a triangle within each."""
    a, b, c = vertices[faces].transpose(1, 2, 0)[..., None].astype(float)
    weights = weights_at((a, b, c), vertices[within].transpose(2, 0, 1))  # type: ignore[arg-type]
    return np.asarray(np.einsum("cfn,fcx->fnx", weights, values))


def _laid_out(*tables: Array) -> Sdfs:
    return Sdfs._make(frozen(table.view()) for table in tables)


def _distances(sdfs: Sdfs, points: Array) -> Array:
    """Rows of a gradient and a distance."""
    out = np.zeros((len(points), 4), np.float32)
    out[:, : points.shape[1]], out[:, 3] = points, 1e18
    grain = WIDTH * grain_size(len(out) // WIDTH, 16)
    parallel_for(lambda start, stop: _query(sdfs, out[start:stop]), len(out), grain)
    return out


def _binary(vertices: Array, corners: Array) -> tuple[Array, Array, Array, Array]:
    """The spans, boxes and faces of `Sdfs` for a binary BVH, and the order of those faces."""
    leaves = 1 << max(math.ceil(math.log2(len(corners) / _LEAF)), 0)
    faces = np.zeros((len(corners), columns.FACE_COLUMNS), np.float32)
    boxes, order = np.empty((2 * leaves, 6), np.float32), np.arange(len(faces))
    _build(vertices, corners, vertices[corners].sum(axis=1), order, boxes, faces)
    return np.array([(0, leaves, 0, *corners.shape, 0, 0, 0)], np.int32), boxes, faces, order


def _for_windings(spans: Array, boxes: Array, faces: Array) -> Sdfs:
    none = faces[:0]
    return _laid_out(spans, none, boxes, faces, none.ravel(), spans[:0], none)


def _windings(sdfs: Sdfs, points: Array) -> Array:
    out, grain = np.empty(len(points), np.float32), WIDTH * grain_size(len(points) // WIDTH, 256)
    parallel_for(lambda a, b: find_windings(sdfs, 0, points[a:b], out[a:b]), len(out), grain)
    return out


def _depths(sdfs: Sdfs, corners: Array) -> Array:
    """The winding numbers just outside the middles of triangles."""
    normals = face_normals(corners)
    normals *= _BESIDE / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300)
    return _windings(sdfs, (corners.mean(axis=1) + normals).astype(np.float32))


def _buried(sdfs: Sdfs, rows: Array) -> Array:
    """Those of these triangles that have the solid outside them too, wherever they are sampled."""
    corners = sdfs.faces[:, : columns.NORMAL].reshape(-1, 3, 3)
    normals = sdfs.faces[:, columns.NORMAL : columns.INVERSES]
    for weights in np.vstack([np.full(3, 1 / 3), 0.94 * np.eye(3) + 0.02, 0.49 - 0.47 * np.eye(3)]):
        points = weights.astype(np.float32) @ corners[rows] + _BESIDE * normals[rows]
        rows = rows[_windings(sdfs, points) > 0]
    return rows


def _roles(sdfs: Sdfs, clear: Array, splintered: Array) -> Array:
    """From masks of the uncrossed triangles and of the splinters. A thin one's normal is unsure."""
    roles = np.where(clear | splintered, columns.UNSURE, columns.BURIED)
    corners = sdfs.faces[splintered, : columns.NORMAL].reshape(-1, 3, 3)
    roles[splintered] = np.where(altitudes(corners) > _BESIDE, columns.SHARP, columns.UNSURE)
    roles[_buried(sdfs, np.flatnonzero(clear | splintered))] = columns.BURIED
    return roles


@kernel
def _tell_sides(corners: Array, clear: Array, vertices: Array, faces: Array) -> None:
    """A face is smooth if, at each of its corners, all are clear and near their mean normal."""
    for face in range(len(faces)):
        for corner in corners[face]:
            for axis in range(3):
                vertices[corner, axis] += faces[face, columns.NORMAL + axis]
    for face in range(len(faces)):
        normal = (
            faces[face, columns.NORMAL],
            faces[face, columns.NORMAL + 1],
            faces[face, columns.NORMAL + 2],
        )
        for corner in corners[face]:
            mean = vertices[corner, 0], vertices[corner, 1], vertices[corner, 2]
            bent = dot(normal, mean) <= 0.75 * math.sqrt(dot(mean, mean))
            vertices[corner, 3] += bent or not clear[face]
    for face in range(len(faces)):
        if not clear[face]:
            continue
        faces[face, columns.ROLE] = columns.SMOOTH
        for corner in corners[face]:
            if vertices[corner, 3]:
                faces[face, columns.ROLE] = columns.SHARP


@kernel
def _query(sdfs: Sdfs, rows: Array) -> None:
    query = stack(QUERY, np.float32)
    for first in range(0, len(rows), WIDTH):
        for n in range(WIDTH):
            for column in range(4):
                query[column * WIDTH + n] = rows[min(first + n, len(rows) - 1), column]
        find_distances(sdfs, 0, query)
        for n in range(min(WIDTH, len(rows) - first)):
            for column in range(4):
                rows[first + n, column] = query[column * WIDTH + n]


@inline
def _select(keys: Array, order: Array, start: int, middle: int, stop: int) -> None:
    """Hoare's quickselect: no key before `middle` in the order is above any from there on."""
    low, high = start, stop - 1
    while low < high:
        pivot, i, j = keys[order[(low + high) // 2]], low, high
        while i <= j:
            while keys[unsigned(order[unsigned(i)])] < pivot:
                i += 1
            while keys[unsigned(order[unsigned(j)])] > pivot:
                j -= 1
            if i <= j:
                order[i], order[j] = order[j], order[i]
                i, j = i + 1, j - 1
        low, high = (i if middle > j else low), (j if middle < i else high)


@inline
def _lay_out(vertices: Array, corners: Array, out: Array, box: Array) -> None:
    """One face's row, and its leaf's box round it."""
    for n in range(3):
        here, there = corners[min(n, len(corners) - 1)], corners[(n + 1) % len(corners)]
        squared = 0.0
        for axis in range(3):
            out[3 * n + axis] = x = vertices[here, axis]
            box[axis], box[3 + axis] = min(box[axis], x), max(box[3 + axis], x)
            squared += (vertices[there, axis] - x) ** 2
        out[columns.INVERSES + n] = 1 / max(squared, 1e-30)
    edge = madd(
        (np.float64(out[3]), np.float64(out[4]), np.float64(out[5])), (out[0], out[1], out[2]), -1.0
    )
    other = madd(
        (np.float64(out[6]), np.float64(out[7]), np.float64(out[8])), (out[0], out[1], out[2]), -1.0
    )
    normal = cross(edge, other if len(corners) == 3 else (0.0, 0.0, 1.0))
    for axis in range(3):
        out[columns.NORMAL + axis] = normal[axis] / math.sqrt(dot(normal, normal) + 1e-90)


@kernel
def _build(
    vertices: Array, faces: Array, middles: Array, order: Array, boxes: Array, out: Array
) -> None:
    """Each node splits its faces at the median, along the axis on which they lie farthest apart."""
    leaves, first = len(boxes) // 2, 1
    for node in range(1, 2 * leaves):
        first = node if node >= 2 * first else first
        share = len(faces) / first
        start, stop = int((node - first) * share), int((node - first + 1) * share)
        box = boxes[node]
        box[:3], box[3:] = np.inf, -np.inf
        if node >= leaves:
            for at in range(start, stop):
                _lay_out(vertices, faces[order[at]], out[at], box)
            continue
        for at in range(start, stop, 1 + (stop - start) // 64):
            for axis in range(3):
                x = middles[order[at], axis]
                box[axis], box[3 + axis] = min(box[axis], x), max(box[3 + axis], x)
        x, y, z = box[3] - box[0], box[4] - box[1], box[5] - box[2]
        axis = 0 if x > max(y, z) else 1 if y > z else 2
        _select(middles[:, axis], order, start, int((node - first + 0.5) * share), stop)
    for node in range(leaves - 1, 0, -1):
        for axis in range(3):
            boxes[node, axis] = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
            boxes[node, 3 + axis] = max(boxes[2 * node, 3 + axis], boxes[2 * node + 1, 3 + axis])


def fitted(
    vertices: Array,
    faces: Array,
    half_width: float,
    *,
    signed: bool = True,
    simple: bool = True,
    uncrossed: int = 0,
    growth: float = 0.0,
    ring: float = 0.0,
    half_depth: float = 0.0,
    rounding: float = 0.0,
    colors: Array | None = None,
    normals: Array | None = None,
) -> tuple[SignedDistance, Array, Array]:
    """The shape of these faces and lengths, and the centre and the extents that put it back."""
    limits.FACES.check("the part", len(faces))
    vertices = np.pad(vertices, [(0, 0), (0, 3 - vertices.shape[1])])
    low, high = bounding_box(vertices)
    center, half = (low + high) / 2, (high - low) / 2 + max(growth, 0)
    if ring:
        half = np.array([ring + half[0], ring + half[0], half[1]])
    elif half_depth:
        half[2] = half_depth
    dim = 3 if faces.shape[1] == 3 or ring or half_depth else 2
    unit = float(half[:dim].max())
    vertices = frozen(((vertices - center) / unit).astype(np.float32))
    faces = frozen(np.array(faces, np.int32, order="C"))
    lengths = growth / unit, ring / unit, half_depth / unit, rounding / unit
    colors, normals = (
        None if rows is None else frozen(np.array(rows, np.float32)) for rows in (colors, normals)
    )
    form = vertices, faces, half_width / unit, signed, *lengths, simple, uncrossed
    shape = SignedDistance(*form, colors, normals)
    return shape, center[:dim], half[:dim]


def joined(sdfs: Sequence[SignedDistance]) -> Sdfs:
    if len(sdfs) == 1:
        return sdfs[0].packed
    spans, settings, boxes, faces = map(
        np.concatenate, zip(*(sdf.packed[:4] for sdf in sdfs), strict=True)
    )
    rows = np.array([len(sdf.packed.wide) // ROW for sdf in sdfs])
    wide = np.concatenate([sdf.packed.wide for sdf in sdfs], out=aligned_rows(rows.sum()).ravel())
    for first, counts in (
        (columns.FIRST_ROW, rows),
        (columns.FIRST_NODE, 2 * spans[:, columns.LEAVES]),
        (columns.FIRST_FACE, spans[:, columns.FACES]),
    ):
        spans[:, first] = counts.cumsum() - counts
    numbers, first = [], 0
    for sdf in sdfs:
        own = sdf.packed.vertices
        numbers.append(np.where(own < 0, own, own + first))
        first += sdf.painted_vertices
    normals = np.zeros((3 * len(faces) * settings[:, columns.CURVED].any(), 4), np.float32)
    for sdf, start in zip(sdfs, spans[:, columns.FIRST_FACE], strict=True):
        normals[3 * start :][: len(sdf.packed.normals)] = sdf.packed.normals
    return _laid_out(spans, settings, boxes, faces, wide, np.concatenate(numbers), normals)
