"""Exact signed distances to triangles or segments, for 16 points at a time, through a BVH.

The BVH is a complete binary tree. Node n has the children 2n and 2n + 1, the root is 1, and the
leaves share the faces evenly, in order. The sign is that of the winding number, so shells may
overlap, but the nearest face usually tells it.

Points that lie close together go down the tree as a packet. Others go one by one, four levels at a
time, with a node or a face in each lane. The two queries are kernels of their own, since they would
be slow to compile into each of their callers.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    append,
    clear,
    gather,
    gather_vector,
    load,
    stack,
    store,
    unsigned,
    vector_at,
    vector_of,
)
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    greatest,
    ints,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.formulas import distances
from metaballs.formulas.ops import maximum, sqrt, where
from metaballs.formulas.vectors import Vector, choose, dot, minus, thrice

FIRST_NODE, LEAVES, FIRST_FACE, FACES, CORNERS = range(5)
"""The columns of `Sdfs.spans`. A face has 3 corners, or 2 in a plane."""
SIGNED, GROWTH, RING, HALF_DEPTH, ROUNDING, GRAIN = range(6)
"""The columns of `Sdfs.settings`, as `SignedDistance` describes them, and a typical face's size."""
A, B, C, NORMAL, INVERSES, ROLE, FACE_COLUMNS = 0, 3, 6, 9, 12, 15, 16
"""Where `Sdfs.faces` has the corners, the unit normal, and 1 over each edge's squared length."""
BURIED, UNSURE, SHARP, SMOOTH = -1, 0, 1, 2
"""A face's role. One that is buried in the solid counts for the winding number alone. The others
tell which side of them is inside: never, only straight above them, or wherever they are nearest."""

QUERY = 6 * WIDTH
"""The room for a query: x, y and z, which become the gradient, and then the distance. The nearest
face's number comes back after those, in two halves that are exact as floats."""
_WAITING = 128
_SQUARED, _FOUND = 3 * WIDTH, 4 * WIDTH
"""What is noted of each point's nearest face: the offset from it, and then its squared length."""
_ALIKE = 0.8
"""The least cosine between the faces of one smooth sheet."""


class Sdfs(NamedTuple):
    spans: Array
    """(S, 5) int32."""
    settings: Array
    """(S, 6) float32."""
    boxes: Array
    """(nodes, 6) float32: the low corner and the high one."""
    faces: Array
    """(faces, 16) float32."""
    box_lanes: Array
    face_lanes: Array
    """The same two transposed, with 16 columns to spare."""
    vertices: Array
    """(faces, 3) int32: each corner's number among the vertices of all the skins, or -1."""
    normals: Array
    """(vertices, 3) float32, of those."""


@inline
def _from_node(sdfs: Sdfs, sdf: int, node: int, point: Vector) -> Lanes:
    row = sdfs.spans[sdf, FIRST_NODE] + node
    return distances.from_box(point, vector_of(sdfs.boxes, row, 0), vector_of(sdfs.boxes, row, 3))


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
def _from_face(sdfs: Sdfs, sdf: int, face: int, point: Vector) -> Vector:
    a, b, c = (
        vector_of(sdfs.faces, face, A),
        vector_of(sdfs.faces, face, B),
        vector_of(sdfs.faces, face, C),
    )
    inverses = vector_of(sdfs.faces, face, INVERSES)
    if sdfs.spans[sdf, CORNERS] == 2:
        return distances.from_segment(minus(point, a), minus(b, a), inverses[0])
    offsets = minus(point, a), minus(point, b), minus(point, c)
    edges = minus(b, a), minus(c, b), minus(a, c)
    return distances.from_triangle(offsets, edges, inverses, vector_of(sdfs.faces, face, NORMAL))


@inline
def _may_be_within(sdfs: Sdfs, face: int, point: Vector, squared: Lanes) -> bool:
    """By its plane or its line, which is quick."""
    height = dot(minus(point, vector_of(sdfs.faces, face, A)), vector_of(sdfs.faces, face, NORMAL))
    return bits(height * height < squared) != 0 and sdfs.faces[unsigned(face), ROLE] != BURIED


