"""Decimation by half-edge collapse with the quadric error metric, the cheapest edge first.

The cost is Garland and Heckbert's: the squared distance to the planes that a vertex stands for.
A change of colour along the edge adds to it, as does blurring a seam, so that markings keep their
outlines. A collapse is never made if it would change the topology, fold or flatten a triangle, or
make triangles cross.

Each round prices every vertex on all cores, and then makes as many collapses as do not touch each
other. The vertices that remain keep their normals, colours and attributes, and `fitting` then
gives them their best places.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.formulas.vectors import Vector, cross, dot
from metaballs.meshing.cleanup.fitting import fitted
from metaballs.meshing.cleanup.geometry import (
    RUN,
    OneRings,
    between,
    face_normal,
    faces_touching,
    find_caps,
    one_ring,
    one_rings_of,
)
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_ordered
from metaballs.meshing.cleanup.periodic import anchors, seams_of
from metaballs.progress import report

_XX, _XY, _XZ, _YY, _YZ, _ZZ, _X, _Y, _Z, _ONE, _TERMS = range(11)
_EVENNESS = 1e-4
"""The cost of an edge's length, which keeps triangles on a flat face from growing into slivers."""
_COLOR = 0.1
"""The same, for each unit of the squared difference between the colours at its ends."""
_SEAM = 0.02
"""The least squared difference of colours round a vertex that is taken for a seam."""
_BLUR = 0.5
"""The cost of the square of the area by which a seam's triangles grow."""
_THINNEST = 1e-3
"""The least height of a new triangle, for each unit of its length, unless it replaces a thinner."""
_SHARE = 0.4
"""The share of the possible collapses, from the cheapest on, that one round considers."""
_FEW = 0.015
"""With no count to reach, it stops once only this share of the vertices could still collapse."""


class _Work(NamedTuple):
    vertices: Array
    normals: Array
    colors: Array
    quadrics: Array
    """(V, 10), each measured from its own vertex, which keeps it exact far from the origin."""
    errors: Array
    """How far the surface round each vertex may have moved."""
    refused: Array
    """The cost of each vertex's last collapse that made triangles cross. Only dearer ones count."""
    stuck: Array
    """Whether each was found to have no collapse. It stays so until a neighbour collapses."""
    sides: Array
    """Those of a box that each vertex lies on, then a bit for a periodic rim. It leaves none."""


class _Collapses(NamedTuple):
    """Each vertex's best collapse."""

    targets: Array
    costs: Array
    errors: Array


@inline
def _length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@kernel
def _start_quadrics(start: int, stop: int, rings: OneRings, work: _Work) -> None:
    for vertex in range(start, stop):
        sides, quadric = one_ring(rings, vertex), work.quadrics[vertex]
        for side in range(len(sides)):
            x, y, z = face_normal(work.vertices, vertex, sides[side, 0], sides[side, 1])
            size = _length((x, y, z))
            for term, product in enumerate((x * x, x * y, x * z, y * y, y * z, z * z)):
                quadric[term] += product / size


@inline
def _shifted(quadric: Array, offset: Vector) -> tuple[float, float, float, float]:
    """A quadric's last four terms, were it measured from this offset. The last is its value."""
    linear = quadric[_X], quadric[_Y], quadric[_Z]
    x = dot((quadric[_XX], quadric[_XY], quadric[_XZ]), offset) + linear[0]
    y = dot((quadric[_XY], quadric[_YY], quadric[_YZ]), offset) + linear[1]
    z = dot((quadric[_XZ], quadric[_YZ], quadric[_ZZ]), offset) + linear[2]
    return x, y, z, dot((x, y, z), offset) + dot(linear, offset) + quadric[_ONE]


@inline
def _keeps_topology(rings: OneRings, vertex: int, target: int) -> bool:
    ours, theirs, shared = one_ring(rings, vertex), one_ring(rings, target), 0
    for i in range(len(ours)):
        for j in range(len(theirs)):
            shared += ours[i, 0] == theirs[j, 0]
    return shared == 2 and len(ours) + len(theirs) > 6


@inline
def _least_height(vertices: Array, vertex: int, sides: Array) -> float:
    """Of the triangles round a vertex."""
    least = math.inf
    for side in range(len(sides)):
        u, v = between(vertices, vertex, sides[side, 0]), between(vertices, vertex, sides[side, 1])
        least = min(least, _length(cross(u, v)) / math.sqrt(max(dot(u, u), dot(v, v))))
    return least


