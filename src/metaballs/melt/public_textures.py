"""The four distance textures as users see them: plain arrays, and a picture."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from metaballs.arrays import Array
from metaballs.formulas.melting import tent_at
from metaballs.formulas.ranges import clamp
from metaballs.melt.bodies import WIDEST
from metaballs.melt.distances import FAR, MARGIN, Textures
from metaballs.rendering.picture import Picture
from metaballs.rendering.viewport import Size, sides_of

_DARK, _GAP = (22, 20, 38), 4
_CONTOUR = 0.11
"""In texels, from one band to the next."""


@dataclass(frozen=True, eq=False, repr=False)
class DistanceTextures:
    """Texture `column % 2 + 2 * (row % 2)` holds the blob of texel (row, column).

    Sample (i, j) lies at the point `((j + 0.5) / detail, (i + 0.5) / detail)`.
    """

    distance: Array
    """(4, rows, columns) float32: texels to the nearest ring, negative inside, at most 0.45."""
    color: Array
    """(4, rows, columns, 4) uint8: the colour of the texture's blob there."""
    displacement: Array
    """(4, rows, columns, 2) float32: how far that blob is from its texel."""
    detail: int

    def __repr__(self) -> str:
        return "<DistanceTextures: four of {2}x{1}>".format(*self.distance.shape)

    def _repr_png_(self) -> bytes:
        return self.picture()._repr_png_()

    def picture(self, size: Size = 1024) -> Picture:
        """The four in a square, with bands of equal distance, as large as fits this size."""
        _, rows, columns = self.distance.shape
        sides = sides_of(size)
        scale = min((sides[0] - _GAP) / columns, (sides[-1] - _GAP) / rows) / 2
        width, height = max(int(columns * scale), 1), max(int(rows * scale), 1)
        pixels = np.zeros((2 * height + _GAP, 2 * width + _GAP, 4), np.uint8)
        for number, (distance, color) in enumerate(zip(self.distance, self.color, strict=True)):
            top, left = number // 2 * (height + _GAP), number % 2 * (width + _GAP)
            panel = _panel(distance, color, (width, height), columns / self.detail / width)
            pixels[top : top + height, left : left + width] = panel
        return Picture(pixels, ((0, 0), (2 * columns / self.detail, 2 * rows / self.detail)))


def _panel(distance: Array, color: Array, size: tuple[int, int], pixel: float) -> Array:
    """How much of the blob's colour shows, and how much white, depend on the distance alone."""
    far = np.linspace(-WIDEST, FAR, 256)
    bands = 1 + min(0.004 / pixel, 0.12) * np.cos(far * (2 * np.pi / _CONTOUR))
    tint = np.where(far < 0, 0.9, 0.6 * (1 - far / FAR)) * bands
    line = (1 - abs(far) / clamp(pixel, 0.01, 0.1)).clip(0) * min(0.04 / pixel, 0.8)
    sized = np.asarray(Image.fromarray(distance).resize(size, Image.Resampling.BICUBIC))
    levels = Image.fromarray(((sized + WIDEST) * 255 + 0.5).clip(0, 255).astype(np.uint8))
    own = Image.fromarray(color).resize(size, Image.Resampling.NEAREST).convert("RGB")
    panel = Image.new("RGB", size, _DARK)
    for layer, share in ((own, tint), ("white", line)):
        panel.paste(layer, None, levels.point((255 * share.clip(0, 1)).round().tolist()))
    return np.asarray(panel.convert("RGBA"))


def spelled_out(textures: Textures) -> DistanceTextures:
    """Each sample gets the colour and displacement that the final pass would read there."""
    from scipy.ndimage import zoom

    inner, detail = slice(MARGIN, -MARGIN), textures.detail
    distance = textures.distances[:, inner, inner].copy()
    y, x = (np.indices(distance.shape[1:], sparse=True)[axis] + 0.5 for axis in (0, 1))
    shift_x, shift_y = (
        zoom(chart, detail, order=2, prefilter=False, mode="nearest", grid_mode=True)
        for chart in textures.shifts[:, inner, inner]
    )
    across, down = tent_at(x / detail - shift_x), tent_at(y / detail - shift_y)
    rows = np.array([down.even, down.even, down.odd, down.odd], int) + MARGIN
    columns = np.array([across.even, across.odd] * 2, int) + MARGIN
    color = textures.colors[rows, columns, None].view(np.uint8)
    displacement = np.moveaxis(textures.shifts, 0, -1)[rows, columns]
    return DistanceTextures(distance, color, displacement, detail)
