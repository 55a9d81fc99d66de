"""Any image as texels: (height, width, 4) uint8 sRGB with straight alpha, the right way up."""

import io
import os
from typing import Any

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.picture import screens

LARGEST_SPRITE, PHOTOGRAPH = 128, 48
"""Unless told otherwise, an image up to the first size is kept and any other cut to the second."""


def texels_of(image: Any, most: int | None) -> Array:
    """`most` limits the longer side."""
    if isinstance(image, str | os.PathLike):
        colors = _read(image, most or LARGEST_SPRITE)
    else:
        colors = _as_rgba(image if isinstance(image, Image.Image) else _from_array(image))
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
            return _as_rgba(image)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        if getattr(error, "errno", None):
            raise
        unknown = isinstance(error, UnidentifiedImageError)
        why = "it is in no format that Pillow opens, such as PNG or JPEG" if unknown else error
        raise ValueError(f"cannot read the image {os.fspath(path)!r}: {why}") from None


def _as_rgba(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):
        image = _eight_bits(image)
    elif image.mode == "La":
        image = image.convert("LA")
    elif image.mode == "RGB" and max(key := image.info.get("transparency") or (0,)) > 255:
        # Pillow narrows a deep PNG's colours, but not its key.
        image.info["transparency"] = tuple(level >> 8 for level in key)
    colors = image.convert("RGBA")
    return _in_srgb(image, colors, profile) if profile else colors


def _eight_bits(grey: Image.Image) -> Image.Image:
    """Pillow would clip deep greys at 255. Its wide modes have no set white, so take the usual."""
    levels = np.nan_to_num(np.asarray(grey))
    whites = {"F": (1, 255, 65535), "I": (255, 65535)}.get(grey.mode, (65535,))
    peak = float(levels.max(initial=0))
    white = next((white for white in whites if peak <= white), peak)
    shades = np.rint(levels.clip(0) * (255 / white))
    alpha = 255 * (levels != grey.info.get("transparency", np.nan))
    return Image.fromarray(np.dstack([shades, alpha]).astype(np.uint8))


def _in_srgb(image: Image.Image, colors: Image.Image, profile: bytes) -> Image.Image:
    from PIL import ImageCms

    mode = {"CMYK": "CMYK", "L": "L", "LA": "L"}.get(image.mode, "RGB")
    source = image if mode == "CMYK" else colors.convert(mode)
    try:
        srgb = ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(source, io.BytesIO(profile), srgb, outputMode="RGB")
    except ImageCms.PyCMSError:
        return colors  # Viewers, too, ignore a profile that is broken or for another kind of image.
    assert converted is not None
    converted.putalpha(colors.getchannel("A"))
    return converted


def _from_array(image: Any) -> Image.Image:
    array = np.asarray(screens.SurfacePicture(image, None) if screens.is_surface(image) else image)
    if array.dtype.kind not in "buif" or array.ndim == 0:
        raise TypeError(
            f"image must be a path, a Pillow image or an array, not {checks.quoted(image)}"
        )
    if array.ndim < 2 or array.shape[2:] not in ((), (1,), (2,), (3,), (4,)) or not array.size:
        raise ValueError(
            "an image array must have the shape (height, width) or (height, width, 1 to 4),"
            f" with at least one texel, not {array.shape}"
        )
    white = 1 if array.dtype.kind in "bf" else 65535 if array.dtype.str[1:] == "u2" else 255
    if array.dtype != np.uint8:
        levels = np.rint(array * (255 / white))
        if not (levels.min() >= 0 and levels.max() <= 255):
            raise ValueError(
                f"an image of {array.dtype} must hold numbers from 0 to {white}, and this one goes"
                f" from {array.min():g} to {array.max():g}; scale it, or convert it to uint8"
            )
        array = levels.astype(np.uint8)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
