"""A term r²/d² with no division, as 2 ** (log r² - log d²), in the stages of a pipeline."""

from amaranth.hdl import Cat, Const, Module, Mux, Value, signed

from metaballs.fpga import arithmetic as bits
from metaballs.fpga.arithmetic import TermFormat
from metaballs.fpga.gateware.pipes import (
    NORMALIZE_CLOCKS,
    SQUARE_CLOCKS,
    chosen,
    held,
    looked_up,
    normalized,
    squared,
)

LIGHTNESS = signed(7 + bits.LOG_BITS)
"""The logarithm of the value at which a term saturates, over r²."""
LIGHTNESS_CLOCKS = SQUARE_CLOCKS + NORMALIZE_CLOCKS + 2
LOG_CLOCKS = NORMALIZE_CLOCKS + 1
TERM_CLOCKS = LOG_CLOCKS + 4


def lightness_of(m: Module, radius: Value, form: TermFormat, multiplier: bool) -> Value:
    """A ball's `LIGHTNESS`, `LIGHTNESS_CLOCKS` later."""
    exponent, mantissa = normalized(m, squared(m, "r2", radius, multiplier), bits.RADIUS_MANTISSA)
    table = bits.log_table(len(mantissa), form.ceiling)
    fraction = looked_up(m, "log", table, mantissa, logic=False)
    log = held(m, "exponent", exponent).shift_left(bits.LOG_BITS) + fraction
    shows = held(m, "shows", radius.any(), LIGHTNESS_CLOCKS - 1)
    return held(m, "lightness", Mux(shows, -log, -bits.NO_WEIGHT))


def term_at(m: Module, square: Value, lightness: Value, form: TermFormat) -> Value:
    """The term at d², `TERM_CLOCKS` later. `lightness` is read `LOG_CLOCKS` after `square`.

    It is a fraction with one bit above it. With that bit set, the fraction means nothing.
    """
    exponent, mantissa = normalized(m, square, form.index_bits)
    fraction = looked_up(m, "log", bits.log_table(len(mantissa)), mantissa, logic=True)
    log = Cat(fraction, held(m, "exponent", exponent))
    return _antilog(m, held(m, "depth", (log + lightness)[: len(lightness)]), form)


def _antilog(m: Module, depth: Value, form: TermFormat) -> Value:
    """2 ** -depth, three clocks later."""
    index = depth[bits.LOG_BITS - form.index_bits : bits.LOG_BITS]
    mantissa = looked_up(m, "antilog", bits.antilog_table(len(index)), index, logic=True)
    octaves, useful = depth[bits.LOG_BITS : -1], (form.bits - 1).bit_length()
    fine, coarse = held(m, "fine", octaves[:2]), held(m, "coarse", octaves[2:useful], 2)
    gone = held(m, "gone", octaves[useful:].any(), 2)
    full = Cat(Const(0, form.bits - len(mantissa)), mantissa)
    shifted = held(m, "shifted", chosen(fine, [full[by:] for by in range(4)]))
    term = chosen(coarse, [shifted[4 * by :] for by in range(1 << len(coarse))])
    return held(m, "term", Cat(Mux(gone, 0, term), held(m, "saturates", depth[-1], 2)))