@inline
def _nearest(sdfs: Sdfs, sdf: int, point: Vector, band: Lanes) -> tuple[Vector, Lanes, Lanes]:
    """The offset from the nearest face, its length and that face. Past `band`: 0, `band` and -1."""
    away, best, nearest = thrice(floats(0)), band * band, ints(-1)
    middle = lane(point[0], 6), lane(point[1], 6), lane(point[2], 6)
    nodes, waiting = stack(_WAITING, np.int64), 1
    nodes[0] = 1
    while waiting:
        waiting -= 1
        node = nodes[unsigned(waiting)]
        if not bits(_from_node(sdfs, sdf, node, point) < best):
            continue
        if node < sdfs.spans[sdf, LEAVES]:
            nearer = 2 * node + (
                _from_node(sdfs, sdf, 2 * node + 1, middle)
                < _from_node(sdfs, sdf, 2 * node, middle)
            )
            nodes[unsigned(waiting)], nodes[unsigned(waiting + 1)] = nearer ^ 1, nearer
            waiting += 2
            continue
        for face in _faces_of(sdfs, sdf, node):
            if _may_be_within(sdfs, face, point, best):
                offset = _from_face(sdfs, sdf, face, point)
                better = dot(offset, offset) < best
                away, best = choose(better, offset, away), where(better, dot(offset, offset), best)
                nearest = where(better, ints(face), nearest)
    return away, sqrt(best), nearest


@inline
def _lanes(table: Array, column: int, first: int) -> Vector:
    return vector_at(table, column * table.shape[1] + first, table.shape[1])


@inline
def _search_twig(
    sdfs: Sdfs, sdf: int, twig: int, point: Vector, found: Array, faces: Array
) -> bool:
    """Test the faces of four leaves. Note one that is nearer than `found`, and return if any is."""
    first, last = _faces_of(sdfs, sdf, 4 * twig).start, _faces_of(sdfs, sdf, 4 * twig + 3).stop
    table = sdfs.face_lanes
    a, b, c = _lanes(table, A, first), _lanes(table, B, first), _lanes(table, C, first)
    offsets, edges = (
        (minus(point, a), minus(point, b), minus(point, c)),
        (minus(b, a), minus(c, b), minus(a, c)),
    )
    away = distances.from_triangle(
        offsets, edges, _lanes(table, INVERSES, first), _lanes(table, NORMAL, first)
    )
    counts = (iota() < last - first) & (load(table, ROLE * table.shape[1] + first) != BURIED)
    squares = where(counts, dot(away, away), np.inf)
    if not least(squares) < found[_SQUARED]:
        return False
    n = lowest_bit(bits(squares == least(squares)))
    found[_SQUARED], faces[0] = lane(squares, n), first + n
    for axis in range(3):
        found[axis * WIDTH] = lane(away[axis], n)
    return True


@inline
def _search(sdfs: Sdfs, sdf: int, point: Vector, hint: int, found: Array, faces: Array) -> int:
    """For one point, from the twig that was nearest to the last. Return its own."""
    twigs, nearest = sdfs.spans[sdf, LEAVES] // 4, hint
    if hint:
        _search_twig(sdfs, sdf, hint, point, found, faces)
    nodes, gaps, waiting = stack(_WAITING, np.int32), stack(_WAITING, np.float32), 0
    first = count = 1 << lowest_bit(twigs) % 4
    while True:
        row = sdfs.spans[sdf, FIRST_NODE] + first
        squares = distances.from_box(
            point, _lanes(sdfs.box_lanes, 0, row), _lanes(sdfs.box_lanes, 3, row)
        )
        squares = where(iota() < count, squares, np.inf)
        n = lowest_bit(bits(squares == least(squares)))
        others = (squares < found[_SQUARED]) & (iota() != n)
        append(gaps, waiting, squares, others)
        waiting = append(nodes, waiting, iota() + first, others)
        node, gap = first + n, lane(squares, n)
        while node >= twigs or not gap < found[_SQUARED]:
            if (
                gap < found[_SQUARED]
                and node != hint
                and _search_twig(sdfs, sdf, node, point, found, faces)
            ):
                nearest = node
            if not waiting:
                return nearest
            waiting -= 1
            node, gap = nodes[unsigned(waiting)], gaps[unsigned(waiting)]
        first, count = WIDTH * node, WIDTH


@inline
def _nearest_apart(sdfs: Sdfs, sdf: int, query: Array, band: Lanes) -> tuple[Vector, Lanes, Lanes]:
    """As `_nearest`, one point at a time. One that repeats the last costs nothing."""
    found, faces, hint = stack(_FOUND, np.float32), stack(WIDTH, np.int32), 0
    store(faces, 0, ints(-1))
    clear(found, 0, _FOUND)
    store(found, _SQUARED, band * band)
    for n in range(WIDTH):
        point = query[n], query[WIDTH + n], query[2 * WIDTH + n]
        if n and point == (query[n - 1], query[WIDTH + n - 1], query[2 * WIDTH + n - 1]):
            for at in range(n, _FOUND, WIDTH):
                found[at] = found[at - 1]
            faces[n] = faces[n - 1]
        elif point[0] + point[1] + point[2] < np.inf:
            hint = _search(sdfs, sdf, point, hint, found[n:], faces[n:])
    return vector_at(found, 0, WIDTH), sqrt(load(found, _SQUARED)), load(faces, 0)


