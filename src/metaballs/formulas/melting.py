"""How the four blobs about a point melt into one pixel.

Each of the four comes from one texture: that of the even or odd columns and the even or odd rows.
They are always in the order even-even, odd column, odd row, odd-odd. Lengths are in texels.
Colours are sRGB from 0 to 255 with straight alpha, and blend premultiplied, as in a texture unit.
"""

from typing import NamedTuple

from metaballs.formulas.ops import Real, floor, maximum, minimum, reciprocal, rsqrt, where
from metaballs.formulas.ranges import clamp, ease, mix

type Four = tuple[Real, Real, Real, Real]

_TINY = 1e-20
_TIE = 2e-5
"""A point on the line between two texels belongs to the later one, whatever rounding says."""


class Melt(NamedTuple):
    """One stage of the melt, at one size of pixel."""

    swell: float
    """How far each blob has grown past its ring."""
    fillet: float
    """The radius of the necks that join blobs."""
    bleed: float
    """How far one blob's colour runs into the next."""
    filtered: float
    """How much of the shape and colour comes from the filter, and not from distances."""
    tent: float
    """How wide the filter's step from texel to texel is: 1 is bilinear and 0 is nearest."""
    gloss: float
    pixel: float
    sharpness: float
    """One over the width of the outline's edge."""


class Tent(NamedTuple):
    """The two texels about a point, along one axis."""

    even: Real
    odd: Real
    """Their numbers."""
    from_even: Real
    from_odd: Real
    """How far past each one's centre the point lies."""


class Cover(NamedTuple):
    """What the distances alone make of a point."""

    depth: Real
    """How far inside the blobs' joint outline it lies."""
    shares: Four


def tent_at(place: Real) -> Tent:
    even = 2 * floor(place * 0.5 + 0.25)
    from_even = place - 0.5 - even
    toward = where(from_even < 0, -1.0, 1.0)
    return Tent(even, even + toward, from_even, from_even - toward)


def spline_taps(place: Real) -> tuple[Real, Real, Real, Real]:
    """The first of three samples, and their weights. Sample n lies at n + 0.5.

    A quadratic B-spline rounds off the corners of both the rings and the samples.
    """
    middle = floor(place)
    past = place - middle
    before, after = 0.5 * (1 - past) * (1 - past), 0.5 * past * past
    return middle - 1, before, 1 - before - after, after


def weighted(values: Four, weights: Four) -> Real:
    first = values[0] * weights[0] + values[1] * weights[1]
    return first + values[2] * weights[2] + values[3] * weights[3]


def _summed(values: Four) -> Real:
    return (values[0] + values[1]) + (values[2] + values[3])


def _times(a: Four, b: Four) -> Four:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


def _short_of(level: Real, values: Four) -> Four:
    return (
        maximum(level - values[0], 0),
        maximum(level - values[1], 0),
        maximum(level - values[2], 0),
        maximum(level - values[3], 0),
    )


def cover(melt: Melt, distances: Four) -> Cover:
    """The swollen blobs, joined by arcs. Past `swell + fillet` a blob counts for nothing."""
    reach = melt.swell + melt.fillet
    near = _short_of(reach, distances)
    squared = weighted(near, near) + _TINY
    nearest = minimum(minimum(distances[0], distances[1]), minimum(distances[2], distances[3]))
    claims = _short_of(minimum(nearest + melt.bleed, reach), distances)
    claims = _times(claims, claims)
    whole = reciprocal(_summed(claims) + 1e-3 * melt.bleed * melt.bleed)
    depth = squared * rsqrt(squared) - melt.fillet
    return Cover(depth, _times(claims, (whole, whole, whole, whole)))


def _odd_share(tent: Tent, steepness: Real) -> Real:
    past_middle = abs(tent.from_even + _TIE) - 0.5
    return clamp(past_middle * steepness + 0.5, 0, 1)


def filter_weights(melt: Melt, across: Tent, down: Tent, moved: Real) -> Four:
    """`moved` is how far the point is displaced: a nearest filter's edges are hard only at rest."""
    steepness = reciprocal(maximum(minimum(2 * moved, melt.pixel), maximum(melt.tent, 1e-7)))
    right, lower = _odd_share(across, steepness), _odd_share(down, steepness)
    left, upper = 1 - right, 1 - lower
    return left * upper, right * upper, left * lower, right * lower


