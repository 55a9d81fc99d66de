"""Parts as a GPU or a shader sees them, and the steps of their signed distance, to be traced.

The BVH is that of `blocks.sdfs`: node n has the children 2n and 2n + 1. A walk of it needs no
stack, only a trail with a bit for each level, which is set while a sibling is still to be visited.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks import sdfs as columns
from metaballs.blocks.balls import FIRST_PART, SHAPED, TAPER, Balls
from metaballs.blocks.parts import SHORT
from metaballs.blocks.sdfs import CORNERS, GROWTH, HALF_DEPTH, RING, ROUNDING
from metaballs.formulas.distances import (
    extruded,
    from_box,
    from_segment,
    from_triangle,
    revolved,
    section,
    segment_winding,
    signed,
    triangle_winding,
)
from metaballs.formulas.ops import Real, maximum, sqrt, where
from metaballs.formulas.ray_bounds import SegmentBounds, in_frame, pass_part
from metaballs.formulas.shapes import Shape, turned_back
from metaballs.formulas.vectors import Vector, choose, dot, minus, scaled

NUMBER, SURFACE, MARGIN = range(3)
"""The columns of `GpuSdfs.owners`: the number of a ball's part, or -1; the root of q at its
surface; and what its distances must hold beyond the falloff's reach."""


class Query(NamedTuple):
    """In the part's own frame and unit."""

    point: Vector
    among: Vector
    """The same in the plane of the faces, if those are segments."""
    squared: Real
    """The squared distance past which no face matters."""


class Nearest(NamedTuple):
    away: Vector
    normal: Vector
    squared: Real


def _inverse(edge: Vector) -> Real:
    return 1 / maximum(dot(edge, edge), 1e-30)


def _nearer(best: Nearest, away: Vector, normal: Vector, counts: Real) -> Nearest:
    better = counts & (dot(away, away) < best.squared)
    return Nearest(
        choose(better, away, best.away),
        choose(better, normal, best.normal),
        where(better, dot(away, away), best.squared),
    )


def _unit(shape: Shape) -> Real:
    return maximum(maximum(shape.extent[0], shape.extent[1]), shape.extent[2])


