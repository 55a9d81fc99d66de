"""A part, which is a primitive with a signed distance: its distance, range and passage.

The root of its q is the signed distance in the ball's scale, plus the root at which a lone ball has
its surface. So it shows alone at exactly its own size. The ball's `Shape` has its bounding box and
its frame, and in place of a taper that root. `primitives` calls these.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import FIRST_PART, SHAPED, Balls
from metaballs.blocks.boxes import across
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.blocks.sdfs import (
    CURVED,
    FACE_COLUMNS,
    FACES,
    FIRST_FACE,
    GROWTH,
    QUERY,
    SIGNED,
    A,
    B,
    C,
    Sdfs,
    find_distances,
    find_rough,
)
from metaballs.compute.jit import inline, subroutine
from metaballs.compute.memory import gather_vector, gather_vectors, load, stack, store, vector_at
from metaballs.compute.shuffle import gather_four
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, ints, iota, lane, like, lowest_bit
from metaballs.formulas.ops import Real, maximum, sqrt, where
from metaballs.formulas.ray_bounds import SegmentBounds, in_frame, pass_part
from metaballs.formulas.shapes import Shape, turned_back
from metaballs.formulas.triangles import interpolated, weights_at
from metaballs.formulas.vectors import Vector, choose, dot, madd, normalized, scaled

LAYER_NOTES = WIDTH * QUERY
_ROUNDING = 2e-6
"""How far float32 may put a distance out, in half sizes of the part."""
_SKIN_DEEP = 0.005
"""In half sizes: a point so near to a face has the paint of that face's own vertices."""
SHORT = 0.004
"""In half sizes: a ray trusts the tangents over so short a segment, which speeds a graze."""


@inline
def _half_size(shape: Shape) -> float:
    return max(shape.extent[0], shape.extent[1], shape.extent[2])


@inline
def _ask(balls: Balls, ball: int, offset: Vector, length: Real, query: Array) -> tuple[int, float]:
    """Put the points, and a length, in the part's own unit. Return its number, and that unit."""
    shape, sdf = shape_of(balls, ball), int(balls.terms[ball, SHAPED]) - FIRST_PART
    unit = _half_size(shape)
    x, y, z = in_frame(shape, offset)
    for row, lanes in enumerate((floats(x), floats(y), floats(z), floats(length))):
        store(query, row * WIDTH, lanes * (1 / unit))
    return sdf, unit


@inline
def is_painted(sdfs: Sdfs, balls: Balls, ball: int) -> bool:
    """Whether its vertices have rows of their own in the field's paints."""
    sdf = int(balls.terms[ball, SHAPED]) - FIRST_PART
    return sdf >= 0 and sdfs.vertices[sdfs.spans[sdf, FIRST_FACE], 0] >= 0


@inline
def _on_face(sdfs: Sdfs, sdf: int, point: Vector, query: Array) -> tuple[Lanes, Vector]:
    """From the answer to a query: the nearest face, and the weights of its corners."""
    height = load(query, 3 * WIDTH) + sdfs.settings[sdf, GROWTH]
    nearest = madd(point, vector_at(query, 0, WIDTH), -height)
    face = ints(load(query, 4 * WIDTH)) << 16 | ints(load(query, 5 * WIDTH))
    face = maximum(face, sdfs.spans[sdf, FIRST_FACE])
    row = face * FACE_COLUMNS
    corners = gather_vectors(sdfs.faces, (row + A, row + B, row + C))
    return face, weights_at(corners, nearest)


@subroutine
def _smooth_normal(sdfs: Sdfs, sdf: int, point: Vector, query: Array) -> Vector:
    """Beyond a sharp edge it is the gradient."""
    (face, weights), gradient = _on_face(sdfs, sdf, point, query), vector_at(query, 0, WIDTH)
    a, b = gather_four(sdfs.normals, 12 * face), gather_four(sdfs.normals, 12 * face + 4)
    c = gather_four(sdfs.normals, 12 * face + 8)
    normal = normalized(interpolated((a[:3], b[:3], c[:3]), weights))
    cosine = dot(normal, gradient)
    side = where((cosine < 0) & (sdfs.settings[sdf, SIGNED] == 0), floats(-1), floats(1))
    return choose(side * cosine >= a[3], scaled(normal, side), gradient)


@inline
def _band(balls: Balls, shape: Shape) -> float:
    """How far from the surface the root of q passes 0 and 1."""
    return 1e9 if balls.infinite_support else 1.001 * max(shape.taper, 1 - shape.taper)


@inline
def _measured(root: Lanes, gradient: Vector) -> tuple[Lanes, Vector]:
    root = maximum(root, 0)
    return root * root, scaled(gradient, root)


@inline
def root_of(
    sdfs: Sdfs, balls: Balls, ball: int, offset: Vector, spare: Real
) -> tuple[Lanes, Vector]:
    """The root of q, which may be negative, and its gradient. They hold `spare` past 0 and 1."""
    shape, query = shape_of(balls, ball), stack(QUERY, np.float32)
    sdf, unit = _ask(balls, ball, offset, spare + _band(balls, shape), query)
    point = vector_at(query, 0, WIDTH)
    find_distances(sdfs, sdf, query)
    gradient = vector_at(query, 0, WIDTH)
    if sdfs.settings[sdf, CURVED] and bits(load(query, 4 * WIDTH) >= 0):  # It shades smoothly.
        gradient = _smooth_normal(sdfs, sdf, point, query)
    return load(query, 3 * WIDTH) * unit + shape.taper, turned_back(shape, gradient)


