"""Binary search, with no branch that depends on the keys."""

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import unsigned


@inline
def count_up_to(keys: Array, key: int, mask: int = -1) -> int:
    """How many are at most this one, of keys that rise in the bits of the mask."""
    low, size = 0, len(keys)
    while size > 1:
        low += size // 2 * (keys[unsigned(low + size // 2 - 1)] & mask <= key)
        size -= size // 2
    return int(low + (size > 0 and keys[unsigned(low)] & mask <= key))


@inline
def place_of(keys: Array, start: int, stop: int, key: int, mask: int = -1) -> int:
    """Where a key is in this part of them, or -1."""
    place = start + count_up_to(keys[start:stop], key, mask) - 1
    return place if place >= start and keys[place] & mask == key else -1
