"""The argument `out`: a caller's own array to fill, or a pygame Surface to draw over."""

from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.rendering import screens
from metaballs.rendering.picture import Picture, blank
from metaballs.rendering.viewport import Size


def size_of(out: Any, size: Size | None) -> tuple[int, int]:
    """Its width and height, which `size` must agree with if it is given."""
    if screens.is_surface(out):
        width, height = out.get_size()
    elif not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array or a pygame Surface, not {checks.quoted(out)}")
    elif out.dtype != np.uint8 or out.shape[2:] != (4,) or not out.flags.writeable:
        raise ValueError(
            f"out must be writable uint8 (height, width, 4), not {out.dtype} {out.shape}"
        )
    else:
        height, width, _ = out.shape
    if size is not None and np.ravel(size).tolist() not in ([width, height], [max(width, height)]):
        raise ValueError(
            f"size is {size!r} but out is {width} wide and {height} high; leave size out"
        )
    return width, height


def pixels_for(out: Any, width: int, height: int) -> Array:
    """What to draw on: `out` itself, if a kernel can fill it."""
    direct = isinstance(out, np.ndarray) and out.flags.c_contiguous
    return out if direct else blank(width, height)


def delivered(picture: Picture, out: Any) -> Picture:
    """A finished picture, copied to `out` unless it was drawn there."""
    if out is None or out is picture.pixels:
        return picture
    if screens.is_surface(out):
        screens.blit(picture.pixels, out)
    else:
        out[:], picture.pixels = picture.pixels, out
    return picture
