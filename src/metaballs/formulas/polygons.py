"""The signed distance to a polygon, one side at a time."""

from typing import NamedTuple

from metaballs.formulas.ops import Real, maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp


class Side(NamedTuple):
    x: Real
    y: Real
    end_y: Real
    """The next side's `y` to the bit, so that a ray through a corner is counted once."""
    run: Real
    rise: Real
    inverse: Real
    """One over the squared length."""


def side_between(x: Real, y: Real, end_x: Real, end_y: Real) -> Side:
    run, rise = end_x - x, end_y - y
    return Side(x, y, end_y, run, rise, 1 / maximum(run * run + rise * rise, 1e-20))


def pass_side(side: Side, x: Real, y: Real, nearest: Real, winding: Real) -> tuple[Real, Real]:
    """A point's least squared distance and its winding number, after one more side."""
    across, down = x - side.x, y - side.y
    along = clamp((across * side.run + down * side.rise) * side.inverse, 0, 1)
    off_x, off_y = across - along * side.run, down - along * side.rise
    # The side counts where it crosses the ray from the point toward +x.
    rising = side.y <= y
    crosses = (rising ^ (side.end_y <= y)) & (rising ^ (side.run * down < side.rise * across))
    winding = where(crosses, winding + where(rising, 1.0, -1.0), winding)
    return minimum(off_x * off_x + off_y * off_y, nearest), winding


def signed_distance(nearest: Real, winding: Real) -> Real:
    """Negative inside."""
    distance = sqrt(nearest)
    return where(winding == 0, distance, -distance)
