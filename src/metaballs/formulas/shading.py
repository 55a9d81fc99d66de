"""How a 2D field's sums become a pixel, one `Shader` for each style.

Values are in thresholds, lengths in pixels and colours in linear light. y points down.
"""

from typing import NamedTuple, Protocol

from metaballs.formulas.curves import ConeCurve
from metaballs.formulas.light import Paint, over
from metaballs.formulas.ops import Real, maximum, minimum, reciprocal, rsqrt, where
from metaballs.formulas.ranges import clamp, ease, mix
from metaballs.formulas.vectors import Vector, dot

_TIE = 3e-4


class Pixel(NamedTuple):
    value: Real
    slope_x: Real
    slope_y: Real
    """The change in value from one pixel to the next."""
    color: Vector
    size: Real
    """The balls' colours and radii, blended."""
    large: Real
    """About the value of the largest of those balls alone."""
    tilt_x: Real
    tilt_y: Real
    """The slope, with each ball's part times its own radius, so a droplet's is no steeper."""
    shadow: Real
    """The sum of each ball's `drop_shadow`."""


class Shader(Protocol):
    def shade(self, pixel: Pixel) -> Paint: ...


def flatness(pixel: Pixel) -> Real:
    """How many pixels it takes for the value to change by 1."""
    return rsqrt(clamp(pixel.slope_x * pixel.slope_x + pixel.slope_y * pixel.slope_y, 1e-30, 1e20))


def depth(pixel: Pixel, level: Real) -> Real:
    """About how many pixels inside this level's contour a pixel lies: true close to it."""
    # Toward a pole the slope outgrows the value, which would bring the contour back as a dot.
    growth = maximum(abs(pixel.value) * (1 / level), 1)
    return (pixel.value - level) * growth * flatness(pixel)


def coverage(inside: Real, sharpness: Real) -> Real:
    """The share of a pixel covered at this depth. A sharpness of 1 anti-aliases."""
    return clamp(inside * sharpness + 0.5, 0, 1)


class SumOptions(NamedTuple):
    """What a style asks of a 2D field's sums."""

    seam_sharpness: float
    """For the colours and sizes where the parts of a union meet. It is 0 if there are none."""
    lamp_x: float
    lamp_y: float
    """How far a ball's shadow is thrown, in radii, as a step toward the lamp."""
    linear: float
    """1 under an inverse falloff, whose far balls are summed only in ways that are linear."""


def drop_shadow(options: SumOptions, term: Real, tilt_x: Real, tilt_y: Real) -> Real:
    """About what a ball's term is a step nearer to the lamp. It has the term's sign.

    So one ball's shadow only ever adds to another's.
    """
    stepped = term + tilt_x * options.lamp_x + tilt_y * options.lamp_y
    return where(stepped * term > 0, stepped, stepped * options.linear)


def lead_of(larger_wins: Real, ours: Real, theirs: Real) -> Real:
    """Above 0 where their part of a join gives the paint.

    Parts that tie over an area, as a tube's do at a bend, would win by their rounding and speckle
    it. So the later part must lead by more than rounding.
    """
    return (theirs - ours) * where(larger_wins, 1.0, -1.0) - _TIE * maximum(abs(ours), abs(theirs))


def seam_share(options: SumOptions, lead: Real, slope_x: Real, slope_y: Real) -> Real:
    """Their share of a pixel's paint. The slopes are those of the lead."""
    flat = rsqrt(slope_x * slope_x + slope_y * slope_y + 1e-30)
    return coverage(clamp(lead * flat, -1, 1), options.seam_sharpness)


def large_value(sizes: Real, squares: Real) -> Real:
    """`Pixel.large`, from the sums of the terms times their radii, and times those squared."""
    return sizes * (sizes * reciprocal(maximum(squares, 1e-37)))


def nearness(value: Real, gentle: Real, end: Real) -> Real:
    """1 at the surface, falling to 0 outside it at about one pace under every falloff.

    `gentle` is 1 for a falloff that takes twice as far as the usual one to fade, and `end` is
    how much of an infinite tail to drop.
    """
    value = clamp(value, 0, 1e3)
    value *= mix(1, value, gentle)
    rest = maximum(value - end, 0) * (1 / (1 - end))
    return rest * rest * reciprocal(maximum(value, 1e-9))


class RoundedConeCurve(NamedTuple):
    """A cone with the slope of a dome, which has no tip or rim to catch the light."""

    steepness: float

    def value(self, q: Real) -> Real:
        return ConeCurve(1.0).value(q)

    def slope(self, q: Real) -> Real:
        return -self.steepness * maximum(1 - q, 0)


class SolidShader(NamedTuple):
    sharpness: float

    def shade(self, pixel: Pixel) -> Paint:
        red, green, blue = pixel.color
        return red, green, blue, coverage(depth(pixel, 1.0), self.sharpness)


class BandShader(NamedTuple):
    sharpness: float
    margin: float

    def shade(self, pixel: Pixel) -> Paint:
        red, green, blue = pixel.color
        outer = coverage(depth(pixel, 1 - self.margin), self.sharpness)
        inner = coverage(depth(pixel, 1 + self.margin), self.sharpness)
        return red, green, blue, maximum(outer - inner, 0)


