"""Colour as light. Sums and blends are in linear light; people and files see sRGB."""

from typing import TypeAlias

from metaballs.formulas.ops import Real, maximum, reciprocal, rsqrt, where
from metaballs.formulas.ranges import clamp, mix

Paint: TypeAlias = tuple[Real, Real, Real, Real]
"""Red, green and blue in linear light, and straight alpha."""

_KNEE = 0.0031308


def to_linear(srgb: Real) -> Real:
    """Within 0.02 of a level in 255, by a polynomial: a power is ten times slower."""
    curve = 0.08139016 * srgb
    for coefficient in (-0.29415453, 0.65704669, 0.52246549, 0.03240395):
        curve += coefficient  # In place, as new arrays would take NumPy most of the time.
        curve *= srgb
    curve += 0.00092736
    return where(srgb <= 12.92 * _KNEE, srgb * (1 / 12.92), curve)


def to_srgb(linear: Real) -> Real:
    """Within 0.03 of a level in 255, by a polynomial in the fourth root."""
    root = rsqrt(rsqrt(clamp(linear, _KNEE, 1)))
    curve = (0.07888016 * root - 0.32945659) * root + 1.11744559
    curve = curve * (root * root) + (0.19799477 * root - 0.06483653)
    return where(linear <= _KNEE, maximum(12.92 * linear, 0), curve)


def over(top: Paint, under: Paint) -> Paint:
    alpha = mix(under[3], 1, top[3])
    share = top[3] * reciprocal(maximum(alpha, 1e-30))
    return (
        mix(under[0], top[0], share),
        mix(under[1], top[1], share),
        mix(under[2], top[2], share),
        alpha,
    )
