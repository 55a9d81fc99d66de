"""A chain of units, which gives one pixel's level on every clock.

Unit i runs i clocks behind the first, so it needs the start of its row i clocks later. One pair
of squarers therefore serves them all, a ball on each clock, over a shared bus.
"""

from typing import Any

from amaranth.hdl import Const, Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga import arithmetic as bits
from metaballs.fpga.design import Design
from metaballs.fpga.gateware import pipes
from metaballs.fpga.gateware.pipes import held, shared, squared
from metaballs.fpga.gateware.store import BALL
from metaballs.fpga.gateware.terms import LIGHTNESS_CLOCKS, lightness_of
from metaballs.fpga.gateware.unit import ROW_START, UNIT_CLOCKS, Unit

_GROUP = 8
"""Units between one register of the bus and the next."""
_SQUARE_CLOCKS = 3 + pipes.SQUARE_CLOCKS
_START_CLOCKS = LIGHTNESS_CLOCKS


def lane_clocks(balls: int) -> int:
    """From `first` to the level of the row's first pixel."""
    return _START_CLOCKS + -(-balls // _GROUP) + balls - 1 + UNIT_CLOCKS


class Lane(wiring.Component):
    """Draws the columns `index`, `index + lanes` and so on.

    For each row it is shown the balls in order, one on each clock, starting with `first`.
    """

    def __init__(self, design: Design, index: int) -> None:
        self.design, self.index = design, index
        row, level = range(design.size[1]), design.level_bits + 1
        super().__init__(dict(first=In(1), ball=In(BALL), row=In(row), level=Out(level)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bus, level = self._row_start(m), Const(0, len(self.level))
        clear = held(m, "clear", self.first, _START_CLOCKS - 1)
        for ball in range(self.design.count):
            if ball % _GROUP == 0:
                bus, clear = held(m, "bus", bus), held(m, "clear", clear)
                level = held(m, "level", level)
            unit = Unit(self.design.term_format, self.design.lanes)
            m.submodules[f"unit_{ball}"] = shared(unit, platform)
            load = held(m, "load", clear)
            m.d.comb += [unit.clear.eq(clear), unit.load.eq(load)]
            m.d.comb += [unit.start.eq(bus), unit.earlier.eq(level)]
            clear, level = load, unit.level
        m.d.comb += self.level.eq(level)
        return m

    def _row_start(self, m: Module) -> Any:
        half, multipliers = bits.PIXEL // 2, self.design.multipliers
        dx = held(m, "dx", self.index * bits.PIXEL + half - self.ball.x)
        dy = held(m, "dy", self.row.shift_left(bits.FRACTION_BITS) + half - self.ball.y)
        lengths = (held(m, "length", abs(d)[: bits.WORD_BITS]) for d in (dx, dy))
        x2, y2 = (squared(m, "square", length, multipliers) for length in lengths)
        start = Signal(ROW_START)
        slope = (dx + half * self.design.lanes)[: len(start.slope)]
        lightness = lightness_of(m, self.ball.radius, self.design.term_format, multipliers)
        m.d.comb += [
            start.square.eq(held(m, "d2", x2 + y2, 1 + _START_CLOCKS - _SQUARE_CLOCKS)),
            start.slope.eq(held(m, "slope", slope, _START_CLOCKS - 1)),
            start.lightness.eq(lightness),
        ]
        return start
