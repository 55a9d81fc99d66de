"""How a 2D field's sums become a pixel, one `Shader` for each style. `relief` has the lit ones.

Values are in thresholds, lengths in pixels and colours in linear light. y points down.
"""

from typing import NamedTuple, Protocol

from metaballs.formulas.curves import Curve
from metaballs.formulas.light import Paint
from metaballs.formulas.ops import Real, floor, maximum, minimum, reciprocal, rsqrt, where
from metaballs.formulas.ranges import clamp, crossfade, ease, mix
from metaballs.formulas.vectors import Vector

_TIE = 3e-4
_NO_RADIUS = 1e18
"""Where no positive ball reaches, so that it shortens no shadow."""
FULL_SHADOW = 1.85
"""The `Pixel.shadow` from which a shadow gets no darker. It starts at 1."""
LEAST_GROWTH = 0.4
"""A stroke lies within its half width over this, as the slope alone would measure it."""
SPECK = 0.5
"""In pixels, the half width under which one sample may miss a ball."""
SMALL_CARVER = 0.4
"""In radii of the body that it carves."""
_PART_STEP = 0.65
"""A part's shadow is exact and a ball's falls short, so this share of a step makes them alike."""


class Pixel(NamedTuple):
    value: Real
    slope_x: Real
    slope_y: Real
    """The change in value from one pixel to the next."""
    paint: Paint
    size: Real
    """The balls' colours and radii, blended."""
    large: Real
    """About the value of the largest of those balls alone."""
    tilt_x: Real
    tilt_y: Real
    """The slope, with each ball's part times its own radius, so a droplet's is no steeper."""
    shadow: Real
    """The sum of each ball's `drop_shadow`."""
    ground: Real
    """The value, which fades a shadow. Both are `spared` small balls that carve."""
    body: Vector
    """As `bulk.body_of` gives it. It comes with the sizes."""


type Dome = tuple[Real, Real, Real, Real]
"""A normal, with z toward the eye, and a thinness: 1 at the surface, falling to 0 within."""


class Shader(Protocol):
    """Only those that have a relief may read the `Dome`."""

    def shade(self, pixel: Pixel, dome: Dome) -> Paint: ...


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


def zoom_for(width: Real) -> Real:
    """The samples along a pixel's side for a ball of this half width. A speck spans two."""
    finer = where(width * 8 < 1, 16.0, 8.0)
    return where(width < SPECK, where(width * 4 < 1, finer, 4.0), 1.0)


class SumOptions(NamedTuple):
    """What a style asks of a 2D field's sums."""

    seam_sharpness: float
    """For the colours and sizes where the parts of a union meet. It is 0 if there are none."""
    lamp_x: float
    lamp_y: float
    """How far a ball's shadow is thrown, in radii, as a step toward the lamp."""
    linear: float
    """1 under an inverse falloff, whose far balls are summed only in ways that are linear."""
    faintest: float
    overhang: float
    """But for shadows, it draws nothing over so many pixels outside the contour of that value."""
    steepens: float = 0.0
    """1 where the parts of an intersection get their `steepening`."""
    uneven: float = 0.0
    """1 where an intersection may trim a union of large and small balls."""
    spares: float = 0.0
    """1 where some ball that carves is so small that a shadow may be `spared` it."""


def may_show(options: SumOptions, value: Real, slope: Real, shadow: Real) -> Real:
    """`slope` is at least the change in value over a pixel."""
    return (value + slope * options.overhang > options.faintest) | (shadow > 1)


def drop_shadow(options: SumOptions, curve: Vector, away: Vector, size: Real) -> Real:
    """About a ball's curve a step nearer to the lamp, from q and the curve's value and slope there.

    `away` is half of the gradient of q, and `size` is in the ball's own scale. A convex curve lies
    above its tangent in q, so a ball that stays under the threshold has a shadow that does too.
    """
    (q, value, slope), x, y = curve, options.lamp_x * size, options.lamp_y * size
    # Within a box's core q is level.
    bend = minimum(16 * q, (x * x + y * y) * (1 - options.linear))
    unbounded = -1e20 * options.linear
    change = maximum(away[0] * (x + x) + (away[1] * (y + y) + bend), q * (unbounded - 1))
    return maximum(value + slope * change, unbounded)


