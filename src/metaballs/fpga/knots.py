"""Piecewise linear interpolation of a term along a row, which the hardware and its model share.

A term is found only at knots, whose spacing is a power of two and about an eighth of the distance
from the ball's column. The first knot is just left of the screen, and its term is taken for 0.
"""

from functools import cache
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.fpga.arithmetic import FRACTION_BITS, PIXEL, WORD_BITS

STEP_BITS = 6
"""Knots are up to 64 pixels apart, so a slope is exact with this many bits of fraction."""
OVERSHOOT = 1.006
"""A chord lies up to 1.3% above the curve, so knots are lowered by about half of that."""
FIRST_KNOT = -PIXEL // 2
"""Its x, in eighths of a pixel."""
ADD_CLOCKS = 5
"""From reading a word of a line buffer until its new value can be read."""

_BEFORE, _AFTER = 9, 7
"""A step is taken from this many of its lengths before a ball, or after it."""


def doublings(dx: Any) -> list[Any]:
    """A thermometer code: how often the step after the next is doubled, `dx` pixels from a ball.

    Deciding a step ahead leaves a whole clock for it. `dx` is a wire or an array.
    """
    steps = (2 << doubled for doubled in range(STEP_BITS))
    return [(dx < -_BEFORE * step) | (dx >= _AFTER * step) for step in steps]


def columns(centers: Array, width: int) -> Array:
    """[ball, knot]: each knot's column, from -1 until all have reached the last one."""
    origin = FIRST_KNOT + PIXEL - centers >> FRACTION_BITS
    found = [np.full_like(origin, -1), np.zeros_like(origin)]
    while found[-1].min() < width - 1:
        found.append(found[-1] + (1 << sum(doublings(origin + found[-2]))))
    return np.column_stack(found)


@cache
def ball_clocks(width: int) -> int:
    """What one ball's row takes, wherever it is: a clock a step, and time for the last to land."""
    anywhere = np.arange(-(1 << WORD_BITS - 1), 1 << WORD_BITS - 1, PIXEL // 2)
    return columns(anywhere, width).shape[1] - 1 + ADD_CLOCKS
