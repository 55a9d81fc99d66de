"""Where a picture's pixels lie over the grid, and the balls that go on top."""

import math
from typing import Any

import numpy as np
from PIL import Image

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blobs.painting import Canvas
from metaballs.blobs.world import Ball
from metaballs.checks import Bounds
from metaballs.field.shapes import ball as ball_field
from metaballs.picture import picture, screens
from metaballs.picture.framing import DEFAULT_SIZE, Size, sides_of
from metaballs.picture.render import render
from metaballs.picture.styles.flat import Glossy

_FEWEST_PIXELS, _LONGEST_DEFAULT = 8, 2048
"""Unless a size is given: the pixels to a texel that show a blob well, and the most in all."""
_ENDLESS = 1e3


def canvas_for(texels: tuple[int, int], size: Size | None, bounds: Bounds) -> Canvas:
    box = checks.box(bounds, 2)
    filled = checks.numbers("bounds", np.where(np.isinf(box), [(0, 0), texels], box))
    (left, top), (right, bottom) = checks.box(filled, 2).tolist()
    across, down = right - left, bottom - top
    longer = max(across, down)
    if size is None:
        scale = max(math.ceil(DEFAULT_SIZE / longer), _FEWEST_PIXELS)
        size = min(round(longer * scale), _LONGEST_DEFAULT)
    sides = sides_of(size)
    if len(sides) == 1:
        sides = tuple(max(round(sides[0] * side / longer), 1) for side in (across, down))
    width, height = sides
    if bounds is None:
        return Canvas(width, height, 0.0, 0.0, across / width, down / height, _ENDLESS)
    pixel = max(across / width, down / height)
    left, top = (left + right - width * pixel) / 2, (top + bottom - height * pixel) / 2
    # An image that fills the picture must not draw back from its edges as it wiggles.
    spare = max(-left, -top, left + width * pixel - texels[0], top + height * pixel - texels[1])
    return Canvas(width, height, left, top, pixel, pixel, _ENDLESS if spare < pixel / 2 else 0.0)


def room_for_a_ball(texels: tuple[int, int]) -> Bounds:
    margin = max(max(texels) / 8, 1)
    return (-margin, -1.6 * margin), (texels[0] + margin, texels[1] + 0.4 * margin)


def blank(canvas: Canvas, out: Any) -> Array:
    """`out` itself, if a kernel can fill it."""
    direct = isinstance(out, np.ndarray) and out.flags.c_contiguous
    return out if direct else picture.blank(canvas.width, canvas.height)


def finish(pixels: Array, canvas: Canvas, balls: list[Ball], out: Any) -> None:
    """Add the balls, and hand the pixels to `out`."""
    for ball in balls:
        _draw_ball(pixels, canvas, ball)
    if screens.is_surface(out):
        screens.blit(pixels, out)
    elif out is not None and out is not pixels:
        out[:] = pixels


def _draw_ball(pixels: Array, canvas: Canvas, ball: Ball) -> None:
    corner, pixel = np.array([canvas.left, canvas.top]), np.array([canvas.across, canvas.down])
    center = np.array([ball.x, ball.y]) - corner
    low = np.floor((center - ball.radius) / pixel - 1).clip(0, canvas[:2]).astype(int)
    high = np.ceil((center + ball.radius) / pixel + 1).clip(0, canvas[:2]).astype(int)
    if (low >= high).any():
        return
    # A field is drawn on square pixels, and these may not be.
    square = np.rint((high - low) * pixel / pixel.max()).clip(1).astype(int)
    field, bounds = ball_field(center, ball.radius, color=ball.color), (low * pixel, high * pixel)
    drawn = Image.fromarray(render(field, tuple(square), bounds, Glossy(shadows=False)).pixels)
    patch = pixels[low[1] : high[1], low[0] : high[0]]
    patch[:] = Image.alpha_composite(Image.fromarray(patch), drawn.resize(patch.shape[1::-1]))
