"""The core as a simulator sees it: each output is what the core showed at the last clock edge."""

from collections.abc import Iterable, Iterator
from typing import Any

from amaranth.hdl import Cat, Const, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext

from metaballs.fpga.arithmetic import WORD_BITS
from metaballs.fpga.design import Design
from metaballs.fpga.gateware.core import Core
from metaballs.fpga.gateware.pipes import held
from metaballs.fpga.registers import Write
from metaballs.fpga.tmds import TMDS_BITS, TMDS_CLOCKS


class Bench(wiring.Component):
    """`signals` has four bytes for each pixel, as a `Frame` does.

    With DVI they are `delay` clocks late, to meet their three words, which fill eight more bytes.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        self.delay, self.pixel_bits = (TMDS_CLOCKS, 96) if design.dvi else (0, 32)
        offer = dict(valid=In(1), address=In(design.address_bits), data=In(WORD_BITS))
        signals = Out(self.pixel_bits * design.pixels_per_clock)
        super().__init__(offer | dict(taken=Out(1), signals=signals))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = Core(self.design)
        port = core.write
        m.d.comb += Cat(port.valid, port.address, port.data).eq(
            Cat(self.valid, self.address, self.data)
        )
        m.d.sync += self.taken.eq(port.valid & port.ready)
        for pixel in range(self.design.pixels_per_clock):
            colors = (each.word_select(pixel, 8) for each in (core.red, core.green, core.blue))
            video = Cat(*colors, core.hsync, core.vsync, core.visible, Const(0, 5))
            words = (Cat(each.word_select(pixel, TMDS_BITS), Const(0, 6)) for each in core.tmds)
            signals = Cat(held(m, "video", video, self.delay), *words)
            m.d.sync += self.signals.word_select(pixel, self.pixel_bits).eq(signals)
        return m


def interpreted(design: Design, planned: Iterable[list[Write]]) -> Iterator[bytes]:
    """Each frame's signals from Amaranth's own simulator, which needs no compiler but is slow."""
    bench, finished = Bench(design), []

    async def drive(context: SimulatorContext) -> None:
        for _ in range(bench.delay):
            await context.tick()
        for writes in planned:
            signals, done = bytearray(), 0
            for _ in range(design.frame_clocks):
                context.set(bench.valid, done < len(writes))
                if done < len(writes):
                    context.set(bench.address, writes[done].address)
                    context.set(bench.data, writes[done].data)
                await context.tick()
                done += context.get(bench.taken)
                signals += context.get(bench.signals).to_bytes(len(bench.signals) // 8, "little")
            finished.append(bytes(signals))

    simulator = Simulator(bench)
    simulator.add_clock(1e-6 / design.megahertz)
    simulator.add_testbench(drive)
    running = True
    while running:
        running = simulator.advance()
        while finished:
            yield finished.pop(0)