def within(place: Real, low: Real, high: Real, sharpness: Real) -> Real:
    """The share of a pixel that lies between two lines."""
    return clamp(minimum(place - low, high - place) * sharpness + 0.5, 0, 1)


def _straight(weights: Four, reds: Four, greens: Four, blues: Four, alphas: Four) -> Four:
    """The blended colour, and its alpha times the sum of the weights."""
    weights = _times(weights, alphas)
    alpha = _summed(weights)
    whole = reciprocal(alpha + _TINY)
    red, green, blue = weighted(reds, weights), weighted(greens, weights), weighted(blues, weights)
    return red * whole, green * whole, blue * whole, alpha


def filtered_pixel(tents: Four, framed: Real, texels: tuple[Four, Four, Four, Four]) -> Four:
    """`melted_pixel` at the end of the melt, where distances no longer count."""
    red, green, blue, alpha = _straight(tents, texels[0], texels[1], texels[2], texels[3])
    return red, green, blue, alpha * framed


def melted_pixel(
    melt: Melt, blobs: Cover, tents: Four, framed: Real, texels: tuple[Four, Four, Four, Four]
) -> Four:
    """`texels` is the four reds, greens, blues and alphas. `framed` is 0 outside the image."""
    alphas, shares = texels[3], blobs.shares
    present = (
        minimum(alphas[0], 1),
        minimum(alphas[1], 1),
        minimum(alphas[2], 1),
        minimum(alphas[3], 1),
    )
    weights = (
        mix(shares[0], tents[0], melt.filtered),
        mix(shares[1], tents[1], melt.filtered),
        mix(shares[2], tents[2], melt.filtered),
        mix(shares[3], tents[3], melt.filtered),
    )
    red, green, blue, alpha = _straight(weights, texels[0], texels[1], texels[2], alphas)
    # One outline moves and softens into the other. Fading between them would show both.
    depth = mix(blobs.depth, weighted(present, tents) * framed - 0.5, melt.filtered)
    covered = clamp(depth * melt.sharpness + 0.5, 0, 1)
    return red, green, blue, covered * alpha * reciprocal(weighted(present, weights) + _TINY)


def backed(color: Four, behind: Four) -> Four:
    """One colour over another."""
    alpha = mix(behind[3], 255, color[3] * (1 / 255))
    own = color[3] * reciprocal(alpha + _TINY)
    red, green = mix(behind[0], color[0], own), mix(behind[1], color[1], own)
    return red, green, mix(behind[2], color[2], own), alpha


def shaded(melt: Melt, color: Four, blobs: Cover, across: Tent, down: Tent) -> Four:
    """Lit from the top left like a sweet, with the middle of each blob left as it is."""
    shares = blobs.shares
    x = (shares[0] + shares[2]) * across.from_even + (shares[1] + shares[3]) * across.from_odd
    y = (shares[0] + shares[1]) * down.from_even + (shares[2] + shares[3]) * down.from_odd
    own_x = where(abs(across.from_even) < 0.5, across.from_even, across.from_odd)
    own_y = where(abs(down.from_even) < 0.5, down.from_even, down.from_odd)
    slope = clamp((own_x * own_x + own_y * own_y - 0.02) * 6, 0, 1)
    rim = clamp(1 - blobs.depth * 4, 0, 1)
    rim *= rim
    away = (1.2 * x + 1.9 * y) * slope
    dark = clamp(maximum(away, 0) * 0.13 + rim * slope * (0.11 + 0.08 * away), 0, 0.35)

    along, out = own_x * 0.8 - own_y * 0.6, own_x * 0.6 + own_y * 0.8
    out += 0.275 - 1.5 * along * along  # Bent to follow the ring.
    oval = 1 - along * along * 48 - out * out * 280
    spot = ease(clamp(oval * reciprocal(0.7 + 12 * melt.pixel), 0, 1))
    white = melt.gloss * (0.62 * spot + maximum(-away, 0) * 0.16 * (1 - rim))
    kept, white = (1 - melt.gloss * dark) * (1 - white), 255 * white
    return color[0] * kept + white, color[1] * kept + white, color[2] * kept + white, color[3]
