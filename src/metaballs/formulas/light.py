"""Linear light, sRGB and alpha compositing. Sums and blends are linear; files hold sRGB."""

from metaballs.formulas.ops import Real, maximum, reciprocal, rsqrt, where
from metaballs.formulas.ranges import clamp, mix

type Paint = tuple[Real, Real, Real, Real]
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
    """Within 0.08 of a level in 255, by a series in the square root."""
    x = clamp(linear, _KNEE, 1)
    even = (-0.1325311 * x - 0.59561425) * x - 0.0209189
    odd = (0.42224405 * x + 1.32745286) * x - 0.00063265
    return clamp(12.92 * linear, 0, odd * rsqrt(x) + even)


def over(top: Paint, under: Paint) -> Paint:
    alpha = mix(under[3], 1, top[3])
    share = top[3] * reciprocal(maximum(alpha, 1e-30))
    return (
        mix(under[0], top[0], share),
        mix(under[1], top[1], share),
        mix(under[2], top[2], share),
        alpha,
    )
