"""The four distance textures as users see them: plain arrays, and a picture."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blobs.distances import FAR, MARGIN, Textures
from metaballs.formulas.melting import tent_at
from metaballs.formulas.ranges import mix
from metaballs.picture.picture import Picture

_DARK, _OUTLINE = np.array([22, 20, 38]), 255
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

    def picture(self, size: int = 1024) -> Picture:
        """The four in a square, with bands of equal distance. `size` is about its longer side."""
        _, rows, columns = self.distance.shape
        scale = checks.whole("size", size, 1) / (2 * max(rows, columns))
        each = max(round(columns * scale), 1), max(round(rows * scale), 1)
        panels = [
            np.pad(
                _panel(distance, color, each, 1 / (scale * self.detail)), [(2, 2)] * 2 + [(0, 0)]
            )
            for distance, color in zip(self.distance, self.color, strict=True)
        ]
        pixels = np.vstack([np.hstack(panels[:2]), np.hstack(panels[2:])])[2:-2, 2:-2].copy()
        return Picture(pixels, ((0, 0), (2 * columns / self.detail, 2 * rows / self.detail)))


def _panel(distance: Array, color: Array, size: tuple[int, int], pixel: float) -> Array:
    far = np.asarray(Image.fromarray(distance).resize(size, Image.Resampling.BICUBIC))[..., None]
    own = np.asarray(Image.fromarray(color).resize(size, Image.Resampling.NEAREST))[..., :3]
    bands = 1 + min(0.004 / pixel, 0.12) * np.cos(far * (2 * np.pi / _CONTOUR))
    strength = np.where(far < 0, 0.95, 0.6 * (1 - far / FAR).clip(0)) * bands
    tint = np.where(far < 0, own, mix(own.astype(float), 255, 0.25))
    shown = mix(
        mix(_DARK, tint, strength), _OUTLINE, 0.8 * (1 - abs(far) / min(pixel, 0.05)).clip(0)
    )
    return np.dstack([shown.clip(0, 255), np.full(far.shape, 255)]).astype(np.uint8)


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
