"""The attribute query: colours and the like at 16 points, and the strongest ball at each."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, WEIGHT, Balls, offset_to
from metaballs.blocks.chebyshev import BASES, interpolate
from metaballs.blocks.csg import ADD, LARGER, merge_totals, totals_needed, walk
from metaballs.blocks.interpolants import MEAN, Distant, Far, locate, row_of
from metaballs.blocks.parts import is_painted, nearest_vertices
from metaballs.blocks.primitives import measure
from metaballs.blocks.probes import PAINT_HEAD, Attributes, Scratch
from metaballs.blocks.sdfs import Sdfs
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, clear, gather, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, floats, ints
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import Real, maximum, reciprocal, where
from metaballs.formulas.shading import borrowed, lead_of
from metaballs.formulas.terms import term_of
from metaballs.formulas.vectors import Vector, dot

_VALUE, _SHARE, _MOST, _HIGH, _LOW = range(0, PAINT_HEAD, WIDTH)
"""A running total of paint. The strongest ball's number is in two parts, to be exact as floats."""


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    members: Array
    point: Vector
    channels: Array
    distant: Distant
    totals: Array
    size: int
    """Of each running total."""


@inline
def _add_channel(total: Array, channel: int, amount: Real, term: Lanes) -> None:
    """A ball that is out of reach must not spread its NaN."""
    added = where((amount - amount == 0) | (term > 1e-19), term * amount, 0)
    add(total, PAINT_HEAD + channel * WIDTH, added)


@inline
def _add_paint(
    sdfs: Sdfs | None, query: _Query, ball: int, q: Lanes, term: Lanes, total: Array
) -> Lanes:
    """Return the row of the channels that counts most: the ball's, or that of a part's vertex."""
    balls, channels = query.balls, query.channels
    if sdfs is not None and is_painted(sdfs, balls, ball):
        (a, b, c), weights = nearest_vertices(
            sdfs, balls, ball, offset_to(balls, ball, query.point), q
        )
        a, b, c, width = (
            a + len(balls.terms),
            b + len(balls.terms),
            c + len(balls.terms),
            channels.shape[1],
        )
        for n in range(width):
            amounts = (
                gather(channels, a * width + n),
                gather(channels, b * width + n),
                gather(channels, c * width + n),
            )
            _add_channel(total, n, dot(amounts, weights), term)
        return where(
            weights[0] > maximum(weights[1], weights[2]), a, where(weights[1] > weights[2], b, c)
        )
    for n in range(channels.shape[1]):
        if channels[ball, n] - channels[ball, n] == 0:
            add(total, PAINT_HEAD + n * WIDTH, term * channels[ball, n])
        else:
            _add_channel(total, n, floats(channels[ball, n]), term)
    return ints(ball)


@inline
def _add_far(far: Far | None, query: _Query, start: int, total: Array) -> int:
    """Take in any interpolant that starts a run, and return where its balls start."""
    if far is None:
        return start
    row, bases = row_of(far, query.distant.region, query.members[start]), stack(BASES, np.float32)
    if row >= 0:
        locate(query.distant.box, query.point, ORIGIN, bases)
        add(total, _VALUE, floats(far.notes[row, MEAN]))
        # The value serves only to choose the winner of a join.
        for channel in range(totals_needed(query.balls.tree) == 1, far.values.shape[1]):
            place = (_VALUE, _SHARE)[channel] if channel < 2 else PAINT_HEAD + (channel - 2) * WIDTH
            add(total, place, interpolate(far.values[row, channel], bases)[0])
    return start + (row >= 0)


@inline
def _borrow(lender: Array, total: Array, size: int) -> None:
    theirs, ours = load(lender, _SHARE), load(total, _SHARE)
    for at in range(_HIGH, size, WIDTH):
        own, lent = load(total, at), load(lender, at)
        ball = where(theirs > 0, lent, own)
        store(total, at, ball if at < PAINT_HEAD else borrowed(own, ours, lent, theirs))


@inline
def _add_run(query: _Query, number: int, start: int, stop: int) -> None:
    curve, balls, members, point, _, distant, totals, size = query
    total = totals[number * size :]
    start = _add_far(distant.far, query, start, total)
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
            row = _add_paint(balls.sdfs, query, ball, q, term, total)
            strongest, most = where(term > most, row, strongest), maximum(term, most)
        value += term
    for row, lanes in enumerate(
        (value, shares, most, floats(strongest >> 16), floats(strongest & 0xFFFF))
    ):
        store(total, row * WIDTH, lanes)


@inline
def _merge(query: _Query, action: int, total: int, borrows: bool) -> None:
    """In a sum, the strongest ball is still only one of the two."""
    size = query.size
    ours, theirs = query.totals[total * size :], query.totals[(total + 1) * size :]
    if borrows:
        _borrow(ours, theirs, size)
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
    distant: Distant,
    paints: Attributes,
    scratch: Scratch,
) -> Lanes:
    """Leave 16 lanes for each channel in `scratch.blends`, and return the strongest balls."""
    size = PAINT_HEAD + paints.channels.shape[1] * WIDTH
    totals = scratch.blends[size:]
    clear(totals, 0, totals_needed(balls.tree) * size)
    query = _Query(curve, balls, members, point, paints.channels, distant, totals, size)
    walk(balls.tree, members, _add_run, _merge, query)
    shares = load(totals, _SHARE) + 1e-37
    for channel in range(paints.channels.shape[1]):
        mean = load(totals, PAINT_HEAD + channel * WIDTH) / shares
        store(scratch.blends, channel * WIDTH, to_srgb(mean) if channel < paints.colors else mean)
    return ints(load(totals, _HIGH)) << 16 | ints(load(totals, _LOW))
