"""Transition-minimised differential signalling (TMDS), as section 3.2.2 of DVI 1.0 defines it.

Each colour of each pixel becomes a word of 10 bits, of which bit 0 is sent first. This is the
model, and the constants that it shares with the hardware.
"""

import numpy as np

from metaballs.arrays import Array

TMDS_BITS = 10
TMDS_CLOCKS = 4
"""From a pixel at the core's outputs to its words."""
CONTROL_WORDS = (0b1101010100, 0b0010101011, 0b0101010100, 0b1010101011)
"""Sent in the blanking. Blue's is chosen by hsync + 2 * vsync; red and green send the first."""
CLOCK_WORD = 0b0000011111
"""Sent again and again, it is the pixel clock."""


def encoded(colors: Array, syncs: Array, visible: Array) -> Array:
    """(lines, pixels, 3) uint16, for colours of that shape. Each line must end in blanking."""
    words = np.full(colors.shape, CONTROL_WORDS[0], np.uint16)
    words[..., 2] = np.take(CONTROL_WORDS, syncs)
    table, balances = _choices()
    lines = visible.any(axis=1)
    disparity = np.zeros_like(colors[lines, 0], int)
    for column in np.flatnonzero(visible.any(axis=0)):
        choice = colors[lines, column], np.sign(disparity) + 1
        words[lines, column] = table[choice]
        disparity += balances[choice]
    return words


def _choices() -> tuple[Array, Array]:
    """Each byte's word, and its ones less its zeros, at a disparity below, at and above 0."""
    bits = np.arange(256)[:, None, None] >> np.arange(8) & 1
    xnor = bits.sum(axis=2, keepdims=True) + (1 - bits[..., :1]) > 4
    chained = np.bitwise_xor.accumulate(bits, axis=2) ^ (xnor & np.arange(8))
    leaning = np.sign(chained.sum(axis=2, keepdims=True) - 4) * np.arange(-1, 2)[:, None]
    inverts = np.where(leaning == 0, xnor, leaning > 0)
    word = np.concatenate([chained ^ inverts, ~xnor.repeat(3, axis=1), inverts], axis=2)
    return word @ (1 << np.arange(TMDS_BITS)), 2 * word.sum(axis=2) - TMDS_BITS
