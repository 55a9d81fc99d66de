"""A parallel for loop and an ordered parallel map, over serial kernels that release the GIL.

Unlike Numba's `prange` this costs no compile time, takes calls from many threads at once and
survives a fork. The caller works too, so a job never waits for a thread to come free.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any

from metaballs.memory import group_limits
from metaballs.progress import report

type Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

_GRACE = 0.1
"""How many seconds an interrupted job waits for its helpers, which may be waiting for a compile."""


def _cores() -> int:
    """Those that this process may run on, or fewer where its container has a quota."""
    quotas = group_limits("cpu", ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"])
    allowed = [math.ceil(int(quota) / int(period)) for quota, period in quotas]
    return min([os.process_cpu_count() or 1, *allowed])


def set_threads(count: int | None = None) -> None:
    """Use this many threads from now on. No result depends on it.

    Left out, it is `METABALLS_THREADS` from the environment, or else every core.
    """
    global _threads
    wanted = os.environ.get("METABALLS_THREADS") or _cores() if count is None else count
    if not str(wanted).isdecimal() or int(wanted) < 1:
        name = "METABALLS_THREADS" if count is None else "the count of threads"
        raise ValueError(f"{name} must be a whole number from 1 up, not {wanted!r}")
    _threads = int(wanted)


def thread_count() -> int:
    return _threads


class _Job[Result]:
    """Numbered pieces of work, which any thread may take."""

    def __init__(self, work: Callable[[int], Result], pieces: int) -> None:
        self.work = work
        self.results: list[Any] = [None] * pieces
        self.waiting = iter(range(pieces))
        self.helping: list[threading.Lock] = []
        self.errors: list[BaseException] = []

    def lead(self, helpers: int, label: str | None) -> list[Result]:
        try:
            _pool.invite(self, helpers)
            self._take_pieces(label)
            # A helper that begins later than this finds nothing to take.
            for busy in self.helping:
                with busy:
                    pass
        except BaseException as interrupt:
            self._fail(interrupt)
            deadline = time.monotonic() + _GRACE
            for busy in self.helping:
                busy.acquire(timeout=max(deadline - time.monotonic(), 0))
            raise
        if self.errors:
            raise self.errors[0]
        return self.results

    def help(self) -> None:
        with (busy := threading.Lock()):
            self.helping.append(busy)
            try:
                self._take_pieces()
            except BaseException as error:
                self._fail(error)

    def _take_pieces(self, label: str | None = None) -> None:
        try:
            for piece in self.waiting:
                self.results[piece] = self.work(piece)
                if label:
                    report(label, piece + 1, len(self.results))
        except Exception as error:
            self._fail(error)

    def _fail(self, error: BaseException) -> None:
        self.errors.append(error)
        for _ in self.waiting:
            pass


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


def parallel_for[Result](
    work: Callable[[int, int], Result], count: int, grain: int, label: str | None = None
) -> list[Result]:
    """`work(start, stop)` for each run of `grain` in `range(count)`, on all threads.

    The results come in order. With a label, the job shows in the progress bar.
    """
    if count <= grain:
        return [work(0, count)]
    pieces = -(-count // grain)
    job = _Job(lambda piece: work(piece * grain, min((piece + 1) * grain, count)), pieces)
    return job.lead(min(_threads, pieces) - 1, label)


def concurrently(*jobs: Callable[[], Any]) -> list[Any]:
    """The results of jobs that are each partly serial."""
    return parallel_for(lambda job, _: jobs[job](), len(jobs), 1)


def grain_size(count: int, least: int) -> int:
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


@contextmanager
def ordered_map() -> Iterator[Mapper]:
    """A `map` that keeps order, and holds only enough items to keep the threads busy."""
    pool = ThreadPoolExecutor(threads := _threads, "metaballs")

    def in_order(work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        pending: deque[Future[Any]] = deque()
        try:
            for item in items:
                pending.append(pool.submit(work, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BaseException:
            # The caller will clear up its drafts, so nothing may still be writing one.
            pool.shutdown(cancel_futures=True)
            raise

    with pool:
        yield in_order
