"""The point query: the value and gradient at 16 nearby points, one to a SIMD lane.

The points stay in registers and the ball is the inner loop.
"""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, SCALE, WEIGHT, Balls, offset_to
from metaballs.blocks.csg import DEPTH, merge_totals, totals_needed, walk
from metaballs.blocks.interpolants import Distant, Far, far_at, row_of
from metaballs.blocks.primitives import measure
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, clear, load, stack, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes
from metaballs.formulas.curves import Curve
from metaballs.formulas.terms import gradient_of, term_of
from metaballs.formulas.vectors import Vector

PAINT_HEAD = 5 * WIDTH
"""The room that a running total of paint takes before its channels."""
RADIUS = 6
"""The row of `Scratch.boxes` after the low and high sides on each axis."""

_SUMS = 4 * WIDTH
_ALL_SUMS = DEPTH * _SUMS


class Attributes(NamedTuple):
    """What balls carry to the points around them."""

    channels: Array
    """(N, K) float32, to be blended."""
    colors: int
    """How many of the channels, from the first on, are linear light to be turned into sRGB."""
    blends: Array
    """(M, K) float32, to fill."""
    strongest: Array
    """(M,) int32, to fill with each point's strongest ball. It may be empty."""


NO_ATTRIBUTES = Attributes(
    np.empty((0, 0), np.float32), 0, np.empty((0, 0), np.float32), np.empty(0, np.int32)
)


class Scratch(NamedTuple):
    """One thread's working space."""

    boxes: Array
    nearby: Array
    blends: Array

    @classmethod
    def sized(cls, longest: int, paints: Attributes) -> Self:
        room = longest + WIDTH
        blends = np.empty((DEPTH + 1) * (PAINT_HEAD + paints.channels.shape[1] * WIDTH), np.float32)
        return cls(
            np.zeros((RADIUS + 1, room), np.float32),
            np.empty(room, np.int32),
            blends,
        )


class _Query(NamedTuple):
    curve: Curve
    balls: Balls
    members: Array
    point: Vector
    origin: Vector
    with_gradient: bool
    distant: Distant
    totals: Array


@inline
def _add_far(far: Far | None, query: _Query, start: int, ours: Array) -> int:
    """Take in any interpolant that starts a run, and return where its balls start."""
    if far is None:
        return start
    row = row_of(far, query.distant.region, query.members[start])
    if row >= 0:
        value, (x, y, z) = far_at(far, row, query.distant.box, query.point, query.origin)
        for nth, lanes in enumerate((value, x, y, z)):
            add(ours, nth * WIDTH, lanes)
    return start + (row >= 0)


@inline
def _add_run(query: _Query, total: int, start: int, stop: int) -> None:
    curve, balls, members, point, origin, with_gradient, distant, totals = query
    ours = totals[total * _SUMS :]
    start = _add_far(distant.far, query, start, ours)
    value, x, y, z = load(ours, 0), load(ours, WIDTH), load(ours, 2 * WIDTH), load(ours, 3 * WIDTH)
    for member in members[start:stop]:
        ball = unsigned(member)
        weight, scale = balls.terms[ball, WEIGHT], balls.terms[ball, SCALE]
        q, away = measure(balls, ball, offset_to(balls, ball, point, origin))
        value += term_of(curve, q, weight)
        if with_gradient:
            gradient = gradient_of(curve, q, away, weight, scale)
            x, y, z = x + gradient[0], y + gradient[1], z + gradient[2]
    for row, lanes in enumerate((value, x, y, z)):
        store(ours, row * WIDTH, lanes)


@inline
def _merge(query: _Query, action: int, total: int, _: bool) -> None:
    ours = query.totals[total * _SUMS :]
    merge_totals(action, ours, ours[_SUMS:], 0, _SUMS, WIDTH)


@inline
def sum_at(
    curve: Curve,
    balls: Balls,
    members: Array,
    point: Vector,
    with_gradient: bool,
    distant: Distant,
    origin: Vector = ORIGIN,
) -> tuple[Lanes, Vector]:
    """The value and the gradient at lanes of points, as `offset_to` takes them."""
    totals = stack(_ALL_SUMS, np.float32)
    clear(totals, 0, totals_needed(balls.tree) * _SUMS)
    query = _Query(curve, balls, members, point, origin, with_gradient, distant, totals)
    walk(balls.tree, members, _add_run, _merge, query)
    gradient = load(totals, WIDTH), load(totals, 2 * WIDTH), load(totals, 3 * WIDTH)
    return load(totals, 0), gradient
