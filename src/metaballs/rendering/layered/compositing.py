"""2D layers, each drawn alone and then laid over those before it, in linear light."""

from collections.abc import Sequence

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load_some
from metaballs.compute.simd import WIDTH, floats, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.extent import completed_box
from metaballs.field.strays import without_strays
from metaballs.formulas.ops import Real, maximum, minimum
from metaballs.formulas.ranges import clamp
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.packing import RGBA, Screen, put_paint, unpack
from metaballs.rendering.styles.base import Style
from metaballs.rendering.viewport import View


def box_round(layers: Sequence[Layer], styles: Sequence[Style], box: Array, margin: float) -> Array:
    """`box`, with its open sides `margin` times their size beyond all that the layers show."""
    if np.isfinite(box).all():
        return box
    boxes = [
        completed_box(
            without_strays(layer.field, box)[0], box, 0, style.faintest(layer.field)
        ).clip(*layer.box(box))
        for layer, style in zip(layers, styles, strict=True)
        if len(layer.field)
    ]
    boxes = [each for each in boxes if (each[0] < each[1]).all()]
    found = np.array(boxes or [completed_box(layers[0].field, box)])
    low, high = found[:, 0].min(axis=0), found[:, 1].max(axis=0)
    room = margin * (high - low).max()
    return np.where(np.isfinite(box), box, [low - room, high + room])


@inline
def _cover(pixel: Real, low: float, high: float) -> Real:
    return clamp(minimum(pixel + 1, high) - maximum(pixel, low), 0, 1)


@kernel
def _lay_rows(
    start: int, stop: int, top: Array, opacity: float, sides: Array, words: Array, screen: Screen
) -> None:
    width = top.shape[1]
    for y in range(start, stop):
        share = opacity * _cover(np.float64(y), sides[0, 1], sides[1, 1])
        for x in range(0, width if share else 0, WIDTH):
            red, green, blue, alpha = unpack(load_some(top, y * width + x, width - x), RGBA)
            alpha *= _cover(floats(iota() + x), sides[0, 0], sides[1, 0]) * share
            put_paint(
                words, screen, y * words.shape[1] + x, screen.width - x, (red, green, blue, alpha)
            )


def lay_over(words: Array, top: Array, layer: Layer, view: View) -> None:
    """Both are (height, width) int32."""
    sides = (checks.box(layer.bounds, 2) - (view.left, view.top)) / view.pixel
    job = (
        top,
        layer.opacity,
        sides.clip(-1, max(view[:2]) + 1),
        words,
        Screen(view.width, RGBA, False),
    )
    parallel_for(
        lambda start, stop: _lay_rows(start, stop, *job), view.height, grain_size(view.height, 32)
    )
