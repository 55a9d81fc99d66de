"""Two small frames in RAM: one is drawn while the other is shown, enlarged."""

from typing import Any

from amaranth.hdl import Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from metaballs.fpga.design import Design
from metaballs.fpga.gateware.pipes import held

BUFFER_CLOCKS = 4
"""From the beam's position to the shade there."""


class DoubleBuffer(wiring.Component):
    """Stores `shades` in the order of reading. `swap` must come in the vertical blanking.

    `x` counts pixels from the start of a line, and `y` lines from the start of the blanking.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        timing, bits = design.timing, design.shading.bits
        drawn = dict(swap=In(1), valid=In(1), shades=In(design.lanes * bits))
        beam = dict(x=In(range(timing.across.total)), y=In(range(timing.down.total)))
        super().__init__(drawn | beam | dict(shade=Out(bits), covered=Out(1)))

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        (width, height), (left, top, across, down) = design.size, design.window
        pixels, lane_bits = width * height, design.lanes.bit_length() - 1
        words = pixels // design.lanes
        m.submodules.ram = ram = Memory(shape=len(self.shades), depth=2 * words, init=[])
        into, out = ram.write_port(), ram.read_port()

        back, written = Signal(), Signal.like(into.addr)
        m.d.comb += [into.addr.eq(written), into.data.eq(self.shades), into.en.eq(self.valid)]
        with m.If(self.swap):
            m.d.sync += [back.eq(~back), written.eq(Mux(back, 0, words))]
        with m.Elif(self.valid):
            m.d.sync += written.eq(written + 1)

        top += design.timing.down.blank
        in_x = held(m, "in_x", (self.x >= left) & (self.x < left + across))
        in_y = held(m, "in_y", (self.y >= top) & (self.y < top + down), reset=True)
        line_ends = held(m, "line_ends", self.x == design.timing.across.visible)
        column = _scaled(m, width, across, stride=1, runs=in_x, steps=in_x)
        row = _scaled(m, height, down, stride=width, runs=in_y, steps=line_ends)
        place = held(m, "place", row + column + Mux(back, 0, pixels))
        lane = held(m, "lane", place[:lane_bits])
        m.d.comb += [
            out.addr.eq(place[lane_bits:]),
            self.shade.eq(held(m, "shade", out.data.word_select(lane, len(self.shade)))),
            self.covered.eq(held(m, "covered", in_x & in_y, BUFFER_CLOCKS - 1, reset=True)),
        ]
        return m


def _scaled(m: Module, small: int, large: int, stride: int, runs: Value, steps: Value) -> Value:
    """`stride * (i * small // large)` after i steps, by Bresenham's method."""
    place, error = Signal(range(small * stride + 1)), Signal(range(-large, large))
    with m.If(~runs):
        m.d.sync += [place.eq(0), error.eq(small - large)]
    with m.Elif(steps & error[-1]):
        m.d.sync += error.eq(error + small)
    with m.Elif(steps):
        m.d.sync += [place.eq(place + stride), error.eq(error + (small - large))]
    return place