@inline
def _shift(rings: OneRings, work: _Work, vertex: int, target: int, most: float) -> float:
    """How far this collapse would move the surface: infinity if too far, or it spoils a face."""
    sides, offset = one_ring(rings, vertex), between(work.vertices, vertex, target)
    from_old = from_new = 0.0
    for side in range(len(sides)):
        b, c = sides[side, 0], sides[side, 1]
        if b != target and c != target:
            old, new = (
                face_normal(work.vertices, vertex, b, c),
                face_normal(work.vertices, target, b, c),
            )
            u, v = between(work.vertices, target, b), between(work.vertices, target, c)
            size, span = _length(new), max(dot(u, u), dot(v, v))
            outward = dot(new, vector_of(work.normals, target)) + dot(
                new, vector_of(work.normals, b)
            )
            thin = size <= _THINNEST * span
            if (
                (thin and size < math.sqrt(span) * _least_height(work.vertices, vertex, sides))
                or dot(old, new) < 0.2 * _length(old) * size
                or outward + dot(new, vector_of(work.normals, c)) <= 0
            ):
                return math.inf
            from_old = max(from_old, abs(dot(old, offset)) / _length(old))
            from_new = max(from_new, abs(dot(new, offset)) / size)
            if min(from_old, from_new) > most:
                return math.inf
    return min(from_old, from_new)


@inline
def _contrast(colors: Array, a: int, b: int) -> float:
    return dot(between(colors, a, b), between(colors, a, b))


@inline
def _blended(work: _Work, a: int, b: int, c: int) -> float:
    """A triangle's area, times the contrast of its first corner with the others."""
    contrast = max(_contrast(work.colors, a, b), _contrast(work.colors, a, c))
    return contrast * _length(face_normal(work.vertices, a, b, c)) / 2


@inline
def _blur(work: _Work, vertex: int, target: int, sides: Array) -> float:
    """How much this collapse adds to the area over which colours blend.

    A seam is sharp only while the triangles across it are thin, however short the edge that goes.
    """
    added = 0.0
    for side in range(len(sides)):
        b, c = sides[side, 0], sides[side, 1]
        added += _blended(work, target, b, c) - _blended(work, vertex, b, c)
    return max(added, 0.0)


@kernel
def _find_collapses(
    start: int, stop: int, rings: OneRings, work: _Work, most_error: float, collapses: _Collapses
) -> None:
    for vertex in range(start, stop):
        sides, quadric, refused = (
            one_ring(rings, vertex),
            work.quadrics[vertex],
            work.refused[vertex],
        )
        area = quadric[_XX] + quadric[_YY] + quadric[_ZZ]
        best, target, on_seam = math.inf, -1, False
        for side in range(0 if work.stuck[vertex] else len(sides)):
            on_seam |= _contrast(work.colors, vertex, sides[side, 0]) > _SEAM
        while not work.stuck[vertex]:  # The checks cost most, so only the cheapest is checked.
            best, target = math.inf, -1
            for side in range(len(sides)):
                offset = between(work.vertices, vertex, sides[side, 0])
                span, stretch = (
                    dot(offset, offset),
                    _EVENNESS + _COLOR * _contrast(work.colors, vertex, sides[side, 0]),
                )
                cost, blur = _shifted(quadric, offset)[3] + area * stretch * span, 0.0
                if on_seam and cost < best:
                    blur = _blur(work, vertex, sides[side, 0], sides)
                    cost += _BLUR * blur * blur
                if refused < cost < best and blur * blur <= most_error * most_error * span:
                    best, target = cost, sides[side, 0]
            if target < 0:
                work.stuck[vertex] = True
                break
            error = work.errors[vertex]
            error += _shift(rings, work, vertex, target, most_error - error)
            stays = work.sides[vertex] & work.sides[target] == work.sides[vertex]
            if stays and error < most_error and _keeps_topology(rings, vertex, target):
                collapses.errors[vertex] = error
                break
            refused = best
        collapses.targets[vertex], collapses.costs[vertex] = target, best


@kernel
def _choose(
    rings: OneRings, targets: Array, order: Array, most: int, touched: Array, homes: Array
) -> None:
    """Collapses that share no triangle, in this order. `homes` gets what each vertex becomes."""
    for vertex in order:
        if most and not touched[vertex] and not touched[targets[vertex]]:
            homes[vertex], touched[vertex], most = targets[vertex], True, most - 1
            for neighbor in one_ring(rings, vertex)[:, 0]:
                touched[neighbor] = True


@kernel
def _collapse_faces(faces: Array, homes: Array, out: Array, causes: Array) -> int:
    """Return how many are left. `causes` gets the vertex that each has lost, or -1."""
    count = 0
    for face in range(len(faces)):
        i, j, k = vector_of(faces, face)
        a, b, c = homes[unsigned(i)], homes[unsigned(j)], homes[unsigned(k)]
        out[count, 0], out[count, 1], out[count, 2] = a, b, c
        causes[count] = i if a != i else j if b != j else k if c != k else -1
        count += a != b and b != c and c != a
    return count


