"""Running a function once for each of many items on the GPU.

A kernel takes what the CPU's kernels take: numbers, arrays, None, and tuples of those, named or
not. All of it travels in one buffer of 32-bit words, so only a change of kind compiles anew.
A `Buffer` stays on the device between kernels, and is all that they can write to.
"""

import functools
import math
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.gpu import turns
from metaballs.gpu.binder import Record, func
from metaballs.gpu.devices import discard, on_thread
from metaballs.gpu.values import Value, held, qd

GROUP = 128
"""Items that run side by side."""

_SLOTS = 6
_LARGEST = 2**29
"""Offsets in bytes are int32."""
_END = np.zeros(1, np.int32)
_Array: Any = qd.types.ndarray()
_Constant: Any = qd.template()


@qd.kernel
def _copy(source: _Array, target: _Array):  # type: ignore[no-untyped-def]
    for place in qd.grouped(source):
        target[place] = source[place]


@dataclass(frozen=True)
class Fixed:
    """An argument that the kernel is compiled for. It gets the value itself."""

    value: Any


class Buffer:
    """An int32 or float32 array on the device, of zeros at first. Kernels index it as usual."""

    def __init__(self, shape: tuple[int, ...], dtype: Any = np.float32) -> None:
        if math.prod(shape) > _LARGEST:
            raise ValueError(
                f"an array of {shape} is more than the {_LARGEST:,} numbers that a GPU can address;"
                " use a smaller size, or the device 'cpu'"
            )
        self.shape, self.dtype = shape, np.float32 if dtype == np.float32 else np.int32
        self._held = [on_thread(qd.ndarray, qd.f32 if dtype == np.float32 else qd.i32, shape)]
        weakref.finalize(self, discard, self._held).atexit = False

    @property
    def array(self) -> Any:
        return self._held[0]

    def write(self, values: Array) -> None:
        on_thread(self.array.from_numpy, values)

    def read(self, out: Array | None = None) -> Array:
        """`out` is contiguous, and of the same shape and type."""
        out = np.empty(self.shape, self.dtype) if out is None else out
        on_thread(lambda: (_copy(self.array, out), qd.sync()))
        return out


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


class _Parcel:
    """Arguments, sorted into a head of numbers, the arrays that follow it, and buffers."""

    def __init__(self, arguments: tuple[Any, ...]) -> None:
        self.head: list[int] = []
        self.arrays: list[Array] = []
        self.buffers: list[Any] = []
        self.layout = self._add(arguments)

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


@dataclass(frozen=True)
class _Job:
    """All that a kernel is compiled for."""

    body: Callable[..., None]
    layout: Any
    head: int

    def run(self, item: Any, words: Any, *buffers: Any) -> None:
        def word(kind: str, place: Any) -> Any:
            bits = qd.lang.impl.subscript(None, words, place)
            return qd.bit_cast(bits, qd.f32) if kind == "float" else bits

        def unpacked(layout: Any, places: Iterator[int]) -> Any:
            kind, detail = layout
            if isinstance(kind, type):
                parts = tuple(unpacked(part, places) for part in detail)
                return parts if kind is tuple else Record(kind, parts)
            if kind in ("fixed", "buffer"):
                return detail if kind == "fixed" else _Resident(buffers[detail].ptr)
            if detail == 0:
                return Value(word(kind, next(places)))
            start, *shape = (Value(word("int", next(places))) for _ in range(detail + 1))
            return _View(functools.partial(word, kind), start + self.head, tuple(shape))

        self.body(item, *unpacked(self.layout, iter(range(self.head))))

    run._is_wrapped_kernel = True  # type: ignore[attr-defined]


_jobs: list[Callable[..., None]] = []


@qd.kernel
def _each(  # type: ignore[no-untyped-def]
    job: _Constant,
    watched: _Constant,
    start: int,
    stop: int,
    words: _Array,
    cut: _Array,
    a: _Array,
    b: _Array,
    c: _Array,
    d: _Array,
    e: _Array,
    f: _Array,
):
    qd.loop_config(block_dim=GROUP)
    for item in range(start, stop):
        _jobs[job](item, words, a, b, c, d, e, f)
        if qd.static(watched):
            turns.note_if_cut(cut)


@functools.cache
def _number_of(job: _Job) -> int:
    _jobs.append(job.run)
    return len(_jobs) - 1


_kept: dict[object, Buffer] = {}


def scratch(name: object, shape: tuple[int, ...], dtype: Any = np.float32) -> Buffer:
    """A buffer that is kept from frame to frame. Fill and read it within one `on_thread`."""
    if name not in _kept or (_kept[name].shape, _kept[name].dtype) != (shape, dtype):
        _kept[name] = Buffer(shape, dtype)
    return _kept[name]


def _launch(body: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    parcel = _Parcel(arguments)
    if len(parcel.buffers) > _SLOTS:
        raise TypeError(f"a kernel takes at most {_SLOTS} buffers, not {len(parcel.buffers)}")
    packed = np.concatenate([np.array([*parcel.head], np.int32), *parcel.arrays, _END])
    room = max(1 << len(packed).bit_length(), 2**16)
    words = scratch(("arguments", room), (room,), np.int32)
    _copy(packed, words.array)  # A kernel would read a NumPy array over the bus, on some devices.
    job = _number_of(_Job(body, parcel.layout, len(parcel.head)))
    buffers = *parcel.buffers, *_spares()[len(parcel.buffers) :]
    watched, cut = turns.are_limited(), turns.flag()
    batch = turns.BATCH if watched else max(count, 1)
    for start in range(0, count, batch):
        _each(job, watched, start, min(start + batch, count), words.array, cut, *buffers)
    if watched:
        turns.require_uncut()


@functools.cache
def _spares() -> list[Any]:
    return [qd.ndarray(qd.i32, (1,)) for _ in range(_SLOTS)]


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Make `function(item, ...)` a `func` that Python calls as `function(count, ...)`."""
    body = func(function)
    return lambda count, *arguments: on_thread(_launch, body, count, arguments)


def wait() -> None:
    """Until the device has finished. `Buffer.read` does so by itself."""
    on_thread(qd.sync)