class GpuSdfs(NamedTuple):
    """Where no part has triangles, the tables that hold z are None, so a page is small."""

    owners: Array
    """(N, 3), for each ball."""
    spans: Array
    settings: Array
    """As in `Sdfs`."""
    starts: Array
    """For each leaf, its first face. The next entry is where its faces stop."""
    boxes: Array
    """(nodes, 4): x and y of the low corner, and of the high one."""
    heights: Array | None
    """(nodes, 2): their z."""
    segments: Array
    """(faces, 4): x and y of the first two corners."""
    triangles: Array | None
    """(faces, 8): their z, the third corner, and the normal, which is halved for a buried face."""

    @classmethod
    def of(cls, balls: Balls) -> Self | None:
        if balls.sdfs is None:
            return None
        spans, settings, boxes, faces = balls.sdfs[:4]
        spans = spans[:, : columns.FIRST_ROW].copy()
        numbers = np.maximum(balls.terms[:, SHAPED] - FIRST_PART, -1)
        margins = np.full_like(numbers, 1e9 if balls.infinite_support else 1e-3)
        owners = np.column_stack([numbers, balls.shapes[:, TAPER], margins])
        starts, boxes = np.full(len(boxes) + 1, len(faces), np.int32), boxes.copy()
        for node, leaves, first, count, _ in spans.tolist():
            starts[node + leaves :][: leaves + 1] = first + np.arange(leaves + 1) * count // leaves
            boxes[node] = 0  # The root is node 1.
        heights = triangles = None
        if (spans[:, CORNERS] == 3).any():
            heights, triangles = boxes[:, [2, 5]], faces[:, [2, *range(5, columns.INVERSES)]]
            triangles[faces[:, columns.ROLE] == columns.BURIED, 5:] /= 2
        boxes, segments = boxes[:, [0, 1, 3, 4]], faces[:, [0, 1, 3, 4]]
        return cls(owners, spans, settings, starts, boxes, heights, segments, triangles)

    def query(self, ball: Any, sdf: Any, shape: Shape, offset: Vector, spare: Real) -> Query:
        """For a root of q that holds `spare` past 0 and 1."""
        surface, ring = self.owners[ball, SURFACE], self.settings[sdf, RING]
        x, y, z = point = scaled(in_frame(shape, offset), 1 / _unit(shape))
        among = x, y, where(self.spans[sdf, CORNERS] == 2, 0.0, z)
        band = (spare + maximum(surface, 1 - surface) + self.owners[ball, MARGIN]) / _unit(shape)
        band += abs(self.settings[sdf, GROWTH]) + self.settings[sdf, ROUNDING]
        return Query(point, choose(ring > 0, section(point, ring), among), band * band)

    def _box(self, node: Any) -> tuple[Vector, Vector]:
        x, y, far_x, far_y = (self.boxes[node, n] for n in range(4))
        z, far_z = (0.0 if self.heights is None else self.heights[node, n] for n in range(2))
        return (x, y, z), (far_x, far_y, far_z)

    def from_node(self, node: Any, point: Vector) -> Real:
        """The squared distance."""
        return from_box(point, *self._box(node))

    def is_ahead(self, sdf: Any, node: Any, point: Vector) -> Real:
        """Whether the ray that counts the winding number meets this node."""
        (x, y, z), (low, high) = point, self._box(node)
        solid = (self.spans[sdf, CORNERS] == 2) | (x >= low[0]) & (z <= high[2])
        return (y >= low[1]) & (y <= high[1]) & (x <= high[0]) & solid

    def _segment(self, face: Any) -> tuple[Vector, Vector]:
        x, y, far_x, far_y = (self.segments[face, n] for n in range(4))
        return (x, y, 0.0), (far_x, far_y, 0.0)

    def _triangle(self, face: Any) -> tuple[Vector, Vector, Vector, Vector]:
        """Its corners and its normal."""
        assert self.triangles is not None
        (a, b), rest = self._segment(face), tuple(self.triangles[face, n] for n in range(8))
        return (a[0], a[1], rest[0]), (b[0], b[1], rest[1]), rest[2:5], rest[5:]

    def nearer_segment(self, face: Any, point: Vector, best: Nearest) -> Nearest:
        a, b = self._segment(face)
        edge = minus(b, a)
        away = from_segment(minus(point, a), edge, inverse := _inverse(edge))
        return _nearer(best, away, scaled((edge[1], -edge[0], 0.0), sqrt(inverse)), inverse > 0)

    def nearer_triangle(self, face: Any, point: Vector, best: Nearest) -> Nearest:
        a, b, c, normal = self._triangle(face)
        offsets = minus(point, a), minus(point, b), minus(point, c)
        ab, bc, ca = edges = minus(b, a), minus(c, b), minus(a, c)
        inverses = _inverse(ab), _inverse(bc), _inverse(ca)
        away = from_triangle(offsets, edges, inverses, normal)
        return _nearer(best, away, normal, dot(normal, normal) > 0.5)

    def segment_winding(self, face: Any, point: Vector) -> Real:
        a, b = self._segment(face)
        return segment_winding(minus(point, a), minus(point, b))

    def triangle_winding(self, face: Any, point: Vector) -> Real:
        a, b, c, normal = self._triangle(face)
        offsets = minus(point, a), minus(point, b), minus(point, c)
        return triangle_winding(offsets, normal)

    def root(
        self, ball: Any, sdf: Any, shape: Shape, point: Vector, best: Nearest, winding: Real
    ) -> tuple[Real, Vector]:
        """The root of q, which may be negative, and its gradient."""
        ring, depth = self.settings[sdf, RING], self.settings[sdf, HALF_DEPTH]
        distance, gradient = signed(best.away, sqrt(best.squared), best.normal, winding > 0)
        distance -= self.settings[sdf, GROWTH]
        solid = extruded((distance, gradient), point[2], depth, self.settings[sdf, ROUNDING])
        gradient = choose(ring > 0, revolved(gradient, point), gradient)
        distance, gradient = (
            where(depth > 0, solid[0], distance),
            choose(depth > 0, solid[1], gradient),
        )
        return distance * _unit(shape) + self.owners[ball, SURFACE], turned_back(shape, gradient)

    def passage(
        self, ball: Any, shape: Shape, start: Any, end: Any, direction: Vector, length: Real
    ) -> SegmentBounds:
        """From the root of q and its gradient at each end, as 4 numbers."""
        span, surface = span_of(shape, direction, length), self.owners[ball, SURFACE]
        turn = abs(dot(minus(end[1:], start[1:]), direction)) * length
        return pass_part(start[0], end[0], surface, span, turn, span < SHORT * _unit(shape))


def span_of(shape: Shape, direction: Vector, length: Real) -> Real:
    """The length of a segment, in the part's frame."""
    turned = in_frame(shape, direction)
    return sqrt(dot(turned, turned)) * length


def measured(found: Any) -> tuple[Real, Vector]:
    """q and half of its gradient, from the root of q and its gradient as 4 numbers."""
    root = maximum(found[0], 0)
    return root * root, scaled(found[1:], root)
