"""One frame of an animation, as pixels or as palette indices."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array


class Frame(NamedTuple):
    pixels: Array
    """Contiguous uint8: (height, width, 4), or (height, width) indices into the palette."""
    palette: Array | None = None
    """(256, 4) uint8."""
    ticks: int = 0
    """How long it shows, by its format's clock."""

    @property
    def size(self) -> tuple[int, int]:
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def words(self) -> Array:
        """(height, width): one number for each pixel."""
        return self.pixels.view(np.uint32)[..., 0] if self.palette is None else self.pixels

    def expanded(self) -> Frame:
        """The same frame without a palette."""
        if self.palette is None:
            return self
        pixels = self.palette.view(np.uint32).take(self.pixels)[..., None].view(np.uint8)
        return Frame(pixels, None, self.ticks)

    def shares_palette(self, other: Frame) -> bool:
        """Whether equal `words` mean equal colours."""
        if self.palette is None or other.palette is None:
            return self.palette is other.palette
        return self.palette.tobytes() == other.palette.tobytes()
