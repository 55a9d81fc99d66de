"""Frames worked on by all threads while the next are still being drawn."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from metaballs.files.animations.frames import Mapper


@contextmanager
def pipeline(threads: int) -> Iterator[Mapper]:
    """A `map` that keeps order, and holds only enough items to keep the threads busy."""
    pool = ThreadPoolExecutor(threads, "metaballs")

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
