"""A finished picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metaballs import limits
from metaballs.arrays import Array
from metaballs.io.animations.indexing import indices_in
from metaballs.io.images import PNG, encoded, save_image
from metaballs.io.output import PathLike
from metaballs.memory import SURELY_FITS, require_memory
from metaballs.rendering.camera import Camera


def require_room(width: int, height: int, bytes_each: int) -> None:
    if (needed := bytes_each * width * height) > SURELY_FITS:
        limits.PIXELS.check(what := f"a picture of {width}x{height}", width * height)
        require_memory(needed, what, limits.PIXELS.remedy)


def blank(width: int, height: int) -> Array:
    """Pixels that are yet to be drawn."""
    require_room(width, height, 4)
    return np.empty((height, width, 4), np.uint8)


@dataclass(eq=False, repr=False)
class Picture:
    pixels: Array
    """(height, width, 4) uint8: sRGB, with straight alpha. `np.asarray(picture)` gives it too."""
    bounds: Any
    """In 2D, the points at the top left and bottom right corners. In 3D, the box that cuts it."""
    palette: Array | None = None
    """(256, 4) uint8, if the style draws with no other colours."""
    camera: Camera | None = None
    """In 3D, the camera, with nothing left out."""
    depth: Array | None = None
    """If asked for, (height, width) float32: how far each pixel's ray goes, or infinity."""

    def __repr__(self) -> str:
        return "<Picture: {}x{}>".format(*self.size)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.pixels, dtype, copy=copy)

    def _repr_png_(self) -> bytes:
        return encoded(self.pixels, PNG)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def indices(self) -> Array | None:
        """(height, width) uint8 such that `palette[indices]` is `pixels`, found on each asking.

        It is None without a palette, or once other colours have been drawn on the pixels.
        """
        return None if self.palette is None else indices_in(self.palette, self.pixels)

    def save(self, path: PathLike, dpi: float | None = None) -> None:
        """Write the format that the path's ending names. One without alpha gets white behind.

        Args:
            dpi: The pixels to an inch at which it prints. The pixels stay as they are.
        """
        save_image(self.pixels, path, dpi)
