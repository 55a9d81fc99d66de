"""The shading of 3D surfaces: environment lighting, and one `Material` for each style.

Directions are in the camera's frame: x to the right, y up and z toward the eye. So the lamps go
round with the camera. Colours are in linear light.
"""

from typing import NamedTuple, Protocol

from metaballs.formulas.light import to_linear
from metaballs.formulas.ops import Real, exp, maximum, minimum, reciprocal, sqrt, where
from metaballs.formulas.ranges import clamp, ease, mix
from metaballs.formulas.vectors import Vector, choose, dot, madd, scaled, tinted


class Lighting(NamedTuple):
    key: Vector
    """Toward the main lamp, which casts the shadows."""
    fill: Vector
    """Toward a weaker one on the other side."""
    backdrop: Vector
    """The colour of the walls."""
    focus: Real = 1.0
    """How sharp the environment is. At a tenth, a lamp is ten times as large and as dim."""


class Hit(NamedTuple):
    normal: Vector
    """On the side that the ray comes from."""
    direction: Vector
    color: Vector
    medium: Vector
    """The colour where the ray went in, if it is inside."""
    lit: Real
    """1 where the main lamp reaches it, and 0 in shadow."""
    open: Real
    """Ambient visibility: the share of the environment that it sees."""
    rim: Real
    """1 on an outline, where the style asks for those."""
    inside: Real
    """Whether the ray came from within the surface."""
    distance: Real
    outward: Vector
    """The surface's own normal, in the world's frame."""


class Scatter(NamedTuple):
    light: Vector
    """What the hit itself sends back along the ray."""
    tint: Vector
    """The share that it passes back of what the next ray finds."""
    direction: Vector


class Material(Protocol):
    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter: ...


def _blend(a: Vector, b: Vector, share: Real) -> Vector:
    return mix(a[0], b[0], share), mix(a[1], b[1], share), mix(a[2], b[2], share)


def _ramp(x: Real, low: Real, high: Real) -> Real:
    return ease(clamp((x - low) * (1 / (high - low)), 0, 1))


def reflected(hit: Hit) -> Vector:
    return madd(hit.direction, hit.normal, -2 * dot(hit.direction, hit.normal))


def _fresnel(cosine: Real, head_on: Real) -> Real:
    rest = clamp(1 - cosine, 0, 1)
    return mix(head_on, 1, rest * rest * rest * rest * rest)


def blurred(lighting: Lighting, bounce_number: Real, max_bounces: Real) -> Lighting:
    """The environment as a path sees it at one of its bounces, which count from 0.

    Each curved surface spreads a pixel's rays over a wider angle. A sharp lamp that a few of
    them found would show as glitter, which rounding alone could move from pixel to pixel.
    """
    spent = bounce_number / max_bounces
    return Lighting(
        lighting.key, lighting.fill, lighting.backdrop, 1 / (1 + 100 * spent * spent * spent)
    )


def _area_light(lighting: Lighting, cosine: Real, low: float, high: float) -> Real:
    return lighting.focus * _ramp(mix(1, cosine, lighting.focus), low, high)


def environment_light(lighting: Lighting, direction: Vector, lit: Real) -> Vector:
    """What a ray that leaves sees: a bright backdrop, a dark horizon round it, and two lamps."""
    height = direction[1]
    horizon = _ramp(height, -0.95, -0.15) * (1 - _ramp(height, -0.1, 0.04))
    horizon = mix(0.2, horizon * _ramp(direction[2], -0.85, -0.3), lighting.focus)
    key, fill = dot(direction, lighting.key), dot(direction, lighting.fill)
    lamps = lit * (
        9 * _area_light(lighting, key, 0.945, 0.985) + 1.2 * _area_light(lighting, key, 0.7, 1.05)
    )
    lamps += 2.2 * _area_light(lighting, fill, 0.9, 0.985)
    return madd((lamps, lamps, lamps), lighting.backdrop, (1 + 0.2 * height) * (1 - 0.9 * horizon))


def back_light(lighting: Lighting, direction: Vector) -> Real:
    """A broad lamp above and behind the subject, which ripples on level water catch."""
    cosine = 0.3 * direction[0] + 0.94 * direction[1] - 0.16 * direction[2]
    return 4.5 * _area_light(lighting, cosine, 0.89, 0.96)


def _diffuse(lighting: Lighting, hit: Hit) -> Vector:
    """A warm main lamp and a cool environment, so that shade is a colour and not a grey."""
    key = maximum(dot(hit.normal, lighting.key), 0) * hit.lit * mix(0.5, 0.96, hit.open)
    room = 0.26 + 0.12 * hit.normal[1] + 0.1 * hit.normal[2]
    room = (room + 0.2 * maximum(dot(hit.normal, lighting.fill), 0)) * mix(0.05, 1, hit.open)
    return tinted(hit.color, (key + 0.94 * room, 0.97 * key + room, 0.92 * key + 1.08 * room))


def _last(light: Vector, hit: Hit) -> Scatter:
    return Scatter(light, scaled(light, 0), hit.direction)


class Plastic(NamedTuple):
    shine: float

    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter:
        share = minimum(_fresnel(-dot(hit.direction, hit.normal), 0.05), 0.24) * self.shine
        sheen = Lighting(
            lighting.key, lighting.fill, scaled(lighting.backdrop, 0.45), lighting.focus
        )
        seen = environment_light(sheen, reflected(hit), 1.8 * hit.lit)
        coat = share * mix(0.3, 1, hit.open)
        return _last(madd(scaled(_diffuse(lighting, hit), 1 - coat), seen, coat), hit)


