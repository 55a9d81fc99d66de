"""The first crossing of 16 rays within one block.

A ray advances only over a stretch that a bound proves clear, so it misses no small ball, thin
neck or grazed edge. The bound is exact at both ends and its slack shrinks with the square of the
stretch, so a few steps find a crossing.
`side` is 1 for rays that are outside and -1 for those inside.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    SCALE,
    WEIGHT,
    Balls,
    is_shaped,
    measure_shape,
    offset_to,
    shape_of,
)
from metaballs.blocks.interpolants import BEND, Far
from metaballs.blocks.nearby import near_box, span
from metaballs.blocks.probes import Scratch, far_at
from metaballs.blocks.ranges import Box, box_of
from metaballs.blocks.regions import corner_of, members_of
from metaballs.blocks.unions import (
    ADD,
    BALLS,
    DEPTH,
    DONE,
    LARGER,
    SMALLER,
    WALK,
    Step,
    next_step,
    start_walk,
    take_in,
    totals_needed,
)
from metaballs.compute.jit import inline
from metaballs.compute.lanes import WIDTH, Lanes, bits, doubles, floats
from metaballs.compute.memory import clear, load, stack, store, unsigned
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.rays import STUCK, advance, within_reach
from metaballs.formulas.shapes import Vector, ahead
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
from metaballs.rays.packets import Workspace, enter_block
from metaballs.rays.space import Space

INFINITY = float("inf")
_START, _END, _BULGE, _BOUND = range(0, 4 * WIDTH, WIDTH)
_BOUNDS = DEPTH * _BOUND


class Stride(NamedTuple):
    """A part of each ray, and the balls that it may meet."""

    start: Vector
    """float64."""
    direction: Vector
    length: Lanes
    balls: Array
    passes: Array


@inline
def _note_passes(
    balls: Balls, near: Array, start: Vector, direction: Vector, length: Lanes, work: Workspace
) -> tuple[int, Lanes]:
    """Keep the balls that any ray comes within reach of. Return their count, and how soon."""
    count, soonest = 0, length
    for n in range(len(near)):
        ball = unsigned(near[n])
        offset, scale = offset_to(balls, ball, start), balls.terms[ball, SCALE]
        work.passed[count], notes = ball, work.passes[count]
        if is_shaped(balls, ball):
            for axis in range(3):
                store(notes, axis * WIDTH, offset[axis])
            entry, leave = within_reach(shape_of(balls, ball), offset, direction, length * scale)
            reached = entry < leave
        else:
            miss, past = nearest_to(offset, direction)
            store(notes, 0, miss)
            store(notes, WIDTH, past)
            reached = (pass_ball(miss, past, length * scale).least < 1) & (length > 0)
            entry = -past - sqrt(maximum(1 - miss, 0))
        soonest = where(reached, minimum(entry * (1 / scale), soonest), soonest)
        count += balls.endless or bits(reached) != 0
    return count, floats(0) if balls.endless else maximum(soonest, 0)


@inline
def _passage(
    balls: Balls, ball: int, notes: Array, direction: Vector, at: Lanes, step: Lanes
) -> Passage:
    scale = balls.terms[ball, SCALE]
    if not is_shaped(balls, ball):
        return pass_ball(load(notes, 0), load(notes, WIDTH) + at * scale, step * scale)
    shape, length = shape_of(balls, ball), step * scale
    first = ahead(
        (load(notes, 0), load(notes, WIDTH), load(notes, 2 * WIDTH)), direction, at * scale
    )
    start, end = measure_shape(shape, first), measure_shape(shape, ahead(first, direction, length))
    bend, hump = bend_of(shape, direction, length), floats(0)
    if shape.taper:
        bend, hump = tapered_bend(shape, first, direction, length, maximum(start[0], end[0]))
    return pass_shape(start, end, direction, length, bend, hump)


@inline
def _add_bounds(
    curve: Curve,
    space: Space,
    stride: Stride,
    step: Step,
    at: Lanes,
    length: Lanes,
    side: int,
    total: Array,
) -> None:
    balls = space.balls
    start, end, bulge = load(total, _START), load(total, _END), load(total, _BULGE)
    for n in range(step.start, step.stop):
        ball = unsigned(stride.balls[n])
        weight = balls.terms[ball, WEIGHT] if side > 0 else -balls.terms[ball, WEIGHT]
        passage = _passage(balls, ball, stride.passes[n], stride.direction, at, length)
        start += curve.value(passage.start) * weight
        end += curve.value(passage.end) * weight
        bulge += (rise(curve, passage) if weight > 0 else dip(curve, passage)) * abs(weight)
    for row, lanes in enumerate((start, end, bulge)):
        store(total, row * WIDTH, lanes)


@inline
def _take_in(action: int, side: int, ours: Array) -> None:
    """The larger of two is under the larger of each number. The smaller is under either bound."""
    if action == ADD or (action == LARGER) != (side > 0):
        take_in(ADD if action == ADD else SMALLER, ours, ours[_BOUND:], 0, _BOUND, WIDTH)
    else:
        for row in (_START, _END, _BULGE):
            take_in(LARGER, ours, ours[_BOUND:], row, row + 1, WIDTH)


@inline
def _bound_near(
    curve: Curve, space: Space, stride: Stride, at: Lanes, length: Lanes, side: int
) -> Vector:
    """The start, end and bulge of `side` times the field of the stride's balls."""
    totals, walk = stack(_BOUNDS, np.float32), start_walk(stack(WALK, np.int32))
    clear(totals, 0, totals_needed(space.balls.tree) * _BOUND)
    while True:
        step = next_step(space.balls.tree, stride.balls, walk)
        if step.action == DONE:
            break
        ours = totals[step.total * _BOUND :]
        if step.action == BALLS:
            _add_bounds(curve, space, stride, step, at, length, side, ours)
        else:
            _take_in(step.action, side, ours)
    return load(totals, _START), load(totals, _END), load(totals, _BULGE)


