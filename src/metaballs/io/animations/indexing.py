"""Pixels as indices into a palette that holds all their colours, through a hash table."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack

_SLOT_BITS = 13


_SLOTS = 1 << _SLOT_BITS


@inline
def _slot(slots: Array, palette: Array, pixel: int) -> int:
    """Where this pixel's index is in a hash table, or the gap where it would go."""
    slot = pixel * 0x9E3779B1 >> 32 - _SLOT_BITS & _SLOTS - 1
    while slots[slot] >= 0 and palette[slots[slot]] != pixel:
        slot = slot + 1 & _SLOTS - 1
    return slot


@kernel
def _find(pixels: Array, palette: Array, indices: Array) -> bool:
    slots = stack(_SLOTS, np.int16)
    for slot in range(_SLOTS):
        slots[slot] = -1
    for index in range(256):
        slots[_slot(slots, palette, palette[index])] = index
    for place in range(len(pixels)):
        index = slots[_slot(slots, palette, pixels[place])]
        if index < 0:
            return False
        indices[place] = index
    return True


def indices_in(palette: Array, pixels: Array) -> Array | None:
    """The last entry that equals each pixel, or None if some pixel is not in the palette."""
    indices = np.empty(pixels.shape[:2], np.uint8)
    words = np.ascontiguousarray(pixels).view(np.uint32).ravel()
    return indices if _find(words, palette.view(np.uint32).ravel(), indices.ravel()) else None
