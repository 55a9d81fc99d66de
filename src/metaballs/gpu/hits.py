"""What is at a ray's hit: the normal and the colour. The distance gets a last Newton step."""

from typing import Any, NamedTuple

from metaballs.blocks.balls import SCALE, WEIGHT
from metaballs.formulas.ops import Real, maximum, reciprocal, where
from metaballs.formulas.rays import cap_at, settle
from metaballs.formulas.shapes import Vector, ahead
from metaballs.formulas.studio import scaled
from metaballs.gpu.balls import measure, offset_to
from metaballs.gpu.binder import func
from metaballs.gpu.course import Course
from metaballs.gpu.unions import follow
from metaballs.gpu.values import qd

_SUMS = 8
"""The value, the gradient, and over the positive balls: their terms and three colours."""
_ROUNDING = 5e-7
"""How far out a place may be in float32, for each unit of the lengths that it is the sum of."""


class Landing(NamedTuple):
    distance: Real
    point: Vector
    outward: Vector
    color: Vector
    clearance: Real
    """A new ray that starts this far along the normal, or against it, is clear of the surface."""


def _added(course: Course, ball: int, q: Real, away: Vector, totals: Any) -> tuple[Real, ...]:
    weight, scale = course.balls.terms[ball, WEIGHT], course.balls.terms[ball, SCALE]
    term, slope = course.curve.value(q) * weight, course.curve.slope(q) * (2 * weight * scale)
    share = where(weight < 0, 0, term)
    color = [0.0 if course.colors is None else share * course.colors[ball, n] for n in range(3)]
    own = term, *scaled(away, slope), share, *color
    return *(a + b for a, b in zip(totals, own, strict=False)), *totals[_SUMS:]


def _top(totals: Any) -> Any:
    return totals[:_SUMS]


@func
def _sums_at(course: Course, block: int, point: Vector) -> Any:
    totals = qd.Vector.zero(qd.f32, _SUMS * course.balls.totals)
    for at in range(course.spans[block, 0], course.spans[block, 1]):
        entry = course.script[at]
        if qd.static(course.balls.totals > 1):  # noqa: SIM102
            if entry < 0:
                totals = qd.Vector(follow(entry, totals, _SUMS))
                continue
        q, away = measure(course.balls, entry, offset_to(course.balls, entry, point))
        totals = qd.Vector(_added(course, entry, q, away, totals))
    return _top(totals)


def inspect(
    course: Course, block: int, origin: Vector, direction: Vector, distance: Real, usual: Vector
) -> Landing:
    """The colour is `usual` where the balls have none."""
    point = ahead(origin, direction, distance)
    value, x, y, z, shares, red, green, blue = _sums_at(course, block, point)
    slack = _ROUNDING * (1 + distance + maximum(maximum(*map(abs, origin[:2])), abs(origin[2])))
    cap = cap_at(course.low, course.high, point, slack)
    outward, shift, clearance = settle(value, (x, y, z), cap, direction, 1.0)
    distance = maximum(distance + shift, 0)
    blend = scaled((red, green, blue), reciprocal(shares + 1e-37))
    color = usual if course.colors is None else blend
    point = ahead(origin, direction, distance)
    return Landing(distance, point, outward, color, maximum(clearance, 2 * slack))
