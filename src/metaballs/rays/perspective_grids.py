"""Perspective grids: a mesh's triangles, binned in the plane where some rays are points.

A camera's rays share an origin, and a lamp's share a direction. Under the right projection such a
ray stays in one cell, and tries only the triangles that are listed there. That is several times as
quick as a BVH, to build and to trace. The rays must start outside the solid, since only the faces
by which they could enter it are listed.

A projected point is its place in cells, and a depth, which rises along the rays from -1 to 1.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    append,
    gather_vector,
    load,
    stack,
    store,
    unsigned,
    wide,
)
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
from metaballs.compute.threads import parallel_for, thread_count
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.paths import Lens
from metaballs.formulas.ranges import clamp
from metaballs.formulas.triangles import Corners, across
from metaballs.formulas.vectors import Vector, dot, minus
from metaballs.rays.packets import (
    DIRECTION,
    DISTANCE,
    INFINITY,
    ORIGIN,
    load_row,
    load_vector,
    store_row,
)
from metaballs.rays.triangle_scene import (
    GRAIN,
    Matrix,
    TriangleScene,
    at_corners,
    matrix_of,
    projected,
)

_PIXELS = 4
"""The side of a camera's cell, which is that of a packet."""
_FACES = 12
"""How many a mesh has for each of a lamp's cells."""
_FEWEST_CELLS = 1024
_FINEST = 4
"""The most faces for each pixel. A window redraws a finer mesh sooner from its lasting BVH."""
_NEAREST = 0.2
"""How near the eye a mesh may come, as a share of the way to its middle."""
_SPRAWL, _CROWD = 12, 400
"""The most entries for each face and cell, and that a lamp's usual entry may share its cell with.
Slivers pass the first, and a mesh that is far finer in one place passes the second."""
_PORTIONS = 8
"""Each needs a table of all the cells."""
_STEPS = 1 << 14
"""To a unit of depth."""
_FIRST, _WIDE, _TALL, _RANGE, _NOTES = range(0, 5 * WIDTH, WIDTH)
_SET_UP, _ROOM = 10 * WIDTH, 16 * WIDTH

type Hits = tuple[Lanes, Lanes]
"""The depth of each ray's nearest hit so far, and its face or -1."""


class _Packet(NamedTuple):
    """Projected rays, and the least and the greatest of their places."""

    x: Lanes
    y: Lanes
    start: Lanes
    xs: tuple[float, float]
    ys: tuple[float, float]


class PerspectiveGrid(NamedTuple):
    origin: Vector
    matrix: Matrix
    """For offsets from the origin. Its last row is 1 plus `spread` times its third."""
    spread: float
    size: tuple[int, int]
    points: Array
    """The vertices, projected."""
    faces: Array
    starts: Array
    """Where each cell's entries start, row by row, and last their count."""
    entries: Array
    """(2, n) int32: a face, and its least depth above 16 bits for its greatest, in steps."""


@inline
def _steps(depth: Lanes) -> Lanes:
    return ints((clamp(depth, -0.999, 0.999) + 1) * _STEPS)


@inline
def _corners(grid: PerspectiveGrid, faces: Lanes) -> Corners:
    return at_corners(grid.points, gather_vector(grid.faces, 3 * faces))


@inline
def _cells_over(a: Lanes, b: Lanes, c: Lanes, side: int) -> tuple[Lanes, Lanes]:
    """On one axis, the first cell that three corners span, and how many they do."""
    first = ints(clamp(minimum(minimum(a, b), c), 0, side))
    return first, ints(clamp(maximum(maximum(a, b), c), -1, side - 1) + 1) - first


