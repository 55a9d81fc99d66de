"""The core on a board: a PLL, the serial port, twelve bits of colour for a Pmod VGA, and DVI."""

from typing import Any

from amaranth.hdl import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    DomainRenamer,
    Instance,
    Module,
    Signal,
    Value,
)
from amaranth.lib import wiring
from amaranth.lib.cdc import ResetSynchronizer
from amaranth.lib.wiring import In, Out

from metaballs.fpga.boards import Board
from metaballs.fpga.design import Design
from metaballs.fpga.gateware.core import Core
from metaballs.fpga.gateware.dvi import Serializer
from metaballs.fpga.gateware.pipes import held
from metaballs.fpga.gateware.serial import SerialWriter
from metaballs.fpga.registers import BAUD
from metaballs.fpga.tmds import CLOCK_WORD, TMDS_BITS


class Top(wiring.Component):
    """Two pixels on each clock go out on its two edges."""

    def __init__(self, design: Design, board: Board) -> None:
        self.design, self.board = design, board
        dvi = dict(dvi=Out(len(board.dvi_pins))) if design.dvi else {}
        super().__init__(dict(crystal=In(1), rx=In(1), vga=Out(len(board.vga)), **dvi))

    def elaborate(self, platform: Any) -> Module:
        m, design = Module(), self.design
        m.domains.sync = ClockDomain()
        m.submodules.reset = ResetSynchronizer(~self._pll(m))
        m.submodules.core = core = Core(design)
        bit_clocks = round(self.board.clock(design) * 1e6 / BAUD)
        # It is still until a byte comes, and a reset would be slow to cross the chip to it.
        m.domains.free = ClockDomain(reset_less=True)
        m.d.comb += ClockSignal("free").eq(ClockSignal())
        serial = SerialWriter(design, bit_clocks)
        m.submodules.serial = DomainRenamer("free")(serial)
        wiring.connect(m, serial.write, core.write)
        m.d.comb += serial.rx.eq(self.rx)
        self._vga(m, core)
        if design.dvi:
            self._dvi(m, core)
        return m

    def _vga(self, m: Module, core: Core) -> None:
        pixels = []
        for pixel in range(self.design.pixels_per_clock):
            colors = (port.word_select(pixel, 8)[4:] for port in (core.red, core.blue, core.green))
            pixels.append(held(m, "pixel", Cat(*colors, core.hsync, core.vsync)))
        if len(pixels) == 1:
            m.d.comb += self.vga.eq(pixels[0])
        else:
            m.submodules += [
                self._both_edges(m, *bits) for bits in zip(self.vga, *pixels, strict=True)
            ]

    def _dvi(self, m: Module, core: Core) -> None:
        """The clock goes out as a fourth word, so it is delayed just as the data is."""
        m.domains.shift = ClockDomain(reset_less=True)
        m.submodules.serializer = serializer = Serializer(len(self.dvi), self.design.shift_ratio)
        clock = Const(CLOCK_WORD, TMDS_BITS).replicate(self.design.pixels_per_clock)
        for line, word in enumerate([*reversed(core.tmds), clock]):
            m.d.comb += serializer.words[line].eq(word)
            first, second = serializer.pairs[line]
            m.submodules += self._both_edges(m, self.dvi[line], first, second, "shift")

    def _pll(self, m: Module) -> Value:
        """Drives the clocks, and gives whether they are steady."""
        family, crystal = self.board.family, self.board.crystal
        before, feedback, after = self.board.dividers(self.design)
        clock, locked, loop = ClockSignal(), Signal(), Signal()
        if family.name == "ice40":
            m.submodules.pll = Instance(
                "SB_PLL40_PAD",
                p_FEEDBACK_PATH="SIMPLE",
                p_DIVR=before - 1,
                p_DIVF=feedback - 1,
                p_DIVQ=after.bit_length() - 1,
                p_FILTER_RANGE=1,
                i_PACKAGEPIN=self.crystal,
                i_RESETB=1,
                i_BYPASS=0,
                o_PLLOUTGLOBAL=clock,
                o_LOCK=locked,
            )
        elif family.name == "ecp5":
            # One output only closes the loop, which leaves the others' dividers free.
            divider = after // self.design.shift_ratio
            shift = dict(
                p_CLKOS2_ENABLE="ENABLED",
                p_CLKOS2_DIV=divider,
                p_CLKOS2_CPHASE=divider - 1,
                o_CLKOS2=ClockSignal("shift"),
            )
            m.submodules.pll = Instance(
                "EHXPLLL",
                a_ICP_CURRENT="12",
                a_LPF_RESISTOR="8",
                a_MFG_ENABLE_FILTEROPAMP="1",
                a_MFG_GMCREF_SEL="2",
                p_FEEDBK_PATH="CLKOP",
                p_CLKI_DIV=before,
                p_CLKFB_DIV=1,
                p_CLKOP_ENABLE="ENABLED",
                p_CLKOP_DIV=feedback,
                p_CLKOP_CPHASE=feedback - 1,
                p_CLKOS_ENABLE="ENABLED",
                p_CLKOS_DIV=after,
                p_CLKOS_CPHASE=after - 1,
                i_CLKI=self.crystal,
                i_CLKFB=loop,
                i_RST=0,
                i_STDBY=0,
                o_CLKOP=loop,
                o_CLKOS=clock,
                o_LOCK=locked,
                **(shift if self.design.dvi else {}),
            )
        else:
            unbuffered = Signal()
            m.submodules.pll = Instance(
                "MMCME2_BASE",
                p_CLKIN1_PERIOD=1000 / crystal,
                p_DIVCLK_DIVIDE=before,
                p_CLKFBOUT_MULT_F=float(feedback),
                p_CLKOUT1_DIVIDE=after,
                i_CLKIN1=self.crystal,
                i_CLKFBIN=loop,
                i_RST=0,
                i_PWRDWN=0,
                o_CLKFBOUT=loop,
                o_CLKOUT1=unbuffered,
                o_LOCKED=locked,
            )
            m.submodules.clock = Instance("BUFG", i_I=unbuffered, o_O=clock)
        return locked

    def _both_edges(
        self, m: Module, pin: Value, first: Value, second: Value, domain: str = "sync"
    ) -> Instance:
        clock = ClockSignal(domain)
        if self.board.family.name == "ice40":
            # This one takes its second input half a clock later, when that has already changed.
            return Instance(
                "SB_IO",
                p_PIN_TYPE=0b010001,
                i_OUTPUT_CLK=clock,
                i_D_OUT_0=first,
                i_D_OUT_1=held(m, "second", second),
                o_PACKAGE_PIN=pin,
            )
        if self.board.family.name == "ecp5":
            return Instance("ODDRX1F", i_SCLK=clock, i_RST=0, i_D0=first, i_D1=second, o_Q=pin)
        constants = dict(p_DDR_CLK_EDGE="SAME_EDGE", i_CE=1, i_R=0, i_S=0)
        return Instance("ODDR", **constants, i_C=clock, i_D1=first, i_D2=second, o_Q=pin)
