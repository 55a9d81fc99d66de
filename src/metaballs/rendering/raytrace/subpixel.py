"""Subpixel features: balls and threads so thin that they can lie between the first rays.

Their pixels are supersampled as edges are. Places are in pixels, and distances are depths.
"""

import itertools
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.field.field import Field
from metaballs.formulas.paths import Lens

_FAINTEST, _WIDEST = 0.03, 0.75
"""Radii. A smaller ball covers under a level of one pixel. A larger is sure to meet a first ray."""


class Specks(NamedTuple):
    x: Array
    y: Array
    radii: Array
    distances: Array

    def missed(self, depth: Array) -> Array:
        """Which pixels have a speck in front of what their first ray hit."""
        height, width = depth.shape
        marks = np.zeros(depth.size, bool)
        for dx, dy in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            columns = (self.x + dx * self.radii).clip(0, width - 1).astype(np.intp)
            pixels = (self.y + dy * self.radii).clip(0, height - 1).astype(
                np.intp
            ) * width + columns
            marks[pixels[self.distances < depth.take(pixels)]] = True
        return marks.reshape(depth.shape)


def seen_by(lens: Lens, points: Array, radii: Array) -> Specks:
    """What is not ahead of the eye has an infinite radius."""
    right, up, back = np.array(lens.frame) @ (points - lens.eye).T
    scale = np.where(back < 0, 1 / np.linalg.norm(lens.across), np.inf)
    distances = -back
    if not lens.orthographic:
        scale, distances = scale / abs(back), np.sqrt(right * right + up * up + back * back)
    x, y = lens.size[0] / 2 + right * scale, lens.size[1] / 2 - up * scale
    return Specks(x, y, radii * scale, distances)


@np.errstate(all="ignore")
def window_on(box: Array | None, lens: Lens) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of the pixels in which a box (6,) may show.

    It starts at a multiple of 4, so that each packet keeps to one cell of a perspective grid.
    """
    if box is not None:
        corners = np.array([*itertools.product(*box.reshape(2, 3).T)])
        x, y, scales, _ = seen_by(lens, corners, np.ones(8))
        if np.isfinite([x, y, scales]).all():
            ends = np.clip([(x.min() - 1, y.min() - 1), (x.max() + 2, y.max() + 2)], 0, lens.size)
            left, top, right, bottom = ends.astype(int).ravel().tolist()
            if left < right and top < bottom:
                return left & -4, top & -4, right, bottom
    return 0, 0, *lens.size


def _beads(lens: Lens, centers: Array, radii: Array, halves: Array) -> tuple[Array, Array]:
    """Balls under a pixel apart, along lines that reach `halves` to each side of their centres."""
    lengths = seen_by(lens, centers, 2 * np.linalg.norm(halves, axis=1)).radii
    counts = np.fmin(1.5 * lengths + 1, 2 * max(lens.size)).astype(np.intp)
    line = np.arange(len(counts)).repeat(counts)
    along = (np.arange(len(line)) + 0.5 - (counts.cumsum() - counts)[line]) / counts[line]
    return centers[line] + halves[line] * (2 * along - 1)[:, None], radii[line]


@np.errstate(all="ignore")
def specks_of(field: Field, box: Array, lens: Lens) -> Specks | None:
    """`box` holds all that shows."""
    farthest = np.linalg.norm(abs(box - lens.eye).max(axis=0))
    widest = _WIDEST * np.linalg.norm(lens.across) * (1 if lens.orthographic else farthest)
    radii = field.radii
    if field.axes is not None:
        radii = radii * np.linalg.norm(field.axes, axis=1).min(axis=1)
    thin = np.flatnonzero(radii < widest)
    thin = thin[field.strengths[thin] > 0]
    centers, radii = field.centers[thin], radii[thin]
    if field.axes is not None and field.extents is not None:
        spokes = field.axes[thin] * (field.extents[thin] + field.radii[thin, None])[:, None]
        longest = np.linalg.norm(spokes, axis=1).argmax(axis=1)
        centers, radii = _beads(lens, centers, radii, spokes[np.arange(len(thin)), :, longest])
    x, y, sizes, _ = specks = seen_by(lens, centers, radii)
    shown = (sizes > _FAINTEST) & (sizes < _WIDEST) & (x > -1) & (y > -1)
    shown &= (x < lens.size[0] + 1) & (y < lens.size[1] + 1)
    return Specks(*(part[shown] for part in specks)) if shown.any() else None
