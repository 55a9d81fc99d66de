"""Packets of 16 rays against a closed mesh, which its bounds cut and cap."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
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
    ints,
    iota,
    lane,
    lowest_bit,
)
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.rays import cap_at, clip_to_box, inv_direction_of
from metaballs.formulas.triangles import (
    bulge,
    capped_hit,
    interpolated,
    meets,
    products_of,
    shading_normal,
    weights_at,
    weights_seen,
)
from metaballs.formulas.vectors import Vector, choose, dot, madd, minus, scaled, unit
from metaballs.rays.bvh import DEPTH
from metaballs.rays.frustums import frustum_of, is_entered, links_of, push_children
from metaballs.rays.hits import CLEARANCE, COLOR, NORMAL
from metaballs.rays.packets import (
    DIRECTION,
    DISTANCE,
    INFINITY,
    ORIGIN,
    is_hit,
    load_row,
    load_vector,
    narrow,
    store_row,
    store_vector,
)
from metaballs.rays.scene import corners_of
from metaballs.rays.triangle_bvh import TriangleBvh
from metaballs.rays.triangle_scene import TriangleScene, at_corners

LEAST_CLEARANCE = 1e-5
"""In half sizes of the mesh. Float32 puts a hit out by less."""
_WAITING = WIDTH * DEPTH
_LEAST_SLOPE = 0.4
"""A ray that runs flatter to an axis would be sheared too far for float32."""


@inline
def _local(scene: TriangleScene, point: Vector) -> Vector:
    return narrow(scaled(minus(point, scene.origin), 1 / scene.unit))


@inline
def _on_axis(vector: Vector, axis: int) -> Lanes:
    return where(axis == 0, vector[0], where(axis == 1, vector[1], vector[2]))


@inline
def _alike(direction: Vector, inverse: Vector, left: Lanes) -> tuple[Lanes, int, int]:
    """Those rays that go much the same way as the first, their octant, and its main axis."""
    first, (x, y, z) = lowest_bit(bits(left)), direction
    octants = ints(inverse[0] < 0) | ints(inverse[1] < 0) << 1 | ints(inverse[2] < 0) << 2
    a, b, c = abs(lane(x, first)), abs(lane(y, first)), abs(lane(z, first))
    octant, axis = lane(octants, first), 0 if a > max(b, c) else 1 if b > c else 2
    aslant = abs(_on_axis(direction, axis)) < _LEAST_SLOPE
    return left & (octants == octant) & (~aslant | (iota() == first)), octant, axis


@inline
def _coordinates(corners: Array, face: int, axis: int) -> Vector:
    row = corners[unsigned(face)]
    return row[unsigned(axis)], row[unsigned(axis + 3)], row[unsigned(axis + 6)]


@inline
def _sheared(along: Vector, depths: Vector, slope: Lanes, ray: Lanes) -> Vector:
    """Where three corners lie on one axis, from each ray, once the rays are sheared upright."""
    return (
        slope * depths[0] + along[0] - ray,
        slope * depths[1] + along[1] - ray,
        slope * depths[2] + along[2] - ray,
    )


@inline
def _nearest(
    bvh: TriangleBvh,
    origin: Vector,
    direction: Vector,
    inverse: Vector,
    octant: int,
    main: int,
    stop: Lanes,
    any_hit: bool,
) -> tuple[Lanes, Lanes]:
    """Distances, and twice each face's number, plus 1 where the ray leaves by it. A miss has -2.

    The rays are `_alike`, so they enter a box by the same sides, and see faces along one axis.
    """
    backward = octant >> main & 1
    shift = -origin[0] * inverse[0], -origin[1] * inverse[1], -origin[2] * inverse[2]
    u, v = (main + 1 + backward) % 3, (main + 2 - backward) % 3
    depth, rate = _on_axis(origin, main), _on_axis(inverse, main)
    slope_u, slope_v = -_on_axis(direction, u) * rate, -_on_axis(direction, v) * rate
    ray_u, ray_v = slope_u * depth + _on_axis(origin, u), slope_v * depth + _on_axis(origin, v)
    frustum, children = frustum_of(origin, inverse, stop > 0, octant), stack(_WAITING, np.int32)
    node, waiting, found = 0, 0, ints(-2)
    while node >= 0 or waiting:
        if node >= 0:
            waiting = push_children(bvh, node, octant, frustum, stop, children, waiting)
            node = -1
            continue
        waiting -= 1
        child = wide(children[unsigned(waiting)])
        if not is_entered(bvh, child, octant, (inverse, shift), stop):
            continue
        link, last = links_of(bvh, child)
        node = -1 if last else link
        for face in range(link, last):
            depths = _coordinates(bvh.corners, face, main)
            products = products_of(
                _sheared(_coordinates(bvh.corners, face, u), depths, slope_u, ray_u),
                _sheared(_coordinates(bvh.corners, face, v), depths, slope_v, ray_v),
            )
            met, leaving = meets(products)
            if bits(met):
                distance = (dot(weights_seen(products), depths) - depth) * rate
                hit = met & (distance > 0) & (distance < stop)
                found = where(hit, ints(leaving) + 2 * bvh.faces[unsigned(face)], found)
                stop = where(hit, floats(-1) if any_hit else distance, stop)
    return maximum(stop, 0), found


@inline
def _nearest_of_all(
    bvh: TriangleBvh, origin: Vector, direction: Vector, stop: Lanes, any_hit: bool
) -> tuple[Lanes, Lanes]:
    left, found, inverse = stop > 0, ints(-2), inv_direction_of(direction)
    while bits(left):
        chosen, octant, axis = _alike(direction, inverse, left)
        limit = where(chosen, stop, -1)
        distance, face = _nearest(bvh, origin, direction, inverse, octant, axis, limit, any_hit)
        stop, found = where(chosen, distance, stop), where(chosen, face, found)
        left &= ~chosen
    return stop, found


@inline
def _is_bounded(scene: TriangleScene) -> bool:
    bounded = False
    for side in scene.bounds:
        bounded |= np.isfinite(side)
    return bounded


@kernel
def intersect_triangles(
    scene: TriangleScene, bvh: TriangleBvh, rays: Array, count: int, any_hit: bool, faces: Array
) -> None:
    """As `intersect`. `faces` gets what `_nearest` finds."""
    (low, high), bounded = corners_of(scene.bounds), _is_bounded(scene)
    near, far = corners_of(bvh.boxes[0])
    near, far = (
        madd(scene.origin, near, 1.01 * scene.unit),
        madd(scene.origin, far, 1.01 * scene.unit),
    )
    for at in range(0, count, WIDTH):
        limit = load_row(rays, DISTANCE, at)
        if not bits(limit >= 0):
            continue
        origin, direction = load_vector(rays, ORIGIN, at), load_vector(rays, DIRECTION, at)
        inv_direction, start, stop = inv_direction_of(direction), doubles(0), limit
        if bounded:
            start, stop = clip_to_box(low, high, origin, inv_direction, start, stop)
        enter, leave = clip_to_box(near, far, origin, inv_direction, start, stop)
        hits, found = where(limit < 0, limit, INFINITY), ints(-2)
        if bits(enter < leave):
            # Only the next face tells whether a ray is inside, however far off that is.
            whole = bounded or (any_hit and bits((limit > 0) & (limit < INFINITY)) != 0)
            length = floats(4) if whole else floats(minimum((stop - enter) * (1 / scene.unit), 4))
            first = _local(scene, madd(origin, direction, enter))
            length = where(enter < leave, length, -1)
            distance, found = _nearest_of_all(
                bvh, first, narrow(direction), length, any_hit and not whole
            )
            distance = enter + doubles(distance) * scene.unit
            distance = capped_hit(distance, found & 1 != 0, start, stop, limit, any_hit)
            hits = where((found >= 0) & (distance >= 0), distance, hits)
        store_row(rays, DISTANCE, at, hits)
        store(faces, at, found)


@kernel
def resolve_triangles(
    scene: TriangleScene, rays: Array, count: int, faces: Array, usual: Vector, hits: Array
) -> None:
    """As `resolve_hits`."""
    (low, high), bounded = corners_of(scene.bounds), _is_bounded(scene)
    creased = len(scene.normals) > len(scene.points)
    for at in range(0, count, WIDTH):
        distance, hit = load_row(rays, DISTANCE, at), is_hit(rays, at)
        if not bits(hit):
            continue
        direction = load_vector(rays, DIRECTION, at)
        point = madd(load_vector(rays, ORIGIN, at), direction, where(hit, distance, 0))
        first = 3 * where(hit, load(faces, at) >> 1, 0)
        vertices = gather_vector(scene.faces, first)
        corners = at_corners(scene.points, vertices)
        rows = gather_vector(scene.normal_rows, first) if creased else vertices
        normals = at_corners(scene.normals, rows)
        weights, color = weights_at(corners, _local(scene, point)), narrow(usual)
        normal = shading_normal(normals, weights, narrow(direction), load(faces, at) & 1 != 0)
        if scene.colors.shape[1]:
            color = interpolated(at_corners(scene.colors, vertices), weights)
        clearance = bulge(corners, normals, weights)
        if bounded:
            cap = narrow(cap_at(low, high, point, 1e-7 * scene.unit))
            capped = dot(cap, cap) > 0
            normal, color = choose(capped, unit(cap), normal), choose(capped, narrow(usual), color)
            clearance = where(capped, 0, clearance)
        store_vector(hits, NORMAL, at, normal)
        store_vector(hits, COLOR, at, color)
        store_row(hits, CLEARANCE, at, (clearance + LEAST_CLEARANCE) * scene.unit)
