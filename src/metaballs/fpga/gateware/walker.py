"""A unit that serves several balls on each row, by finding their terms only at knots.

A piecewise linear function is the double sum of its second differences, which are 0 between
knots. So each knot adds one number, its bend, to a line buffer, and all the balls share that.
"""

from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga import arithmetic as bits
from metaballs.fpga import knots
from metaballs.fpga.design import Design
from metaballs.fpga.gateware.pipes import RAM_CLOCKS, SQUARE_CLOCKS, chosen, held, squared, stored
from metaballs.fpga.gateware.terms import LIGHTNESS, LOG_CLOCKS, TERM_CLOCKS, term_at

BALL_ROW = data.StructLayout(
    {"dx": signed(bits.WORD_BITS + 1), "dy2": bits.SQUARE_BITS, "lightness": LIGHTNESS}
)
"""A ball as seen from a row's first knot. Each field comes when the pipeline needs it."""

# In clocks from `load`, for the first knot.
DY2_AT = 2 + SQUARE_CLOCKS
LIGHTNESS_AT = DY2_AT + 1 + LOG_CLOCKS
_VALUE_AT = DY2_AT + 2 + TERM_CLOCKS + 1
_BEND_AT = _VALUE_AT + 4
SWEEP_AT = _BEND_AT - RAM_CLOCKS - 2
"""A row's `sweep` begins this long after its first `load`."""
TOTAL_CLOCKS = RAM_CLOCKS + 4
"""From a column of `sweep` to its `total`."""


def sweep_layout(design: Design) -> data.StructLayout:
    """The column that is read and cleared, and the buffer that is being filled meanwhile."""
    return data.StructLayout({"column": range(design.size[0]), "shows": 1, "side": 1})


def total_shape(design: Design) -> Shape:
    """Enough for the sum of all terms. Sums of bends may wrap round, as they come back."""
    return Shape((design.count << design.term_format.bits + knots.STEP_BITS).bit_length())


class Walker(wiring.Component):
    """Takes `ball` on `load`, and walks its row. Loads must be `knots.ball_clocks` apart.

    It fills one line buffer while it empties the other, adding that to `earlier` to give `total`.
    """

    def __init__(self, design: Design) -> None:
        self.design, total = design, total_shape(design)
        inputs = dict(load=In(1), ball=In(BALL_ROW), sweep=In(sweep_layout(design)))
        super().__init__(inputs | dict(earlier=In(total), total=Out(total)))

    def elaborate(self, platform: Any) -> Module:
        m, loads = Module(), [self.load]
        for _ in range(_BEND_AT):
            loads.append(held(m, "loaded", loads[-1]))
        dx, doubled = self._walk(m)
        doubled = held(m, "doubled", doubled, SWEEP_AT - 2)
        column, shows = self._column(m, loads[SWEEP_AT - 1], doubled)
        doubled = held(m, "doubled", doubled, _VALUE_AT + 2 - SWEEP_AT)
        bend = self._bend(m, loads, self._value(m, loads, dx), doubled)
        emptied = [self._line(m, side, column, shows, bend) for side in (1, 0)]
        side = held(m, "side", self.sweep.side, RAM_CLOCKS + 2)
        total = self.earlier + held(m, "emptied", chosen(side, emptied))
        m.d.comb += self.total.eq(held(m, "total", total[: len(self.total)]))
        return m

    def _walk(self, m: Module) -> tuple[Value, Value]:
        """Each knot's distance in x, and a clock later the logarithm of the step from it."""
        dx, code = Signal.like(self.ball.dx, reset_less=True), Signal(knots.STEP_BITS)
        pixels = dx[bits.FRACTION_BITS :].as_signed()
        # The code is one less than the step. The ones below it carry that in.
        stepped = (Cat(1, pixels) + Cat(1, code))[1:]
        m.d.sync += dx.eq(Mux(self.load, self.ball.dx, Cat(dx[: bits.FRACTION_BITS], stepped)))
        m.d.sync += code.eq(Mux(self.load, 0, Cat(knots.doublings(pixels))))
        counts = [Const(each.bit_length(), range(len(code) + 1)) for each in range(1 << len(code))]
        return dx, held(m, "doubled", chosen(code, counts))

    def _column(self, m: Module, starts: Value, doubled: Value) -> tuple[Value, Value]:
        """Where each bend goes, a column right of its knot; and a clock later, whether it shows."""
        width = self.design.size[0]
        column, shows = Signal(range(width + (1 << knots.STEP_BITS))), Signal()
        m.d.sync += column.eq(Mux(starts, 0, column + (1 << doubled)))
        m.d.sync += shows.eq(held(m, "started", starts) | shows & (column < width))
        return column, shows

    def _value(self, m: Module, loads: list[Value], dx: Value) -> Value:
        form = self.design.term_format
        dy2, lightness = Signal.like(self.ball.dy2), Signal.like(self.ball.lightness)
        with m.If(loads[DY2_AT]):
            m.d.sync += dy2.eq(self.ball.dy2)
        with m.If(loads[LIGHTNESS_AT]):
            m.d.sync += lightness.eq(self.ball.lightness)
        length = held(m, "length", abs(dx)[: bits.WORD_BITS])
        dx2 = held(m, "dx2", squared(m, "square", length, multiplier=True))
        term = term_at(m, held(m, "d2", (dx2 + dy2)[: bits.SQUARE_BITS]), lightness, form)
        clamped = Mux(term[-1], 1 << form.bits, term)
        return held(m, "value", Mux(loads[_VALUE_AT - 1], 0, clamped))

    def _bend(self, m: Module, loads: list[Value], value: Value, doubled: Value) -> Value:
        rise = held(m, "rise", (value - held(m, "value", value))[: len(value) + 1].as_signed())
        slope = held(m, "slope", rise.shift_left(knots.STEP_BITS) >> doubled)
        before = held(m, "before", Mux(loads[_BEND_AT - 2], 0, slope))
        return held(m, "bend", slope - before)

    def _line(self, m: Module, side: int, column: Value, shows: Value, bend: Value) -> Value:
        """One line buffer. Each word that is read comes back with a bend added, or cleared."""
        design, sweep = self.design, self.sweep
        fills = sweep.side == side
        address = held(m, "address", Mux(fills, column, sweep.column)[: len(sweep.column)])
        fills = held(m, "fills", fills)
        writes = Mux(fills, shows, held(m, "sweeps", sweep.shows))
        # A bend is at most the fall from one full term and the rise to another.
        most = design.balls_per_unit << design.term_format.bits + 1 + knots.STEP_BITS
        shape, lag = Shape.cast(range(-most, most + 1)), knots.ADD_CLOCKS - 1
        into, old = stored(m, f"line_{side}", shape, address, block=True)
        old = held(m, "old", old)
        new = Mux(held(m, "fills", fills, lag - 1), old + bend, 0)
        m.d.comb += [
            into.addr.eq(held(m, "address", address, lag)),
            into.data.eq(held(m, "new", new[: shape.width])),
            into.en.eq(held(m, "writes", writes, lag)),
        ]
        return old
