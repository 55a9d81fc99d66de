"""One ball's share of one pixel on every clock.

Units stand in a chain. Each adds its term to the level of the one before, a clock after it, so no
wire is long and no adder is wide, however many there are.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga import arithmetic as bits
from metaballs.fpga.arithmetic import TermFormat
from metaballs.fpga.gateware.pipes import held
from metaballs.fpga.gateware.terms import LIGHTNESS, TERM_CLOCKS, term_at

UNIT_CLOCKS = 1 + TERM_CLOCKS + 1
"""From `load` to the first pixel's level."""


ROW_START = data.StructLayout(
    {
        "square": bits.SQUARE_BITS,
        "slope": signed(bits.WORD_BITS + 1),
        "lightness": LIGHTNESS,
    }
)
"""A ball as seen from the first pixel of a row.

`square` is d². `slope` is the x distance half a step on: d² grows by twice the step times that.
"""


class Unit(wiring.Component):
    """Takes `start` on `load`, and then steps `stride` pixels to the right on each clock.

    `clear` must come on the clock before `load`.

    A level is a fraction with one bit above it. Once that bit is set it stays set: the sum has
    saturated, and the fraction means nothing.
    """

    def __init__(self, form: TermFormat, stride: int) -> None:
        self.form, self.stride = form, stride
        level = form.bits + 1
        row = dict(clear=In(1), load=In(1), start=In(ROW_START))
        super().__init__(row | dict(earlier=In(level), level=Out(level)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lightness = Signal.like(self.start.lightness, reset_less=True)
        with m.If(self.load):
            m.d.sync += lightness.eq(self.start.lightness)
        term = term_at(m, self._square(m), lightness, self.form)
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
