"""Pictures to files, through Pillow."""

from pathlib import Path
from typing import IO, Any, NamedTuple

from metaballs.arrays import Array
from metaballs.files.output import PathLike, by_ending, drafting


class ImageFormat(NamedTuple):
    name: str
    alpha: bool
    options: dict[str, Any]


_PNG = ImageFormat("PNG", True, {"compress_level": 3})
_JPEG = ImageFormat("JPEG", False, {"quality": 95, "subsampling": 0})
_TIFF = ImageFormat("TIFF", True, {"compression": "tiff_deflate"})
IMAGE_FORMATS = {
    ".png": _PNG,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": ImageFormat("WEBP", True, {"lossless": True, "method": 1}),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": ImageFormat("BMP", False, {}),
}


def image_format(path: PathLike) -> ImageFormat:
    return by_ending(path, IMAGE_FORMATS, "save a picture as")


def write_image(
    pixels: Array, target: Path | IO[bytes], kind: ImageFormat, palette: Array | None = None
) -> None:
    """`pixels` is (height, width, 4) uint8, or (height, width) indices into a (256, 4) palette."""
    from PIL import Image

    image = Image.fromarray(pixels)
    if palette is not None:
        image.putpalette(palette.tobytes(), "RGBA")
        if kind is not _PNG:
            image = image.convert("RGBA")
    if not kind.alpha:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image.save(target, kind.name, **kind.options)


def write_png(pixels: Array, stream: IO[bytes], palette: Array | None = None) -> None:
    write_image(pixels, stream, _PNG, palette)


def save_image(pixels: Array, path: PathLike, palette: Array | None = None) -> None:
    kind = image_format(path)
    with drafting(path) as draft:
        write_image(pixels, draft, kind, palette)