def linear_shadow(options: SumOptions, value: Real, tilt_x: Real, tilt_y: Real) -> Real:
    """The sum of `drop_shadow` times each ball's weight, under an inverse falloff."""
    return value + tilt_x * options.lamp_x + tilt_y * options.lamp_y


class Caster(NamedTuple):
    """One part of a join, as its shadow is found."""

    value: Real
    shadow: Real
    radius: Real
    """About that of the largest balls here, which sets how far the shadow was thrown."""


def caster_of(value: Real, shadow: Real, sizes: Real, squares: Real) -> Caster:
    """The last two are as `large_value` takes them."""
    radius = squares * reciprocal(maximum(sizes, 1e-37))
    return Caster(value, shadow, where(squares > 1e-37, radius, _NO_RADIUS))


def spared(body: Caster, carved: Real, shadows: Real, sizes: Real) -> tuple[Real, Real]:
    """`Pixel.shadow` and `ground`, from the negative balls' terms, shadows, and terms times radii.

    A small ball takes a short step, so it would clear a shadow that a large body throws from
    elsewhere. Deep in the body it still does, or what is carved away would cast one.
    """
    ratio = sizes * reciprocal(minimum(carved * body.radius, -1e-30))
    small = clamp(2 - ratio * (2 / SMALL_CARVER), 0, 1)
    inward = 2 - (body.value - carved)  # A bite's shadow fades that way, or it would be a slab.
    share = where((sizes < 0) & (body.radius < _NO_RADIUS), small * clamp(2 * inward, 0, 1), 0)
    ground = maximum(minimum(body.value - share * carved, inward), body.value)
    return body.shadow - share * shadows, ground


def _shortened(options: SumOptions, part: Caster, radius: Real) -> Real:
    """A part's shadow, thrown no further than that of a ball of this radius.

    Near a pole, a step's estimate of a part's term may be anything, and even far below 0. So there
    it takes nothing from the other's shadow.
    """
    share = where(radius < part.radius, radius * reciprocal(part.radius), 1)
    lowest = part.value * (4 * options.linear) + where(options.linear > 0, -4.0, -1e30)
    return maximum(crossfade(part.value, part.shadow, share), lowest)


def joined_shadow(options: SumOptions, larger_wins: Real, ours: Caster, theirs: Caster) -> Real:
    """Of a union or an intersection.

    The parts of an intersection take the same step, or their shadows could meet where they do not.
    """
    own, other = _shortened(options, ours, theirs.radius), _shortened(options, theirs, ours.radius)
    return where(larger_wins, maximum(ours.shadow, theirs.shadow), minimum(own, other))


def joined_squares(
    options: SumOptions, larger_wins: Real, ours: Caster, theirs: Caster, sizes: Real, squares: Real
) -> Real:
    """From the winner's sums, with the radius that a later intersection is to step by.

    An intersection keeps the lesser one. A union keeps the greatest whose shadow falls here.
    """
    least = minimum(squares, sizes * minimum(ours.radius, theirs.radius))
    own, other = where(ours.shadow > 1, ours.radius, 0), where(theirs.shadow > 1, theirs.radius, 0)
    return where(larger_wins, maximum(sizes * maximum(own, other) * options.uneven, squares), least)


def steepening(value: Real, size: Real, rival_size: Real) -> Real:
    """How much faster a part of an intersection is to rise within its surface.

    A large part rises so gently that it would be the lesser all over a small one, which would then
    be lit as a piece of it. So it rises as fast as the small one, and takes its size.
    """
    ratio = clamp(size * reciprocal(maximum(rival_size, 1e-30)), 1, 1e3)
    return where((value > 1) & (rival_size > 0), ratio, 1)


def toward_lamp(options: SumOptions, offset: Vector, size: Real) -> Vector:
    """An offset after that step, for a part of this size in its own scale."""
    size = size * _PART_STEP
    return offset[0] + options.lamp_x * size, offset[1] + options.lamp_y * size, offset[2]


def part_shadow(curve: Curve, q: Real, ahead: Real) -> Real:
    """`drop_shadow` by the root of q after the step. It fades out where the part's reach ends."""
    return minimum(curve.value(ahead * ahead), 8 * curve.value(q))


