"""GIF's LZW compression of 8-bit indices. Unlike Pillow's it runs on many threads at once."""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel

_RESET, _END, _FIRST, _LIMIT = 256, 257, 258, 4096
_BLOCK = 255
_SLOTS = 1 << 16


@inline
def _put(out: Array, state: tuple[int, int, int], code: int, width: int) -> tuple[int, int, int]:
    """`state` is the count of whole bytes, the bits left over and their count."""
    length, bits, held = state
    bits |= code << held
    held += width
    out[np.uint64(length)] = bits
    out[np.uint64(length + 1)] = bits >> 8
    out[np.uint64(length + 2)] = bits >> 16
    return length + (held >> 3), bits >> (held & ~7), held & 7


@kernel
def _encode(indices: Array, codes: Array, keys: Array, out: Array) -> int:
    """A string's key is its last index and the code of the rest.

    `codes` is a hash table with no probing: a string that is pushed out is merely not used again.
    """
    width, fresh = 9, _FIRST
    state = _put(out, (0, 0, 0), _RESET, width)
    string: Any = np.int64(indices[0])
    for at in range(1, len(indices)):
        index = np.int64(indices[np.uint64(at)])
        key, slot = string << 8 | index, np.uint64(string ^ (index * 40503 & _SLOTS - 1))
        code = np.int64(codes[slot])
        if keys[np.uint64(code)] == key:
            string = code
            continue
        state = _put(out, state, string, width)
        string = index
        if fresh < _LIMIT:
            codes[slot], keys[fresh] = fresh, key
            width += fresh == 1 << width
            fresh += 1
        else:
            state = _put(out, state, _RESET, width)
            width, fresh = 9, _FIRST
            for stale in range(_LIMIT):
                keys[stale] = -1
    state = _put(out, state, string, width)
    width += fresh == 1 << width and fresh < _LIMIT
    length, _, held = _put(out, state, _END, width)
    return length + (held > 0)


def compress(indices: Array) -> bytes:
    """The codes, in blocks that each open with their length."""
    out = np.empty(2 * indices.size + 16, np.uint8)
    tables = np.zeros(_SLOTS, np.uint16), np.full(_LIMIT, -1, np.int32)
    whole, rest = divmod(_encode(indices.ravel(), *tables, out), _BLOCK)
    blocks = np.empty((whole, 1 + _BLOCK), np.uint8)
    blocks[:, 0], blocks[:, 1:] = _BLOCK, out[: whole * _BLOCK].reshape(whole, _BLOCK)
    return blocks.tobytes() + (bytes([rest, *out[whole * _BLOCK :][:rest].data]) if rest else b"")