@inline
def measure(sdfs: Sdfs, balls: Balls, ball: int, offset: Vector) -> tuple[Lanes, Vector]:
    root, gradient = root_of(sdfs, balls, ball, offset, 0.0)
    return _measured(root, gradient)


@inline
def measure_rows(
    sdfs: Sdfs, balls: Balls, ball: int, offsets: Vector, rows: int, notes: Array
) -> None:
    """`measure` at the rows of a layer that are in a mask. Each takes the y of its own lane."""
    (x, y, z), shape, count = offsets, shape_of(balls, ball), 0
    sdf, unit = 0, _half_size(shape)
    while rows:
        offset = x, floats(lane(y, lowest_bit(rows))), z
        sdf, unit = _ask(balls, ball, offset, _band(balls, shape), notes[count:])
        rows, count = rows & rows - 1, count + QUERY
    find_distances(sdfs, sdf, notes[:count])
    for at in range(0, count, QUERY):
        root = load(notes, at + 3 * WIDTH) * unit + shape.taper
        q, away = _measured(root, turned_back(shape, vector_at(notes, at, WIDTH)))
        for row, lanes in enumerate((away[0], away[1], away[2], q)):
            store(notes, at + row * WIDTH, lanes)


@inline
def measured_row(notes: Array, nth: int) -> tuple[Lanes, Vector]:
    return load(notes, nth * QUERY + 3 * WIDTH), vector_at(notes, nth * QUERY, WIDTH)


@inline
def nearest_vertices(
    sdfs: Sdfs, balls: Balls, ball: int, offset: Vector, q: Lanes
) -> tuple[Vector, Vector]:
    """Of a painted part: the vertices of the nearest face, and their weights at its nearest point.

    A cut through the part shows them at any depth.
    """
    query = stack(QUERY, np.float32)
    band = where(q > 0, floats(1e9 if balls.infinite_support else 2.0), 1e9)
    sdf, _ = _ask(balls, ball, offset, band, query)
    point = vector_at(query, 0, WIDTH)
    find_distances(sdfs, sdf, query)
    face, weights = _on_face(sdfs, sdf, point, query)
    far = abs(load(query, 3 * WIDTH) + sdfs.settings[sdf, GROWTH]) > _SKIN_DEEP
    return gather_vector(sdfs.vertices, 6 * face + 3 * ints(far)), weights


@inline
def _half_diagonal(shape: Shape, half: Vector) -> Real:
    """Of a box, in the part's frame, as the frame's Gram matrix bounds it."""
    u, v, w = shape.u, shape.v, shape.w
    x, y, z = (u[0], v[0], w[0]), (u[1], v[1], w[1]), (u[2], v[2], w[2])
    gram = turned_back(shape, x), turned_back(shape, y), turned_back(shape, z)
    return sqrt(dot((across(gram[0], half), across(gram[1], half), across(gram[2], half)), half))


@inline
def q_range(sdfs: Sdfs, balls: Balls, ball: int, middle: Vector, half: Vector) -> tuple[Real, Real]:
    """A distance changes by no more than the distance moved."""
    shape = shape_of(balls, ball)
    swing = _half_diagonal(shape, half) + _ROUNDING * _half_size(shape)
    root = like(root_of(sdfs, balls, ball, middle, swing)[0], middle[0])
    near, far = maximum(root - swing, 0.0), maximum(root + swing, 0.0)
    return near * near, far * far


@inline
def detail(
    sdfs: Sdfs, balls: Balls, ball: int, middle: Vector, half: Vector
) -> tuple[Lanes, Lanes, Lanes]:
    """A cube counts as large where faces meet at an angle, unless growth has rounded that off."""
    swing, query = _half_diagonal(shape_of(balls, ball), half), stack(QUERY, np.float32)
    sdf, unit = _ask(balls, ball, middle, swing, query)
    growth = abs(sdfs.settings[sdf, GROWTH])
    size = swing * (1 / (growth * unit))
    if lane(size, 0) < 1 or sdfs.spans[sdf, FACES] == 1:
        return size, floats(0), floats(1)
    store(query, 3 * WIDTH, load(query, 3 * WIDTH) + growth)
    return (
        floats(ints(find_rough(sdfs, sdf, query, False)) >> iota() & 1),
        floats(0),
        floats(1),
    )


@inline
def rough_cubes(sdfs: Sdfs, balls: Balls, ball: int, middle: Vector, half: Vector) -> int:
    """A mask of those in which faces meet at an angle, or face opposite ways."""
    query = stack(QUERY, np.float32)
    sdf, _ = _ask(balls, ball, middle, _half_diagonal(shape_of(balls, ball), half), query)
    return find_rough(sdfs, sdf, query, True)


@inline
def passage(
    sdfs: Sdfs, balls: Balls, ball: int, first: Vector, direction: Vector, length: Lanes
) -> SegmentBounds:
    shape = shape_of(balls, ball)
    turned = in_frame(shape, direction)
    span = sqrt(dot(turned, turned)) * length
    start, end = (
        root_of(sdfs, balls, ball, first, span),
        root_of(sdfs, balls, ball, madd(first, direction, length), span),
    )
    turn = abs(dot(madd(end[1], start[1], -1), direction)) * length
    return pass_part(start[0], end[0], shape.taper, span, turn, span < SHORT * _half_size(shape))
