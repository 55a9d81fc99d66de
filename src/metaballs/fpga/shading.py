"""The styles that the hardware draws: a level becomes a shade, and a shade a colour."""

from collections.abc import Callable
from typing import Any, NamedTuple

from metaballs.arrays import Array
from metaballs.checks import quoted
from metaballs.rendering import palettes
from metaballs.rendering.styles.base import Style
from metaballs.rendering.styles.flat import Membrane, Palette, Threshold

STYLES: dict[str, Style] = {style.name: style for style in (Palette(), Threshold(), Membrane())}


class Shading(NamedTuple):
    top: float
    """The value, in thresholds, at which the level saturates. Nothing above it matters."""
    colors: Array
    """(2, 3) or (256, 3) uint8: one for each shade."""
    floor: float | None = None
    """For a band of values that ends at `top`: where it begins."""

    @property
    def bits(self) -> int:
        return (len(self.colors) - 1).bit_length()

    def of(self, level: Any, level_bits: int, where: Callable[..., Any]) -> Any:
        """The shade of a level, be it a wire or an array."""
        saturated = level >> level_bits
        if self.floor is not None:
            shade = where(saturated, 0, level >= round(self.floor / self.top * 2**level_bits))
        elif self.bits == 1:
            shade = saturated
        else:
            shade = where(saturated, len(self.colors) - 1, level >> level_bits - self.bits)
        return shade


def shading(style: Style) -> Shading:
    """A screen has no alpha, so black lies behind every style."""

    def tones(off: Any, on: Any) -> Array:
        return palettes.table((off, on), 2, "black")[[0, -1], :3]

    match style:
        case Threshold():
            return Shading(1.0, tones(style.outside, style.inside))
        case Membrane(width=None):
            return Shading(
                1 + style.margin, tones("black", style.color or "white"), 1 - style.margin
            )
        case Palette():
            colors = palettes.table(style.colors, style.bands, "black")[:, :3]
            return Shading(style.top * 256 / 255, colors)
    raise ValueError(
        f"the hardware cannot draw {quoted(style)}; use Palette, Threshold or Membrane(margin)"
    )
