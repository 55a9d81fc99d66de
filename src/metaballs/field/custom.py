"""A user's own falloff.

The function is sampled once, and its curve is kept as numbers: a polynomial where one fits, and
else a table. Nothing of the user's is compiled or cached, so any Python will do, and none of it
can go stale.
"""

import math
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.falloffs import LEAST_REACH, FiniteSupport
from metaballs.formulas.curves import CENTER, CubicCurve, Curve, SexticCurve
from metaballs.formulas.fitted import ConvexCorrection, Table, TableCurve

type Function = Callable[[float], float]

_HALVINGS = math.ceil(-math.log2(CENTER))
_STEPS = (256, 1024, 4096)
"""Entries for each halving of q. A corner in the function needs many."""
_ERROR = 2e-4
"""Of the function's value, or of `_FAINT` where that is more."""
_FAINT = 0.05
"""Less than f(1), because the faint rims of many balls may overlap."""
_HIGHEST = 1e12
"""A pole is cut off where `1/t²` is."""
_JUST_SHORT = 1 - 1e-12
"""Of the reach. A function may divide by 0 at the reach itself, or drop to 0 only there."""


@dataclass(frozen=True)
class _Fitted:
    """What is kept of a function."""

    numbers: bytes
    curve: Curve = field(compare=False)
    name: str = field(compare=False)


@dataclass(frozen=True, init=False, repr=False)
class Custom(FiniteSupport):
    """A falloff from any Python function of one float, the distance t in radii.

    The function must fall as t grows, without a jump, and come to 0 by `reach`. It is scaled so
    that f(1) = 1, and is not called again once this is made. A ball with a reach of its own gets
    the same curve, stretched.
    """

    name = "custom"
    function: _Fitted = field(kw_only=True)

    def __init__(self, function: Function | _Fitted, reach: float) -> None:
        reach = checks.number("reach", reach, LEAST_REACH)
        if not isinstance(function, _Fitted):
            if not callable(function):
                raise TypeError(f"Custom takes a function of t, not {checks.quoted(function)}")
            reach = _first_zero(function, reach)
            curve = _fit(function, reach)
            name = getattr(function, "__name__", type(function).__name__)
            function = _Fitted(pickle.dumps(curve), curve, name)
        vars(self).update(function=function, reach=reach)

    def __repr__(self) -> str:
        return f"Custom({self.function.name}, reach={self.reach:g})"

    def fit(self, weights: Array) -> tuple[Curve, float]:
        return self.function.curve, self.reach


def _call(function: Function, t: float) -> float:
    try:
        value = function(t)
    except Exception as error:
        raise ValueError(f"the falloff raised {error!r} at t = {t:.6g}") from error
    if type(value) is not float and isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if not isinstance(value, float | Real) or math.isnan(value):
        raise ValueError(
            f"the falloff returned {checks.quoted(value)} at t = {t:.6g}, not a number"
        )
    return float(value)


def _first_zero(function: Function, reach: float) -> float:
    """`reach`, or less if the function has come to 0 before it."""
    if not 0 < (one := _call(function, 1.0)) < math.inf:
        raise ValueError(f"a falloff must be above 0 and finite at t = 1, not {one:g}")
    low, high = 1.0, 0.999 * reach
    if _call(function, high) != 0:
        return reach
    while low < (middle := (low + high) / 2) < high:
        low, high = (low, middle) if _call(function, middle) == 0 else (middle, high)
    if high < LEAST_REACH:
        raise ValueError(f"the falloff is 0 from t = {high:.6g}; it must last to {LEAST_REACH}")
    return high


def _places(steps: int) -> Array:
    """The q of each entry of a table, from 1 down."""
    whole, part = np.divmod(np.arange(_HALVINGS * steps + 1), steps)
    return np.ldexp(1 - part / (2 * steps), -whole)


def _sample(function: Function, reach: float, q: Array) -> Array:
    """Scaled to 1 at t = 1, and checked to fall."""
    t = np.sqrt(q) * (reach * _JUST_SHORT)
    one = _call(function, 1.0)
    with np.errstate(all="ignore"):
        given = np.array([_call(function, each) for each in t.tolist()])
    values = (given / one).clip(-_HIGHEST, _HIGHEST)
    highest = np.maximum.accumulate(values)
    if (rises := highest - values > 1e-6 * np.maximum(abs(values), 1)).any():
        near = int(np.where(rises, highest - values, 0).argmax())
        far = values[:near].argmax()
        raise ValueError(
            f"a falloff must fall with distance, but this one rises from {given[near]:.6g}"
            f" at t = {t[near]:.4g} to {given[far]:.6g} at t = {t[far]:.4g}"
        )
    if abs(values[0]) > _ERROR:
        raise ValueError(
            f"a falloff must come to 0 at its reach, but this one is {given[0]:.6g} as t nears"
            f" {reach:.6g}; subtract that from it, or change the reach"
        )
    if _call(function, 0.999) <= one or _call(function, 1.001) >= one:
        raise ValueError(
            "the falloff is level at t = 1, where it must fall to give a ball its edge"
        )
    return highest - highest[0]


def _polynomial(kind: type[CubicCurve | SexticCurve], q: Array, values: Array) -> Curve | None:
    """One that fits in float32, and that falls and is convex."""
    scale = np.maximum(values, _FAINT)
    terms = (1 - q[::16, None]) ** np.arange(1, len(kind._fields) + 1) / scale[::16, None]
    # Without its lowest powers, a fit does not wave about a function that ends flat.
    for skipped in (2, 1, 0):
        factors = np.linalg.lstsq(terms[:, skipped:], (values / scale)[::16])[0]
        curve = kind(*[0.0] * skipped, *factors.astype(np.float32).tolist())
        slopes = curve.slope(np.linspace(0, _JUST_SHORT, 1025))
        fits = (abs(curve.value(q.astype(np.float32)) - values) <= _ERROR * scale).all()
        if fits and slopes[-1] <= 0 and np.diff(slopes).min() >= 1e-9 * slopes[0]:
            return curve
    return None


def _table(q: Array, values: Array, steps: int) -> TableCurve:
    def table(entries: Array) -> Table:
        return Table(entries.astype(np.float32), float(steps))

    slopes = np.minimum(np.gradient(values, q), 0)
    flattening = np.maximum(np.diff(slopes, prepend=slopes[0]), 0).cumsum()
    return TableCurve(table(values), table(slopes), ConvexCorrection(table(-flattening)))


def _fit(function: Function, reach: float) -> Curve:
    for steps in _STEPS:
        # Every other sample is kept back, to test the table where it is least true.
        q = _places(2 * steps)
        values = _sample(function, reach, q)
        for kind in (CubicCurve, SexticCurve) if steps == _STEPS[0] else ():
            if polynomial := _polynomial(kind, q, values):
                return polynomial
        errors = abs((values[:-2:2] + values[2::2]) / 2 - values[1::2])
        errors *= (values[2::2] < _HIGHEST / 2) / np.maximum(values[1::2], 1)
        if errors.max() <= 2 * _ERROR:
            return _table(q[::2], values[::2], steps)
    raise ValueError(
        f"the falloff jumps at t = {reach * math.sqrt(q[1::2][errors.argmax()]):.4g}, or falls"
        " too steeply there to be followed to 0.1%; give it a gentler slope"
    )
