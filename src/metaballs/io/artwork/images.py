"""An image's alpha, or its darkness if it is opaque, traced by marching squares.

A pixel is one unit, and the top left corner is the origin. Grey levels place an edge within a
pixel, and the corners that marching squares cuts off are put back.
"""

import io

import contourpy
import numpy as np
import shapely
from PIL import Image

from metaballs.arrays import Array
from metaballs.data.artwork import Artwork
from metaballs.io.artwork.corners import sharpened
from metaballs.io.artwork.fills import Area, Layer, artwork_of, clipped, filled
from metaballs.io.artwork.inks import inks_of
from metaballs.io.readers.source import blamed_on_file
from metaballs.io.rgba import rgba_image
from metaballs.limits import Limit

_EDGE_PIXELS = Limit(2_000_000, "pixels on edges", "use a logo or a silhouette, or blur it")
_LEAST_CONTRAST = 8
"""In levels of 255."""


def _paper_and_ink(levels: Array) -> tuple[int, int]:
    """The levels of the two. Anti-aliasing, and the ringing in a JPEG, do not shift them."""
    counts = np.array(Image.fromarray(levels).histogram())
    paper, ink = map(int, np.flatnonzero(counts)[[0, -1]])
    if ink - paper < _LEAST_CONTRAST:
        raise ValueError("it shows no shape: it has no transparent part, and is all of one shade")
    for _ in range(4):
        split = (paper + ink) // 2 + 1
        below, above = counts[:split].cumsum(), counts[split:].cumsum()
        paper = int(below.searchsorted(0.5 * below[-1]))
        ink = split + int(above.searchsorted(0.9 * above[-1]))
    return paper, ink


def _coverage(pixels: Array) -> Array:
    """From 0 on the paper to 1 in the ink."""
    alpha = pixels[..., 3]
    if not alpha.any():
        raise ValueError("it shows no shape: it is wholly transparent")
    opaque = alpha.min() > alpha.max() / 2
    levels = 255 - np.asarray(Image.fromarray(pixels).convert("L")) if opaque else alpha.copy()
    paper, ink = _paper_and_ink(levels)
    # No pixel may be at exactly a half, where contours would touch.
    return ((levels - np.float32(paper + 0.01)) / (ink - paper)).clip(0, 1)


def _contours(coverage: Array) -> list[Array]:
    height, width = coverage.shape
    inside = coverage > 0.5
    _EDGE_PIXELS.check("it", np.diff(inside, axis=0).sum() + np.diff(inside, axis=1).sum())
    x, y = np.arange(width + 2) - 0.5, np.arange(height + 2) - 0.5
    lines = contourpy.contour_generator(x, y, np.pad(coverage, 1), line_type="Separate").lines(0.5)
    return [sharpened(np.asarray(line)) for line in lines]


def _area(coverage: Array) -> Area:
    return filled(_contours(coverage), even_odd=True)


def trace_image(image: Image.Image) -> Artwork:
    """With a region for each of its flat colours."""
    pixels = np.asarray(rgba_image(image))
    whole, layers = _area(coverage := _coverage(pixels)), []
    for ink, (rows, columns), shares in inks_of(pixels, coverage):
        area, (red, green, blue) = whole, (ink / 255).tolist()
        if shares is not None:
            # Its edge is to pass the image's, where the shape may have a corner.
            own = _area(np.pad(shares, 2, "edge"))
            area = clipped(
                shapely.affinity.translate(own, columns.start - 2, rows.start - 2), whole
            )
        layers.append(Layer(area, (red, green, blue)))
    return artwork_of(layers)._replace(union=artwork_of([Layer(whole)]).union)


def read_image(data: bytes) -> Artwork:
    with blamed_on_file("it is cut off, or is not an image", quote=False):
        image = Image.open(io.BytesIO(data))
        image.load()
    return trace_image(image)
