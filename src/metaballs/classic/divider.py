"""The first way to draw metaballs on an FPGA: r² / d² through a fixed-point divider, bit for bit.

Each ball has a divider of its own, and all work on one pixel of a 180x90 buffer. They take whole
numbers, and give a signed word of 16 whole bits and 15 of fraction. Pixel (x, y) shows the point
(x, y). Centres are on pixels of the buffer, and radii are whole numbers under 256.
"""

import numpy as np

from metaballs.arrays import Array

SIZE = 180, 90
WORD_BITS, FRACTION_BITS = 32, 15
ONE = 1 << FRACTION_BITS


def divide(dividend: int, divisors: Array) -> Array:
    """Restoring division: long division in base 2. Each turn of the loop is one clock.

    A divisor of 0 fits every time, which sets every bit. As a signed word that is just under 0.
    """
    remainders, quotients = np.zeros_like(divisors), np.zeros_like(divisors)
    for place in reversed(range(WORD_BITS)):
        remainders = remainders << 1 | dividend >> place & 1
        fits = remainders >= divisors
        remainders -= fits * divisors
        quotients = quotients << 1 | fits
    return quotients.astype(np.int32)


def add_quotients(pixels: Array, radii: Array) -> Array:
    """The sum at each pixel, [row, column]. A ball adds nothing at its centre, which is a dot."""
    y, x = np.indices(SIZE[::-1], np.int64)
    total = np.zeros(x.shape, np.int64)
    for (center_x, center_y), radius in zip(pixels, radii, strict=True):
        total += divide(int(radius) ** 2 * ONE, (x - center_x) ** 2 + (y - center_y) ** 2)
    return total


def threshold(total: Array) -> Array:
    """True inside."""
    return total >= ONE
