"""All cores, through serial kernels that release the GIL.

Unlike Numba's `prange` this costs no compile time, takes calls from many threads at once and
survives a fork. The caller works too, so a job never waits for a thread to come free.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from metaballs.progress import report

Result = TypeVar("Result")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def set_threads(count: int | None = None) -> None:
    """Use this many threads from now on. No result depends on it.

    Left out, it is `METABALLS_THREADS` from the environment, or else every core.
    """
    global _threads
    wanted = os.environ.get("METABALLS_THREADS") or _cores() if count is None else count
    if not str(wanted).isdecimal() or int(wanted) < 1:
        raise ValueError(f"the count of threads must be a whole number from 1 up, not {wanted!r}")
    _threads = int(wanted)


def thread_count() -> int:
    return _threads


class _Job(Generic[Result]):
    """Numbered pieces of work, which any thread may take."""

    def __init__(self, work: Callable[[int], Result], pieces: int) -> None:
        self.work = work
        self.results: list[Any] = [None] * pieces
        self.waiting = iter(range(pieces))
        self.helping: list[threading.Lock] = []
        self.errors: list[BaseException] = []

    def take_pieces(self, label: str | None = None) -> None:
        try:
            for piece in self.waiting:
                self.results[piece] = self.work(piece)
                if label:
                    report(label, piece + 1, len(self.results))
        except BaseException as error:
            self.errors.append(error)
            for _ in self.waiting:
                pass

    def help(self) -> None:
        with (busy := threading.Lock()):
            self.helping.append(busy)
            self.take_pieces()

    def finish(self) -> list[Result]:
        """Wait for the helpers that began. One that begins later finds nothing to take."""
        for busy in self.helping:
            busy.acquire()
        if self.errors:
            raise self.errors[0]
        return self.results


class _Pool:
    """`ThreadPoolExecutor`'s futures would cost as much as drawing a small picture."""

    def __init__(self) -> None:
        self.jobs: SimpleQueue[_Job[Any]] = SimpleQueue()
        self.size = 0

    def invite(self, job: _Job[Any], helpers: int) -> None:
        while self.size < helpers:
            self.size += 1
            threading.Thread(target=self._serve, name="metaballs", daemon=True).start()
        for _ in range(helpers):
            self.jobs.put(job)

    def _serve(self) -> None:
        while True:
            self.jobs.get().help()


def spread(
    work: Callable[[int, int], Result], count: int, grain: int, label: str | None = None
) -> list[Result]:
    """`work(start, stop)` for each run of `grain` in `range(count)`, on all threads.

    The results come in order. With a label, the job shows in the progress bar.
    """
    if count <= grain:
        return [work(0, count)]
    pieces = -(-count // grain)
    job = _Job(lambda piece: work(piece * grain, min((piece + 1) * grain, count)), pieces)
    _pool.invite(job, min(_threads, pieces) - 1)
    job.take_pieces(label)
    return job.finish()


def share(count: int, least: int) -> int:
    """A grain that gives each thread several runs to even out the load, none under `least`."""
    return max(least, -(-count // (8 * _threads)), 1)


def _new_pool() -> None:
    global _pool
    _pool = _Pool()


_pool: _Pool
_threads: int
_new_pool()
set_threads()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_pool)
