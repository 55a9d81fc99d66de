"""The attribute query: colours and the like at 16 points, and the strongest ball at each."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.blocks.balls import WEIGHT, Balls, offset_to
from metaballs.blocks.chebyshev import Far, interpolate
from metaballs.blocks.csg import ADD, LARGER, merge_totals, totals_needed, walk
from metaballs.blocks.primitives import measure
from metaballs.blocks.probes import PAINT_HEAD, Attributes, Scratch
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, clear, load, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, floats, ints
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.shading import lead_of
from metaballs.formulas.terms import term_of
from metaballs.formulas.vectors import Vector

_VALUE, _SHARE, _MOST, _HIGH, _LOW = range(0, PAINT_HEAD, WIDTH)
"""A running total of paint. The strongest ball's number is in two parts, to be exact as floats."""


@inline
def _far_paint(far: Far | None, region: int, channel: int, scratch: Scratch) -> Lanes:
    if far is None:
        return floats(0)
    values = far.values[far.rows[region]]
    return interpolate(values[channel], scratch.bases)[0] if channel < len(values) else floats(0)


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    members: Array
    point: Vector
    channels: Array
    totals: Array
    size: int
    """Of each running total."""


@inline
def _add_run(query: _Query, number: int, start: int, stop: int) -> None:
    curve, balls, members, point, channels, totals, size = query
    total = totals[number * size :]
    value, shares, most = load(total, _VALUE), load(total, _SHARE), load(total, _MOST)
    strongest = ints(load(total, _HIGH)) << 16 | ints(load(total, _LOW))
    for member in members[start:stop]:
        ball = unsigned(member)
        weight = balls.terms[ball, WEIGHT]
        q, _ = measure(balls, ball, offset_to(balls, ball, point))
        term = term_of(curve, q, weight)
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
def _merge(query: _Query, action: int, total: int) -> None:
    """In a sum, the strongest ball is still only one of the two."""
    size = query.size
    ours, theirs = query.totals[total * size :], query.totals[(total + 1) * size :]
    if action == ADD:
        merge_totals(LARGER, ours, theirs, _MOST, PAINT_HEAD, WIDTH)
    else:
        value, rival = load(ours, _VALUE), load(theirs, _VALUE)
        store(theirs, _VALUE, where(lead_of(action == LARGER, value, rival) > 0, rival, value))
    merge_totals(action, ours, theirs, 0, size, WIDTH)


@inline
def attributes_at(
    curve: Curve,
    balls: Balls,
    members: Array,
    point: Vector,
    far: Far | None,
    region: int,
    paints: Attributes,
    scratch: Scratch,
) -> Lanes:
    """Leave 16 lanes for each channel in `scratch.blends`, and return the strongest balls.

    It must follow `far_at` for the same points.
    """
    size = PAINT_HEAD + paints.channels.shape[1] * WIDTH
    totals = scratch.blends[size:]
    clear(totals, 0, totals_needed(balls.tree) * size)
    query = _Query(curve, balls, members, point, paints.channels, totals, size)
    walk(balls.tree, members, _add_run, _merge, query)
    shares = load(totals, _SHARE) + _far_paint(far, region, 1, scratch) + 1e-37
    for channel in range(paints.channels.shape[1]):
        near = load(totals, PAINT_HEAD + channel * WIDTH)
        mean = (near + _far_paint(far, region, 2 + channel, scratch)) / shares
        store(scratch.blends, channel * WIDTH, to_srgb(mean) if channel < paints.colors else mean)
    return ints(load(totals, _HIGH)) << 16 | ints(load(totals, _LOW))
