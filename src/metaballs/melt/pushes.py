"""What disturbs the blobs: a jolt to all about a point, and a ball's pressure."""

import math

from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, store
from metaballs.compute.simd import WIDTH, floats, iota
from metaballs.formulas.ops import exp, minimum
from metaballs.formulas.ranges import clamp
from metaballs.melt.bodies import BLOB, FURTHEST, PARTICLES, WIDEST, Bodies
from metaballs.melt.dynamics import FASTEST

_DEEPEST = 0.3
"""In texels. A blob gives only so far, and then stops a ball of any weight."""


@inline
def _near(place: float, reach: float, count: int) -> tuple[int, int]:
    """The rows or columns whose blobs could be within reach."""
    reach += WIDEST + FURTHEST
    return int(clamp(place - reach, 0, count)), int(clamp(place + reach + 1, 0, count))


@kernel
def jolt(
    bodies: Bodies, x: float, y: float, radius: float, outward: float, along: tuple[float, float]
) -> None:
    """Add speed under a bell whose width is `radius`: outward, and along one direction.

    The outward speed is greatest at that radius. Speeds are in texels a tick.
    """
    top, bottom = _near(y, 4 * radius, len(bodies.now))
    left, right = _near(x, 4 * radius, bodies.width)
    outward *= math.exp(0.5)
    for row in range(top, bottom):
        for group in range(left // WIDTH, -(-right // WIDTH)):
            now, before = bodies.now[row, group], bodies.before[row, group]
            homes = floats(iota()) + (group * WIDTH + 0.5 - x)
            for place in range(0, now.size, 2 * WIDTH):
                off_x = clamp((load(now, place) + homes) * (1 / radius), -9, 9)
                off_y = clamp((load(now, place + WIDTH) + (row + 0.5 - y)) * (1 / radius), -9, 9)
                bell = exp(-0.5 * (off_x * off_x + off_y * off_y))
                for axis, off in enumerate((off_x, off_y)):
                    at = place + axis * WIDTH
                    pace = load(now, at) - load(before, at) + bell * (outward * off + along[axis])
                    store(before, at, load(now, at) - clamp(pace, -FASTEST, FASTEST))


@kernel
def press(bodies: Bodies, x: float, y: float, radius: float, mass: float) -> tuple[float, float]:
    """Push particles out of a ball that weighs this many of them. Returns where that leaves it."""
    top, bottom = _near(y, radius, len(bodies.now))
    left, right = _near(x, radius, bodies.width)
    for row in range(top, bottom):
        for column in range(left, right):
            if bodies.kinds[row + 1, column + 1] != BLOB:
                continue
            ring, lane = bodies.now[row, column // WIDTH], column % WIDTH
            for particle in range(PARTICLES):
                off_x = column + 0.5 + ring[particle, 0, lane] - x
                off_y = row + 0.5 + ring[particle, 1, lane] - y
                apart = math.sqrt(off_x * off_x + off_y * off_y)
                if 0 < apart < radius:
                    push = minimum(radius - apart, FASTEST) / (apart * (mass + 1))
                    ring[particle, 0, lane] += off_x * push * mass
                    ring[particle, 1, lane] += off_y * push * mass
                    push += max(radius - apart - _DEEPEST, 0) / apart
                    x, y = x - off_x * push, y - off_y * push
    return x, y
