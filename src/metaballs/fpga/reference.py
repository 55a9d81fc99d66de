"""The core in NumPy. Its frames equal the hardware's bit for bit, syncs included."""

from collections.abc import Iterator

import numpy as np

from metaballs.arrays import Array
from metaballs.fpga import arithmetic as bits
from metaballs.fpga import knots, tmds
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
    """The sum at each pixel."""
    width, height = design.size
    if design.interpolates:
        total = _interpolated(design, words)
    else:
        total = np.zeros((height, width), np.int64)
        for term in terms(design, words, np.tile(np.arange(width), (len(words), 1))):
            total += term
    return np.minimum(total, 1 << design.level_bits)


def terms(design: Design, words: Array, columns: Array) -> Iterator[Array]:
    """Each ball's term in its columns. No division: it is 2 ** (log r² - log d²), by two tables."""
    form, table = design.term_format, term_table(design.term_format)
    xs, y = (place * bits.PIXEL + bits.PIXEL // 2 for place in (columns, np.arange(design.size[1])))
    weights = logarithm(words[:, 4] ** 2, bits.RADIUS_MANTISSA, form.ceiling)
    weights[words[:, 4] == 0] = bits.NO_WEIGHT
    for (center_x, center_y), weight, x in zip(words[:, :2], weights, xs, strict=True):
        squares = (x - center_x) ** 2 + (y[:, None] - center_y) ** 2
        yield table.take(logarithm(squares, form.index_bits) - (weight - 1), mode="clip")


def term_table(form: bits.TermFormat) -> Array:
    """The term at each depth from -1, where it saturates, to where nothing is left of it."""
    octaves, fractions = np.divmod(np.arange(form.bits * bits.OCTAVE + 1), bits.OCTAVE)
    powers = np.array(bits.antilog_table(form.index_bits))
    mantissas = powers[fractions >> bits.LOG_BITS - form.index_bits]
    return np.append(1 << form.bits, mantissas << form.bits - bits.ANTILOG_BITS >> octaves)


def _interpolated(design: Design, words: Array) -> Array:
    """Each knot adds its change of slope to the next column. Summed twice, those are the lines."""
    width, height = design.size
    columns, bends = knots.columns(words[:, 0], width), np.zeros((width, height), np.int64)
    for places, term in zip(columns, terms(design, words, columns), strict=True):
        term[:, 0] = 0
        slopes = np.diff(term) * ((1 << knots.STEP_BITS) // np.diff(places))
        shown = places[places < width - 1]
        bends[shown + 1] += np.diff(slopes[:, : len(shown)], prepend=0).T
    return bends.cumsum(0).cumsum(0).T >> knots.STEP_BITS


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
