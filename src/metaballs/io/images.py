"""Pictures to files, through Pillow."""

import io
from typing import Any, NamedTuple

from metaballs import checks
from metaballs.arrays import Array
from metaballs.io.output import PathLike, by_ending, drafting


class ImageFormat(NamedTuple):
    name: str
    alpha: bool
    options: dict[str, Any]


PNG = ImageFormat("PNG", True, {"compress_level": 4})
_JPEG = ImageFormat("JPEG", False, {"quality": 95, "subsampling": 0})
_TIFF = ImageFormat("TIFF", True, {"compression": "tiff_deflate"})
IMAGE_FORMATS = {
    ".png": PNG,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": ImageFormat("WEBP", True, {"lossless": True, "method": 1}),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": ImageFormat("BMP", False, {}),
}


def image_format(path: PathLike) -> ImageFormat:
    return by_ending(path, IMAGE_FORMATS, "save a picture as")


def encoded(pixels: Array, kind: ImageFormat, palette: Array | None = None) -> bytes:
    """`pixels` is (height, width, 4) uint8, or (height, width) indices into a (256, 4) palette.

    Pillow is given no file, since some of its encoders take no notice of a full disk.
    """
    from PIL import Image

    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes(), "RGBA")
        if kind is not PNG:
            image = image.convert("RGBA")
    if not kind.alpha:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image.save(buffer := io.BytesIO(), kind.name, **kind.options)
    return buffer.getvalue()


def save_image(pixels: Array, path: PathLike, dpi: float | None = None) -> None:
    kind = image_format(path)
    if dpi is not None:
        if kind.name == "WEBP":
            raise ValueError("a WebP has no dpi; save it as .png, .jpg or .tif")
        kind = kind._replace(
            options=kind.options | {"dpi": (checks.between("dpi", dpi, 1, 65_535),) * 2}
        )
    with drafting(path) as draft:
        draft.write_bytes(encoded(pixels, kind))