@inline
def _are_apart(sdfs: Sdfs, sdf: int, point: Vector) -> bool:
    if sdfs.spans[sdf, CORNERS] == 2 or sdfs.spans[sdf, LEAVES] < 4:
        return False
    spread = minus(point, (lane(point[0], 0), lane(point[1], 0), lane(point[2], 0)))
    grain = sdfs.settings[sdf, GRAIN]
    return bits(dot(spread, spread) > 1.5 * grain * grain) != 0 or not bits(dot(spread, spread) > 0)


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


@inline
def _inside(
    sdfs: Sdfs, sdf: int, point: Vector, length: Lanes, sure: Lanes, inside: Lanes
) -> Lanes:
    """For all lanes, from those that are sure. Two points whose clear spheres overlap are alike."""
    if bits(sure) and bits(~sure):
        n = lowest_bit(bits(sure & (length == greatest(where(sure, length, 0)))))
        apart = minus(point, (lane(point[0], n), lane(point[1], n), lane(point[2], n)))
        alike = ~sure & (sqrt(dot(apart, apart)) < 0.99 * (length + lane(length, n)))
        sure, inside = sure | alike, inside | alike & (ints(bits(inside) >> n & 1) != 0)
    return inside | ~sure & (_winding(sdfs, sdf, point, ~sure) > 0) if bits(~sure) else inside


@inline
def _among_faces(sdfs: Sdfs, sdf: int, query: Array) -> tuple[Vector, Vector]:
    """A query's points, and the same in the plane of the faces, if those are segments."""
    point = vector_at(query, 0, WIDTH)
    if sdfs.settings[sdf, RING]:
        return point, distances.section(point, sdfs.settings[sdf, RING])
    return point, (point[0], point[1], floats(0) if sdfs.spans[sdf, CORNERS] == 2 else point[2])


@kernel
def find_distances(sdfs: Sdfs, sdf: int, query: Array) -> None:
    """The query's distances come in as those past which any as great will do."""
    (point, among), settings = _among_faces(sdfs, sdf, query), sdfs.settings[sdf]
    band = load(query, 3 * WIDTH) + (abs(settings[GROWTH]) + settings[ROUNDING])
    if _are_apart(sdfs, sdf, among):
        away, length, face = _nearest_apart(sdfs, sdf, query, band)
    else:
        away, length, face = _nearest(sdfs, sdf, among, band)
    normal, role = thrice(floats(0)), floats(UNSURE)
    if bits(face >= 0):
        row = maximum(face, 0) * FACE_COLUMNS
        normal = choose(face >= 0, gather_vector(sdfs.faces, row + NORMAL), normal)
        role = where(face >= 0, gather(sdfs.faces, row + ROLE), role)
    store(query, 4 * WIDTH, floats(face >> 16))
    store(query, 5 * WIDTH, floats(face & 0xFFFF))
    inside = length < 0
    if settings[SIGNED]:
        height = dot(away, normal)
        sure = (role == SMOOTH) | (role == SHARP) & (abs(height) >= 0.999999 * length)
        inside = _inside(sdfs, sdf, among, length, sure, sure & (height < 0))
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


@kernel
def find_rough(sdfs: Sdfs, sdf: int, query: Array) -> int:
    """A mask of the points that have faces at an angle within the query's distances of them."""
    point, radius = _among_faces(sdfs, sdf, query)[1], load(query, 3 * WIDTH)
    squared, first = radius * radius, thrice(floats(0))
    nodes, waiting = stack(_WAITING, np.int64), 1
    nodes[0] = 1
    while waiting:
        waiting -= 1
        node = nodes[unsigned(waiting)]
        if not bits(_from_node(sdfs, sdf, node, point) < squared):
            continue
        if node < sdfs.spans[sdf, LEAVES]:
            nodes[unsigned(waiting)], nodes[unsigned(waiting + 1)] = 2 * node, 2 * node + 1
            waiting += 2
            continue
        for face in _faces_of(sdfs, sdf, node):
            normal = vector_of(sdfs.faces, face, NORMAL)
            news = abs(dot(first, normal)) < _ALIKE
            if _may_be_within(sdfs, face, point, where(news, squared, 0)):
                offset, seen = _from_face(sdfs, sdf, face, point), dot(first, first) > 0
                near = news & (dot(offset, offset) < squared)
                first, squared = (
                    choose(near & ~seen, normal, first),
                    where(near & seen, -1, squared),
                )
    return bits(squared < 0)
