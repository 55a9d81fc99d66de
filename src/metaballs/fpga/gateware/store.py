"""The balls' registers, in RAM, and the logic that bounces them."""

from typing import Any

from amaranth.hdl import Module, Mux, Value
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from metaballs.fpga.arithmetic import PIXEL, WORD_BITS
from metaballs.fpga.design import FEW_BALLS, Design
from metaballs.fpga.gateware.pipes import RAM_CLOCKS, held, stored
from metaballs.fpga.registers import REGISTER_BITS, REGISTERS

BALL = data.StructLayout(REGISTERS)
READ_CLOCKS = RAM_CLOCKS
_BOUNCE_CLOCKS = 4
MOVE_CLOCKS = READ_CLOCKS + _BOUNCE_CLOCKS + 2
"""From `move` until the moved ball can be read."""


class Store(wiring.Component):
    """Shows ball `index` after `READ_CLOCKS`, and with `move` also takes it one frame on.

    `write` sets a register. It must stay low while a move is under way.
    """

    def __init__(self, design: Design) -> None:
        self.design = design
        ports = dict(index=In(design.address_bits - REGISTER_BITS), move=In(1), ball=Out(BALL))
        port = dict(write=In(1), address=In(design.address_bits), data=In(WORD_BITS))
        super().__init__(ports | port)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        moved = self._moved(m)
        moving = held(m, "moving", self.move, READ_CLOCKS + _BOUNCE_CLOCKS)
        mover = held(m, "mover", self.index, READ_CLOCKS + _BOUNCE_CLOCKS)
        slot = held(m, "slot", Mux(moving, mover, self.address[REGISTER_BITS:]))
        for number, (name, shape) in enumerate(REGISTERS.items()):
            writes, value = self.write & (self.address[:REGISTER_BITS] == number), self.data
            if name in moved:
                writes, value = writes | moving, Mux(moving, moved[name], value)
            init = self.design.start.words[:, number].tolist()
            into, out = stored(m, name, shape, self.index, len(init) > FEW_BALLS, init)
            m.d.comb += [into.addr.eq(slot), into.en.eq(held(m, "enable", writes))]
            m.d.comb += [into.data.eq(held(m, f"new_{name}", value)), self.ball[name].eq(out)]
        return m

    def _moved(self, m: Module) -> dict[str, Value]:
        """A ball whose centre is past a wall, and heading away, turns round. Then it steps."""
        moved = {}
        for axis, side in zip("xy", self.design.size, strict=True):
            place, speed = self.ball[axis], self.ball[f"v{axis}"]
            beyond = held(m, "beyond", (side * PIXEL - place[:-1])[-1])
            place, speed = held(m, "place", place), held(m, "speed", speed)
            turns = held(m, "turns", Mux(place[-1], speed[-1], beyond & ~speed[-1]))
            place, speed = held(m, "place", place, 2), held(m, "speed", speed)
            speed = held(m, "speed", Mux(turns, -speed, speed)[:WORD_BITS])
            moved[axis] = held(m, "place", (place + speed)[:WORD_BITS])
            moved[f"v{axis}"] = held(m, "speed", speed)
        return moved
