"""DVI's two steps: a TMDS encoder for each colour, and a serialiser for each pair of pins."""

from functools import reduce
from itertools import accumulate
from operator import add, xor
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from metaballs.fpga.gateware.pipes import chosen, held
from metaballs.fpga.tmds import CONTROL_WORDS, TMDS_BITS, TMDS_CLOCKS


class Encoder(wiring.Component):
    """One colour's bytes to words, `TMDS_CLOCKS` later. The leftmost pixel is lowest.

    The running disparity is counted in pairs of bits, since a word's is always even.
    """

    def __init__(self, pixels: int) -> None:
        self.pixels = pixels
        inputs = dict(color=In(8 * pixels), control=In(2), visible=In(1))
        super().__init__(inputs | dict(words=Out(TMDS_BITS * pixels)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        disparity = running = Signal(signed(4), reset_less=True)
        words = []
        for pixel in range(self.pixels):
            minimized = _minimized(m, self.color.word_select(pixel, 8))
            word, disparity = _balanced(m, minimized, disparity)
            words.append(word)
        visible = held(m, "visible", self.visible, TMDS_CLOCKS - 1, reset=True)
        control = held(m, "control", self.control, TMDS_CLOCKS - 1)
        blank = chosen(control, [Const(word, TMDS_BITS) for word in CONTROL_WORDS])
        m.d.sync += running.eq(Mux(visible, disparity, 0))
        m.d.sync += self.words.eq(Mux(visible, Cat(words), blank.replicate(self.pixels)))
        return m


def _minimized(m: Module, byte: Value) -> Value:
    """Nine bits, two clocks later: a chain of XORs, or of XNORs if that has fewer transitions."""
    xnor = held(m, "xnor", reduce(add, byte[1:]) >= 4)
    chain = held(m, "chain", Cat(accumulate(byte, xor)))
    return held(m, "minimized", Cat(chain ^ Mux(xnor, 0b10101010, 0), ~xnor))


def _balanced(m: Module, minimized: Value, disparity: Value) -> tuple[Value, Value]:
    """A clock later: the word, inverted if that brings the disparity nearer 0, and the new one."""
    excess = held(m, "excess", (reduce(add, minimized[:8]) - 4)[:4].as_signed())
    minimized = held(m, "minimized", minimized)
    byte, by_xor = minimized[:8], minimized[8]
    inverts, after = Signal(), Signal(disparity.shape(), name="disparity")
    either = (disparity == 0) | (excess == 0)
    m.d.comb += inverts.eq(Mux(either, ~by_xor, disparity[-1] == excess[-1]))
    m.d.comb += after.eq(disparity + Mux(inverts, by_xor - excess, excess - ~by_xor))
    return Cat(byte ^ inverts.replicate(8), by_xor, inverts), after


class Serializer(wiring.Component):
    """Sends each of `words` as `pairs` of bits, lowest first, in the domain `shift`.

    That clock must come from the same PLL as `sync`, and be `ratio` times as fast. Their phase
    does not matter: after a reset, the loading is timed by a signal that crosses with the words,
    and comes over two shift clocks after it. So no path between the domains may take longer.
    """

    def __init__(self, lines: int, ratio: int) -> None:
        self.ratio = ratio
        super().__init__(dict(words=In(2 * ratio).array(lines), pairs=Out(2).array(lines)))

    def elaborate(self, platform: Any) -> Module:
        m, running = Module(), Signal()
        started = held(m, "started", 1, 2, reset=True)
        m.submodules.synchronizer = FFSynchronizer(started, running, o_domain="shift")
        for word, pair in zip(self.words, self.pairs, strict=True):
            # At 370 MHz there is time for one LUT and a short wire. So each line has a Johnson
            # counter of its own, and spare registers on the way to its pin.
            count, loads, bits = Signal(-(-self.ratio // 2)), Signal(), Signal(len(word))
            relays = Signal(4)
            m.d.shift += [
                count.eq(Cat(running & ~count[self.ratio // 2 - 1 :].any(), count)),
                loads.eq(count[-1] & ~count[-2]),
                bits.eq(Mux(loads, held(m, "word", word), bits.rotate_right(2))),
                Cat(relays, pair).eq(Cat(bits[:2], relays)),
            ]
        return m
