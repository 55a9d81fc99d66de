"""What one pass over all of a field's balls tells of them as a whole."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SUPPORT, WEIGHT, Balls, center, support
from metaballs.compute.jit import inline, kernel
from metaballs.compute.threads import parallel_for
from metaballs.formulas.ops import maximum, minimum

_RUN = 1 << 16
"""It is fixed, so that sums round alike on any number of threads."""


class Survey(NamedTuple):
    box: Array
    """The corners (2, 3) of the box that the positive balls affect; inside out if none do."""
    typical_support: float
    """The support which, if every ball had it, would cover the same volume."""
    least_support: float
    greatest_support: float
    least_weight: float
    mean_weight: float
    squared_supports: float
    """Their sum."""
    live: int
    """How many balls add anything. Only those have a least support or a weight."""


@inline
def _widened(balls: Balls, ball: int, axis: int, low: float, high: float) -> tuple[float, float]:
    middle, half = center(balls, ball, axis), support(balls, ball, axis)
    return minimum(middle - half, low), maximum(middle + half, high)


@kernel
def _survey(start: int, stop: int, balls: Balls) -> tuple[tuple[float, ...], ...]:
    """What is to be the least, the greatest, and the sum of all runs."""
    low_x = low_y = low_z = smallest = lightest = np.inf
    high_x = high_y = high_z = -np.inf
    largest = squares = cubes = weights = live = 0.0
    for ball in range(np.uint64(start), np.uint64(stop)):
        size, weight = np.float64(balls.terms[ball, SUPPORT]), balls.terms[ball, WEIGHT]
        if size < 0:
            continue
        smallest, largest = minimum(size, smallest), maximum(size, largest)
        lightest, weights = minimum(weight, lightest), weights + weight
        squares, cubes, live = squares + size * size, cubes + size * size * size, live + 1
        if weight >= 0:
            low_x, high_x = _widened(balls, ball, 0, low_x, high_x)
            low_y, high_y = _widened(balls, ball, 1, low_y, high_y)
            low_z, high_z = _widened(balls, ball, 2, low_z, high_z)
    least = low_x, low_y, low_z, smallest, lightest
    return least, (high_x, high_y, high_z, largest), (squares, cubes, weights, live)


def survey_of(balls: Balls) -> Survey:
    count, dim = balls.centers.shape
    runs = parallel_for(lambda start, stop: _survey(start, stop, balls), count, _RUN)
    lows, highs, sums = (zip(*each, strict=True) for each in zip(*runs, strict=True))
    (*low, smallest, lightest), (*high, largest) = map(min, lows), map(max, highs)
    squares, cubes, weights, live = map(sum, sums)
    typical = ((cubes if dim == 3 else squares) / max(count, 1)) ** (1 / dim)
    box, mean = np.array([low, high]), weights / max(live, 1)
    return Survey(box, typical, smallest, largest, lightest, mean, squares, int(live))
