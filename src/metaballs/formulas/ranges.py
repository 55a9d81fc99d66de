"""Clamping, linear interpolation and smoothstep."""

from metaballs.formulas.ops import Real, maximum, minimum


def clamp(x: Real, low: Real, high: Real) -> Real:
    """The nearest number to x from `low` to `high`. NaN gives `low`."""
    return minimum(maximum(x, low), high)


def mix(a: Real, b: Real, share: Real) -> Real:
    """`a` at a share of 0, and `b` at 1."""
    return a + (b - a) * share


def crossfade(a: Real, b: Real, share: Real) -> Real:
    """`mix`, but exact at both ends, even where one of the two dwarfs the other."""
    return a * (1 - share) + b * share


def ease(x: Real) -> Real:
    """From 0 to 1 as x is, but level at both ends."""
    return x * x * (3 - 2 * x)
