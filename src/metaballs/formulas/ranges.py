"""Holding a number within a range."""

from metaballs.formulas.ops import Real, maximum, minimum


def clamp(x: Real, low: Real, high: Real) -> Real:
    """The nearest number to x from `low` to `high`. NaN gives `low`."""
    return minimum(maximum(x, low), high)
