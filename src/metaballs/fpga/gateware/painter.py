"""A frame's work in order: draw each row, move the balls, and then accept writes."""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga.arithmetic import WORD_BITS
from metaballs.fpga.design import Design
from metaballs.fpga.gateware.interpolator import Interpolator, interpolator_clocks
from metaballs.fpga.gateware.lane import Lane, lane_clocks
from metaballs.fpga.gateware.pipes import held
from metaballs.fpga.gateware.store import MOVE_CLOCKS, READ_CLOCKS, Store

_SETTLE_CLOCKS = 3
"""From `go` until the last write that was accepted can be read."""


def register_port(design: Design) -> wiring.Signature:
    """As the writer sees it. A word passes on a clock when `valid` and `ready` are both high."""
    return wiring.Signature(
        dict(valid=Out(1), ready=In(1), address=Out(design.address_bits), data=Out(WORD_BITS))
    )


def painter_clocks(design: Design) -> int:
    """From `go` to the first shades."""
    lane = interpolator_clocks(design) if design.interpolates else lane_clocks(design.count)
    return _SETTLE_CLOCKS + 1 + READ_CLOCKS + lane + 1


class Painter(wiring.Component):
    """After `go`, gives a shade from each lane on every clock of a row.

    Rows begin `design.row_clocks` apart. For a buffer, `valid` marks their shades.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        shades = design.lanes * design.shading.bits
        write = In(register_port(design))
        super().__init__(dict(go=In(1), write=write, shades=Out(shades), valid=Out(1)))

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        m.submodules.store = store = Store(design)
        column, row, drawing, moving, row_ends = self._sequence(m)
        lanes: list[Lane | Interpolator]
        if design.interpolates:
            lanes = [interpolator := Interpolator(design)]
            index = self._deal(m, interpolator, drawing, moving, row_ends)
        else:
            lanes, index = [Lane(design, number) for number in range(design.lanes)], column
        m.d.comb += [
            store.index.eq(index),
            store.move.eq(moving),
            store.write.eq(held(m, "write", self.write.valid & self.write.ready)),
            store.address.eq(held(m, "address", self.write.address)),
            store.data.eq(held(m, "data", self.write.data)),
        ]
        first = held(m, "first", drawing & (column == 0), READ_CLOCKS)
        row, shades = held(m, "row", row, READ_CLOCKS), []
        for number, lane in enumerate(lanes):
            m.submodules[f"lane_{number}"] = lane
            m.d.comb += [lane.first.eq(first), lane.row.eq(row), lane.ball.eq(store.ball)]
            shade = design.shading.of(lane.level, design.level_bits, Mux)
            shades.append(held(m, "shade", shade[: design.shading.bits]))
        m.d.comb += self.shades.eq(Cat(shades))
        if design.buffer:
            valid = drawing & (column < design.size[0] // design.lanes)
            clocks = painter_clocks(design) - _SETTLE_CLOCKS - 1
            m.d.comb += self.valid.eq(held(m, "valid", valid, clocks))
        return m

    def _deal(
        self, m: Module, lane: Interpolator, drawing: Value, moving: Value, row_ends: Value
    ) -> Value:
        """The ball to read: one for each unit at the start of a round, or each in turn to move."""
        design = self.design
        clock, index = Signal(range(design.ball_clocks)), Signal(range(design.count + 1))
        restarts = ~drawing | row_ends | (clock == design.ball_clocks - 1)
        m.d.sync += clock.eq(Mux(restarts, 0, clock + 1))
        with m.If(row_ends | ~(drawing | moving)):
            m.d.sync += index.eq(0)
        with m.Elif((clock < design.units) & (index < design.count)):
            m.d.sync += index.eq(index + 1)
        present = index < design.count
        m.d.comb += lane.present.eq(held(m, "present", present, READ_CLOCKS))
        m.d.comb += lane.deals.eq(held(m, "deals", drawing & present & (clock == 0), READ_CLOCKS))
        return index

    def _sequence(self, m: Module) -> tuple[Value, ...]:
        """The column doubles as the number of the ball that is being read."""
        design = self.design
        column, row = Signal(range(design.row_clocks + 1)), Signal(range(design.size[1] + 1))
        drawing, moving, ready = Signal(), Signal(), Signal(init=1)
        row_ends = held(m, "row_ends", drawing & (column == design.row_clocks - 2), reset=True)
        last_row = held(m, "last_row", row == design.size[1] - 1)
        all_moved = moving & (column == design.count - 1)
        m.d.sync += column.eq(Mux((drawing | moving) & ~row_ends, column + 1, 0))
        with m.If(self.go):
            m.d.sync += [ready.eq(0), row.eq(0)]
        with m.If(held(m, "begins", self.go, _SETTLE_CLOCKS, reset=True)):
            m.d.sync += drawing.eq(1)
        with m.If(row_ends):
            m.d.sync += [row.eq(row + 1), drawing.eq(~last_row), moving.eq(last_row)]
        with m.If(all_moved):
            m.d.sync += moving.eq(0)
        with m.If(held(m, "settled", all_moved, MOVE_CLOCKS, reset=True)):
            m.d.sync += ready.eq(1)
        m.d.comb += self.write.ready.eq(ready)
        return column, row, drawing, moving, row_ends
