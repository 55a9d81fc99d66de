"""Triangles that cross, cut along one another into splinters that do not.

Each splinter then lies wholly in the solid or wholly on its surface. Neighbours need not share
their vertices, so a cut is made with a whole plane, as in a BSP tree, and no rounding can fail it.
"""

from collections.abc import Callable

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import vector_of
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import face_normals
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, normalized

type Triangle = tuple[Vector, Vector, Vector]

_TOUCHING = 5e-7
"""For coordinates up to 1 that were rounded to float32."""
_RUN = 1024
"""Triangles that are cut at once."""


@inline
def _triangle(corners: Array, n: int) -> Triangle:
    return vector_of(corners[n], 0), vector_of(corners[n], 1), vector_of(corners[n], 2)


@inline
def _normal(corners: Triangle) -> Vector:
    return normalized(cross(minus(corners[1], corners[0]), minus(corners[2], corners[0])))


@inline
def _heights(corners: Triangle, plane: Triangle) -> Vector:
    (a, b, c), up = corners, _normal(plane)
    x, y, z = dot(minus(a, plane[0]), up), dot(minus(b, plane[0]), up), dot(minus(c, plane[0]), up)
    return x * (abs(x) > _TOUCHING), y * (abs(y) > _TOUCHING), z * (abs(z) > _TOUCHING)


@inline
def _meeting(corners: Triangle, heights: Vector, i: int, j: int) -> Vector:
    """Where the edge from i to j has the height of 0."""
    share = heights[i] / (heights[i] - heights[j]) if heights[i] else 0.0
    return madd(corners[i], minus(corners[j], corners[i]), share)


@inline
def _trace(corners: Triangle, heights: Vector, way: Vector) -> tuple[float, float]:
    """From where to where, along a direction, a triangle meets the height of 0."""
    low, high = np.inf, -np.inf
    for i in range(3):
        if heights[i] == 0 or heights[i] * heights[(i + 1) % 3] < 0:
            place = dot(_meeting(corners, heights, i, (i + 1) % 3), way)
            low, high = min(place, low), max(place, high)
    return low, high


@kernel
def _test(pieces: Array, corners: Array, ours: Array, theirs: Array, out: Array) -> None:
    """For each pair, 0 unless theirs cuts our piece. If it does, the side of our middle."""
    for n in range(len(out)):
        piece, other = _triangle(pieces, ours[n]), _triangle(corners, theirs[n])
        x, y, z = heights = _heights(piece, other)
        out[n] = 0
        if min(x, y, z) < 0 < max(x, y, z):
            way = normalized(cross(_normal(piece), _normal(other)))
            (a, b), (c, d) = _trace(piece, heights, way), _trace(other, _heights(other, piece), way)
            if min(b, d) - max(a, c) > _TOUCHING:
                out[n] = 1 if x + y + z > 0 else -1


@inline
def _is_alone(heights: Vector, i: int) -> bool:
    own, left, right = heights[i], heights[(i + 1) % 3], heights[(i + 2) % 3]
    return bool(own != 0 and own * left <= 0 and own * right <= 0)


