"""An argument buffer: all of a kernel's arguments, packed for the GPU.

A kernel takes what the CPU's kernels take: numbers, arrays, None, and tuples of those, named or
not. All of it travels as one array of 32-bit words, so only a change of kind compiles anew, and no
back end's limit on arguments comes near.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.gpu.binder import TRACER
from metaballs.gpu.buffers import Buffer
from metaballs.gpu.tracer import Fixed, Record
from metaballs.gpu.values import Value, held, qd

_END = np.zeros(1, np.int32)


class _View:
    """An array argument, as a kernel sees it."""

    _data_oriented = False

    def __init__(self, word: Callable[[Any], Any], start: Any, shape: tuple[Any, ...]) -> None:
        self._word, self._start, self.shape = word, start, shape

    def __getitem__(self, index: Any) -> Any:
        place, *rest = index if isinstance(index, tuple) else (index,)
        for length, step in zip(self.shape[1:], rest, strict=True):
            place = place * length + step
        return held(self._word(self._start + place))


class _Resident(qd.lang.any_array.AnyArray):  # type: ignore[name-defined]
    """A `Buffer`, as a kernel sees it. This lets formulas read it too."""

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        return held(qd.lang.impl.subscript(None, self, *indices))


class ArgumentBuffer:
    """Arguments, sorted into a head of numbers, the arrays that follow it, and buffers."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.head: list[int] = []
        self.arrays: list[Array] = []
        self.buffers: list[Any] = []
        self.layout = self._add(arguments)

    @property
    def words(self) -> Array:
        return np.concatenate([np.array(self.head, np.int32), *self.arrays, _END])

    def _add(self, thing: Any) -> Any:
        if thing is None or isinstance(thing, Fixed):
            return "fixed", thing and thing.value
        if isinstance(thing, tuple):
            return type(thing), tuple(map(self._add, thing))
        if isinstance(thing, Buffer):
            self.buffers.append(thing.array)
            return "buffer", len(self.buffers) - 1
        numbers = np.asarray(thing)
        kind = "float" if numbers.dtype.kind == "f" else "int"
        words = numbers.astype(kind + "32", copy=False).ravel().view(np.int32)
        if numbers.ndim:
            self.head += sum(map(len, self.arrays)), *numbers.shape
            self.arrays.append(words)
        else:
            self.head.append(words.item())
        return kind, numbers.ndim


def unpacked(layout: Any, head: int, words: Any, buffers: tuple[Any, ...]) -> Any:
    """The arguments as a kernel sees them. `head` is the length of the buffer's."""
    places: Iterator[int] = iter(range(head))

    def word(kind: str, place: Any) -> Value:
        """It is not `held`, but read at each use: all of them at once would fill the registers."""
        bits = qd.lang.impl.subscript(None, words, place)
        return Value(qd.bit_cast(bits, qd.f32) if kind == "float" else bits)

    def part(kind: Any, detail: Any) -> Any:
        if isinstance(kind, type):
            parts = tuple(part(*inner) for inner in detail)
            return parts if kind is tuple else Record(TRACER, kind, parts)
        if kind in ("fixed", "buffer"):
            return detail if kind == "fixed" else _Resident(buffers[detail].ptr)
        if detail == 0:
            return word(kind, next(places))
        start, *shape = (word("int", next(places)) for _ in range(detail + 1))
        return _View(functools.partial(word, kind), start + head, tuple(shape))

    return part(*layout)
