"""The 2D shaders that give a field a height, and so a normal.

The height is `size * sqrt(1 - 1/fullness)`. Fullness is 1 at the surface and grows as the value
does. So a lone ball is a dome, a pile of them or a pole is level, and the height is as smooth as
the field. A large body swells as a whole too, by its bulk.
"""

from typing import NamedTuple

from metaballs.formulas.light import Paint, to_linear
from metaballs.formulas.ops import Real, maximum, minimum, reciprocal, rsqrt
from metaballs.formulas.ranges import clamp, ease, mix
from metaballs.formulas.shading import (
    FULL_SHADOW,
    BandShader,
    Dome,
    GlowShader,
    Pixel,
    SolidShader,
    StrokeShader,
    coverage,
    depth,
)
from metaballs.formulas.vectors import Vector, dot

_BEYOND = 0.25
"""The value under which no shadow falls. A ball that carves has its own underrated."""


class Relief(NamedTuple):
    """What these shaders know of the falloff and of the picture."""

    sharpness: float
    gentle: float
    pace: float
    """Fullness for each threshold of value, at the surface."""


def _grain(pixel: Pixel) -> Real:
    """How far the normal turns in a pixel."""
    return reciprocal(maximum(pixel.size, 1))


def dome_at(relief: Relief, pixel: Pixel) -> Dome:
    excess = clamp(pixel.value - 1, 0, 1e6) * relief.pace
    curving = excess * (0.25 * relief.gentle)
    thinness = reciprocal(1 + excess + excess * curving)
    tilt = (-0.5 * relief.pace) * (1 + 2 * curving) * thinness * thinness
    full = (1 - thinness) * (1 - thinness)
    tilt *= 1 - full * full * full  # Or each pole would leave a dimple.
    # Within a large ball a droplet is a gentle swell. Clear of it, it is a dome of its own.
    sunk = pixel.large - 0.4 * (pixel.value - pixel.large)
    swell = 0.6 + 0.4 * ease(clamp(2 * sunk - 1.2, 0, 1))
    # A pixel on the edge shows the slope over its whole width, which is never upright.
    height = maximum(1 - thinness, 0) + 0.3 * _grain(pixel) + 1e-4
    upright = height * rsqrt(height)

    deep, lean_x, lean_y = pixel.body
    # Deep water lies still, so the balls within it show less.
    tilt *= 1 - deep * minimum(excess, 0.3)
    x = mix(pixel.slope_x * pixel.size, pixel.tilt_x, swell) * tilt + lean_x * upright
    y = mix(pixel.slope_y * pixel.size, pixel.tilt_y, swell) * tilt + lean_y * upright
    length = rsqrt(minimum(x * x + y * y + height, 1e20))
    return x * length, y * length, upright * length, thinness


def _soft_shadow(relief: Relief, pixel: Pixel) -> Real:
    """It lies within the hard one, so what does not show casts none."""
    excess = (pixel.shadow - 1) * (maximum(relief.pace, 1.0) / (FULL_SHADOW - 1))
    return ease(clamp(excess, 0, 1)) * clamp((pixel.ground - _BEYOND) * (1 / (1 - _BEYOND)), 0, 1)


def _hard_shadow(relief: Relief, pixel: Pixel) -> Real:
    excess = minimum(pixel.shadow, pixel.ground * (1 / _BEYOND)) - 1
    return clamp(excess * pixel.size * (0.5 * relief.pace * relief.sharpness), 0, 1)


def _finished(color: Vector, opacity: Real, white: Real, covered: Real, shadow: Real) -> Paint:
    """A body under its highlights, which are as bright however clear it is, over its shadow."""
    alpha = mix(shadow, 1, mix(opacity, 1, white) * covered)
    share = covered * reciprocal(maximum(alpha, 1e-30))
    tint, white = opacity * (1 - white) * share, white * share
    return color[0] * tint + white, color[1] * tint + white, color[2] * tint + white, alpha


