"""A lane for many balls: a chain of walkers, and the two sums that turn their bends into levels.

Balls are dealt to the walkers in rounds, over a shared bus. A row is drawn during one line and
given out during the next. Each walker runs two clocks behind the one before.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga import arithmetic as bits
from metaballs.fpga import knots
from metaballs.fpga.design import Design
from metaballs.fpga.gateware import walker
from metaballs.fpga.gateware.pipes import SQUARE_CLOCKS, held, shared, squared
from metaballs.fpga.gateware.store import BALL
from metaballs.fpga.gateware.terms import LIGHTNESS_CLOCKS, lightness_of

_LOAD_AT = 2
"""From a ball to the `load` of the first walker."""


def interpolator_clocks(design: Design) -> int:
    """From `first` to the level of the row's first pixel."""
    chain = walker.SWEEP_AT + walker.TOTAL_CLOCKS + 2 * design.units - 1
    return design.line_clocks + _LOAD_AT + chain + 3


class Interpolator(wiring.Component):
    """For each round it is shown a ball for each walker, one on each clock, starting with `deals`.

    `first` marks a row's first round. `present` is low for the places left over in its last.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        marks = dict.fromkeys(("first", "deals", "present"), In(1))
        row, level = range(design.size[1]), design.level_bits + 1
        super().__init__(marks | dict(ball=In(BALL), row=In(row), level=Out(level)))

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        bus, load = self._ball_row(m), held(m, "load", self.deals, _LOAD_AT)
        sweep, total = self._sweep(m), Const(0, walker.total_shape(design))
        for number in range(design.units):
            bus, unit = held(m, "bus", bus), walker.Walker(design)
            m.submodules[f"unit_{number}"] = shared(unit, platform)
            m.d.comb += [unit.load.eq(load), unit.ball.eq(bus)]
            m.d.comb += [unit.sweep.eq(sweep), unit.earlier.eq(total)]
            load, total = held(m, "load", load, 2), held(m, "total", unit.total)
            sweep = walker.sweep_layout(design)(held(m, "sweep", sweep, 2))
        shows = held(m, "shows", sweep.shows, walker.TOTAL_CLOCKS - 1)
        m.d.comb += self.level.eq(self._summed(m, total, shows))
        return m

    def _ball_row(self, m: Module) -> Any:
        ball, centre = self.ball, self.row.shift_left(bits.FRACTION_BITS) + bits.PIXEL // 2
        length = held(m, "length", abs(held(m, "dy", centre - ball.y))[: bits.WORD_BITS])
        dy2 = squared(m, "square", length, multiplier=True)
        radius = held(m, "radius", Mux(self.present, ball.radius, 0))
        lightness = lightness_of(m, radius, self.design.term_format, multiplier=True)
        row = Signal(walker.BALL_ROW)
        m.d.comb += [
            row.dx.eq(held(m, "dx", knots.FIRST_KNOT - ball.x)),
            row.dy2.eq(held(m, "dy2", dy2, walker.DY2_AT - 1 - SQUARE_CLOCKS)),
            row.lightness.eq(held(m, "late", lightness, walker.LIGHTNESS_AT - LIGHTNESS_CLOCKS)),
        ]
        return row

    def _sweep(self, m: Module) -> Any:
        """It runs on through the blanking, and so clears whatever a reset has left behind."""
        design = self.design
        column, side = Signal(range(design.line_clocks)), Signal()
        first = held(m, "first", self.first, _LOAD_AT + walker.SWEEP_AT - 3)
        ends = held(m, "ends", first | (column == design.line_clocks - 2))
        m.d.sync += [column.eq(Mux(ends, 0, column + 1)), side.eq(side ^ ends)]
        sweep = Signal(walker.sweep_layout(design))
        m.d.sync += [sweep.column.eq(column), sweep.side.eq(side)]
        m.d.sync += sweep.shows.eq(column < design.size[0])
        return sweep

    def _summed(self, m: Module, bend: Value, shows: Value) -> Value:
        """The level, three clocks later."""
        slope, value = (Signal.like(bend, name=name) for name in ("slope", "value"))
        m.d.sync += slope.eq(Mux(shows, slope + bend, 0))
        m.d.sync += value.eq(Mux(held(m, "shows", shows), value + slope, 0))
        level, fraction = value[knots.STEP_BITS :], self.design.level_bits
        return held(m, "level", Cat(level[:fraction], level[fraction:].any()))
