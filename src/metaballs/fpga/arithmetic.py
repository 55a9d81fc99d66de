"""The number formats and the tables, which the hardware and its model share.

A term r²/d² is found as 2 ** (log r² - log d²). Lengths are in eighths of a pixel, and logarithms
in 256ths of an octave. Each table gives the value at the middle of its entry's range.
"""

import math
from typing import NamedTuple

FRACTION_BITS = 3
PIXEL = 1 << FRACTION_BITS
WORD_BITS = 16
RADIUS_BITS = 12
SQUARE_BITS = 32
"""Enough for d² from any position that a word holds to any pixel of 1920x1080."""

LOG_BITS = 8
OCTAVE = 1 << LOG_BITS
RADIUS_MANTISSA = 8
"""Finer than a distance's, because all balls share one table."""
ANTILOG_BITS = 9
NO_WEIGHT = -SQUARE_BITS * OCTAVE
"""Stands for the logarithm of a radius of 0: every term is then shifted away."""


class TermFormat(NamedTuple):
    ceiling: float
    """The value at which a term saturates."""
    bits: int
    """A term is a fraction of that, with so many bits."""
    index_bits: int
    """Of the tables of log d² and of powers."""


def log_table(mantissa_bits: int, divisor: float = 1.0) -> list[int]:
    """log(m / divisor) for m from 1 to 2, by the bits that follow its leading one."""
    count = 1 << mantissa_bits
    return [round(OCTAVE * math.log2((1 + (i + 0.5) / count) / divisor)) for i in range(count)]


def antilog_table(index_bits: int) -> list[int]:
    """2 ** -f for f from 0 to 1, by its leading bits, as a fraction of `ANTILOG_BITS`."""
    span = OCTAVE >> index_bits
    middles = (start + (span - 1) / 2 for start in range(0, OCTAVE, span))
    return [round(2 ** (ANTILOG_BITS - middle / OCTAVE)) for middle in middles]


def level_bits(balls: int) -> int:
    """The width of the sum. Each term is cut to it, and all together lose under 0.2%."""
    return ANTILOG_BITS + (balls - 1).bit_length()
