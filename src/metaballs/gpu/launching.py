"""Kernel launch: running a function once for each of many items on the GPU."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaballs.gpu import loop_guard
from metaballs.gpu.arguments import ArgumentBuffer, unpacked
from metaballs.gpu.binder import bound, func
from metaballs.gpu.buffers import scratch
from metaballs.gpu.devices import on_thread
from metaballs.gpu.pacing import GROUP, PHASE, item_of, paced, phases_for
from metaballs.gpu.values import AnyArray, qd

_SLOTS = 6
_Constant: Any = qd.template()


@dataclass(frozen=True)
class _Job:
    """All that a kernel is compiled for."""

    body: Callable[..., None]
    layout: Any
    head: int

    def run(self, item: Any, words: Any, *buffers: Any) -> None:
        self.body(item, *unpacked(self.layout, self.head, words, buffers))

    run._is_wrapped_kernel = True  # type: ignore[attr-defined]


_jobs: list[Callable[..., None]] = []
_item_of = bound(item_of)


@qd.kernel
def _each(  # type: ignore[no-untyped-def]
    job: _Constant,
    watched: _Constant,
    count: int,
    first: int,
    taken: int,
    words: AnyArray,
    cut: AnyArray,
    a: AnyArray,
    b: AnyArray,
    c: AnyArray,
    d: AnyArray,
    e: AnyArray,
    f: AnyArray,
):
    qd.loop_config(block_dim=GROUP)
    for thread in range(taken * PHASE):
        item = _item_of(thread, count, first, taken)
        if item < count:
            _jobs[job](item, words, a, b, c, d, e, f)
        if qd.static(watched):
            loop_guard.note_if_cut(cut)


@functools.cache
def _number_of(job: _Job) -> int:
    _jobs.append(job.run)
    return len(_jobs) - 1


def _launch(body: Callable[..., None], count: int, arguments: tuple[Any, ...]) -> None:
    packed = ArgumentBuffer(arguments)
    if len(packed.buffers) > _SLOTS:
        raise TypeError(f"a kernel takes at most {_SLOTS} buffers, not {len(packed.buffers)}")
    words = packed.words
    room = max(1 << len(words).bit_length(), 2**16)
    uploaded = scratch(("arguments", room), (room,), np.int32)
    uploaded.write(words)  # A kernel would read a NumPy array over the bus, on some devices.
    job = _number_of(_Job(body, packed.layout, len(packed.head)))
    buffers = *packed.buffers, *_spares()[len(packed.buffers) :]
    watched, cut = loop_guard.are_limited(), loop_guard.flag()
    phases = phases_for(count)
    for first, taken in paced(phases, loop_guard.BATCH // PHASE if watched else phases, qd.sync):
        _each(job, watched, count, first, taken, uploaded.array, cut, *buffers)
    if watched:
        loop_guard.require_uncut()


@functools.cache
def _spares() -> list[Any]:
    return [qd.ndarray(qd.i32, (1,)) for _ in range(_SLOTS)]


def kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Make `function(item, ...)` a `func` that Python calls as `function(count, ...)`."""
    body = func(function)
    return lambda count, *arguments: on_thread(_launch, body, count, arguments)
