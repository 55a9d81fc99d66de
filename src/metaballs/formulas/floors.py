"""A floor that can be seen: faint tiles, which show how water and glass bend the light."""

from typing import NamedTuple

from metaballs.formulas.ops import Real, floor, maximum, sqrt
from metaballs.formulas.ranges import clamp, ease, mix
from metaballs.formulas.vectors import Vector, dot, minus, scaled, tinted

_CONTRAST = 0.085
_NEAR, _FAR = 6.0, 30.0
"""In sizes of the subject: where the floor starts to fade, and where it is gone."""


class Tiles(NamedTuple):
    color: Vector
    right: Vector
    front: Vector
    """Along the floor, with a length of 1 over a tile's side."""
    middle: Vector
    size: float
    """Of the subject."""


def _square_wave(x: Real, blur: Real) -> Real:
    """From -1 to 1, with a period of 2. As its edges blur past a tile, it fades to 0."""
    return clamp((abs(x + 0.5 - 2 * floor(0.5 * x + 0.25) - 1) - 0.5) / blur, -1, 1)


def floor_light(
    tiles: Tiles, point: Vector, footprint: Real, room: Real, lit: Real
) -> tuple[Vector, Real]:
    """Its light and its opacity. `footprint` is the length of floor that a pixel covers."""
    offset = minus(point, tiles.middle)
    blur = maximum(footprint * sqrt(dot(tiles.right, tiles.right)), 0.012)
    tone = _square_wave(dot(offset, tiles.right), blur) * _square_wave(
        dot(offset, tiles.front), blur
    )
    key, ambient = 0.55 * lit * mix(0.6, 1, room), 0.45 * mix(0.25, 1, room)
    lamps = key * 1.04 + 0.95 * ambient, key + ambient, 0.94 * key + 1.07 * ambient
    away = (sqrt(dot(offset, offset)) * (1 / tiles.size) - _NEAR) * (1 / (_FAR - _NEAR))
    return scaled(tinted(tiles.color, lamps), 1 + _CONTRAST * tone), 1 - ease(clamp(away, 0, 1))