@kernel
def _split(pieces: Array, cutters: Array, out: Array) -> None:
    """Each into a triangle on one side of its cutter's plane, and two on the other."""
    for n in range(len(pieces)):
        piece, i = _triangle(pieces, n), 0
        heights = _heights(piece, _triangle(cutters, n))
        while i < 2 and not _is_alone(heights, i):
            i += 1
        j, k = (i + 1) % 3, (i + 2) % 3
        d, e = _meeting(piece, heights, i, j), _meeting(piece, heights, i, k)
        for at, point in enumerate((piece[i], d, e, d, piece[j], piece[k], d, piece[k], e)):
            for axis in range(3):
                out[3 * n + at // 3, at % 3, axis] = point[axis]


def altitudes(corners: Array) -> Array:
    """The least of each triangle's."""
    longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max(axis=1)
    return np.linalg.norm(face_normals(corners), axis=1) / (longest + 1e-30)


def _cut(
    parents: Array, corners: Array, ours: Array, theirs: Array, depths: Callable[[Array], Array]
) -> list[tuple[Array, Array]]:
    """The pairs are of a piece and a triangle that may cross it. A piece gets one cut a turn."""
    done, pieces = [], corners[parents]
    while len(pieces):
        _test(pieces, corners, ours, theirs, sides := np.empty(len(ours), np.int8))
        # From its middle, the way across a piece can leave a body only through these triangles.
        shallow = depths(pieces) - np.bincount(ours[sides < 0], minlength=len(pieces)) < 2
        rows = np.flatnonzero((sides != 0) & shallow[ours])
        rows = rows[ours[rows].argsort(stable=True)]
        crossed, firsts, ours, counts = np.unique(ours[rows], True, True, True)
        shallow[crossed], theirs, chosen = False, theirs[rows], firsts + counts // 2
        done.append((pieces[shallow], parents[shallow]))
        _split(
            pieces[crossed], corners[theirs[chosen]], pieces := np.empty((3 * len(crossed), 3, 3))
        )
        ours = (3 * np.delete(ours, chosen) + np.arange(3)[:, None]).ravel()
        theirs, broad = np.tile(np.delete(theirs, chosen), 3), altitudes(pieces) > 4 * _TOUCHING
        pieces, parents, kept = pieces[broad], parents[crossed].repeat(3)[broad], broad[ours]
        ours, theirs = (broad.cumsum() - 1)[ours[kept]], theirs[kept]
    return done


def _meeting_boxes(corners: Array) -> Callable[[Array, Array], tuple[Array, Array]]:
    """A function from boxes' corners to pairs of a box and a triangle whose own box it meets."""
    import shapely

    def shadows(low: Array, high: Array) -> Array:
        return shapely.box(*low[:, :2].T - _TOUCHING, *high[:, :2].T + _TOUCHING)

    tree = shapely.STRtree(shadows(corners.min(axis=1), corners.max(axis=1)))
    bottoms, tops = corners[..., 2].min(axis=1), corners[..., 2].max(axis=1)

    def pairs(low: Array, high: Array) -> tuple[Array, Array]:
        ours, theirs = tree.query(shadows(low, high))
        gaps = np.maximum(low[ours, 2] - tops[theirs], bottoms[theirs] - high[ours, 2])
        return ours[near := gaps <= 2 * _TOUCHING], theirs[near]

    return pairs


def splinters(corners: Array, depths: Callable[[Array], Array]) -> tuple[Array, Array]:
    """Of float64 triangles (N, 3, 3) within 1 of the origin, and the row that each came from.

    `depths` gives the winding number at the middles of triangles. Those that lie deep are left out.
    """
    pairs = _meeting_boxes(corners)

    def work(start: int, stop: int) -> list[tuple[Array, Array]]:
        own = corners[start:stop]
        return _cut(
            np.arange(start, stop), corners, *pairs(own.min(axis=1), own.max(axis=1)), depths
        )

    runs = parallel_for(work, len(corners), _RUN, "Cutting crossed triangles")
    pieces, parents = zip(*(turn for run in runs for turn in run), strict=True)
    return np.concatenate(pieces), np.concatenate(parents)


def uppermost(corners: Array, pieces: Array, parents: Array) -> Array:
    """For each splinter, the first triangle that it lies on. Coplanar faces then show one paint."""
    middles, firsts = pieces.mean(axis=1), parents.copy()
    ours, theirs = _meeting_boxes(corners)(middles, middles)
    ours, theirs = ours[earlier := theirs < parents[ours]], theirs[earlier]
    normals = face_normals(corners)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    offsets, up = corners[theirs] - middles[ours, None], normals[theirs]
    covered = (np.matvec(np.cross(offsets, np.roll(offsets, -1, axis=1)), up) >= 0).all(axis=1)
    covered &= abs(np.vecdot(offsets[:, 0], up)) < 2 * _TOUCHING
    covered &= np.vecdot(normals[parents[ours]], up) > 0.99
    np.minimum.at(firsts, ours[covered], theirs[covered])
    return firsts