@inline
def _bound_far(
    far: Far | None, block: int, box: Box, stride: Stride, at: Lanes, step: Lanes, scratch: Scratch
) -> Vector:
    if far is None:
        return floats(0), floats(0), floats(0)
    x, y, z = stride.direction
    direction = doubles(x), doubles(y), doubles(z)
    start, _ = far_at(far, block, box, ahead(stride.start, direction, doubles(at)), scratch)
    end, _ = far_at(far, block, box, ahead(stride.start, direction, doubles(at + step)), scratch)
    share = step * (1 / box[1][0])
    return start, end, share * share * (far.masses[far.rows[block], BEND] / 2)


@inline
def _search(
    curve: Curve,
    space: Space,
    block: int,
    box: Box,
    stride: Stride,
    at: Lanes,
    side: int,
    any_hit: bool,
    scratch: Scratch,
) -> tuple[Lanes, Lanes]:
    """Which rays cross within the stride, and where."""
    going, step = at < stride.length, floats(space.stride / 2)
    found, level = going & ~going, space.levels[block]
    hasty = any_hit and totals_needed(space.balls.tree) == 1  # A union's `end` is only a bound.
    while bits(going):
        step = minimum(step, stride.length - at)
        near = _bound_near(curve, space, stride, at, step, side)
        far = _bound_far(space.blocks.far, block, box, stride, at, step, scratch)
        start, end = near[0] + (far[0] - level) * side, near[1] + (far[1] - level) * side
        bound = start, end, near[2] + far[2]
        arrived, more, moved, step = advance(bound, step, stride.length - at, STUCK * space.stride)
        found |= going & (arrived | (end > 0) & hasty)
        at = where(going, at + moved, at)
        going &= ~found & more
    return found, at


@inline
def march(
    curve: Curve,
    space: Space,
    block: int,
    origin: Vector,
    direction: Vector,
    enter: Lanes,
    leave: Lanes,
    side: int,
    any_hit: bool,
    work: Workspace,
) -> Lanes:
    """Each ray's first crossing from `enter` to `leave`, or infinity. `any_hit` may fall short."""
    balls, members = space.balls, members_of(space.blocks, block)
    box = box_of(space.grid, corner_of(space.blocks, block), 1, balls.centers.shape[1])
    scratch = enter_block(space, block, box[0], work)
    heading = floats(direction[0]), floats(direction[1]), floats(direction[2])
    longest = space.stride * (1 if len(members) > 64 else 8)
    hits, going = doubles(INFINITY), enter < leave
    while bits(going):
        length = where(going, minimum(leave - enter, longest), 0)
        start, end = ahead(origin, direction, enter), ahead(origin, direction, enter + length)
        x = span(start[0], end[0], going, box[0][0], 0.0)
        y = span(start[1], end[1], going, box[0][1], 0.0)
        z = span(start[2], end[2], going, box[0][2], 0.0)
        near = near_box(balls, members, scratch, (x, y, z))
        count, at = _note_passes(balls, near, start, heading, floats(length), work)
        stride = Stride(start, heading, floats(length), work.passed[:count], work.passes)
        at = at if side > 0 else floats(0)
        found, at = _search(curve, space, block, box, stride, at, side, any_hit, scratch)
        hits = where(found, enter + doubles(at), hits)
        going &= ~found & (longest < leave - enter)
        enter += length
    return hits
