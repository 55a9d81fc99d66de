"""The ray query: an upper bound on the field along a segment of each of 16 rays.

The bound is the parabola of `formulas.ray_bounds`, given as its start, end and bulge. `side` is 1
for rays that are outside the surface and -1 for those inside, for which the field is negated.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, SCALE, WEIGHT, Balls, offset_to
from metaballs.blocks.csg import ADD, DEPTH, LARGER, SMALLER, merge_totals, totals_needed, walk
from metaballs.blocks.interpolants import BEND, Distant, Far, far_at, row_of
from metaballs.blocks.primitives import passage, prepare_segment
from metaballs.compute.jit import inline, unswitched
from metaballs.compute.memory import add, clear, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats
from metaballs.formulas.curves import ClosedForm, Curve
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.ray_bounds import dip, rise
from metaballs.formulas.terms import term_of
from metaballs.formulas.vectors import Vector, madd

_START, _END, _BULGE, _BOUND = range(0, 4 * WIDTH, WIDTH)


_BOUNDS = DEPTH * _BOUND


class RaySegment(NamedTuple):
    """A part of each ray, and the balls that it may meet."""

    start: Vector
    """float64."""
    direction: Vector
    length: Lanes
    balls: Array
    passes: Array
    """For each of them, the notes of `prepare_segment`."""


@inline
def prepare_segments(balls: Balls, near: Array, segment: RaySegment) -> tuple[int, Lanes]:
    """List in the segment the balls that any ray comes within reach of.

    Return their count, and how far each ray goes before it reaches any.
    """
    start, direction, length, passed, passes = segment
    count, soonest = 0, length
    for n in range(len(near)):
        ball = unsigned(near[n])
        offset, scale = offset_to(balls, ball, start), balls.terms[ball, SCALE]
        passed[count] = ball
        reached, entry = prepare_segment(balls, ball, offset, direction, length, passes[count])
        if balls.infinite_support:
            count += 1
        else:
            soonest = where(reached, minimum(entry * (1 / scale), soonest), soonest)
            count += bits(reached) != 0
    return count, floats(0) if balls.infinite_support else maximum(soonest, 0)


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    segment: RaySegment
    at: Lanes
    length: Lanes
    side: int
    distant: Distant
    totals: Array


@inline
def _add_far(far: Far | None, query: _Query, first: int, ours: Array) -> int:
    """Take in any interpolant that starts a run, and return where its balls start."""
    if far is None:
        return first
    _, _, segment, at, length, side, (_, block, box), _ = query
    row, (x, y, z) = row_of(far, block, segment.balls[first]), segment.direction
    if row >= 0:
        direction, share = (doubles(x), doubles(y), doubles(z)), length * (1 / box[1][0])
        for place, along in ((_START, at), (_END, at + length)):
            point = madd(segment.start, direction, doubles(along))
            add(ours, place, far_at(far, row, box, point, ORIGIN)[0] * side)
        add(ours, _BULGE, share * share * (far.notes[row, BEND] / 2))
    return first + (row >= 0)


@unswitched(ClosedForm)
def _add_balls(curve: Curve, query: _Query, first: int, stop: int, ours: Array) -> None:
    _, balls, segment, at, length, side, _, _ = query
    start, end, bulge = load(ours, _START), load(ours, _END), load(ours, _BULGE)
    for n in range(first, stop):
        ball = unsigned(segment.balls[n])
        weight = balls.terms[ball, WEIGHT] if side > 0 else -balls.terms[ball, WEIGHT]
        q = passage(balls, ball, segment.passes[n], segment.direction, at, length)
        start += term_of(curve, q.start, weight)
        end += term_of(curve, q.end, weight)
        bulge += (rise(curve, q) if weight > 0 else dip(curve, q)) * abs(weight)
    for row, lanes in enumerate((start, end, bulge)):
        store(ours, row * WIDTH, lanes)


@inline
def _add_run(query: _Query, total: int, first: int, stop: int) -> None:
    ours = query.totals[total * _BOUND :]
    _add_balls(query.curve, query, _add_far(query.distant.far, query, first, ours), stop, ours)


@inline
def _merge(query: _Query, action: int, total: int, _: bool) -> None:
    """The larger of two is under the larger of each number. The smaller is under either bound."""
    ours = query.totals[total * _BOUND :]
    if action == ADD or (action == LARGER) != (query.side > 0):
        merge_totals(ADD if action == ADD else SMALLER, ours, ours[_BOUND:], 0, _BOUND, WIDTH)
    else:
        for row in (_START, _END, _BULGE):
            merge_totals(LARGER, ours, ours[_BOUND:], row, row + 1, WIDTH)


@inline
def bound_along(
    curve: Curve,
    balls: Balls,
    segment: RaySegment,
    at: Lanes,
    length: Lanes,
    side: int,
    distant: Distant,
) -> Vector:
    """From `at` on for `length`."""
    totals = stack(_BOUNDS, np.float32)
    clear(totals, 0, totals_needed(balls.tree) * _BOUND)
    query = _Query(curve, balls, segment, at, length, side, distant, totals)
    walk(balls.tree, segment.balls, _add_run, _merge, query)
    return load(totals, _START), load(totals, _END), load(totals, _BULGE)
