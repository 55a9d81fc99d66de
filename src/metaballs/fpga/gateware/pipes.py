"""Pipelined arithmetic. Each function adds logic to a module and returns its last register.

All take a new input on every clock. Data needs no reset: it flushes out in the blanking.
"""

from collections.abc import Sequence
from typing import Any

from amaranth.hdl import Cat, Const, Module, Mux, ShapeLike, Signal, Value, ValueLike
from amaranth.lib.memory import Memory, WritePort

from metaballs.fpga.arithmetic import SQUARE_BITS, WORD_BITS

SQUARE_CLOCKS = (WORD_BITS - 1).bit_length()
NORMALIZE_CLOCKS = 3
RAM_CLOCKS = 2


def shared(unit: Any, platform: Any) -> Any:
    """The unit, or a use of the one module that a netlist has for all of them."""
    return platform.get_unit(unit) if hasattr(platform, "get_unit") else unit


def held(m: Module, name: str, value: ValueLike, clocks: int = 1, reset: bool = False) -> Value:
    """The value as it was so many clocks ago. A pulse that steers other logic needs `reset`."""
    value = Value.cast(value)
    for _ in range(clocks):
        register = Signal(value.shape(), name=name, reset_less=not reset)
        m.d.sync += register.eq(value)
        value = register
    return value


def chosen(index: Value, choices: Sequence[ValueLike]) -> Value:
    """A tree of two-way switches. An index past the end gives some choice or other."""
    for bit in index:
        pairs = zip(choices[::2], choices[1::2], strict=False)
        choices = [*(Mux(bit, odd, even) for even, odd in pairs), *choices[len(choices) & ~1 :]]
    return Value.cast(choices[0])


def looked_up(m: Module, name: str, table: Sequence[int], index: Value, logic: bool) -> Value:
    """An entry, a clock later. `logic` keeps the table out of block RAM."""
    attrs = {"rom_style": "logic"} if logic else {}
    shape = range(min(0, *table), max(1, *table) + 1)
    m.submodules[name] = rom = Memory(shape=shape, depth=len(table), init=table, attrs=attrs)
    port = rom.read_port()
    m.d.comb += port.addr.eq(index)
    return port.data


def stored(
    m: Module, name: str, shape: ShapeLike, address: Value, block: bool, init: Sequence[int] = ()
) -> tuple[WritePort, Value]:
    """A RAM's write port, and the word at an address `RAM_CLOCKS` later.

    A word that is read while it is written may be anything, as in block RAM.
    """
    attrs = {"no_rw_check": 1} | ({"ram_style": "block"} if block else {})
    m.submodules[name] = ram = Memory(shape=shape, depth=1 << len(address), init=init, attrs=attrs)
    # Yosys honours `no_rw_check` only where it has to move the register into the port itself.
    out = ram.read_port(domain="comb")
    m.d.comb += out.addr.eq(address)
    return ram.write_port(), held(m, name, out.data, RAM_CLOCKS)


def squared(m: Module, name: str, value: Value, multiplier: bool) -> Value:
    """The square of up to 16 unsigned bits, `SQUARE_CLOCKS` later: a product, or a tree of sums."""
    if multiplier:
        value = held(m, name, value, SQUARE_CLOCKS - 1)
        # Unless it is kept, Yosys may put this register in two of an iCE40's multipliers, and
        # so lose one of them.
        product = Signal(2 * len(value), name=name, reset_less=True, attrs={"keep": 1})
        m.d.sync += product.eq(value * value)
        return product
    # Each product of two bits comes twice in a square, so row i needs only the bits above i.
    rows = [Mux(bit, Cat(1, 0, value[i + 1 :]), 0) for i, bit in enumerate(value)]
    for level in range(SQUARE_CLOCKS):
        shift = 2 << level
        sums = [
            Cat(low[:shift], low[shift:] + high)
            for low, high in zip(rows[::2], rows[1::2], strict=False)
        ]
        rows = [held(m, name, row) for row in [*sums, *rows[len(rows) & ~1 :]]]
    return rows[0][: 2 * len(value)]


def normalized(m: Module, value: Value, mantissa_bits: int) -> tuple[Value, Value]:
    """The place of the leading one, and the bits after it, `NORMALIZE_CLOCKS` later.

    0 is taken for 1. Each stage keeps the piece with the leading one in it, and what follows.
    """
    window = Cat(Const(0, mantissa_bits), value, Const(0, SQUARE_BITS - len(value)))
    exponent = Cat()
    for piece in (8, 4, 1):
        starts = range(0, len(window) - mantissa_bits, piece)
        filled = [window[start + mantissa_bits :][:piece].any() for start in starts]
        highest = filled[1]
        if len(filled) == 4:
            highest = Cat(filled[3] | filled[1] & ~filled[2], filled[3] | filled[2])
        pieces = [window[start:][: piece + mantissa_bits] for start in starts]
        window = held(m, "window", chosen(highest, pieces))
        exponent = held(m, "exponent", Cat(highest, exponent))
    return exponent, window[:mantissa_bits]
