"""A part's signed distance on the GPU, by walks of its BVH for the nearest face and the sign."""

from typing import Any

from metaballs.blocks.rounded_boxes import shape_of
from metaballs.blocks.sdfs import CORNERS, FIRST_NODE, LEAVES, SIGNED
from metaballs.formulas.ops import Real, halvings, where
from metaballs.formulas.vectors import Vector
from metaballs.gpu.binder import func, given
from metaballs.gpu.sdfs import NUMBER, GpuSdfs, Nearest, Query
from metaballs.gpu.values import ints, qd


def _skip(node: int, trail: int) -> tuple[int, int]:
    """The next node that is not below this one, or 0, and its trail."""
    climb = where(trail == 0, 0, ints(-halvings(trail & -trail)))  # To the trail's lowest bit.
    return where(trail == 0, 0, node >> climb ^ 1), trail >> climb & -2


def _numbers(best: Nearest) -> Any:
    return *best.away, *best.normal, best.squared


def _nearest(numbers: Any) -> Nearest:
    return Nearest(numbers[:3], numbers[3:6], numbers[6])


@func
def _nearer(sdfs: GpuSdfs, sdf: int, face: int, point: Vector, best: Nearest) -> Any:
    found = qd.Vector(_numbers(sdfs.nearer_segment(face, point, best)))
    if qd.static(given(sdfs.triangles)):  # noqa: SIM102
        if sdfs.spans[sdf, CORNERS] == 3:
            found = qd.Vector(_numbers(sdfs.nearer_triangle(face, point, best)))
    return found


@func
def _nearest_to(sdfs: GpuSdfs, sdf: int, query: Query) -> Nearest:
    first, point = sdfs.spans[sdf, FIRST_NODE], query.among
    node, trail, best = 1, 0, qd.Vector([0.0, 0.0, 0.0, 0.0, 0.0, 0.0, query.squared])
    while node > 0:
        near = sdfs.from_node(first + node, point) < best[6]
        if near and node < sdfs.spans[sdf, LEAVES]:
            left = first + 2 * node
            node = 2 * node + ints(sdfs.from_node(left + 1, point) < sdfs.from_node(left, point))
            trail = 2 * trail + 1
        else:
            if near:
                for face in range(sdfs.starts[first + node], sdfs.starts[first + node + 1]):
                    best = _nearer(sdfs, sdf, face, point, _nearest(best))
            node, trail = _skip(node, trail)
    return _nearest(best)


@func
def _turns(sdfs: GpuSdfs, sdf: int, face: int, point: Vector) -> Real:
    found = sdfs.segment_winding(face, point)
    if qd.static(given(sdfs.triangles)):  # noqa: SIM102
        if sdfs.spans[sdf, CORNERS] == 3:
            found = sdfs.triangle_winding(face, point)
    return found


@func
def _winding_at(sdfs: GpuSdfs, sdf: int, point: Vector) -> Real:
    first = sdfs.spans[sdf, FIRST_NODE]
    node, trail, total = int(sdfs.settings[sdf, SIGNED]), 0, 0.0
    while node > 0:
        ahead = sdfs.is_ahead(sdf, first + node, point)
        if ahead and node < sdfs.spans[sdf, LEAVES]:
            node, trail = 2 * node, 2 * trail + 1
        else:
            if ahead:
                for face in range(sdfs.starts[first + node], sdfs.starts[first + node + 1]):
                    total += _turns(sdfs, sdf, face, point)
            node, trail = _skip(node, trail)
    return total


def part_root(balls: Any, ball: int, offset: Vector, spare: Real) -> Any:
    """The root of q, and then its gradient. They hold `spare` past 0 and 1."""
    sdfs, shape = balls.sdfs, shape_of(balls, ball)
    sdf = ints(sdfs.owners[ball, NUMBER])
    query = sdfs.query(ball, sdf, shape, offset, spare)
    best, winding = _nearest_to(sdfs, sdf, query), _winding_at(sdfs, sdf, query.among)
    root, gradient = sdfs.root(ball, sdf, shape, query.point, best, winding)
    return root, *gradient
