"""The core in NumPy. Its frames equal the hardware's bit for bit, syncs included."""

from collections.abc import Iterator

import numpy as np

from metaballs.arrays import Array
from metaballs.fpga import arithmetic as bits
from metaballs.fpga import tmds
from metaballs.fpga.design import Design
from metaballs.fpga.frames import HSYNC, VISIBLE, VSYNC, Frame, Writes, schedule
from metaballs.fpga.registers import REGISTER_BITS, REGISTERS, Write
from metaballs.fpga.timings import Sweep, Timing


def model(design: Design, frames: int = 1, writes: Writes = None) -> Iterator[Frame]:
    """The frames that `simulate` gives for the same arguments, with no hardware tools."""
    states = _states(design, schedule(design, frames, writes))
    return (_frame(design, levels(design, words)) for words in states)


def values(design: Design) -> Array:
    """The first frame's field as the core finds it, [row, column]. It stops at `design.ceiling`."""
    return levels(design, design.start.words) / (1 << design.level_bits) * design.ceiling


def _states(design: Design, planned: list[list[Write]]) -> Iterator[Array]:
    words, ranges = design.start.words.copy(), list(REGISTERS.values())
    places, speeds = words[:, :2], words[:, 2:4]
    for writes in planned:
        for address, data in writes:
            ball, register = divmod(address, 1 << REGISTER_BITS)
            words[ball, register] = _wrapped(data, ranges[register])
        yield words
        turns = np.where(speeds < 0, places < 0, places > np.multiply(design.size, bits.PIXEL))
        speeds[:] = _wrapped(np.where(turns, -speeds, speeds), REGISTERS["vx"])
        places[:] = _wrapped(places + speeds, REGISTERS["x"])


def _wrapped(value: Array | int, held: range) -> Array | int:
    return (value - held.start) % len(held) + held.start


def logarithm(squares: Array, mantissa_bits: int, divisor: float = 1.0) -> Array:
    # A float64 is an exponent and the bits after the leading one, which is just what is wanted.
    top = np.maximum(squares, 1.0).view(np.int64) >> 52 - mantissa_bits
    table = np.array(bits.log_table(mantissa_bits, divisor))
    return ((top >> mantissa_bits) - 1023) * bits.OCTAVE + table[top & len(table) - 1]


def levels(design: Design, words: Array) -> Array:
    """The sum at each pixel. No division: a term is 2 ** (log r² - log d²), from two tables."""
    full, (width, height) = 1 << design.level_bits, design.size
    x, y = (np.arange(side) * bits.PIXEL + bits.PIXEL // 2 for side in (width, height))
    weights = logarithm(words[:, 4] ** 2, bits.RADIUS_MANTISSA, design.ceiling)
    weights[words[:, 4] == 0] = bits.NO_WEIGHT
    terms = term_table(design.level_bits)
    total = np.zeros((height, width), np.int64)
    for (center_x, center_y), weight in zip(words[:, :2], weights, strict=True):
        squares = (x - center_x) ** 2 + (y[:, None] - center_y) ** 2
        total += terms.take(logarithm(squares, bits.DISTANCE_MANTISSA) - (weight - 1), mode="clip")
    return np.minimum(total, full)


def term_table(level_bits: int) -> Array:
    """The term at each depth from -1, where it saturates, to where nothing is left of it."""
    octaves, fractions = np.divmod(np.arange(level_bits * bits.OCTAVE + 1), bits.OCTAVE)
    mantissas = np.array(bits.antilog_table())[fractions >> bits.LOG_BITS - bits.ANTILOG_INDEX]
    return np.append(1 << level_bits, mantissas << level_bits - bits.ANTILOG_BITS >> octaves)


def _frame(design: Design, sums: Array) -> Frame:
    timing, (left, top, across, down) = design.timing, design.window
    shades = design.shading.of(sums, design.level_bits, np.where)
    rows, columns = (
        np.arange(shown) * drawn // shown
        for shown, drawn in zip((down, across), shades.shape, strict=True)
    )
    signals = np.zeros((timing.down.total, timing.across.total, 4), np.uint8)
    window = signals[timing.down.blank + top :, left:][:down, :across]
    window[..., :3] = design.shading.colors[shades[rows[:, None], columns]]
    signals[..., 3] = syncs = _syncs(timing)
    if not design.dvi:
        return Frame(timing, signals)
    words = tmds.encoded(signals[..., :3], syncs & (HSYNC | VSYNC), syncs & VISIBLE > 0)
    return Frame(timing, signals, words)


def _syncs(timing: Timing) -> Array:
    def along(sweep: Sweep) -> tuple[Array, Array]:
        part = np.repeat(np.arange(4), sweep[:4])
        return part == 0, (part == 2) == sweep.positive

    in_x, hsync = along(timing.across)
    in_y, vsync = (np.roll(line, timing.down.blank)[:, None] for line in along(timing.down))
    return hsync * HSYNC | vsync * VSYNC | (in_x & in_y) * VISIBLE
