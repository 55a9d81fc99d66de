"""Tables of numbers as text, on all cores, with the shortest digits that lose nothing.

orjson writes the numbers, some twenty times faster than Python does. Its commas then give way to
the text that belongs between them.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import orjson

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import load, store
from metaballs.compute.simd import WIDTH

type Piece = Callable[[], bytes]
"""Some of a file's text, which is not made until it is called for."""

_NUMBERS = 1 << 15
"""To a piece: few enough to stay in the processor's cache."""
_ROOM = 2 * WIDTH
"""The most bytes in a number, or in the text between two. Each is copied as if it had that many."""


@kernel
def _punctuate(text: Array, ends: Array, joins: Array, lengths: Array, out: Array) -> int:
    start, at, column = 1, 0, 0
    for end in ends:
        for half in (0, WIDTH):
            store(out, at + half, load(text, start + half))
        at, start = at + end - start, end + 1
        for half in (0, WIDTH):
            store(out, at + half, load(joins, column * _ROOM + half))
        at += lengths[column]
        column = column + 1 if column + 1 < len(lengths) else 0
    return at


def _rows(template: bytes, table: Array) -> bytes:
    first, *between, last = template.split(b"{}")
    joins = np.array([*between, last + first], f"S{_ROOM}")
    listed = orjson.dumps(np.ascontiguousarray(table).ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(listed + bytes(_ROOM), np.uint8)
    ends = np.append(np.flatnonzero(text == ord(",")), len(listed) - 1)
    out = np.empty(len(text) + len(template) * (len(table) + 1) + _ROOM, np.uint8)
    out[: len(first)] = list(first)
    lengths = np.strings.str_len(joins)
    return out[: _punctuate(text, ends, joins.view(np.uint8), lengths, out[len(first) :])].tobytes()


def pieces_of(template: bytes, table: Array) -> list[Piece]:
    """The template for each row of the table, with a number in place of each `{}`."""
    step = _NUMBERS // table.shape[1]
    return [partial(_rows, template, table[at : at + step]) for at in range(0, len(table), step)]