@inline
def _note(grid: PerspectiveGrid, faces: Lanes, notes: Array) -> Lanes:
    """Note these faces' cells and depths. Return which of them face the rays and have a cell."""
    a, b, c = _corners(grid, faces)
    x, columns = _cells_over(a[0], b[0], c[0], grid.size[0])
    y, rows = _cells_over(a[1], b[1], c[1], grid.size[1])
    near, far = minimum(minimum(a[2], b[2]), c[2]), maximum(maximum(a[2], b[2]), c[2])
    store(notes, _FIRST, y * grid.size[0] + x)
    store(notes, _WIDE, columns)
    store(notes, _TALL, rows)
    store(notes, _RANGE, _steps(near) << 16 | _steps(far))
    facing = (b[0] - a[0]) * (c[1] - a[1]) <= (b[1] - a[1]) * (c[0] - a[0])
    return facing & (columns > 0) & (rows > 0)


@kernel
def _counting_sort(start: int, stop: int, grid: PerspectiveGrid, cursors: Array, room: int) -> int:
    """Step each cell's cursor past these faces, and enter them if there are entries to fill.

    Return the room that is left. It gives up once there is none.
    """
    notes, filling = stack(_NOTES, np.int32), grid.entries.shape[1] > 0
    for at in range(start, stop, WIDTH):
        left = bits(_note(grid, minimum(iota() + at, stop - 1), notes) & (iota() < stop - at))
        while left and room > 0:
            n = lowest_bit(left)
            left &= left - 1
            first, columns, rows = notes[_FIRST + n], notes[_WIDE + n], notes[_TALL + n]
            room -= columns * rows
            for row in range(rows):
                for column in range(columns):
                    cell = unsigned(first + row * grid.size[0] + column)
                    if filling:
                        entry = unsigned(cursors[cell])
                        grid.entries[0, entry], grid.entries[1, entry] = at + n, notes[_RANGE + n]
                    cursors[cell] += 1
    return room


