"""Any file of 2D artwork, by its ending."""

from collections.abc import Callable
from pathlib import Path

from metaballs.data.artwork import Artwork
from metaballs.extras import require
from metaballs.io.images import IMAGE_FORMATS
from metaballs.io.output import PathLike, by_ending
from metaballs.io.readers.source import naming_file, unpacked


def _read_svg(data: bytes) -> Artwork:
    for module in ("cssselect2", "pathops", "tinycss2"):
        require(module, "svg", "reading SVG")
    from metaballs.io.artwork.svg.document import read_svg

    return read_svg(unpacked(data))


def _read_image(data: bytes) -> Artwork:
    from metaballs.io.artwork.images import read_image

    return read_image(data)


ARTWORK_READERS: dict[str, Callable[[bytes], Artwork]] = {
    **dict.fromkeys([".svg", ".svgz"], _read_svg),
    **dict.fromkeys([*IMAGE_FORMATS, ".gif", ".avif"], _read_image),
}


def read_artwork(path: PathLike) -> Artwork:
    """An SVG in millimetres or an image in pixels, from the top left corner of its page."""
    read = by_ending(path, ARTWORK_READERS, "read a 2D shape from")
    with naming_file(path):
        return read(Path(path).read_bytes())
