"""An image's alpha, or its darkness if it is opaque, traced by marching squares.

A pixel is one unit, and the top left corner is the origin. Grey levels place an edge within a
pixel, and the corners that marching squares cuts off are put back.
"""

import io

import contourpy
import numpy as np
import shapely
from PIL import Image
from scipy import ndimage

from metaballs.arrays import Array
from metaballs.data.artwork import Artwork
from metaballs.io.artwork.corners import sharpened
from metaballs.io.artwork.fills import Layer, artwork_of, filled
from metaballs.io.readers.source import blamed_on_file
from metaballs.io.rgba import rgba_image
from metaballs.limits import Limit

_EDGE_PIXELS = Limit(2_000_000, "pixels on edges", "use a logo or a silhouette, or blur it")
_LEAST_CONTRAST = 8
"""In levels of 255."""
_MOST_COLORS = 64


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


def _colors(pixels: Array, coverage: Array, pieces: Array) -> Array:
    """(P, 3) uint8: the mean colour of each piece, from the pixels that it covers the most."""
    labels, count = ndimage.label(inside := coverage > 0.5)
    owners, weights, shown = labels[inside], coverage[inside] ** 32, pixels[inside]
    sums = [np.bincount(owners, weights * shown[:, k], count + 1) for k in range(3)]
    means = np.column_stack(sums) / np.bincount(owners, weights, count + 1).clip(1e-30)[:, None]
    # The nearest pixel centre may be just outside, so take the fullest of the four round a point.
    spots = shapely.get_coordinates(shapely.point_on_surface(pieces))
    around = (spots[:, None] + [[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]]).astype(int)
    x, y = around.clip(0, np.subtract(coverage.shape[::-1], 1)).T
    best = coverage[y, x].argmax(axis=0), np.arange(len(pieces))
    colors = Image.fromarray(np.rint(means[labels[y[best], x[best]]]).astype(np.uint8)[None])
    return np.asarray(colors.quantize(_MOST_COLORS).convert("RGB"))[0]


def trace_image(image: Image.Image) -> Artwork:
    """Each connected piece has one colour, which is its mean."""
    pixels = np.asarray(rgba_image(image))
    coverage = _coverage(pixels)
    pieces = shapely.get_parts(filled(_contours(coverage), even_odd=True))
    palette, which = np.unique(_colors(pixels, coverage, pieces), axis=0, return_inverse=True)
    layers = [
        Layer(shapely.multipolygons(pieces[which == number]), (red, green, blue))
        for number, (red, green, blue) in enumerate((palette / 255).tolist())
    ]
    return artwork_of(layers)


def read_image(data: bytes) -> Artwork:
    with blamed_on_file("it is cut off, or is not an image", quote=False):
        image = Image.open(io.BytesIO(data))
        image.load()
    return trace_image(image)
