"""How a 2D field's sums become a pixel, one `Shader` for each style."""

from typing import NamedTuple, Protocol, TypeAlias

from metaballs.formulas.ops import Real, maximum, rsqrt
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shapes import Vector

Paint: TypeAlias = tuple[Real, Real, Real, Real]
"""Red, green and blue in linear light, and straight alpha."""


class Pixel(NamedTuple):
    value: Real
    """In thresholds."""
    slope_x: Real
    slope_y: Real
    """The change in value from one pixel to the next."""
    color: Vector
    """The balls' blend, in linear light."""


class Shader(Protocol):
    def shade(self, pixel: Pixel) -> Paint: ...


def depth(pixel: Pixel, level: Real) -> Real:
    """About how many pixels inside this level's contour a pixel lies: true close to it."""
    steepness = pixel.slope_x * pixel.slope_x + pixel.slope_y * pixel.slope_y
    # Toward a pole the slope outgrows the value, which would bring the contour back as a dot.
    growth = maximum(abs(pixel.value) * (1 / level), 1)
    return (pixel.value - level) * growth * rsqrt(clamp(steepness, 1e-30, 1e20))


def coverage(inside: Real, sharpness: Real) -> Real:
    """The share of a pixel covered at this depth. A sharpness of 1 anti-aliases."""
    return clamp(inside * sharpness + 0.5, 0, 1)


class SolidShader(NamedTuple):
    sharpness: float

    def shade(self, pixel: Pixel) -> Paint:
        red, green, blue = pixel.color
        return red, green, blue, coverage(depth(pixel, 1.0), self.sharpness)