class GlossyShader(NamedTuple):
    """A liquid. Where it is shallow and faces the eye, it has exactly its own colour."""

    relief: Relief
    light: Vector
    """Toward the lamp."""
    halfway: Vector
    """The normal that mirrors the lamp."""
    shine: float
    shadow: float
    occlusion: float

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        normal, thin, deep, grain = (
            (dome[0], dome[1], dome[2]),
            dome[3],
            pixel.body[0],
            _grain(pixel),
        )
        toward = normal[0] * self.light[0] + normal[1] * self.light[1]
        rim = 1 - normal[2]
        diffuse = (1 + toward + normal[2] * self.light[2]) * (1 / (1 + self.light[2]))
        edge = thin * thin * thin
        lit = (0.2 + 0.8 * diffuse * diffuse) * (1 - self.occlusion * edge * rim)
        # Light that has come through the drop gathers on its far side.
        gathered = maximum(-toward, 0)
        gathered *= gathered * normal[2] * 4.5 * thin
        miss = 1 - dot(normal, self.halfway)
        spot = ease(clamp((0.014 - miss) * reciprocal(0.006 + 0.25 * grain) + 0.5, 0, 1))
        sheen = maximum(1 - 7 * miss, 0)
        sheen *= sheen
        sky = rim * rim * rim * (0.25 + 0.3 * toward)
        white = self.shine * minimum(0.92 * spot + 0.16 * sheen * sheen + sky + 0.07 * gathered, 1)
        red, green, blue, alpha = pixel.paint
        # Light that has come through more of a tint is dimmer. White stays white.
        dim = mix(1, minimum(minimum(red, green), blue), self.occlusion * deep * (1 - edge))
        # No channel may pass 1, or the hue would change.
        lit = minimum(lit * dim + gathered, reciprocal(maximum(maximum(red, green), blue + 1e-6)))
        # A clear liquid is denser where the eye looks through more of it.
        opacity = alpha + alpha * (1 - alpha) * maximum(rim, deep)
        covered = coverage(depth(pixel, 1.0), self.relief.sharpness)
        shadow = self.shadow * alpha * _soft_shadow(self.relief, pixel) * (1 - covered)
        return _finished((red * lit, green * lit, blue * lit), opacity, white, covered, shadow)


class ToonShader(NamedTuple):
    """Three flat tones and a glint, within a dark line."""

    relief: Relief
    light: Vector
    halfway: Vector
    shadow: float
    occlusion: float

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        normal, thin, deep, grain = (
            (dome[0], dome[1], dome[2]),
            dome[3],
            pixel.body[0],
            _grain(pixel),
        )
        hard = self.relief.sharpness
        # The tones' edges are found in pixels from how fast the normal turns.
        pixels = reciprocal(1.2 * grain * maximum(thin, 0.15))
        key = dot(normal, self.light)
        level = 0.4 + 0.3 * coverage((key - 0.05) * pixels, hard)
        level += 0.3 * coverage((key - 0.42) * pixels, hard)
        level *= 1 - 0.3 * coverage((deep - 0.55) * 4, hard)  # A pool has a darker heart.
        level *= 1 - self.occlusion * thin * thin * thin
        glint = coverage((dot(normal, self.halfway) - 0.986) * 5 * pixels, hard)
        inside = depth(pixel, 1.0)
        clear = coverage(inside - maximum(0.06 * pixel.size, 1), hard)
        level = mix(0.03, level, clear)
        red, green, blue, alpha = pixel.paint
        covered = coverage(inside, hard)
        shadow = self.shadow * alpha * _hard_shadow(self.relief, pixel) * (1 - covered)
        color = red * level, green * level, blue * level
        opacity = mix(minimum(4 * alpha, 1), alpha, clear)
        return _finished(color, opacity, 0.75 * glint * clear, covered, shadow)


class NormalMapShader(NamedTuple):
    """With green up, as OpenGL and most game engines read a normal map."""

    relief: Relief

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        x, y, z, _ = dome
        covered = coverage(depth(pixel, 1.0), self.relief.sharpness)
        return to_linear(0.5 + 0.5 * x), to_linear(0.5 - 0.5 * y), to_linear(0.5 + 0.5 * z), covered


type AnyShader = (
    SolidShader
    | BandShader
    | StrokeShader
    | GlowShader
    | GlossyShader
    | ToonShader
    | NormalMapShader
)
