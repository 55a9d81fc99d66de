"""The whole core: a register port in, and video out. It uses no maker's primitives.

The first clock after reset is the first of the vertical blanking. A line's visible part comes
before its blanking.
"""

from typing import Any

from amaranth.hdl import Cat, Module, Mux, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga.design import Design
from metaballs.fpga.gateware.buffer import BUFFER_CLOCKS, DoubleBuffer
from metaballs.fpga.gateware.dvi import Encoder
from metaballs.fpga.gateware.painter import Painter, painter_clocks, register_port
from metaballs.fpga.gateware.pipes import held, looked_up
from metaballs.fpga.tmds import TMDS_BITS

_COLOR_CLOCKS = 2
_AHEAD = BUFFER_CLOCKS + _COLOR_CLOCKS
"""The beam's counters run this many clocks before the outputs."""


class Core(wiring.Component):
    """Runs at `design.megahertz`. Each colour has 8 bits for each pixel, the leftmost lowest.

    With DVI each has a TMDS word for each pixel too, `TMDS_CLOCKS` later.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        colors = dict.fromkeys(("red", "green", "blue"), Out(8 * design.pixels_per_clock))
        syncs = dict.fromkeys(("hsync", "vsync", "visible"), Out(1))
        words = Out(TMDS_BITS * design.pixels_per_clock)
        tmds = {f"tmds_{color}": words for color in colors if design.dvi}
        super().__init__({"write": In(register_port(design)), **colors, **syncs, **tmds})

    @property
    def tmds(self) -> list[Signal]:
        """The words of red, green and blue, if it has them."""
        return [self.tmds_red, self.tmds_green, self.tmds_blue] if self.design.dvi else []

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        m.submodules.painter = painter = Painter(design)
        wiring.connect(m, wiring.flipped(self.write), painter.write)
        x, y, lit = self._beam(m)

        # The painter starts so that its first shades meet the beam at the first visible pixel.
        meeting = design.timing.down.blank * design.line_clocks + BUFFER_CLOCKS
        line, clock = divmod(meeting - painter_clocks(design) - 1, design.line_clocks)
        m.d.comb += painter.go.eq(held(m, "go", (y == line) & (x == clock), reset=True))

        shades = painter.shades
        if design.buffer:
            m.submodules.buffer = buffer = DoubleBuffer(design)
            m.d.comb += [buffer.swap.eq(painter.go), buffer.x.eq(x), buffer.y.eq(y)]
            m.d.comb += [buffer.valid.eq(painter.valid), buffer.shades.eq(shades)]
            shades, lit = buffer.shade, buffer.covered
        self._color(m, shades, held(m, "lit", lit, reset=True))
        if design.dvi:
            self._encode(m)
        return m

    def _beam(self, m: Module) -> tuple[Value, Value, Value]:
        """Drives the syncs. Gives the position, and after `BUFFER_CLOCKS` whether it shows."""
        design = self.design
        across, down = design.timing.across, design.timing.down
        visible, front, sync = (length // design.pixels_per_clock for length in across[:3])
        x, y = Signal(range(design.line_clocks), init=_AHEAD), Signal(range(down.total))
        line_ends = held(m, "line_ends", x == design.line_clocks - 2, reset=True)
        last_line = held(m, "last_line", y == down.total - 1)
        m.d.sync += x.eq(Mux(line_ends, 0, x + 1))
        with m.If(line_ends):
            m.d.sync += y.eq(Mux(last_line, 0, y + 1))

        hsync = (x >= visible + front) & (x < visible + front + sync)
        vsync = (y >= down.front) & (y < down.front + down.sync)
        shows = held(m, "shows", (x < visible) & (y >= down.blank), BUFFER_CLOCKS, reset=True)
        m.d.comb += [
            self.hsync.eq(held(m, "hsync", hsync, _AHEAD, reset=True) == across.positive),
            self.vsync.eq(held(m, "vsync", vsync, _AHEAD, reset=True) == down.positive),
            self.visible.eq(held(m, "visible", shows, _COLOR_CLOCKS, reset=True)),
        ]
        return x, y, shows

    def _color(self, m: Module, shades: Value, lit: Value) -> None:
        shading = self.design.shading
        table = [int.from_bytes(color.tobytes(), "little") for color in shading.colors]
        colors = [Signal(24, name="color") for _ in self.red[::8]]
        for pixel, color in enumerate(colors):
            shade = shades.word_select(pixel, shading.bits)
            entry = looked_up(m, f"palette_{pixel}", table, shade, logic=False)
            m.d.sync += color.eq(Mux(lit, entry, 0))
        for channel, port in enumerate((self.red, self.green, self.blue)):
            m.d.comb += port.eq(Cat(color.word_select(channel, 8) for color in colors))

    def _encode(self, m: Module) -> None:
        colors, controls = (self.red, self.green, self.blue), (0, 0, Cat(self.hsync, self.vsync))
        for color, control, words in zip(colors, controls, self.tmds, strict=True):
            m.submodules[f"{color.name}_encoder"] = encoder = Encoder(self.design.pixels_per_clock)
            m.d.comb += [encoder.color.eq(color), encoder.control.eq(control)]
            m.d.comb += [encoder.visible.eq(self.visible), words.eq(encoder.words)]
