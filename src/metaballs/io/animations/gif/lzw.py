"""GIF's LZW compression of 8-bit indices. Unlike Pillow's it runs on many threads at once.

A code below `RESET` is one index. Each code after the first since a `RESET` defines a new one, from
`FIRST` up: the string of the code before it, and its own first index.
"""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel

RESET, END, FIRST, LIMIT = 256, 257, 258, 4096
_BLOCK = 255
_SLOTS = 1 << 16


def room_for_codes(pixels: int) -> Array:
    return np.empty(pixels + pixels // 2048 + 2, np.uint16)


@kernel
def _match(indices: Array, table: Array, keys: Array, codes: Array) -> int:
    """A string's key is its last index and the code of the rest.

    `table` is a hash table with no probing: a string that is pushed out is merely not used again.
    """
    codes[0], count, fresh = RESET, np.uint64(1), FIRST
    string: Any = np.int64(indices[0])
    for at in range(1, len(indices)):
        index = np.int64(indices[np.uint64(at)])
        key, slot = string << 8 | index, np.uint64(string ^ (index * 40503 & _SLOTS - 1))
        code = np.int64(table[slot])
        if keys[np.uint64(code)] == key:
            string = code
            continue
        codes[count], count, string = string, count + np.uint64(1), index
        if fresh < LIMIT:
            table[slot], keys[fresh], fresh = fresh, key, fresh + 1
        else:
            codes[count], count, fresh = RESET, count + np.uint64(1), FIRST
            for stale in range(LIMIT):
                keys[stale] = -1
    codes[count] = string
    return int(count) + 1


def exact_codes(indices: Array) -> Array:
    codes = room_for_codes(indices.size)
    tables = np.zeros(_SLOTS, np.uint16), np.full(LIMIT, -1, np.int32)
    return codes[: _match(indices.ravel(), *tables, codes)]


@kernel
def _pack(codes: Array, out: Array) -> int:
    """Each code is as wide as the largest that is defined by then."""
    width, fresh, length, bits, held = 9, FIRST, 0, 0, 0
    for code in codes:
        bits |= code << held
        held += width
        for byte in range(3):
            out[np.uint64(length + byte)] = bits >> 8 * byte
        length, bits, held = length + (held >> 3), bits >> (held & ~7), held & 7
        if code == RESET:
            width, fresh = 9, FIRST
        else:
            width, fresh = width + (fresh == 1 << width and fresh < LIMIT), fresh + 1
    return length + (held > 0)


def packed(*runs: Array) -> bytes:
    """Runs of codes that each start with `RESET`, as blocks that each open with their length."""
    codes = np.concatenate([*runs, np.array([END], np.uint16)])
    out = np.empty(2 * len(codes) + 3, np.uint8)
    whole, rest = divmod(_pack(codes, out), _BLOCK)
    blocks = np.empty((whole, 1 + _BLOCK), np.uint8)
    blocks[:, 0], blocks[:, 1:] = _BLOCK, out[: whole * _BLOCK].reshape(whole, _BLOCK)
    return blocks.tobytes() + (bytes([rest, *out[whole * _BLOCK :][:rest].data]) if rest else b"")
