"""Whatever users hold pixels in, as (height, width, 4) uint8: sRGB with straight alpha.

Each result is a copy, since the caller may go on to draw in the same buffer.
"""

from typing import Any

import numpy as np
from PIL import Image

from metaballs.arrays import Array
from metaballs.checks import quoted
from metaballs.io.rgba import rgba_image
from metaballs.rendering import screens
from metaballs.rendering.picture import require_room


def rgba_pixels(name: str, item: Any) -> Array:
    """Of a picture, a Pillow image, a pygame Surface, or an array with up to 4 channels."""
    if isinstance(item, Image.Image):
        return np.array(rgba_image(item))
    array = np.asarray(screens.SurfacePicture(item, None) if screens.is_surface(item) else item)
    if array.dtype.kind not in "buif" or array.ndim == 0:
        raise TypeError(
            f"{name} must be a picture, an array, a Pillow image or a pygame Surface,"
            f" not {quoted(item)}"
        )
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or not array.size:
        raise ValueError(
            f"{name} has the shape {array.shape}; it must be (height, width), or that with 1 to 4"
            " channels last, and not be empty"
        )
    require_room(array.shape[1], array.shape[0], 8)
    levels = _levels(name, array[..., 0] if array.shape[2:] == (1,) else array)
    if levels.shape[2:] == (4,):
        return levels.copy()
    return np.array(Image.fromarray(levels).convert("RGBA"))


def _levels(name: str, array: Array) -> Array:
    if array.dtype == np.uint8:
        return array
    white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype.str[1:] == "u2" else 255
    levels = np.rint(array * np.float32(255 / white))
    if not (levels.min() >= 0 and levels.max() <= 255):
        raise ValueError(
            f"{name} has values from {array.min():g} to {array.max():g}; they must be floats from"
            " 0 to 1 or integers from 0 to 255"
        )
    return levels.astype(np.uint8)