def _uncrossed(faces: Array, work: _Work, costs: Array, homes: Array) -> Array:
    """The faces after the collapses. Those that make faces cross are taken out of `homes`."""
    out, causes = np.empty_like(faces), np.empty(len(faces), np.int32)
    undone = None
    while True:
        count = _collapse_faces(faces, homes, out, causes)
        trial, cause = out[:count], causes[:count]
        changed = cause >= 0 if undone is None else faces_touching(trial, undone)
        crossing = crossing_faces(work.vertices, trial, one_rings_of(trial, len(homes)), changed)
        if not len(guilty := cause[crossing & (cause >= 0)]):
            return trial
        undone = np.zeros(len(homes), bool)
        undone[guilty], homes[guilty], work.refused[guilty] = True, guilty, costs[guilty]


@kernel
def _absorb(rings: OneRings, work: _Work, errors: Array, homes: Array) -> None:
    """Hand each collapsed vertex's quadric to its new home, and its error to its neighbours."""
    for vertex in range(len(homes)):
        target = homes[vertex]
        if target == vertex:
            continue
        for neighbor in one_ring(rings, vertex)[:, 0]:
            work.errors[neighbor] = max(work.errors[neighbor], errors[vertex])
            work.stuck[neighbor] = False
        ours, theirs = work.quadrics[vertex], work.quadrics[target]
        for term, amount in enumerate(_shifted(ours, between(work.vertices, vertex, target))):
            theirs[_X + term] += amount
        for term in range(_X):
            theirs[term] += ours[term]


def _round(faces: Array, work: _Work, most: int, most_error: float) -> tuple[Array, Array, int]:
    """The new faces, the vertex that each vertex becomes, and how many could have collapsed."""
    count, rings = len(work.vertices), one_rings_of(faces, len(work.vertices))
    collapses = _Collapses(np.empty(count, np.int32), np.empty(count), np.empty(count))
    parallel_for(
        lambda start, stop: _find_collapses(start, stop, rings, work, most_error, collapses),
        count,
        RUN // 8,
    )
    possible = int(np.count_nonzero(collapses.targets >= 0))
    order = collapses.costs.argsort()[: math.ceil(_SHARE * possible)]
    homes = np.arange(count, dtype=np.int32)
    _choose(rings, collapses.targets, order, most, np.zeros(count, bool), homes)
    faces = _uncrossed(faces, work, collapses.costs, homes)
    _absorb(rings, work, collapses.errors, homes)
    return faces, homes, possible


def _start(mesh: MeshData, sides: Array) -> _Work:
    count = len(mesh.vertices)
    colors, rings = np.zeros((count, 3), np.float32), one_rings_of(mesh.faces, count)
    colors[:] = 0 if mesh.colors is None else mesh.colors
    totals = np.zeros((count, _TERMS)), np.zeros(count), np.full(count, -np.inf)
    work = _Work(mesh.vertices, mesh.normals, colors, *totals, np.zeros(count, bool), sides)
    if mesh.period:
        seams = seams_of(mesh, mesh.period)
        work.sides[:] = seams.sides | seams.rims.view(np.uint8) << 6
        work.refused[anchors(mesh, mesh.period, seams)] = np.inf
    parallel_for(lambda start, stop: _start_quadrics(start, stop, rings, work), count, RUN)
    return work


def decimate(mesh: MeshData, triangles: int, most_error: float) -> MeshData:
    """With at most so many triangles, if the error and the topology allow."""
    if (excess := len(mesh.faces) - triangles) <= 0:
        return mesh
    sides, box = find_caps(mesh.vertices, mesh.faces)
    work, faces = _start(mesh, sides), morton_ordered(mesh.vertices, mesh.faces)
    kept, history = np.arange(len(mesh.vertices)), []
    while len(faces) > triangles:
        report("Decimating", excess - len(faces) + triangles, excess)
        faces, homes, possible = _round(faces, work, (len(faces) - triangles + 1) // 2, most_error)
        stays = homes == np.arange(len(homes))
        history.append(numbers := (stays.cumsum(dtype=np.int32) - 1)[homes])
        faces, kept = numbers.take(faces), kept[stays]
        work = _Work(*(array.compress(stays, axis=0) for array in work))
        if possible <= (0 if triangles else _FEW * len(kept)):
            break
    light, homes = mesh.part(kept, faces), reduce(np.take, reversed(history))
    farthest = np.where(work.sides * bool(mesh.period), 0, most_error - work.errors)
    return light._replace(vertices=fitted(light, mesh, homes, farthest, box))
