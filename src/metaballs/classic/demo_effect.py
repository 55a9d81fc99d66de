"""The demo effect: six balls on a 600x600 screen, from the first picture to the fastest tables.

Each step is one compiled loop over the screen, so their times compare. It takes where the balls
are, their sizes (or a table for each), a palette, and the screen, whose pixels are RGBA words.
Pixel (x, y) shows the point (x, y). Nothing is checked: every ball must be on the screen.
"""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel

SIDE, BALLS = 600, 6
FULL = np.float32(255)
"""The power at which the colour stops changing."""


@inline
def word(red: Any, green: Any, blue: Any) -> Any:
    return np.uint32(red) | np.uint32(green) << 8 | np.uint32(blue) << 16 | np.uint32(255) << 24


@inline
def grey(power: Any) -> Any:
    return word(power, power, power)


@inline
def wheel(angle: Any) -> Any:
    """Three sines, a third of a turn apart."""
    third = 2 * np.pi / 3
    red, green, blue = np.sin(angle), np.sin(angle + third), np.sin(angle + 2 * third)
    return word(127 * (1 + red), 127 * (1 + green), 127 * (1 + blue))


@inline
def sines(power: Any) -> Any:
    return wheel((power + 214) * np.pi / 128)


def bent_sines(power: Any) -> Any:
    """1 / d² falls faster than 1 / d, so its colours must change sooner."""
    return wheel((power**0.64 + 78) * np.pi / 20)


@inline
def float_square(x: int, y: int, places: Array, ball: int) -> Any:
    dx, dy = np.float32(x) - places[ball, 0], np.float32(y) - places[ball, 1]
    return dx * dx + dy * dy


@inline
def whole_square(dx: int, dy: int) -> Any:
    return np.uint32(dx * dx + dy * dy)


@inline
def nearest_pixel(place: Any) -> Any:
    """From 8-bit fixed point, in which a ball can move by a 256th of a pixel."""
    return (place + 128) >> 8


@kernel
def distance(places: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """Each pixel is as bright as it is far from one point."""
    for y in range(SIDE):
        for x in range(SIDE):
            screen[y, x] = grey(min(np.sqrt(float_square(x, y, places, 0)), FULL))


@kernel
def cones(places: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """Each ball adds its size less its distance, while that is positive."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = np.float32(0)
            for ball in range(BALLS):
                power += max(sizes[ball] - np.sqrt(float_square(x, y, places, ball)), np.float32(0))
            screen[y, x] = grey(min(power, FULL))


@inline
def inverse_power(x: int, y: int, places: Array, sizes: Array) -> Any:
    power = np.float32(0)
    for ball in range(BALLS):
        power += sizes[ball] / np.sqrt(float_square(x, y, places, ball))
    return min(power, FULL)


@kernel
def sine_each(places: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """The true formula, size over distance, with three sines for every pixel."""
    for y in range(SIDE):
        for x in range(SIDE):
            screen[y, x] = sines(inverse_power(x, y, places, sizes))


def palette_of(colors: Any) -> Array:
    """The colour of each whole power."""
    return colors(np.arange(256))


@kernel
def look_up(places: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """The sines are worked out once, for 256 colours."""
    for y in range(SIDE):
        for x in range(SIDE):
            screen[y, x] = palette[np.uint8(inverse_power(x, y, places, sizes))]


@kernel
def squared(places: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """No square root. That is another field, which larger sizes and a bent palette disguise."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = np.float32(0)
            for ball in range(BALLS):
                power += sizes[ball] / float_square(x, y, places, ball)
            screen[y, x] = palette[np.uint8(min(power, FULL))]


@kernel
def integers(places: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """No floats. Places are in 256ths of a pixel, and each division drops its remainder."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = 0
            for ball in range(BALLS):
                cx, cy = nearest_pixel(places[ball, 0]), nearest_pixel(places[ball, 1])
                square = whole_square(x - cx, y - cy)
                power += int(np.uint32(sizes[ball] // square)) if square else 255
            screen[y, x] = palette[min(power, 255)]


@kernel
def hoisted(pixels: Array, sizes: Array, palette: Array, screen: Array) -> None:
    """Places are rounded to pixels once for the frame, before this loop."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = 0
            for ball in range(BALLS):
                square = whole_square(x - pixels[ball, 0], y - pixels[ball, 1])
                power += int(np.uint32(sizes[ball] // square)) if square else 255
            screen[y, x] = palette[min(power, 255)]


def quotients(sizes: Array, step: int, length: int) -> Array:
    """For each ball, size / d² at every `step` of d². Entry 0 stands for a division by zero."""
    tables = np.full((len(sizes), length), 255, np.uint32)
    tables[:, 1:] = sizes[:, None] // step // np.arange(1, length)
    return tables


@kernel
def two_tests(pixels: Array, tables: Array, palette: Array, screen: Array) -> None:
    """A table takes the place of the division, with a test for each of its ends."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = 0
            for ball in range(BALLS):
                entry = whole_square(x - pixels[ball, 0], y - pixels[ball, 1]) >> 7
                if entry == 0:
                    power = 255
                elif entry < 2048:
                    power += tables[ball, entry]
            screen[y, x] = palette[min(power, 255)]


@kernel
def one_test(pixels: Array, tables: Array, palette: Array, screen: Array) -> None:
    """Entry 0 holds the answer to the first test."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = 0
            for ball in range(BALLS):
                entry = whole_square(x - pixels[ball, 0], y - pixels[ball, 1]) >> 7
                if entry < 2048:
                    power += tables[ball, entry]
            screen[y, x] = palette[min(power, 255)]


@kernel
def no_test(pixels: Array, tables: Array, palette: Array, screen: Array) -> None:
    """With twice the entries, twice as far apart, a table spans the screen's diagonal."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = 0
            for ball in range(BALLS):
                power += tables[ball, whole_square(x - pixels[ball, 0], y - pixels[ball, 1]) >> 8]
            screen[y, x] = palette[min(power, 255)]


def root_quotients(sizes: Array) -> Array:
    """For each ball, size / d at every 256 of d²."""
    tables = np.full((len(sizes), 4096), FULL)
    tables[:, 1:] = sizes[:, None] / np.sqrt(256 * np.arange(1, 4096))
    return tables


@kernel
def root_table(pixels: Array, tables: Array, palette: Array, screen: Array) -> None:
    """A table costs the same whatever it holds, so the true formula comes back for nothing."""
    for y in range(SIDE):
        for x in range(SIDE):
            power = np.float32(0)
            for ball in range(BALLS):
                power += tables[ball, whole_square(x - pixels[ball, 0], y - pixels[ball, 1]) >> 8]
            screen[y, x] = palette[min(np.uint64(np.int64(power)), np.uint64(255))]
