"""One ray against a closed mesh on the GPU, by the formulas of `rays.triangles`."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.formulas.ops import Real, maximum, where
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
from metaballs.formulas.vectors import Vector, choose, dot, madd, normalized
from metaballs.gpu.binder import func
from metaballs.gpu.values import ints
from metaballs.rays.bvh import AXIS, LEAF, LINK
from metaballs.rays.gpu_hits import HitPoint, slack_of
from metaballs.rays.gpu_marching import next_leaf, octant_of
from metaballs.rays.gpu_scene import END, FAR, placed_bounds, skips_of
from metaballs.rays.triangle_bvh import STOP, TriangleBvh
from metaballs.rays.triangle_scene import TriangleScene
from metaballs.rays.triangles import LEAST_CLEARANCE


class GpuTriangles(NamedTuple):
    """A `TriangleScene` in its BVH's order, with the `skips` and bounds of a `GpuRayScene`."""

    corners: Array
    faces: Array
    normal_rows: Array
    normals: Array
    colors: Array | None
    boxes: Array
    links: Array
    skips: Array
    low: Vector
    high: Vector


def upload_triangles(scene: TriangleScene, bvh: TriangleBvh) -> GpuTriangles:
    colors, skips = scene.colors if scene.colors.shape[1] else None, skips_of(bvh.links)
    bounds = placed_bounds(scene.bounds, np.array(scene.origin), scene.unit)
    faces, rows = (each.take(bvh.faces, axis=0) for each in (scene.faces, scene.normal_rows))
    shading = faces, rows, scene.normals, colors
    return GpuTriangles(bvh.corners, *shading, bvh.boxes, bvh.links, skips, *bounds)


def _corners(scene: GpuTriangles, face: int) -> Corners:
    numbers = [scene.corners[face, n] for n in range(9)]
    return tuple(numbers[:3]), tuple(numbers[3:6]), tuple(numbers[6:])


def _at_corners(table: Array, rows: Array, face: int) -> Corners:
    a, b, c = (tuple(table[rows[face, n], axis] for axis in range(3)) for n in range(3))
    return a, b, c


def _crossing(
    scene: GpuTriangles, face: int, origin: Vector, direction: Vector
) -> tuple[Real, int]:
    """The distance to a face, or -1, and 1 if the ray leaves by it."""
    corners, plane = _corners(scene, face), across(direction)
    products = seen(corners, plane, (dot(origin, plane[0]), dot(origin, plane[1])))
    distance = dot(interpolated(corners, weights_seen(products)), direction) - dot(
        origin, direction
    )
    met, leaving = meets(products)
    return where(met, distance, -1.0), ints(leaving)


@func
def intersect_triangles(
    scene: GpuTriangles, origin: Vector, direction: Vector, limit: Real, any_hit: bool
) -> tuple[Real, int]:
    """The distance to the first hit, or `FAR`, and twice its face, plus 1 if it leaves by that."""
    inv_direction, octant = inv_direction_of(direction), octant_of(direction)
    start, stop = clip_to_box(scene.low, scene.high, origin, inv_direction, 0.0, limit)
    nearest, found = FAR, -2
    node = 0 if start < stop else END
    while node != END:
        node = next_leaf(scene, node, octant, origin, inv_direction, start, nearest)[0]
        if node != END and scene.links[maximum(node, 0), AXIS] == LEAF:
            for face in range(scene.links[node, LINK], scene.links[node, STOP]):
                distance, leaving = _crossing(scene, face, origin, direction)
                if distance > start and distance < nearest:
                    nearest, found = distance, 2 * face + leaving
            node = scene.skips[node, octant]
    nearest = capped_hit(nearest, found & 1 != 0, start, stop, limit, any_hit)
    return where((found >= 0) & (nearest >= 0), nearest, FAR), found


def resolve_triangles(
    scene: GpuTriangles,
    found: int,
    origin: Vector,
    direction: Vector,
    distance: Real,
    usual: Vector,
) -> HitPoint:
    point, face, slack = madd(origin, direction, distance), found >> 1, slack_of(origin, distance)
    corners, normals = _corners(scene, face), _at_corners(scene.normals, scene.normal_rows, face)
    weights, cap = weights_at(corners, point), cap_at(scene.low, scene.high, point, slack)
    normal, capped = shading_normal(normals, weights, direction, found & 1 != 0), dot(cap, cap) > 0
    if scene.colors is not None:
        usual = choose(
            capped, usual, interpolated(_at_corners(scene.colors, scene.faces, face), weights)
        )
    clearance = where(capped, 0.0, bulge(corners, normals, weights)) + LEAST_CLEARANCE + 2 * slack
    return HitPoint(distance, point, choose(capped, normalized(cap), normal), usual, clearance)
