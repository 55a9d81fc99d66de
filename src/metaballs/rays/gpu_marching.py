"""BVH traversal and ray marching for one ray on the GPU, by the bounds of `rays.marching`.

`side` is 1.0 for a ray that is outside and -1.0 for one inside. Lengths are a `GpuRayScene`'s.
"""

from typing import Any, NamedTuple

from metaballs.blocks.balls import FIRST_PART, SCALE, SHAPED, WEIGHT
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, minimum
from metaballs.formulas.ray_bounds import (
    SegmentBounds,
    bend_of,
    dip,
    nearest_to,
    pass_ball,
    pass_shape,
    rise,
    tapered_bend,
)
from metaballs.formulas.rays import STUCK, advance, clip_to_box, inv_direction_of
from metaballs.formulas.vectors import Vector, madd
from metaballs.gpu.balls import GpuBalls, offset_to
from metaballs.gpu.binder import func, given
from metaballs.gpu.far import Interpolants, far_at
from metaballs.gpu.parts import part_root
from metaballs.gpu.sdfs import span_of
from metaballs.gpu.sums import measure, run_bytecode
from metaballs.gpu.terms import BOUND, execute_bounds
from metaballs.gpu.values import ints, qd
from metaballs.rays.bvh import AXIS, LEAF, LINK
from metaballs.rays.gpu_scene import END, FAR, GpuRayScene


@func
def _pass_shape(
    balls: GpuBalls, ball: int, first: Vector, direction: Vector, length: Real
) -> SegmentBounds:
    shape = shape_of(balls, ball)  # type: ignore[arg-type]
    start, end = measure(balls, ball, first), measure(balls, ball, madd(first, direction, length))
    bend, hump = bend_of(shape, direction, length), 0.0
    if shape.taper != 0:
        bend, hump = tapered_bend(shape, first, direction, length, maximum(start[0], end[0]))
    return pass_shape(start, end, direction, length, bend, hump)


@func
def _pass_part(balls: Any, ball: int, first: Vector, direction: Vector, length: Real) -> Any:
    shape = shape_of(balls, ball)
    span = span_of(shape, direction, length)
    start, end = qd.Vector.zero(qd.f32, 4), qd.Vector.zero(qd.f32, 4)
    for far_end in range(2):  # As a loop, it is compiled once.
        start = end
        end = qd.Vector(part_root(balls, ball, madd(first, direction, length * far_end), span))
    return balls.sdfs.passage(ball, shape, start, end, direction, length)


@func
def _passage(
    balls: GpuBalls, ball: int, point: Vector, direction: Vector, step: Real
) -> SegmentBounds:
    offset, length = offset_to(balls, ball, point), step * balls.terms[ball, SCALE]
    miss, past = nearest_to(offset, direction)
    parts = qd.Vector(pass_ball(miss, past, length)[:])
    if qd.static(given(balls.shapes)):  # noqa: SIM102
        if balls.terms[ball, SHAPED] != 0:
            parts = qd.Vector(_pass_shape(balls, ball, offset, direction, length)[:])
    if qd.static(given(balls.sdfs)):  # noqa: SIM102
        if balls.terms[ball, SHAPED] >= FIRST_PART:
            parts = qd.Vector(_pass_part(balls, ball, offset, direction, length)[:])
    return SegmentBounds(parts[0], parts[1], parts[2], parts[3], parts[4])


@func
def _bulge(curve: Curve, passage: SegmentBounds, weight: Real) -> Real:
    bulge = 0.0
    if weight > 0:  # noqa: SIM108
        bulge = rise(curve, passage) * weight
    else:
        bulge = -dip(curve, passage) * weight
    return bulge


class _Step(NamedTuple):
    """Of a ray. Its total is a bound on `side` times the field."""

    scene: GpuRayScene
    point: Vector
    direction: Vector
    length: Real
    side: Real
    far: Interpolants | None

    def term(self, ball: int) -> Vector:
        curve, balls = self.scene.curve, self.scene.balls
        passage = _passage(balls, ball, self.point, self.direction, self.length)
        weight = balls.terms[ball, WEIGHT] * self.side
        start, end = curve.value(passage.start), curve.value(passage.end)
        return start * weight, end * weight, _bulge(curve, passage, weight)

    def far_term(self, row: int) -> Vector:
        return _bound_far(self.far, row, self)  # type: ignore[arg-type]

    def executed(self, entry: int, totals: Any) -> Any:
        return execute_bounds(entry, totals, self.side)


