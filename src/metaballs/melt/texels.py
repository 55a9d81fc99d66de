"""Any image as texels: (height, width, 4) uint8 sRGB with straight alpha, the right way up."""

import os
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from metaballs.arrays import Array, frozen
from metaballs.io.rgba import rgba_image
from metaballs.rendering.rasters import rgba_pixels

LARGEST_SPRITE, PHOTOGRAPH = 128, 48
"""Unless told otherwise, an image up to the first size is kept and any other cut to the second."""
_BROKEN = OSError, RuntimeError, SyntaxError, ValueError, Image.DecompressionBombError
"""What Pillow's decoders raise."""


def texels_of(image: Any, most: int | None) -> Array:
    """`most` limits the longer side."""
    if isinstance(image, str | os.PathLike):
        colors = _read(image, most or LARGEST_SPRITE)
    elif isinstance(image, Image.Image):
        colors = rgba_image(image)
    else:
        colors = Image.fromarray(rgba_pixels("image", image))
    if 0 in colors.size:
        raise ValueError("the image is {}x{}; it needs at least one texel".format(*colors.size))
    longer = max(colors.size)
    if most is None:
        most = longer if longer <= LARGEST_SPRITE else PHOTOGRAPH
    if longer > most:
        width, height = (max(round(side * most / longer), 1) for side in colors.size)
        # A box gives an enlarged sprite its own texels back. Pillow premultiplies for it.
        colors = colors.resize((width, height), Image.Resampling.BOX)
    texels = np.array(colors)
    texels[texels[..., 3] == 0] = 0
    return frozen(texels)


def _read(path: str | os.PathLike[str], most: int) -> Image.Image:
    try:
        with Image.open(path) as image:
            image.draft(None, (8 * most, 8 * most))  # A JPEG decodes far sooner at a smaller size.
            return rgba_image(image)
    except _BROKEN as error:
        if getattr(error, "errno", None):
            raise
        unknown = isinstance(error, UnidentifiedImageError)
        why = "it is in no format that Pillow opens, such as PNG or JPEG" if unknown else error
        raise ValueError(f"cannot read the image {os.fspath(path)!r}: {why}") from None