def _binned(
    scene: TriangleScene, matrix: Array, spread: float, size: tuple[int, int], crowd: float
) -> PerspectiveGrid | None:
    """None where bounds cut the mesh, since a cap is found from the face behind it."""
    if (scene.bounds[:3] > scene.box[:3]).any() or (scene.bounds[3:] < scene.box[3:]).any():
        return None
    count, cells = len(scene.faces), math.prod(size)
    rows = matrix_of(np.vstack([matrix, spread * matrix[2] + (0, 0, 0, 1)]))
    points, starts = projected(scene.vertices, scene.origin, rows), np.zeros(cells + 1, np.int32)
    grid = PerspectiveGrid(
        scene.origin, rows, spread, size, points, scene.faces, starts, np.empty((2, 0), np.int32)
    )
    grain = max(-(-count // min(2 * thread_count(), _PORTIONS)), GRAIN)
    room = min(_SPRAWL * (count + cells), 2**31 - WIDTH)

    def deal(grid: PerspectiveGrid, cursors: Array) -> int:
        def work(start: int, stop: int) -> int:
            return room - _counting_sort(start, stop, grid, cursors[start // grain], room)

        return sum(parallel_for(work, count, grain))

    counts = np.zeros((-(-count // grain), cells), np.int32)
    if (total := deal(grid, counts)) >= room:
        return None
    listed = counts.sum(axis=0, dtype=np.int32)
    if np.square(listed, dtype=float).sum() > crowd * max(total, 1):
        return None
    listed.cumsum(out=starts[1:])
    cursors = np.stack(list(itertools.accumulate(counts[:-1], initial=starts[:-1])))
    deal(grid := grid._replace(entries=np.empty((2, total + WIDTH), np.int32)), cursors)
    return grid


def _box_along(scene: TriangleScene, axes: Array) -> Array:
    """How far the mesh's box reaches from the scene's origin, along each of these."""
    return abs(axes) @ (scene.box[3:] - scene.box[:3]) * 0.505


def grid_for_eye(scene: TriangleScene, lens: Lens) -> PerspectiveGrid | None:
    """None where the mesh is not all ahead of the eye, or a BVH would be quicker."""
    axes = np.array(lens.frame) * [[1], [-1], [-1]]
    offset, deep = axes @ np.subtract(scene.origin, lens.eye), _box_along(scene, axes)[2]
    if offset[2] - deep < _NEAREST * offset[2] or len(scene.faces) > _FINEST * math.prod(lens.size):
        return None
    middle, cell = np.divide(lens.size, 2 * _PIXELS), _PIXELS * np.linalg.norm(lens.across)
    spread = 0.0 if lens.orthographic else 1 / offset[2]
    deep /= 1 - spread * deep
    matrix, depth = np.column_stack([axes, offset]), np.append(axes[2], 0)
    matrix[:2] *= (spread or 1) / cell
    matrix[:2] += np.outer(middle, spread * depth + (0, 0, 0, 1))
    matrix[2] = depth / deep
    size = -(-lens.size[0] // _PIXELS), -(-lens.size[1] // _PIXELS)
    return _binned(scene, matrix, float(spread * deep), size, np.inf)


def grid_along(scene: TriangleScene, direction: Vector) -> PerspectiveGrid | None:
    """For parallel rays. None where a BVH would be quicker."""
    axes = np.array([*across(direction), direction])
    halves = _box_along(scene, axes) + 1e-3 * scene.unit
    cell = 2 * math.sqrt(halves[0] * halves[1] / max(len(scene.faces) / _FACES, _FEWEST_CELLS))
    matrix = np.column_stack([axes, halves * (1, 1, 0)]) / [[cell], [cell], [halves[2]]]
    size = math.ceil(2 * halves[0] / cell), math.ceil(2 * halves[1] / cell)
    return _binned(scene, matrix, 0.0, size, _CROWD)


@inline
def _set_up(a: Vector, b: Vector, c: Vector, notes: Array) -> Lanes:
    """Note what gives a point's barycentric weights, and return twice the faces' areas.

    A weight may be below 0 by more than its rounding, so no ray slips between two faces.
    """
    (bx, by, bz), (cx, cy, cz) = minus(b, a), minus(c, a)
    area, size = by * cx - bx * cy, abs(bx) + abs(by) + abs(cx) + abs(cy)
    scale = 1 / area
    rates = -cy * scale, cx * scale, by * scale, -bx * scale
    for row, lanes in enumerate((*a, *rates, bz, cz, -2e-7 * size * size * scale)):
        store(notes, row * WIDTH, lanes)
    return area


@inline
def _depth_in(notes: Array, n: int, packet: _Packet) -> Lanes:
    """Where the rays meet the nth face that is set up, or else infinity."""
    own = notes[n:]
    x, y = packet.x - own[0], packet.y - own[WIDTH]
    u, v = x * own[3 * WIDTH] + y * own[4 * WIDTH], x * own[5 * WIDTH] + y * own[6 * WIDTH]
    depth = u * own[7 * WIDTH] + v * own[8 * WIDTH] + own[2 * WIDTH]
    depth = where(depth > packet.start, depth, INFINITY)
    return where(minimum(minimum(u, v), 1 - u - v) >= own[9 * WIDTH], depth, INFINITY)


@inline
def _overlaps(a: Lanes, b: Lanes, c: Lanes, span: tuple[float, float]) -> Lanes:
    return minimum(maximum(maximum(a, b), c) - span[0], span[1] - minimum(minimum(a, b), c))


@inline
def _try_faces(grid: PerspectiveGrid, faces: Array, packet: _Packet, best: Hits) -> Hits:
    """They are set up 16 at a time, and each then meets all the rays at once."""
    notes, (stop, found) = stack(_SET_UP, np.float32), best
    for at in range(0, len(faces), WIDTH):
        listed = iota() < len(faces) - at
        a, b, c = _corners(grid, where(listed, load(faces, at), 0))
        overlap = minimum(
            _overlaps(a[0], b[0], c[0], packet.xs), _overlaps(a[1], b[1], c[1], packet.ys)
        )
        tried = bits(listed & (overlap >= 0) & (_set_up(a, b, c, notes) > 0))
        while tried:
            n = lowest_bit(tried)
            tried &= tried - 1
            depth = _depth_in(notes, n, packet)
            found, stop = where(depth < stop, faces[unsigned(at + n)], found), minimum(depth, stop)
    return stop, found


@inline
def _span(places: Lanes, chosen: Lanes) -> tuple[float, float]:
    return least(where(chosen, places, 1e9)), greatest(where(chosen, places, 0))


@inline
def _nearest(
    grid: PerspectiveGrid, x: Lanes, y: Lanes, start: Lanes, stop: Lanes, left: Lanes
) -> Hits:
    """Between two depths, for the rays that are `left`."""
    packet = _Packet(x, y, start, _span(x, left), _span(y, left))
    soonest = least(where(left, _steps(start), 2 * _STEPS))
    latest, cells = greatest(_steps(stop)), ints(y) * grid.size[0] + ints(x)
    faces, count, best = stack(_ROOM, np.int32), 0, (stop, ints(-1))
    at, last, waiting = 0, 0, bits(left)
    while waiting or at < last:
        if at >= last:
            cell = lane(cells, lowest_bit(waiting))
            waiting &= bits(cells != cell)
            at, last = wide(grid.starts[unsigned(cell)]), wide(grid.starts[unsigned(cell + 1)])
        ranges = load(grid.entries[1], at)
        near = (ranges & 0xFFFF >= soonest) & (ranges >> 16 <= latest) & (iota() < last - at)
        count, at = append(faces, count, load(grid.entries[0], at), near), at + WIDTH
        if count > _ROOM - 2 * WIDTH or not (waiting or at < last):
            best, count = _try_faces(grid, faces[:count], packet, best), 0
    return best


@inline
def _along(
    grid: PerspectiveGrid, row: int, origin: Vector, direction: Vector
) -> tuple[Lanes, Lanes]:
    """One coordinate before the division, at the rays' origins, and how fast it changes."""
    weights = grid.matrix[row][:3]
    return dot(origin, weights) + grid.matrix[row][3], dot(direction, weights)


@inline
def _depth(grid: PerspectiveGrid, ahead: Lanes) -> Lanes:
    ahead = floats(minimum(ahead, 1e9))
    return ahead / maximum(1 + ahead * grid.spread, 1e-9)


@kernel
def intersect_grid(grid: PerspectiveGrid, rays: Array, count: int, faces: Array) -> None:
    """As `intersect_triangles`, for the rays that this grid was made for."""
    for at in range(0, count, WIDTH):
        limit = load_row(rays, DISTANCE, at)
        if not bits(limit >= 0):
            continue
        origin = minus(load_vector(rays, ORIGIN, at), grid.origin)
        direction = load_vector(rays, DIRECTION, at)
        (u, du), (v, dv) = _along(grid, 0, origin, direction), _along(grid, 1, origin, direction)
        ahead, rate = _along(grid, 2, origin, direction)
        slowness = 1 / rate
        x, y = floats(u - du * ahead * slowness), floats(v - dv * ahead * slowness)
        within = (floats(limit) > 0) & (x >= 0) & (x < grid.size[0]) & (y >= 0) & (y < grid.size[1])
        stop = where(within, minimum(_depth(grid, ahead + limit * rate), 1), -INFINITY)
        depth, found = _nearest(grid, x, y, _depth(grid, ahead), stop, within)
        hits = where(limit < 0, limit, INFINITY)
        if bits(found >= 0):
            distance = (doubles(depth / (1 - depth * grid.spread)) - ahead) * slowness
            hits = where(found >= 0, maximum(distance, 0), hits)
        store_row(rays, DISTANCE, at, hits)
        store(faces, at, 2 * found)
