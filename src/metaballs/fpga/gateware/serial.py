"""The register port over a serial line: 8 data bits, no parity, and `registers.packets`."""

from typing import Any

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.fifo import SyncFIFOBuffered
from amaranth.lib.wiring import In, Out

from metaballs.fpga.arithmetic import WORD_BITS
from metaballs.fpga.design import Design
from metaballs.fpga.gateware.painter import register_port
from metaballs.fpga.gateware.pipes import held
from metaballs.fpga.registers import PACKET_BYTES

_WAITING = 65
"""The line brings up to 39 writes in a frame, and they wait for the gap after it."""


class SerialWriter(wiring.Component):
    def __init__(self, design: Design, bit_clocks: int) -> None:
        self.bit_clocks = bit_clocks
        super().__init__(dict(rx=In(1, init=1), write=Out(register_port(design))))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        byte, arrives = self._received(m)
        packet, whole = Signal(7 * PACKET_BYTES), Signal()
        count = Signal(range(PACKET_BYTES + 1))
        m.d.sync += whole.eq(0)
        with m.If(arrives):
            m.d.sync += [packet.eq(Cat(byte[:7], packet)), count.eq(count + (count < PACKET_BYTES))]
            with m.If(byte[7]):
                m.d.sync += [count.eq(0), whole.eq(count == PACKET_BYTES - 1)]

        width = WORD_BITS + len(self.write.address)
        m.submodules.queue = queue = SyncFIFOBuffered(width=width, depth=_WAITING)
        # Cut short, the address of a ball that does not exist would be another's.
        sound = held(m, "sound", whole & ~packet[width:].any(), reset=True)
        m.d.comb += [
            queue.w_data.eq(packet),
            queue.w_en.eq(sound),
            queue.r_en.eq(self.write.ready),
            self.write.valid.eq(queue.r_rdy),
            Cat(self.write.data, self.write.address).eq(queue.r_data),
        ]
        return m

    def _received(self, m: Module) -> tuple[Value, Value]:
        """Each bit is sampled in its middle. The start bit, shifted to the end, marks a byte."""
        line, busy = Signal(init=1), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        wait, bits = Signal(range(-1, self.bit_clocks)), Signal(10, init=-1)
        m.d.sync += wait.eq(wait - 1)
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), wait.eq(self.bit_clocks // 2 - 2), bits.eq(-1)]
        with m.Elif(~bits[0]):
            m.d.sync += busy.eq(0)
        with m.Elif(wait[-1]):
            m.d.sync += [wait.eq(self.bit_clocks - 2), bits.eq(Cat(bits[1:], line))]
        arrives = held(m, "arrives", busy & ~bits[0] & bits[-1], reset=True)
        return held(m, "byte", bits[1:9]), arrives
