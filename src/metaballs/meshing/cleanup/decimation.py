"""Decimation by half-edge collapse with the quadric error metric, the cheapest edge first.

The cost is Garland and Heckbert's: the squared distance to the planes that a vertex stands for.
A change of colour along the edge adds to it, so that markings keep their outlines.
The vertices that remain have not moved, so they keep their normals, colours and attributes. A
merge that would change the topology, or fold or flatten a triangle, is never made. Each round
prices every vertex on all cores, and then makes as many merges as do not touch each other.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.threads import parallel_for
from metaballs.data.meshes import MeshData
from metaballs.formulas.vectors import Vector, dot
from metaballs.meshing.cleanup.geometry import RUN, Fans, between, facing, fan, fans_of, row
from metaballs.progress import report

_XX, _XY, _XZ, _YY, _YZ, _ZZ, _X, _Y, _Z, _ONE, _TERMS = range(11)
_EVENNESS = 1e-4
"""The cost of an edge's length, which keeps triangles on a flat face from growing into slivers."""
_COLOR = 0.1
"""The same, for each unit of the squared difference between the colours at its ends."""
_THINNEST = 1e-3
"""The least height of a new triangle, for each unit of its length."""
_SHARE = 0.4
"""The share of the possible merges, from the cheapest on, that one round considers."""


class _Work(NamedTuple):
    vertices: Array
    normals: Array
    colors: Array
    quadrics: Array
    """(V, 10), each measured from its own vertex, which keeps it exact far from the origin."""
    errors: Array
    """How far the surface round each vertex may have moved."""


class Limits(NamedTuple):
    """In world units."""

    error: float = math.inf
    """How far the surface may move."""
    edge: float = math.inf
    """How long an edge may grow."""


class _Offers(NamedTuple):
    """Each vertex's best merge."""

    targets: Array
    costs: Array
    errors: Array


@inline
def _length(vector: Vector) -> float:
    return math.sqrt(dot(vector, vector))


@kernel
def _start_quadrics(start: int, stop: int, fans: Fans, work: _Work) -> None:
    for vertex in range(start, stop):
        sides, quadric = fan(fans, vertex), work.quadrics[vertex]
        for side in range(len(sides)):
            x, y, z = facing(work.vertices, vertex, sides[side, 0], sides[side, 1])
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
def _keeps_topology(fans: Fans, vertex: int, target: int) -> bool:
    ours, theirs, shared = fan(fans, vertex), fan(fans, target), 0
    for i in range(len(ours)):
        for j in range(len(theirs)):
            shared += ours[i, 0] == theirs[j, 0]
    return shared == 2 and len(ours) + len(theirs) > 6


@inline
def _shift(fans: Fans, work: _Work, longest: float, vertex: int, target: int) -> float:
    """How far this merge would move the surface, or infinity if it would spoil a triangle."""
    sides, offset = fan(fans, vertex), between(work.vertices, vertex, target)
    from_old = from_new = 0.0
    for side in range(len(sides)):
        b, c = sides[side, 0], sides[side, 1]
        if b != target and c != target:
            old, new = facing(work.vertices, vertex, b, c), facing(work.vertices, target, b, c)
            u, v = between(work.vertices, target, b), between(work.vertices, target, c)
            size, span = _length(new), max(dot(u, u), dot(v, v))
            outward = dot(new, row(work.normals, target)) + dot(new, row(work.normals, b))
            if (
                size <= _THINNEST * span
                or span > longest * longest
                or dot(old, new) < 0.2 * _length(old) * size
                or outward + dot(new, row(work.normals, c)) <= 0
            ):
                return math.inf
            from_old = max(from_old, abs(dot(old, offset)) / _length(old))
            from_new = max(from_new, abs(dot(new, offset)) / size)
    return min(from_old, from_new)


