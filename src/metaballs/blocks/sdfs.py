"""Exact signed distances to triangles or segments, for 16 points at a time, through a BVH.

The BVH is a complete binary tree. Node n has the children 2n and 2n + 1, the root is 1, and the
leaves share the faces evenly, in order. The sign is that of the winding number, so shells may
overlap, but the nearest face usually tells it.

The nearest face is found through `wide_bvh`.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.wide_bvh.layout import ROW, WideBvh
from metaballs.blocks.wide_bvh.nearest import nearest_faces
from metaballs.blocks.wide_bvh.roughness import rough_points
from metaballs.blocks.wide_bvh.shortlists import (
    SHORTLIST,
    nearest_listed,
    nearest_segments,
    shortlist,
)
from metaballs.compute.jit import inline, kernel, subroutine
from metaballs.compute.memory import (
    gather_vector,
    load,
    stack,
    store,
    store_some,
    unsigned,
    vector_at,
    vector_of,
)
from metaballs.compute.shuffle import gather_four
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    doubles,
    floats,
    greatest,
    ints,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.formulas import distances
from metaballs.formulas.ops import Real, maximum, minimum, sqrt, where
from metaballs.formulas.vectors import Vector, choose, dot, minus, scaled, thrice

FIRST_NODE, LEAVES, FIRST_FACE, FACES, CORNERS, FIRST_ROW, NODES, SKIPPED = range(8)
"""The columns of `Sdfs.spans`. A face has 3 corners, or 2 in a plane. The rest is for `WideBvh`."""
SIGNED, GROWTH, RING, HALF_DEPTH, ROUNDING, CURVED, SPAN = range(7)
"""The columns of `Sdfs.settings`: as in `SignedDistance`, if it has normals, `WideBvh.span`."""
A, B, C, NORMAL, INVERSES, ROLE, FACE_COLUMNS = 0, 3, 6, 9, 12, 15, 16
"""Where `Sdfs.faces` has the corners, the unit normal, and 1 over each edge's squared length."""
BURIED, UNSURE, SHARP, SMOOTH = -1, 0, 1, 2
"""A face's role. One that is buried in the solid counts for the winding number alone. The others
tell which side of them is inside: never, only straight above them, or wherever they are nearest."""

QUERY = 6 * WIDTH
"""The room for a query: x, y and z, which become the gradient, and then the distance. The nearest
triangle's number comes back after those, in two halves that are exact as floats."""
_WAITING = 128
_POINTS = 3 * WIDTH
_FEW = 12
"""So few faces are quicker to try than to search."""


class Sdfs(NamedTuple):
    spans: Array
    """(S, 8) int32."""
    settings: Array
    """(S, 8) float32."""
    boxes: Array
    """(nodes, 6) float32: the low corner and the high one."""
    faces: Array
    """(faces, 16) float32."""
    wide: Array
    """float32, flat: the rows of each `WideBvh`."""
    vertices: Array
    """(faces, 6) int32: each corner's number among the vertices of painted parts, or -1, and then
    the numbers that stand in for those far from the face."""
    normals: Array
    """(3 * faces, 4) float32, if any part is curved: each corner's normal, and the least cosine
    with the gradient at which it stands for that."""


@inline
def trust_in(role: Real) -> Real:
    """A height above the nearest face tells the side if, times this, it reaches the distance."""
    return where(role == SMOOTH, 1e12, where(role == SHARP, 1.000001, 0.0))


@inline
def _faces_of(sdfs: Sdfs, sdf: int, node: int) -> range:
    """Of a leaf."""
    first, count, leaves = (
        sdfs.spans[sdf, FIRST_FACE],
        sdfs.spans[sdf, FACES],
        sdfs.spans[sdf, LEAVES],
    )
    share = np.float64(count) / leaves  # This is exact, as the leaves are a power of 2.
    return range(first + int((node - leaves) * share), first + int((node - leaves + 1) * share))


@inline
def _tree(sdfs: Sdfs, sdf: int) -> WideBvh:
    table = sdfs.wide[sdfs.spans[sdf, FIRST_ROW] * np.int64(ROW) :]
    nodes, skipped = sdfs.spans[sdf, NODES], sdfs.spans[sdf, SKIPPED]
    return WideBvh(table, nodes, skipped, sdfs.settings[sdf, SPAN])


@inline
def _put(points: Array, point: Vector) -> Lanes:
    """Return which are finite."""
    for axis in range(3):
        store(points, axis * WIDTH, point[axis])
    return dot(point, point) < np.inf