class Cartoon(NamedTuple):
    ink: float
    """The share of its colour that the outline keeps."""

    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter:
        key = dot(hit.normal, lighting.key) * hit.lit
        level = 0.4 + where(key > 0.1, 0.3, 0) + where(key > 0.55, 0.3, 0)
        color = scaled(hit.color, level * mix(0.6, 1, hit.open))
        glint = dot(reflected(hit), lighting.key) * hit.lit > 0.965
        color = _blend(color, (1, 1, 1), where(glint, 0.75, 0))
        return _last(_blend(color, scaled(hit.color, self.ink), hit.rim), hit)


class Mirror(NamedTuple):
    haze: float
    """The share of light that it scatters as a matte surface would."""

    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter:
        tint = _blend(hit.color, (1, 1, 1), _fresnel(-dot(hit.direction, hit.normal), 0.03))
        light = scaled(_diffuse(lighting, hit), self.haze)
        return Scatter(light, scaled(tint, (1 - self.haze) * mix(0.6, 1, hit.open)), reflected(hit))


def absorption(color: Vector) -> Vector:
    """Close to `-log(color)`, so glass keeps its hue at any thickness."""
    red, green, blue = color
    return (
        (1 - red) / sqrt(red + 0.06),
        (1 - green) / sqrt(green + 0.06),
        (1 - blue) / sqrt(blue + 0.06),
    )


def _beer_lambert(rates: Vector, length: Real) -> Vector:
    return exp(-rates[0] * length), exp(-rates[1] * length), exp(-rates[2] * length)


def transmitted(rates: Vector, length: Real) -> tuple[Vector, Vector]:
    """The share of light that a medium lets through, and the light that it scatters into the ray.

    That keeps deep water blue, where it would go black.
    """
    kept, rate = _beer_lambert(rates, length), (rates[0] + rates[1] + rates[2]) * (1 / 3)
    hue = _beer_lambert(rates, 1.5 / maximum(rate, 1e-20))
    return kept, scaled(hue, 0.15 * (1 - exp(-rate * length)))


def refracted(hit: Hit, ratio: Real) -> tuple[Real, Vector]:
    """The share that is reflected, and the way that the rest goes. `ratio` is of the two indices.

    Under total internal reflection, the share is 0 and the rest is reflected.
    """
    before = -dot(hit.direction, hit.normal)
    room = 1 - ratio * ratio * (1 - before * before)
    passes, after = room > 0, sqrt(maximum(room, 0))
    bent = madd(scaled(hit.direction, ratio), hit.normal, ratio * before - after)
    head_on = (ratio - 1) / (ratio + 1)
    share = where(passes, _fresnel(minimum(before, after), 1.5 * head_on * head_on), 0)
    return share, choose(passes, bent, reflected(hit))


def seen_opacity(opacity: float, hit: Hit) -> Real:
    """A shell hides more where it is seen at a slant, which draws its outline."""
    cosine = maximum(abs(dot(hit.direction, hit.normal)), 0.3)
    return opacity / mix(cosine, 1, opacity)


def spray_light(lighting: Lighting, hit: Hit) -> Vector:
    """A drop is pale where it faces the lamp, and dark at its rim, so it shows on any ground."""
    facing = _ramp(-dot(hit.direction, hit.normal), 0.2, 0.9)
    pale = _blend(hit.color, (1, 1, 1), _ramp(dot(hit.normal, lighting.key), 0.2, 1))
    return _blend(scaled(tinted(hit.color, hit.color), 0.5), pale, facing)


class Refractor(NamedTuple):
    refraction: float
    density: float
    """How fast it takes on its colour, for each unit of length."""

    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter:
        share, direction = refracted(hit, where(hit.inside, self.refraction, 1 / self.refraction))
        kept = _beer_lambert(
            absorption(hit.medium), where(hit.inside, self.density * hit.distance, 0)
        )
        # Following the reflected ray too would double the work at each surface.
        seen = environment_light(lighting, reflected(hit), where(hit.inside, 0.3, 1.4))
        return Scatter(scaled(tinted(seen, kept), share), scaled(kept, 1 - share), direction)


class NormalShader(NamedTuple):
    middle: float = 0.5

    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter:
        red, green, blue = madd((self.middle, self.middle, self.middle), hit.outward, 0.5)
        return _last((to_linear(red), to_linear(green), to_linear(blue)), hit)


class DepthShader(NamedTuple):
    near: float
    far: float

    def scatter(self, lighting: Lighting, hit: Hit) -> Scatter:
        grey = to_linear(clamp((self.far - hit.distance) * (1 / (self.far - self.near)), 0, 1))
        return _last((grey, grey, grey), hit)


type AnyMaterial = Plastic | Cartoon | Mirror | Refractor | NormalShader | DepthShader


def tone_mapped(light: Vector) -> Vector:
    """Within 0..1. A colour that is too bright fades toward white and keeps its hue."""
    peak = maximum(maximum(light[0], light[1]), maximum(light[2], 1))
    fade = reciprocal(peak)
    return _blend((1, 1, 1), scaled(light, fade), mix(fade, 1, 0.4 * fade))