@kernel
def _price(start: int, stop: int, fans: Fans, work: _Work, limits: Limits, offers: _Offers) -> None:
    for vertex in range(start, stop):
        sides, quadric, refused = fan(fans, vertex), work.quadrics[vertex], -math.inf
        area = quadric[_XX] + quadric[_YY] + quadric[_ZZ]
        while True:  # The checks cost more than the price, so only the cheapest is checked.
            best, target = math.inf, -1
            for side in range(len(sides)):
                offset = between(work.vertices, vertex, sides[side, 0])
                change = between(work.colors, vertex, sides[side, 0])
                stretch = (_EVENNESS + _COLOR * dot(change, change)) * dot(offset, offset)
                cost = _shifted(quadric, offset)[3] + area * stretch
                if refused < cost < best:
                    best, target = cost, sides[side, 0]
            if target < 0:
                break
            error = work.errors[vertex] + _shift(fans, work, limits.edge, vertex, target)
            if error < limits.error and _keeps_topology(fans, vertex, target):
                offers.errors[vertex] = error
                break
            refused = best
        offers.targets[vertex], offers.costs[vertex] = target, best


@kernel
def _merge(
    fans: Fans, work: _Work, offers: _Offers, order: Array, most: int, touched: Array, homes: Array
) -> None:
    for vertex in order:
        target = offers.targets[vertex]
        if most == 0 or touched[vertex] or touched[target]:
            continue
        most -= 1
        homes[vertex], touched[vertex] = target, True
        for neighbor in fan(fans, vertex)[:, 0]:
            touched[neighbor] = True
            work.errors[neighbor] = max(work.errors[neighbor], offers.errors[vertex])
        ours, theirs = work.quadrics[vertex], work.quadrics[target]
        for term, amount in enumerate(_shifted(ours, between(work.vertices, vertex, target))):
            theirs[_X + term] += amount
        for term in range(_X):
            theirs[term] += ours[term]


@kernel
def _renumber(faces: Array, numbers: Array) -> int:
    """In place, dropping the faces that are left with two corners."""
    count = 0
    for face in range(len(faces)):
        a, b, c = numbers[faces[face, 0]], numbers[faces[face, 1]], numbers[faces[face, 2]]
        faces[count, 0], faces[count, 1], faces[count, 2] = a, b, c
        count += a != b and b != c and c != a
    return count


def _round(fans: Fans, work: _Work, most: int, limits: Limits) -> Array:
    """The vertex that each becomes."""
    count = len(work.vertices)
    offers = _Offers(np.empty(count, np.int32), np.empty(count), np.empty(count))
    parallel_for(
        lambda start, stop: _price(start, stop, fans, work, limits, offers), count, RUN // 8
    )
    possible = np.count_nonzero(offers.targets >= 0)
    order = offers.costs.argsort()[: math.ceil(_SHARE * possible)]
    homes = np.arange(count, dtype=np.int32)
    _merge(fans, work, offers, order, most, np.zeros(count, bool), homes)
    return homes


def decimate(mesh: MeshData, triangles: int, limits: Limits) -> tuple[Array, Array]:
    """The numbers of the vertices that remain, and the faces among them."""
    count, faces, excess = len(mesh.vertices), mesh.faces, len(mesh.faces) - triangles
    colors = np.zeros((count, 3), np.float32)
    colors[:] = 0 if mesh.colors is None else mesh.colors
    work = _Work(mesh.vertices, mesh.normals, colors, np.zeros((count, _TERMS)), np.zeros(count))
    fans, kept, faces = fans_of(faces, count), np.arange(count), faces.copy()
    parallel_for(lambda start, stop: _start_quadrics(start, stop, fans, work), count, RUN)
    while len(faces) > triangles:
        report("Decimating", excess - len(faces) + triangles, excess)
        homes = _round(fans, work, (len(faces) - triangles + 1) // 2, limits)
        stays = homes == np.arange(len(homes))
        faces = faces[: _renumber(faces, (stays.cumsum() - 1)[homes])]
        kept, work = kept[stays], _Work(*(array.compress(stays, axis=0) for array in work))
        if len(kept) >= len(homes) * (1 if triangles else 0.995):
            break
        fans = fans_of(faces, len(kept))
    return kept, faces.copy()
