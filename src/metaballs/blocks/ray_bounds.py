"""The ray query: an upper bound on the field along a segment of each of 16 rays.

The bound is the parabola of `formulas.ray_bounds`, given as its start, end and bulge. `side` is 1
for rays that are outside the surface and -1 for those inside, for which the field is negated.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, WEIGHT, Balls, offset_to
from metaballs.blocks.boxes import Box
from metaballs.blocks.chebyshev import BEND, Far
from metaballs.blocks.csg import ADD, DEPTH, LARGER, SMALLER, merge_totals, totals_needed, walk
from metaballs.blocks.primitives import passage, prepare_segment
from metaballs.blocks.probes import Scratch, far_at
from metaballs.compute.jit import inline
from metaballs.compute.memory import clear, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, bits, doubles, floats
from metaballs.formulas.curves import Curve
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
def bound_far(
    far: Far | None,
    block: int,
    box: Box,
    segment: RaySegment,
    at: Lanes,
    step: Lanes,
    scratch: Scratch,
) -> Vector:
    if far is None:
        return floats(0), floats(0), floats(0)
    x, y, z = segment.direction
    direction = doubles(x), doubles(y), doubles(z)
    start, _ = far_at(far, block, box, madd(segment.start, direction, doubles(at)), scratch)
    end, _ = far_at(far, block, box, madd(segment.start, direction, doubles(at + step)), scratch)
    share = step * (1 / box[1][0])
    return start, end, share * share * (far.masses[far.rows[block], BEND] / 2)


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
        soonest = where(reached, minimum(entry * (1 / scale), soonest), soonest)
        count += balls.infinite_support or bits(reached) != 0
    return count, floats(0) if balls.infinite_support else maximum(soonest, 0)


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    segment: RaySegment
    at: Lanes
    length: Lanes
    side: int
    totals: Array


@inline
def _add_run(query: _Query, total: int, first: int, stop: int) -> None:
    curve, balls, segment, at, length, side, totals = query
    ours = totals[total * _BOUND :]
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
def _merge(query: _Query, action: int, total: int) -> None:
    """The larger of two is under the larger of each number. The smaller is under either bound."""
    ours = query.totals[total * _BOUND :]
    if action == ADD or (action == LARGER) != (query.side > 0):
        merge_totals(ADD if action == ADD else SMALLER, ours, ours[_BOUND:], 0, _BOUND, WIDTH)
    else:
        for row in (_START, _END, _BULGE):
            merge_totals(LARGER, ours, ours[_BOUND:], row, row + 1, WIDTH)


@inline
def bound_near(
    curve: Curve, balls: Balls, segment: RaySegment, at: Lanes, length: Lanes, side: int
) -> Vector:
    """For the segment's own balls, from `at` on for `length`."""
    totals = stack(_BOUNDS, np.float32)
    clear(totals, 0, totals_needed(balls.tree) * _BOUND)
    query = _Query(curve, balls, segment, at, length, side, totals)
    walk(balls.tree, segment.balls, _add_run, _merge, query)
    return load(totals, _START), load(totals, _END), load(totals, _BULGE)