def lead_of(larger_wins: Real, ours: Real, theirs: Real) -> Real:
    """Above 0 where their part of a join gives the paint.

    Parts that tie over an area, as a tube's do at a bend, would win by their rounding and speckle
    it. So the later part must lead by more than rounding.
    """
    return (theirs - ours) * where(larger_wins, 1.0, -1.0) - _TIE * maximum(abs(ours), abs(theirs))


def borrowed(ours: Real, our_terms: Real, theirs: Real, their_terms: Real) -> Real:
    """Our sum of terms times a paint, with their paint in place of ours wherever they reach."""
    paint = theirs * reciprocal(maximum(their_terms, 1e-30))
    return where(their_terms > 1e-12 * our_terms, paint * our_terms, ours)


def seam_share(options: SumOptions, lead: Real, ours: Vector, theirs: Vector) -> Real:
    """Their share of a pixel's paint. Each side gives its value, and its slopes for a pixel.

    The seam is sought in the ratio of the two. Their difference is so steep beside a pole that
    there would always seem to be a seam nearby.
    """
    a, b = abs(ours[0]), abs(theirs[0])
    x, y = abs(a * theirs[1] - b * ours[1]), abs(a * theirs[2] - b * ours[2])
    # An octagon is round enough for the width of a seam, and needs no root.
    slope = 1.92 * maximum(x, y) + (0.8 * minimum(x, y) + 1e-37)
    return coverage(lead * (a + b) * reciprocal(slope), options.seam_sharpness)


def straight(sums: Paint, positive: Real) -> Paint:
    """The blend of the balls' paints, from sums of terms times premultiplied ones, and of terms."""
    share, alpha = reciprocal(maximum(sums[3], 1e-30)), sums[3] / maximum(positive, 1e-30)
    return sums[0] * share, sums[1] * share, sums[2] * share, where(positive > 0, alpha, 1)


def band_entry(pixel: Pixel, edges: Real, height: Real, blends: Real) -> Real:
    """A pixel's place in a table that has `blends` steps from each flat band to the next.

    The bands have so many `edges`, which are `height` apart in value.
    """
    edge = clamp(floor(pixel.value * (1 / height) + 0.5), 1, edges)
    return floor((edge - 1 + coverage(depth(pixel, edge * height), 1.0)) * blends + 0.5)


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


class SolidShader(NamedTuple):
    sharpness: float

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        red, green, blue, opacity = pixel.paint
        return red, green, blue, opacity * coverage(depth(pixel, 1.0), self.sharpness)


class BandShader(NamedTuple):
    sharpness: float
    margin: float

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        red, green, blue, opacity = pixel.paint
        outer = coverage(depth(pixel, 1 - self.margin), self.sharpness)
        inner = coverage(depth(pixel, 1 + self.margin), self.sharpness)
        return red, green, blue, opacity * maximum(outer - inner, 0)


class StrokeShader(NamedTuple):
    sharpness: float
    half_width: float
    bend: float
    """`f'' / (2 f'²)` of the falloff at the surface, which makes depth true to second order."""

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        red, green, blue, opacity = pixel.paint
        growth = maximum(1 + self.bend * (abs(pixel.value) - 1), LEAST_GROWTH)
        inside = (pixel.value - 1) * growth * flatness(pixel)
        outer = coverage(inside + self.half_width, self.sharpness)
        inner = coverage(inside - self.half_width, self.sharpness)
        return red, green, blue, opacity * (outer - inner)


class GlowShader(NamedTuple):
    halo: float
    core: float
    gentle: float
    end: float

    def shade(self, pixel: Pixel, dome: Dome) -> Paint:
        red, green, blue, opacity = pixel.paint
        near = nearness(pixel.value, self.gentle, self.end)
        outside, heat = minimum(near, 1), maximum(near - 0.7, 0)
        squared = outside * outside
        alpha = opacity * squared * mix(self.halo, 1, ease(squared * squared))
        # White comes in ever more slowly, so neither a pole nor a pile of balls has an edge.
        heat *= heat
        heat *= reciprocal(heat + 2)
        white = self.core * heat * heat
        return mix(red, 1, white), mix(green, 1, white), mix(blue, 1, white), alpha
