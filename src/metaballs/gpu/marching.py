"""One ray down the tree of boxes to its first crossing, by the same bounds as `rays.marching`.

`side` is 1.0 for a ray that is outside and -1.0 for one inside. Lengths are a `Course`'s.
"""

from typing import Any, NamedTuple

from metaballs.blocks.balls import SCALE, SHAPED, WEIGHT
from metaballs.blocks.rounded_boxes import shape_of
from metaballs.blocks.unions import LARGER, SMALLER
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import Real, maximum, minimum, where
from metaballs.formulas.rays import STUCK, advance, pace_of, within
from metaballs.formulas.stretches import (
    Passage,
    bend_of,
    dip,
    nearest_to,
    pass_ball,
    pass_shape,
    rise,
    tapered_bend,
)
from metaballs.formulas.vectors import Vector, ahead
from metaballs.gpu.balls import Placed, measure, offset_to
from metaballs.gpu.binder import func, given
from metaballs.gpu.course import END, FAR, Course
from metaballs.gpu.far import Interpolants, far_at
from metaballs.gpu.scripts import added_up, follow
from metaballs.gpu.values import ints, qd
from metaballs.rays.tree import AXIS, LEAF, LINK

_BOUND = 3
"""A bound is a start, an end and a bulge."""


@func
def _pass_shape(
    balls: Placed, ball: int, first: Vector, direction: Vector, length: Real
) -> Passage:
    shape = shape_of(balls, ball)  # type: ignore[arg-type]
    start, end = measure(balls, ball, first), measure(balls, ball, ahead(first, direction, length))
    bend, hump = bend_of(shape, direction, length), 0.0
    if shape.taper != 0:
        bend, hump = tapered_bend(shape, first, direction, length, maximum(start[0], end[0]))
    return pass_shape(start, end, direction, length, bend, hump)


@func
def _passage(balls: Placed, ball: int, point: Vector, direction: Vector, step: Real) -> Passage:
    offset, length = offset_to(balls, ball, point), step * balls.terms[ball, SCALE]
    miss, past = nearest_to(offset, direction)
    parts = qd.Vector(pass_ball(miss, past, length)[:])
    if qd.static(given(balls.shapes)):  # noqa: SIM102
        if balls.terms[ball, SHAPED] != 0:
            parts = qd.Vector(_pass_shape(balls, ball, offset, direction, length)[:])
    return Passage(parts[0], parts[1], parts[2], parts[3], parts[4])


@func
def _bulge(curve: Curve, passage: Passage, weight: Real) -> Real:
    bulge = 0.0
    if weight > 0:  # noqa: SIM108
        bulge = rise(curve, passage) * weight
    else:
        bulge = -dip(curve, passage) * weight
    return bulge


class _Step(NamedTuple):
    """Of a ray. Its total is a bound on `side` times the field."""

    course: Course
    point: Vector
    direction: Vector
    length: Real
    side: Real

    def term(self, ball: int) -> Vector:
        curve, balls = self.course.curve, self.course.balls
        passage = _passage(balls, ball, self.point, self.direction, self.length)
        weight = balls.terms[ball, WEIGHT] * self.side
        start, end = curve.value(passage.start), curve.value(passage.end)
        return start * weight, end * weight, _bulge(curve, passage, weight)

    def followed(self, entry: int, totals: Any) -> Any:
        """The larger of two is under the larger of each number, and the smaller under either."""
        action = -1 - entry
        join = (action == LARGER) | (action == SMALLER)
        action = where(join & (self.side < 0), LARGER + SMALLER - action, action)
        merged = follow(-1 - action, totals, _BOUND)
        larger = (maximum(totals[n], totals[_BOUND + n]) for n in range(_BOUND))
        top = (where(action == LARGER, a, b) for a, b in zip(larger, merged, strict=False))
        return *top, *merged[_BOUND:]


@func
def _bound_far(far: Interpolants, block: int, step: _Step) -> Vector:
    start, end, share = 0.0, 0.0, step.length * far.scale
    for far_end in range(2):  # As a loop, it is compiled once.
        point = ahead(step.point, step.direction, step.length * far_end)
        start, end = end, far_at(far, block, 0, point)[0]
    return start, end, share * share * far.bends[block] / 2


def _bound(step: _Step, block: int) -> Vector:
    """On `side` times the amount by which the field is over the threshold."""
    course, side = step.course, step.side
    start, end, bulge = added_up(course.scripts, block, step, _BOUND)
    far = (0.0, 0.0, 0.0) if course.far is None else _bound_far(course.far, block, step)
    return start + (far[0] - 1) * side, end + (far[1] - 1) * side, bulge + far[2]


@func
def _march(
    course: Course,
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
        bound = _bound(_Step(course, ahead(start, direction, at), direction, step, side), block)
        # A step must stay long enough to change `at`.
        arrived, more, moved, step = advance(bound, step, length - at, STUCK * maximum(at, 1.0))
        if qd.static(any_hit and course.scripts.totals == 1):  # A union's end is only a bound.
            arrived = arrived or bound[1] > 0
        at += moved
        if arrived:
            found = at
        if arrived or not more:
            break
    return found


def _corners(boxes: Any, node: int) -> tuple[Any, Any]:
    return tuple(boxes[node, n] for n in range(3)), tuple(boxes[node, 3 + n] for n in range(3))


def _octant(direction: Vector) -> int:
    return sum(ints(direction[axis] < 0) << axis for axis in range(3))


@func
def _next_leaf(
    course: Course, node: int, octant: int, origin: Vector, pace: Vector, start: Real, stop: Real
) -> tuple[int, Real, Real]:
    """The first that the ray meets from this node on, and its range there.

    As a loop of its own, it lets rays that run side by side all be at a leaf before any marches.
    """
    enter, leave = 0.0, 0.0
    while node != END:
        low, high = _corners(course.boxes, node)
        enter, leave = within(low, high, origin, pace, start, stop)
        axis = course.links[node, AXIS]
        if not enter < leave:
            node = course.skips[node, octant]
        elif axis == LEAF:
            break
        else:
            node = course.links[node, LINK] if octant >> axis & 1 else node + 1
    return node, enter, leave


@func
def cast(
    course: Course, origin: Vector, direction: Vector, limit: Real, any_hit: bool
) -> tuple[Real, int]:
    """The distance to the first hit, or `FAR`, and the block that it is in.

    A ray that starts inside hits where it leaves, unless all that matters is `any_hit`.
    """
    pace, octant = pace_of(direction), _octant(direction)
    start, stop = within(course.low, course.high, origin, pace, 0.0, limit)
    distance, block, side = FAR, 0, 1.0
    node = 0 if start < stop and course.boxes.shape[0] > 0 else END
    while node != END:
        node, enter, leave = _next_leaf(course, node, octant, origin, pace, start, stop)
        # Where a driver has cut that loop short, the node may be a branch, which has no block.
        if node != END and course.links[maximum(node, 0), AXIS] == LEAF:
            block, first = course.links[node, LINK], ahead(origin, direction, enter)
            at = _march(course, block, first, direction, leave - enter, side, any_hit)
            if at == FAR:
                node = course.skips[node, octant]
            elif enter + at == 0 and side > 0 and not any_hit:
                distance, side = stop, -1.0
            else:
                distance, node = enter + at, END
    return distance, block
