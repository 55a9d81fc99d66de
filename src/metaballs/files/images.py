"""Pictures to files, through Pillow."""

from pathlib import Path
from typing import IO, Any, NamedTuple

from metaballs.arrays import Array
from metaballs.files.output import PathLike, by_ending, drafting


class _Format(NamedTuple):
    name: str
    alpha: bool
    options: dict[str, Any]


_PNG = _Format("PNG", True, {"compress_level": 3})
_JPEG = _Format("JPEG", False, {"quality": 95, "subsampling": 0})
_TIFF = _Format("TIFF", True, {"compression": "tiff_deflate"})
IMAGE_FORMATS = {
    ".png": _PNG,
    ".jpg": _JPEG,
    ".jpeg": _JPEG,
    ".webp": _Format("WEBP", True, {"lossless": True, "method": 1}),
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": _Format("BMP", False, {}),
}


def _write(pixels: Array, target: Path | IO[bytes], kind: _Format) -> None:
    from PIL import Image

    image = Image.fromarray(pixels)
    if not kind.alpha:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    image.save(target, kind.name, **kind.options)


def write_png(pixels: Array, stream: IO[bytes]) -> None:
    _write(pixels, stream, _PNG)


def save_image(pixels: Array, path: PathLike) -> None:
    """`pixels` is (height, width, 4) uint8."""
    kind = by_ending(path, IMAGE_FORMATS, "save a picture as")
    with drafting(path) as draft:
        _write(pixels, draft, kind)
