"""A Pillow image of any mode as 8-bit sRGB with straight alpha."""

import io

import numpy as np
from PIL import Image, ImageOps


def rgba_image(image: Image.Image) -> Image.Image:
    """As a viewer shows it: with its colour key, its EXIF turn and its colour profile."""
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
