"""Compiling on all cores: helper processes fill the cache with the kernels that a job will need.

They start only when a kernel is missing from the cache, and end when their queue is empty. They
work from the job's last kernel back, while the program works from its first one on.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from filelock import FileLock

from metaballs.compute.cache import require_writable
from metaballs.compute.forecasts import Signature
from metaballs.compute.isolation import Isolated
from metaballs.compute.threads import thread_count

type Order = tuple[str, Signature]
"""A kernel's name, and the types to compile it for."""

_MOST = 7
"""With more, the longest kernel would take longer than all the rest."""


def _compile(name: str, signature: Signature) -> None:
    resolve_name(name).compile(signature)


def spare_cores() -> int:
    """None in a frozen game, or in a program that embeds Python: a helper would be a copy of it."""
    is_python = Path(sys.executable or "").name.lower().startswith("python")
    return min(thread_count() - 1, _MOST) * is_python


class Helpers:
    def __init__(self) -> None:
        self._forget()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def _forget(self) -> None:
        self._orders: dict[Order, Future[Any]] = {}
        self._queue: deque[Order] = deque()
        self._feeders: dict[int, threading.Thread] = {}

    def claim(self, order: Order) -> None:
        """Keep the helpers from starting on this, or wait if one has."""
        if not (outcome := self._orders.setdefault(order, Future())).cancel():
            wait([outcome])

    def give(self, orders: Iterable[Order]) -> None:
        for order in orders:
            if order not in self._orders:
                self._orders[order] = Future()
                self._queue.append(order)
        for seat in range(min(spare_cores(), len(self._queue))):
            if seat not in self._feeders or not self._feeders[seat].is_alive():
                self._feeders[seat] = threading.Thread(target=self._feed, args=[seat], daemon=True)
                self._feeders[seat].start()

    def _feed(self, seat: int) -> None:
        """After a helper's failure, the program meets the error itself or never needs to.

        All processes share the seats, or a hundred workers would each start helpers of their own.
        """
        with (
            suppress(Exception),
            FileLock(require_writable().with_name(f"helper-{seat}.lock"), blocking=False),
            Isolated(__name__) as helper,
        ):
            helper.call(int)  # Nobody should wait for an order while its helper starts.
            while self._queue:
                outcome = self._orders[order := self._queue.pop()]
                if outcome.set_running_or_notify_cancel():
                    try:
                        helper.call(_compile, *order)
                    finally:
                        outcome.set_result(None)


helpers = Helpers()