@func
def _bound_far(far: Interpolants, row: int, step: _Step) -> Vector:
    start, end, share = 0.0, 0.0, step.length * far.scale
    for far_end in range(2):  # As a loop, it is compiled once.
        point = madd(step.point, step.direction, step.length * far_end)
        start, end = end, far_at(far, row, 0, point)[0]
    return start * step.side, end * step.side, share * share * far.bends[row] / 2


def _bound(step: _Step, block: int) -> Vector:
    """On `side` times the amount by which the field is over the threshold."""
    start, end, bulge = run_bytecode(step.scene.bytecode, block, step, BOUND)
    return start - step.side, end - step.side, bulge


@func
def _march(
    scene: GpuRayScene,
    block: int,
    start: Vector,
    direction: Vector,
    length: Real,
    side: Real,
    any_hit: bool,
) -> Real:
    """The first crossing within a block, or `FAR`. `any_hit` may fall short."""
    at, step, found = 0.0, length, FAR
    while True:
        step = minimum(step, length - at)
        bound = _bound(
            _Step(scene, madd(start, direction, at), direction, step, side, scene.far), block
        )
        # A step must stay long enough to change `at`.
        arrived, more, moved, step = advance(bound, step, length - at, STUCK * maximum(at, 1.0))
        if qd.static(any_hit and scene.bytecode.totals == 1):  # A union's end is only a bound.
            arrived = arrived or bound[1] > 0
        at += moved
        if arrived:
            found = at
        if arrived or not more:
            break
    return found


def _corners(boxes: Any, node: int) -> tuple[Any, Any]:
    return tuple(boxes[node, n] for n in range(3)), tuple(boxes[node, 3 + n] for n in range(3))


def octant_of(direction: Vector) -> int:
    return sum(ints(direction[axis] < 0) << axis for axis in range(3))


@func
def next_leaf(
    scene: Any,
    node: int,
    octant: int,
    origin: Vector,
    inv_direction: Vector,
    start: Real,
    stop: Real,
) -> tuple[int, Real, Real]:
    """The first that the ray meets from this node on, and its range there.

    As a loop of its own, it lets rays that run side by side all be at a leaf before any marches.
    """
    enter, leave = 0.0, 0.0
    while node != END:
        low, high = _corners(scene.boxes, node)
        enter, leave = clip_to_box(low, high, origin, inv_direction, start, stop)
        axis = scene.links[node, AXIS]
        if not enter < leave:
            node = scene.skips[node, octant]
        elif axis == LEAF:
            break
        else:
            node = scene.links[node, LINK] if octant >> axis & 1 else node + 1
    return node, enter, leave


@func
def intersect(
    scene: GpuRayScene, origin: Vector, direction: Vector, limit: Real, any_hit: bool
) -> tuple[Real, int]:
    """The distance to the first hit, or `FAR`, and the block that it is in.

    A ray that starts inside hits where it leaves, unless all that matters is `any_hit`.
    """
    inv_direction, octant = inv_direction_of(direction), octant_of(direction)
    start, stop = clip_to_box(scene.low, scene.high, origin, inv_direction, 0.0, limit)
    distance, block, side = FAR, 0, 1.0
    node = 0 if start < stop and scene.boxes.shape[0] > 0 else END
    while node != END:
        node, enter, leave = next_leaf(scene, node, octant, origin, inv_direction, start, stop)
        # Where a driver has cut that loop short, the node may be a branch, which has no block.
        if node != END and scene.links[maximum(node, 0), AXIS] == LEAF:
            block, first = scene.links[node, LINK], madd(origin, direction, enter)
            at = _march(scene, block, first, direction, leave - enter, side, any_hit)
            if at == FAR:
                node = scene.skips[node, octant]
            elif enter + at == 0 and side > 0 and not any_hit:
                distance, side = stop, -1.0
            else:
                distance, node = enter + at, END
    return distance, block
