"""A 2D shape in flat colours, as an SVG, an image or a text gives it.

y points down, as in fields and outlines. Loops are simple and cross no other of their set, though
two may touch at a point. An outer loop turns from x to y, so its signed area is positive, and a
hole's is negative.
"""

from typing import NamedTuple

from metaballs.data.loops import Loops


class Region(NamedTuple):
    color: tuple[float, float, float] | None
    """sRGB in 0..1, or None where the source has no colours."""
    loops: Loops
    opacity: float = 1.0


class Artwork(NamedTuple):
    regions: list[Region]
    """In paint order: a later one covers those before it."""
    union: Loops
    """All that any region covers."""
