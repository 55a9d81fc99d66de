"""The operations that each back end supplies. These are NumPy's."""

from typing import Any

import numpy as np

type Real = Any
"""A number, or many of them: an array in Python and a vector of lanes in a kernel."""


def where(condition: Real, yes: Real, no: Real) -> Real:
    return np.where(condition, yes, no)


def minimum(a: Real, b: Real) -> Real:
    """The smaller of the two, and `b` where `a` is NaN."""
    return np.fmin(a, b)


def maximum(a: Real, b: Real) -> Real:
    """The larger of the two, and `b` where `a` is NaN."""
    return np.fmax(a, b)


def floor(x: Real) -> Real:
    return np.floor(x)


def sqrt(x: Real) -> Real:
    return np.sqrt(x)


def rsqrt(x: Real) -> Real:
    """`1 / sqrt(x)` for a positive x. A back end may be off by 7e-5 of it."""
    return 1 / np.sqrt(x)


def finite_rsqrt(x: Real) -> Real:
    """`rsqrt` for an x that is not infinite, which spares the CPU a step."""
    return rsqrt(x)


def reciprocal(x: Real) -> Real:
    """`1 / x` for an x other than 0. A back end may be off by 7e-5 of it."""
    return 1 / x


def rough_rsqrt(x: Real) -> Real:
    """`finite_rsqrt`, where a back end may be off by 4e-4 of it."""
    return rsqrt(x)


def rough_reciprocal(x: Real) -> Real:
    """`reciprocal` for an x up to 1e37, where a back end may be off by 4e-4 of it."""
    return reciprocal(x)


def exp(x: Real) -> Real:
    """A back end may be off by 1e-5 of it, and need not go below exp(-87) or above exp(87)."""
    return np.exp(x)


def halvings(x: Real) -> Real:
    """`-log2(x)` at each power of two, and a straight line in between, for x above 1e-37."""
    mantissa, exponent = np.frexp(x)
    return 2 - 2 * mantissa - exponent


def interpolate(table: Any, place: Real) -> Real:
    """A float32 table, read between its entries. `place` is from 0 to short of the last."""
    before = np.asarray(place, np.intp)
    return table[before] + (place - before) * (table[before + 1] - table[before])


def correction_of(curve: Any) -> Any:
    """Its `correction`, or None for a convex curve. A back end knows which as it compiles."""
    return getattr(curve, "correction", None)
