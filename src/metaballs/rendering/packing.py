"""SIMD lanes of colour to and from packed pixels, each of which is four bytes in an int32."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load_some, store_some
from metaballs.compute.simd import Lanes, bits, floats, ints
from metaballs.formulas.light import Paint, over, to_linear, to_srgb
from metaballs.formulas.ops import where

RGBA = 0, 8, 16, 24


class Screen(NamedTuple):
    """Pixels that already show something, in rows that may be longer than they are wide."""

    width: int
    shifts: tuple[int, int, int, int]
    """The lowest bit of red, green, blue and alpha."""
    opaque: bool
    """Whether the alpha byte is mere padding."""


@inline
def _level(fraction: Lanes) -> Lanes:
    return ints(fraction * 255 + 0.5)


@inline
def pack(paint: Paint, shifts: tuple[int, int, int, int]) -> Lanes:
    """All zero where the pixel is transparent."""
    red, green, blue = to_srgb(paint[0]), to_srgb(paint[1]), to_srgb(paint[2])
    alpha = _level(paint[3])
    color = _level(red) << shifts[0] | _level(green) << shifts[1] | _level(blue) << shifts[2]
    return where(alpha > 0, color | alpha << shifts[3], 0)


@inline
def _fraction(packed: Lanes, shift: int) -> Lanes:
    return floats(packed >> shift & 255) * (1 / 255)


@inline
def unpack(packed: Lanes, shifts: tuple[int, int, int, int]) -> Paint:
    return (
        to_linear(_fraction(packed, shifts[0])),
        to_linear(_fraction(packed, shifts[1])),
        to_linear(_fraction(packed, shifts[2])),
        _fraction(packed, shifts[3]),
    )


@inline
def put_paint(pixels: Array, screen: Screen | None, place: int, count: int, paint: Paint) -> None:
    """Set up to 16 pixels from a place on. On a screen the paint goes over what is there."""
    if screen is None:
        store_some(pixels, place, pack(paint, RGBA), count)
    elif not bits(paint[3] < 1):
        store_some(pixels, place, pack(paint, screen.shifts), count)
    elif bits(paint[3] > 0):
        old = load_some(pixels, place, count)
        red, green, blue, alpha = unpack(old, screen.shifts)
        new = pack(over(paint, (red, green, blue, where(screen.opaque, 1, alpha))), screen.shifts)
        store_some(pixels, place, where(paint[3] > 0, new, old), count)


@inline
def put_bytes(pixels: Array, screen: Screen | None, place: int, count: int, rgba: Lanes) -> None:
    """As `put_paint`, from finished pixels."""
    if screen is None:
        store_some(pixels, place, rgba, count)
    elif bits(rgba >> 24 != -1):
        put_paint(pixels, screen, place, count, unpack(rgba, RGBA))
    else:
        red, green, blue, alpha = screen.shifts
        moved = (rgba & 255) << red | (rgba >> 8 & 255) << green | (rgba >> 16 & 255) << blue
        store_some(pixels, place, moved | ints(255) << alpha, count)
