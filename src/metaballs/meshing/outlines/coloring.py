"""A field's colours along its loops, and across the page for pieces that have more than one."""

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.points import blend
from metaballs.colors import color_levels, is_translucent
from metaballs.data.loops import Loops
from metaballs.field.field import Field
from metaballs.formulas.light import to_srgb
from metaballs.io.outlines.drawing import Wash

_MIXED = 4 / 255
"""A loop whose colours spread over more than this has no one colour."""
_PIXELS_PER_RADIUS = 8
"""In a wash. With fewer than one, it would smear one piece's colours on to the next."""
_MOST_PIXELS = 512
"""Along a side."""


def _linear_at(field: Field, points: Array) -> Array:
    """With straight alpha, and a fifth channel which is 1 where any ball reaches."""
    assert field.linear_colors is not None
    ones = np.ones((len(field), 5 - field.linear_colors.shape[1]))
    found = blend(
        field.curve, field.balls, frozen(np.array(points)), np.hstack([field.linear_colors, ones])
    )
    found[:, :3] /= np.maximum(found[:, 3:4], 1e-30)
    return found.clip(0, 1)


def _encoded(field: Field, linear: Array) -> Array:
    """As sRGB, with alpha if the field has any."""
    alpha = linear[..., 3 : 3 + is_translucent(field.colors)]
    return np.concatenate([to_srgb(linear[..., :3]), alpha], axis=-1)


def colors_in(field: Field, points: Array) -> Array:
    return _encoded(field, _linear_at(field, points))


def loop_colors(field: Field, loops: Loops) -> tuple[Array, Array]:
    """The mean sRGB along each loop, and whether the colour varies along it."""
    colors, firsts = _linear_at(field, loops.points)[:, :4], loops.starts[:-1]
    highs, lows = np.maximum.reduceat(colors, firsts), np.minimum.reduceat(colors, firsts)
    after = loops.lengths()
    weights = after.copy()
    weights[loops.followers()] += after + 1e-300  # A loop of one point has no length.
    sums = np.add.reduceat(np.column_stack([colors * weights[:, None], weights]), firsts)
    mixed = (_encoded(field, highs) - _encoded(field, lows)).max(axis=1, initial=0) > _MIXED
    return _encoded(field, sums[:, :4] / sums[:, 4:]), mixed


def _spotted(inside: Array, levels: Array, places: Array) -> Array:
    """Whether the piece of the inside that is nearest to each (row, column) has many colours."""
    from scipy import ndimage

    labels, count = ndimage.label(inside)
    highs, lows = (np.full((count + 1, levels.shape[2]), level) for level in (0, 255))
    np.maximum.at(highs, labels[inside], levels[inside])
    np.minimum.at(lows, labels[inside], levels[inside])
    nearest = ndimage.distance_transform_edt(~inside, None, False, True)[:, *places.T]
    return (highs - lows).max(axis=1)[labels[*nearest]] > 255 * _MIXED


def wash_of(field: Field, loops: Loops, mixed: Array, page: Array) -> Wash | None:
    """`mixed` is whether the colour varies along each loop. It may also vary only within."""
    sides = page[1] - page[0]
    assert field.colors is not None
    if not len(mixed) or (field.colors == field.colors[0]).all():
        return None
    radius = float(np.median(field.radii[field.radii > 0]))
    if (pixel := max(radius / _PIXELS_PER_RADIUS, sides.max() / _MOST_PIXELS)) > radius:
        return None
    from scipy.ndimage import distance_transform_edt

    xs, ys = map(np.linspace, *page, (sides // pixel).astype(int) + 2, strict=True)
    points = np.stack(np.meshgrid(xs, ys), axis=-1)
    colors = _linear_at(field, points.reshape(-1, 2)).reshape(len(ys), len(xs), 5)
    # Out of reach there is no colour, and black there would bleed into an edge.
    nearest = distance_transform_edt(colors[..., 4] < 0.5, None, False, True)
    levels, inside = (
        color_levels(_encoded(field, colors[*nearest])),
        field(points) > field.threshold,
    )
    shares = (loops.points[loops.starts[:-1]] - page[0]) / sides
    places = np.rint(shares[:, ::-1] * (len(ys) - 1, len(xs) - 1)).astype(int)
    mixed = mixed | _spotted(inside, levels, places)
    return Wash(levels, mixed) if mixed.any() else None
