"""Where a picture's pixels lie over the grid, and the balls that go on top."""

import math

import numpy as np
from PIL import Image

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.field.shapes import ball as ball_field
from metaballs.melt.painting import Canvas
from metaballs.melt.world import Ball
from metaballs.rendering.render import render
from metaballs.rendering.styles.relief import Glossy
from metaballs.rendering.viewport import DEFAULT_SIZE, Size, fitted, sides_of

_FEWEST_PIXELS, _LONGEST_DEFAULT = 8, 2048
"""Unless a size is given: the pixels to a texel that show a blob well, and the most in all."""
_ENDLESS = 1e3
"""As `Canvas.beyond`: the colours at the image's edges go on past any pixel."""


def canvas_for(texels: tuple[int, int], size: Size | None, bounds: Bounds) -> Canvas:
    """Without bounds the image is stretched to fill it. An open side is the image's own."""
    box = checks.box(bounds, 2)
    box = checks.box(checks.numbers("bounds", np.where(np.isinf(box), [(0, 0), texels], box)), 2)
    if size is None:
        longer = float((box[1] - box[0]).max())
        scale = max(math.ceil(DEFAULT_SIZE / longer), _FEWEST_PIXELS)
        size = min(round(longer * scale), _LONGEST_DEFAULT)
    width, height, left, top, pixel = view = fitted(box, sides_of(size))
    if bounds is None:
        return Canvas(width, height, 0.0, 0.0, texels[0] / width, texels[1] / height, _ENDLESS)
    # An image that fills the picture must not draw back from its edges as it wiggles.
    right, bottom = view.bounds[1]
    spare = max(-left, -top, right - texels[0], bottom - texels[1])
    return Canvas(width, height, left, top, pixel, pixel, _ENDLESS if spare < pixel / 2 else 0.0)


def room_for_a_ball(texels: tuple[int, int]) -> Bounds:
    """Bounds with a margin round the image, which is widest above it."""
    margin = max(max(texels) / 8, 1)
    return (-margin, -1.6 * margin), (texels[0] + margin, texels[1] + 0.4 * margin)


def draw_ball(pixels: Array, canvas: Canvas, ball: Ball) -> None:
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
