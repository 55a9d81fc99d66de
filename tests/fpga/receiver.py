"""A DVI receiver, after chapter 3 of DVI 1.0. It shares nothing with the product.

A character is a string of its bits in the order that they are sent, as the standard's tables
give them.
"""

import numpy as np

CONTROL = {"0010101011": 0, "1101010100": 1, "0010101010": 2, "1101010101": 3}
"""C0 + 2 * C1."""


def characters(bits):
    """The first run of control characters shows where the boundaries are. Gives its place too."""
    text = "".join(map(str, bits))
    first = min(place for idle in CONTROL if (place := text.find(idle * 4)) >= 0)
    return first, [text[start : start + 10] for start in range(first, len(text) - 9, 10)]


def decoded(character):
    """Figure 3-6."""
    d = [int(bit) for bit in character]
    if d[9]:
        d[:8] = [1 - bit for bit in d[:8]]
    q = [d[0], *(d[i] ^ d[i - 1] ^ (1 - d[8]) for i in range(1, 8))]
    return sum(bit << place for place, bit in enumerate(q))


def signals(red, green, blue):
    """From each channel's characters to red, green, blue and hsync + 2 * vsync + 4 * DE.

    The syncs hold their levels while pixels are sent.
    """
    pixels, syncs = [], 0
    for channels in zip(red, green, blue, strict=True):
        if channels[2] in CONTROL:
            assert CONTROL[channels[0]] == CONTROL[channels[1]] == 0
            syncs = CONTROL[channels[2]]
            pixels.append([0, 0, 0, syncs])
        else:
            pixels.append([*map(decoded, channels), syncs + 4])
    return np.array(pixels, np.uint8)


def received(clock, *channels):
    """From one sample of each pair for each bit."""
    starts, found = zip(*map(characters, channels), strict=True)
    assert len(set(starts)) == 1
    ticks = "".join(map(str, clock[starts[0] :]))
    assert ("1111100000" * len(ticks)).startswith(ticks)
    return signals(*found)