@inline
def _nearest(sdfs: Sdfs, sdf: int, point: Vector, band: Lanes, listed: Array, count: int) -> Lanes:
    """The number of the nearest face, or -1 past `band`."""
    tree, flat = _tree(sdfs, sdf), sdfs.spans[sdf, CORNERS] == 2
    if count >= 0:
        found = nearest_listed(tree, flat, point, band, listed[:count])
    else:
        points = stack(_POINTS, np.float32)
        found = nearest_faces(tree, flat, points, _put(points, point), band)
    share = np.float64(sdfs.spans[sdf, FACES]) / max(sdfs.spans[sdf, LEAVES] // 4, 1)
    face = ints(doubles(found >> 4) * share) + (found & WIDTH - 1) + sdfs.spans[sdf, FIRST_FACE]
    return where(found < 0, -1, face)


@inline
def _from_faces(sdfs: Sdfs, sdf: int, face: Lanes, point: Vector) -> tuple[Vector, Vector, Lanes]:
    """The offset from each lane's face, its normal and its role."""
    row = face * FACE_COLUMNS
    ax, ay, az, bx = gather_four(sdfs.faces, row)
    by, bz, cx, cy = gather_four(sdfs.faces, row + 4)
    cz, nx, ny, nz = gather_four(sdfs.faces, row + 8)
    first, second, third, role = gather_four(sdfs.faces, row + 12)
    a, b, c, normal = (ax, ay, az), (bx, by, bz), (cx, cy, cz), (nx, ny, nz)
    if sdfs.spans[sdf, CORNERS] == 2:
        return distances.from_segment(minus(point, a), minus(b, a), first), normal, role
    offsets = minus(point, a), minus(point, b), minus(point, c)
    edges = minus(b, a), minus(c, b), minus(a, c)
    return distances.from_triangle(offsets, edges, (first, second, third), normal), normal, role


@inline
def _winding(sdfs: Sdfs, sdf: int, point: Vector, wanted: Lanes) -> Lanes:
    flat, total = sdfs.spans[sdf, CORNERS] == 2, floats(0)
    nodes, waiting = stack(_WAITING, np.int64), 1
    nodes[0] = 1
    while waiting:
        waiting -= 1
        node = nodes[unsigned(waiting)]
        row = sdfs.spans[sdf, FIRST_NODE] + node
        low, high = vector_of(sdfs.boxes, row, 0), vector_of(sdfs.boxes, row, 3)
        meets = bits(wanted & (point[1] >= low[1]) & (point[1] <= high[1]) & (point[0] <= high[0]))
        if not (meets if flat else meets & bits((point[0] >= low[0]) & (point[2] <= high[2]))):
            continue
        if node < sdfs.spans[sdf, LEAVES]:
            nodes[unsigned(waiting)], nodes[unsigned(waiting + 1)] = 2 * node, 2 * node + 1
            waiting += 2
            continue
        for face in _faces_of(sdfs, sdf, node):
            a, b = (
                minus(point, vector_of(sdfs.faces, face, A)),
                minus(point, vector_of(sdfs.faces, face, B)),
            )
            if flat:
                total += distances.segment_winding(a, b)
            else:
                c = minus(point, vector_of(sdfs.faces, face, C))
                total += distances.triangle_winding((a, b, c), vector_of(sdfs.faces, face, NORMAL))
    return total


class _Clear(NamedTuple):
    """Spheres that no face enters. Two that overlap are on the same side."""

    point: Vector
    radius: Lanes
    inside: Lanes


@inline
def _spread(known: _Clear, ours: _Clear, sure: Lanes) -> tuple[Lanes, Lanes]:
    apart, reach = minus(ours.point, known.point), 0.99 * (ours.radius + known.radius)
    alike = ~sure & (dot(apart, apart) < reach * reach)
    return sure | alike, ours.inside | alike & known.inside


@inline
def _inside(sdfs: Sdfs, sdf: int, ours: _Clear, sure: Lanes, last: _Clear) -> Lanes:
    """For all lanes: from those that are sure, from the last query, or by the winding number."""
    point, length, inside = ours
    if bits(~sure):
        sure, inside = _spread(last, ours, sure)
    if bits(sure) and bits(~sure):
        n = lowest_bit(bits(sure & (length == greatest(where(sure, length, 0)))) | 1 << 15)
        middle = floats(lane(point[0], n)), floats(lane(point[1], n)), floats(lane(point[2], n))
        known = _Clear(middle, floats(lane(length, n)), ints(bits(inside) >> n & 1) != 0)
        sure, inside = _spread(known, _Clear(point, length, inside), sure)
    return inside | ~sure & (_winding(sdfs, sdf, point, ~sure) > 0) if bits(~sure) else inside


@inline
def _among_faces(sdfs: Sdfs, sdf: int, query: Array) -> tuple[Vector, Vector]:
    """A query's points, and the same in the plane of the faces, if those are segments."""
    point = vector_at(query, 0, WIDTH)
    if sdfs.settings[sdf, RING]:
        return point, distances.section(point, sdfs.settings[sdf, RING])
    return point, (point[0], point[1], floats(0) if sdfs.spans[sdf, CORNERS] == 2 else point[2])


@inline
def _shortlist(sdfs: Sdfs, sdf: int, queries: Array, margin: float, faces: Array) -> int:
    """For the box round all the queries."""
    if sdfs.spans[sdf, FACES] <= _FEW:
        store(faces, 0, iota() + WIDTH)  # The one twig follows the root.
        return int(sdfs.spans[sdf, FACES])
    if len(queries) == QUERY:
        return -1
    low, high, band = thrice(floats(np.inf)), thrice(floats(-np.inf)), floats(0)
    for at in range(0, len(queries), QUERY):
        x, y, z = _among_faces(sdfs, sdf, queries[at:])[1]
        low = minimum(x, low[0]), minimum(y, low[1]), minimum(z, low[2])
        high = maximum(x, high[0]), maximum(y, high[1]), maximum(z, high[2])
        band = maximum(load(queries, at + 3 * WIDTH), band)
    first = least(low[0]), least(low[1]), least(low[2])
    last = greatest(high[0]), greatest(high[1]), greatest(high[2])
    half, flat = scaled(minus(last, first), np.float32(0.5)), sdfs.spans[sdf, CORNERS] == 2
    return shortlist(
        _tree(sdfs, sdf), flat, minus(last, half), half, greatest(band) + margin, faces
    )


@inline
def _by_number(
    sdfs: Sdfs, sdf: int, point: Vector, band: Lanes, listed: Array, count: int, query: Array
) -> tuple[Vector, Vector, Lanes, Lanes]:
    """The offset from the nearest face, its normal, the distance and the trusted height."""
    face = _nearest(sdfs, sdf, point, band, listed, count)
    store(query, 4 * WIDTH, floats(face >> 16))
    store(query, 5 * WIDTH, floats(face & 0xFFFF))
    away, normal, length, height = thrice(floats(0)), thrice(floats(0)), band, floats(0)
    if bits(face >= 0):
        offset, own, role = _from_faces(sdfs, sdf, maximum(face, 0), point)
        away, normal = choose(face >= 0, offset, away), choose(face >= 0, own, normal)
        length = where(face >= 0, sqrt(dot(away, away)), band)
        height = dot(away, normal) * trust_in(role)
    return away, normal, length, height


@inline
def _answer(
    sdfs: Sdfs, sdf: int, query: Array, margin: float, listed: Array, count: int, last: _Clear
) -> _Clear:
    (point, among), settings = _among_faces(sdfs, sdf, query), sdfs.settings[sdf]
    band = load(query, 3 * WIDTH) + margin
    away, normal, length, height = thrice(floats(0)), thrice(floats(0)), floats(0), floats(0)
    if count >= 0 and sdfs.spans[sdf, CORNERS] == 2:
        away, squared, height = nearest_segments(_tree(sdfs, sdf), among, band, listed[:count])
        length = sqrt(squared)
    if bits(~(length > distances.ON_FACE)):  # On a segment, its normal is needed too.
        away, normal, length, height = _by_number(sdfs, sdf, among, band, listed, count, query)
    inside = length < 0
    if settings[SIGNED]:
        sure = (abs(height) >= length) | ~(dot(among, among) < np.inf)
        inside = _inside(sdfs, sdf, _Clear(among, length, sure & (height < 0)), sure, last)
    distance, gradient = distances.signed(away, length, normal, inside)
    distance -= settings[GROWTH]
    if settings[RING]:
        gradient = distances.revolved(gradient, point)
    elif settings[HALF_DEPTH]:
        distance, gradient = distances.extruded(
            (distance, gradient), point[2], settings[HALF_DEPTH], settings[ROUNDING]
        )
    for row, lanes in enumerate((gradient[0], gradient[1], gradient[2], distance)):
        store(query, row * WIDTH, lanes)
    return _Clear(among, length, inside)


@subroutine
def find_distances(sdfs: Sdfs, sdf: int, queries: Array) -> None:
    """Their distances come in as those past which any as great will do.

    Several queries are quicker at once if they lie close together, as the rows of a block do.
    """
    margin = abs(sdfs.settings[sdf, GROWTH]) + sdfs.settings[sdf, ROUNDING]
    listed = stack(SHORTLIST, np.int32)
    count = _shortlist(sdfs, sdf, queries, margin, listed)
    last = _Clear(thrice(floats(np.inf)), floats(0), floats(0) > 0)
    for at in range(0, len(queries), QUERY):
        last = _answer(sdfs, sdf, queries[at:], margin, listed, count, last)


@subroutine
def find_rough(sdfs: Sdfs, sdf: int, query: Array, walls: bool) -> int:
    """A mask of the points that have faces at an angle within the query's distances of them."""
    point, points = _among_faces(sdfs, sdf, query)[1], stack(_POINTS, np.float32)
    return rough_points(
        _tree(sdfs, sdf), points, _put(points, point), load(query, 3 * WIDTH), walls
    )


@kernel
def find_windings(sdfs: Sdfs, sdf: int, points: Array, out: Array) -> None:
    """At rows of points. It needs only the spans, the boxes and the faces."""
    for at in range(0, len(points), WIDTH):
        point = gather_vector(points, 3 * minimum(iota() + at, len(points) - 1))
        store_some(out, at, _winding(sdfs, sdf, point, iota() >= 0), len(points) - at)
