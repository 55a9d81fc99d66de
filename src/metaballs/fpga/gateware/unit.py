"""One ball's share of one pixel on every clock.

Units stand in a chain. Each adds its term to the level of the one before, a clock after it, so no
wire is long and no adder is wide, however many there are.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga import arithmetic as bits
from metaballs.fpga.gateware.pipes import NORMALIZE_CLOCKS, chosen, held, looked_up, normalized

UNIT_CLOCKS = 1 + NORMALIZE_CLOCKS + 6
"""From `load` to the first pixel's level."""


ROW_START = data.StructLayout(
    {
        "square": bits.SQUARE_BITS,
        "slope": signed(bits.WORD_BITS + 1),
        "lightness": signed(7 + bits.LOG_BITS),
    }
)
"""A ball as seen from the first pixel of a row.

`square` is d². `slope` is the x distance half a step on: d² grows by twice the step times that.
`lightness` is the logarithm of the value at which the level saturates, over r².
"""


class Unit(wiring.Component):
    """Takes `start` on `load`, and then steps `stride` pixels to the right on each clock.

    `clear` must come on the clock before `load`.

    A level is a fraction with one bit above it. Once that bit is set it stays set: the sum has
    saturated, and the fraction means nothing.
    """

    def __init__(self, level_bits: int, stride: int) -> None:
        self.level_bits, self.stride = level_bits, stride
        level = level_bits + 1
        row = dict(clear=In(1), load=In(1), start=In(ROW_START))
        super().__init__(row | dict(earlier=In(level), level=Out(level)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lightness = Signal.like(self.start.lightness, reset_less=True)
        with m.If(self.load):
            m.d.sync += lightness.eq(self.start.lightness)
        exponent, mantissa = normalized(m, self._square(m), bits.DISTANCE_MANTISSA)
        fraction = looked_up(m, "log", bits.log_table(len(mantissa)), mantissa, logic=True)
        log = Cat(fraction, held(m, "exponent", exponent))
        term = self._antilog(m, held(m, "depth", (log + lightness)[: len(lightness)]))
        total = self.earlier[:-1] + term[:-1]
        saturated = self.earlier[-1] | term[-1] | total[-1]
        m.d.comb += self.level.eq(held(m, "level", Cat(total[:-1], saturated)))
        return m

    def _square(self, m: Module) -> Value:
        """d², by forward differences. Their low bits never change in a row, and get no adder."""
        step = (bits.PIXEL * self.stride).bit_length() - 1
        slope = Signal.like(self.start.slope, reset_less=True)
        low = Signal(step + 1, reset_less=True)
        with m.If(self.load):
            m.d.sync += [slope.eq(self.start.slope), low.eq(self.start.square)]
        with m.Else():
            m.d.sync += slope[step:].eq(slope[step:] + 1)
        # Clearing is free, and a switch before an adder can share its LUTs, as one after it
        # cannot. That takes the operands in this order, which Yosys keeps only in a subtraction:
        # hence high - ~gain - 1 for high + gain.
        high = Signal(bits.SQUARE_BITS - len(low), reset_less=True)
        gain = Mux(self.load, self.start.square[len(low) :], slope)
        m.d.sync += high.eq(Mux(self.clear, 0, (Cat(0, high) - Cat(1, ~gain))[1:]))
        return Cat(low, high)

    def _antilog(self, m: Module, depth: Value) -> Value:
        """2 ** -depth as a level, three clocks later."""
        index = depth[bits.LOG_BITS - bits.ANTILOG_INDEX : bits.LOG_BITS]
        mantissa = looked_up(m, "antilog", bits.antilog_table(), index, logic=True)
        octaves, useful = depth[bits.LOG_BITS : -1], (self.level_bits - 1).bit_length()
        fine, coarse = held(m, "fine", octaves[:2]), held(m, "coarse", octaves[2:useful], 2)
        gone = held(m, "gone", octaves[useful:].any(), 2)
        full = Cat(Const(0, self.level_bits - len(mantissa)), mantissa)
        shifted = held(m, "shifted", chosen(fine, [full[by:] for by in range(4)]))
        term = chosen(coarse, [shifted[4 * by :] for by in range(1 << len(coarse))])
        return held(m, "term", Cat(Mux(gone, 0, term), held(m, "saturates", depth[-1], 2)))
