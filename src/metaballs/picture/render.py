"""A field to a picture."""

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.blocks.dense import cover
from metaballs.blocks.grid import SIDE, Grid
from metaballs.checks import Bounds
from metaballs.compute.threads import share, spread
from metaballs.field.field import Field
from metaballs.memory import require_memory
from metaballs.picture.framing import DEFAULT_SIZE, Size, View, frame
from metaballs.picture.picture import Picture
from metaballs.picture.styles import STYLES, Style

_RUN = 256
"""The fewest tiles that are worth a call."""


def render(
    field: Field,
    size: Size | None = None,
    bounds: Bounds = None,
    style: Style | str | None = None,
    *,
    antialias: bool = True,
    out: Array | None = None,
) -> Picture:
    """Draw a 2D field, with y pointing down.

    Args:
        size: `(width, height)`, or the longer side. Left out, it is that of `out`, or 512.
        bounds: The `(low_corner, high_corner)` to show, where any side may be `None`, or
            `"pixels"` for one unit to a pixel from (0, 0). Left out, it holds the whole surface.
        style: A style, or the name of one. Left out, it is `"solid"`.
        antialias: Whether edges are smooth.
        out: A (height, width, 4) uint8 array to fill, which saves allocating one for each frame.
    """
    if not isinstance(field, Field):
        raise TypeError(
            f"render takes a Field, not {checks.quoted(field)}; make one with Field(centers)"
        )
    if field.dim != 2:
        raise ValueError("render takes a 2D field, and this one is 3D; use mesh, or drop an axis")
    style = checks.named("style", "solid" if style is None else style, STYLES, Style)
    if out is None:
        view = frame(field, DEFAULT_SIZE if size is None else size, bounds, style.faintest)
    else:
        view = frame(field, _size_of(out, size), bounds, style.faintest)
    if out is not None and out.flags.c_contiguous:
        _draw(field, style, antialias, view, out)
        return Picture(out, view.bounds)
    require_memory(
        4 * view.width * view.height,
        f"a picture of {view.width}x{view.height}",
        "use a smaller size",
    )
    pixels = np.empty((view.height, view.width, 4), np.uint8)
    _draw(field, style, antialias, view, pixels)
    if out is not None:
        out[:] = pixels
    return Picture(pixels if out is None else out, view.bounds)


def _size_of(out: Array, size: Size | None) -> tuple[int, int]:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {checks.quoted(out)}")
    if out.dtype != np.uint8 or out.shape[2:] != (4,) or not out.flags.writeable:
        raise ValueError(
            f"out must be writable uint8 (height, width, 4), not {out.dtype} {out.shape}"
        )
    height, width, _ = out.shape
    if size is not None and np.ravel(size).tolist() not in ([width, height], [max(width, height)]):
        raise ValueError(
            f"size is {size!r} but out is {width} wide and {height} high; leave size out"
        )
    return width, height


def _draw(field: Field, style: Style, antialias: bool, view: View, pixels: Array) -> None:
    width, height, left, top, pixel = view
    grid = Grid((left + pixel / 2, top + pixel / 2, 0.0), (pixel, pixel, 1.0), SIDE)
    balls = field.balls
    tiles = cover(balls, grid, (width, height, 1))
    loop, own = style.plan(field, antialias)
    job = field.curve, balls, grid, tiles, *own, pixels.view(np.int32).reshape(height, width)
    count = len(tiles.spans)
    spread(lambda start, stop: loop(start, stop, *job), count, share(count, _RUN), "Drawing")