class StrokeShader(NamedTuple):
    sharpness: float
    half_width: float
    bend: float
    """`f'' / (2 f'²)` of the falloff at the surface, which makes depth true to second order."""

    def shade(self, pixel: Pixel) -> Paint:
        red, green, blue = pixel.color
        growth = maximum(1 + self.bend * (abs(pixel.value) - 1), 0.4)
        inside = (pixel.value - 1) * growth * flatness(pixel)
        outer = coverage(inside + self.half_width, self.sharpness)
        return red, green, blue, outer - coverage(inside - self.half_width, self.sharpness)


class GlowShader(NamedTuple):
    halo: float
    core: float
    gentle: float
    end: float

    def shade(self, pixel: Pixel) -> Paint:
        red, green, blue = pixel.color
        near = nearness(pixel.value, self.gentle, self.end)
        outside, heat = minimum(near, 1), maximum(near - 0.7, 0)
        squared = outside * outside
        alpha = squared * mix(self.halo, 1, ease(squared * squared))
        # White comes in ever more slowly, so neither a pole nor a pile of balls has an edge.
        heat *= heat
        heat *= reciprocal(heat + 2)
        white = self.core * heat * heat
        return mix(red, 1, white), mix(green, 1, white), mix(blue, 1, white), alpha


class GlossyShader(NamedTuple):
    """A liquid whose height is `size * sqrt(1 - 1/fullness)`.

    Fullness is 1 at the surface and grows as the value does. So a lone ball is a dome, a pile
    of them or a pole is level, and the height is as smooth as the field.
    """

    sharpness: float
    gentle: float
    end: float
    pace: float
    """Fullness for each threshold of value, at the surface."""
    light: Vector
    """Toward the lamp, with z toward the eye."""
    halfway: Vector
    """The normal that mirrors the lamp."""
    shine: float
    shadow: float
    occlusion: float

    def shade(self, pixel: Pixel) -> Paint:
        excess = clamp(pixel.value - 1, 0, 1e6) * self.pace
        curving = excess * (0.25 * self.gentle)
        thinness = reciprocal(1 + excess + excess * curving)
        tilt = (-0.5 * self.pace) * (1 + 2 * curving) * thinness * thinness
        deep = (1 - thinness) * (1 - thinness)
        tilt *= 1 - deep * deep * deep  # Or each pole would leave a dimple.
        # Within a large ball a droplet is a gentle swell. Clear of it, it is a dome of its own.
        sunk = pixel.large - 0.4 * (pixel.value - pixel.large)
        swell = 0.6 + 0.4 * ease(clamp(2 * sunk - 1.2, 0, 1))
        x = mix(pixel.slope_x * pixel.size, pixel.tilt_x, swell) * tilt
        y = mix(pixel.slope_y * pixel.size, pixel.tilt_y, swell) * tilt
        # A pixel on the edge shows the slope over its whole width, which is never upright.
        grain = reciprocal(maximum(pixel.size, 1))
        height = maximum(1 - thinness, 0) + 0.3 * grain + 1e-4
        length = rsqrt(minimum(x * x + y * y + height, 1e20))
        normal = x * length, y * length, height * rsqrt(height) * length
        red, green, blue = _liquid(self, pixel.color, normal, thinness, grain)

        near = minimum(nearness(pixel.value, self.gentle, self.end), 1)
        behind = clamp(0.5 * pixel.shadow, 0, 1)
        shadow = self.shadow * near * behind * behind
        body = red, green, blue, coverage(depth(pixel, 1.0), self.sharpness)
        return over(body, (0.0, 0.0, 0.0, shadow))


def _liquid(look: GlossyShader, color: Vector, normal: Vector, thin: Real, grain: Real) -> Vector:
    """The light from a point on a liquid. `grain` is how far the normal turns in a pixel."""
    toward = normal[0] * look.light[0] + normal[1] * look.light[1]
    rim = 1 - normal[2]
    diffuse = 0.5 + 0.5 * (toward + normal[2] * look.light[2])
    lit = (0.2 + 0.8 * diffuse * diffuse) * (1 - look.occlusion * thin * thin * thin)
    # Light that has come through the drop gathers on its far side.
    gathered = maximum(-toward, 0)
    gathered *= gathered * normal[2] * 4.5
    miss = 1 - dot(normal, look.halfway)
    spot = ease(clamp((0.014 - miss) * reciprocal(0.006 + 0.25 * grain) + 0.5, 0, 1))
    sheen = maximum(1 - 7 * miss, 0)
    sheen *= sheen
    sky = rim * rim * rim * (0.25 + 0.3 * toward)
    white = look.shine * minimum(0.92 * spot + 0.16 * sheen * sheen + sky + 0.07 * gathered, 1)
    lit += gathered
    return (
        mix(minimum(color[0] * lit, 1), 1, white),
        mix(minimum(color[1] * lit, 1), 1, white),
        mix(minimum(color[2] * lit, 1), 1, white),
    )
