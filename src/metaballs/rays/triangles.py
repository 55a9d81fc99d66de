"""Packets of 16 rays against a closed mesh, which its bounds cut and cap."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    gather_vector,
    gather_vectors,
    load,
    stack,
    store,
    unsigned,
    vector_of,
)
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats, ints, lane, lowest_bit
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.rays import cap_at, clip_to_box, inv_direction_of
from metaballs.formulas.triangles import (
    Corners,
    across,
    bulge,
    capped_hit,
    interpolated,
    meets,
    seen,
    shading_normal,
    weights_at,
    weights_seen,
)
from metaballs.formulas.vectors import Vector, choose, dot, madd, minus, scaled, unit
from metaballs.rays.bvh import AXIS, DEPTH, LEAF, LINK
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
from metaballs.rays.triangle_scene import STOP, TriangleScene

LEAST_CLEARANCE = 1e-5
"""In half sizes of the mesh. Float32 puts a hit out by less."""


@inline
def _local(scene: TriangleScene, point: Vector) -> Vector:
    return narrow(scaled(minus(point, scene.origin), 1 / scene.unit))


@inline
def _nearest(
    scene: TriangleScene, origin: Vector, direction: Vector, stop: Lanes, any_hit: bool
) -> tuple[Lanes, Lanes]:
    """Distances, and twice each face's number, plus 1 where the ray leaves by it. A miss has -2."""
    plane, inv_direction = across(direction), inv_direction_of(direction)
    ray, ahead = (dot(origin, plane[0]), dot(origin, plane[1])), dot(origin, direction)
    nodes, waiting, found = stack(DEPTH, np.int64), 1, ints(-2)
    nodes[0], leader = 0, lowest_bit(bits(stop > 0))
    leading = lane(direction[0], leader), lane(direction[1], leader), lane(direction[2], leader)
    while waiting:
        waiting -= 1
        node = unsigned(nodes[unsigned(waiting)])
        low, high = vector_of(scene.boxes, node), vector_of(scene.boxes, node, 3)
        enter, leave = clip_to_box(low, high, origin, inv_direction, floats(0), stop)
        if not bits(enter <= leave):
            continue
        axis, link = scene.links[node, AXIS], np.int64(scene.links[node, LINK])
        if axis != LEAF:
            below = np.int64(node) + 1
            first, second = (below, link) if leading[axis] > 0 else (link, below)
            nodes[unsigned(waiting)], nodes[unsigned(waiting + 1)] = second, first
            waiting += 2
            continue
        for face in range(link, scene.links[node, STOP]):
            table = scene.corners
            corners = vector_of(table, face), vector_of(table, face, 3), vector_of(table, face, 6)
            products = seen(corners, plane, ray)
            met, leaving = meets(products)
            if bits(met):
                distance = dot(interpolated(corners, weights_seen(products)), direction) - ahead
                hit = met & (distance > 0) & (distance < stop)
                found = where(hit, ints(leaving) + 2 * face, found)
                stop = where(hit, floats(-1) if any_hit else distance, stop)
    return maximum(stop, 0), found


@kernel
def intersect_triangles(
    scene: TriangleScene, rays: Array, count: int, any_hit: bool, faces: Array
) -> None:
    """As `intersect`. `faces` gets what `_nearest` finds."""
    (low, high), bounded = corners_of(scene.bounds), False
    for side in scene.bounds:
        bounded |= np.isfinite(side)
    near, far = corners_of(scene.boxes[0])
    near, far = (
        madd(scene.origin, near, 1.01 * scene.unit),
        madd(scene.origin, far, 1.01 * scene.unit),
    )
    for at in range(0, count, WIDTH):
        origin, direction = load_vector(rays, ORIGIN, at), load_vector(rays, DIRECTION, at)
        inv_direction, limit = inv_direction_of(direction), load_row(rays, DISTANCE, at)
        start, stop = clip_to_box(low, high, origin, inv_direction, doubles(0), limit)
        enter, leave = clip_to_box(near, far, origin, inv_direction, start, stop)
        hits, found = where(limit < 0, limit, INFINITY), ints(-2)
        if bits(enter < leave):
            # Only the next face tells whether a ray is inside, however far off that is.
            whole = bounded or (any_hit and bits((limit > 0) & (limit < INFINITY)) != 0)
            length = floats(4) if whole else floats(minimum((stop - enter) * (1 / scene.unit), 4))
            first = _local(scene, madd(origin, direction, enter))
            length = where(enter < leave, length, -1)
            distance, found = _nearest(
                scene, first, narrow(direction), length, any_hit and not whole
            )
            distance = enter + doubles(distance) * scene.unit
            distance = capped_hit(distance, found & 1 != 0, start, stop, limit, any_hit)
            hits = where((found >= 0) & (distance >= 0), distance, hits)
        store_row(rays, DISTANCE, at, hits)
        store(faces, at, found)


@inline
def _at_corners(table: Array, rows: Vector) -> Corners:
    return gather_vectors(table, scaled(rows, 3))


@kernel
def resolve_triangles(
    scene: TriangleScene, rays: Array, count: int, faces: Array, usual: Vector, hits: Array
) -> None:
    """As `resolve_hits`."""
    low, high = corners_of(scene.bounds)
    for at in range(0, count, WIDTH):
        distance, hit = load_row(rays, DISTANCE, at), is_hit(rays, at)
        if not bits(hit):
            continue
        direction = load_vector(rays, DIRECTION, at)
        point = madd(load_vector(rays, ORIGIN, at), direction, where(hit, distance, 0))
        first = 3 * where(hit, load(faces, at) >> 1, 0)
        corners = _at_corners(scene.corners, (first, first + 1, first + 2))
        normals = _at_corners(scene.normals, gather_vector(scene.normal_rows, first))
        weights, color = weights_at(corners, _local(scene, point)), narrow(usual)
        normal = shading_normal(normals, weights, narrow(direction), load(faces, at) & 1 != 0)
        if scene.colors.shape[1]:
            color = interpolated(
                _at_corners(scene.colors, gather_vector(scene.faces, first)), weights
            )
        cap = narrow(cap_at(low, high, point, 1e-7 * scene.unit))
        capped = dot(cap, cap) > 0
        clearance = where(capped, 0, bulge(corners, normals, weights)) + LEAST_CLEARANCE
        store_vector(hits, NORMAL, at, choose(capped, unit(cap), normal))
        store_vector(hits, COLOR, at, choose(capped, narrow(usual), color))
        store_row(hits, CLEARANCE, at, clearance * scene.unit)
