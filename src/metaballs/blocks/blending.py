"""What balls carry, such as colours, blended at 16 points, and the strongest ball at each."""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import (
    WEIGHT,
    Balls,
    is_shaped,
    measure,
    offset_to,
)
from metaballs.blocks.interpolants import Far, interpolate
from metaballs.blocks.probes import PAINT_HEAD, Paints, Scratch
from metaballs.blocks.unions import (
    ADD,
    BALLS,
    DONE,
    LARGER,
    WALK,
    next_step,
    start_walk,
    take_in,
    totals_needed,
)
from metaballs.compute.jit import inline
from metaballs.compute.lanes import WIDTH, Lanes, floats, ints
from metaballs.compute.memory import add, clear, load, stack, store, unsigned
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.shading import lead_of
from metaballs.formulas.shapes import Vector

_VALUE, _SHARE, _MOST, _HIGH, _LOW = range(0, PAINT_HEAD, WIDTH)
"""A running total of paint. The strongest ball's number is in two parts, to be exact as floats."""


@inline
def _far_paint(far: Far | None, region: int, channel: int, scratch: Scratch) -> Lanes:
    if far is None:
        return floats(0)
    values = far.values[far.rows[region]]
    return interpolate(values[channel], scratch.bases)[0] if channel < len(values) else floats(0)


@inline
def _add_paint(
    curve: Curve, balls: Balls, members: Array, point: Vector, channels: Array, total: Array
) -> None:
    value, shares, most = load(total, _VALUE), load(total, _SHARE), load(total, _MOST)
    strongest = ints(load(total, _HIGH)) << 16 | ints(load(total, _LOW))
    for member in members:
        ball = unsigned(member)
        weight = balls.terms[ball, WEIGHT]
        q, _ = measure(balls, ball, is_shaped(balls, ball), offset_to(balls, ball, point))
        term = curve.value(q) * weight
        if weight > 0:
            # A coarse mesh can stray out of every ball's reach. There the nearest ones count.
            term = maximum(term, 1e-20 * reciprocal(1 + q * q))
            shares += term
            strongest, most = where(term > most, ints(member), strongest), maximum(term, most)
            for channel in range(channels.shape[1]):
                amount, place = channels[ball, channel], PAINT_HEAD + channel * WIDTH
                added = term * amount if amount - amount == 0 else where(term > 1e-19, amount, 0)
                add(total, place, added)
        value += term
    for row, lanes in enumerate(
        (value, shares, most, floats(strongest >> 16), floats(strongest & 0xFFFF))
    ):
        store(total, row * WIDTH, lanes)


@inline
def _take_in_paint(action: int, ours: Array, size: int) -> None:
    """In a sum, the strongest ball is still only one of the two."""
    theirs = ours[size:]
    if action == ADD:
        take_in(LARGER, ours, theirs, _MOST, PAINT_HEAD, WIDTH)
    else:
        value, rival = load(ours, _VALUE), load(theirs, _VALUE)
        store(theirs, _VALUE, where(lead_of(action == LARGER, value, rival) > 0, rival, value))
    take_in(action, ours, theirs, 0, size, WIDTH)


@inline
def paint_at(
    curve: Curve,
    balls: Balls,
    members: Array,
    point: Vector,
    far: Far | None,
    region: int,
    paints: Paints,
    scratch: Scratch,
) -> Lanes:
    """Leave 16 lanes for each channel in `scratch.blends`, and return the strongest balls.

    It must follow `far_at` for the same points.
    """
    size = PAINT_HEAD + paints.channels.shape[1] * WIDTH
    totals, walk = scratch.blends[size:], start_walk(stack(WALK, np.int32))
    clear(totals, 0, totals_needed(balls.tree) * size)
    while True:
        step = next_step(balls.tree, members, walk)
        if step.action == DONE:
            break
        ours = totals[step.total * size :]
        if step.action == BALLS:
            _add_paint(curve, balls, members[step.start : step.stop], point, paints.channels, ours)
        else:
            _take_in_paint(step.action, ours, size)
    shares = load(totals, _SHARE) + _far_paint(far, region, 1, scratch) + 1e-37
    for channel in range(paints.channels.shape[1]):
        near = load(totals, PAINT_HEAD + channel * WIDTH)
        mean = (near + _far_paint(far, region, 2 + channel, scratch)) / shares
        store(scratch.blends, channel * WIDTH, to_srgb(mean) if channel < paints.colors else mean)
    return ints(load(totals, _HIGH)) << 16 | ints(load(totals, _LOW))
