"""Compiling on all cores: helper processes fill the cache with the kernels that a job will need.

They start only when a kernel is missing from the cache, and end when their queue is empty. They
take the longest first. The program compiles each as it needs it, and the shortest while it waits.
"""

import os
import sys
import threading
from bisect import insort
from concurrent.futures import Future, wait
from contextlib import suppress
from operator import itemgetter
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
        self._queue: list[tuple[float, Order]] = []
        self._feeders: dict[int, threading.Thread] = {}

    def share(self, wanted: Order, coming: dict[Order, float]) -> None:
        """Return once the program may load or compile what it wants. Each order has its seconds."""
        outcome = self._orders.setdefault(wanted, Future())
        outcome.cancel()  # Unless a helper has begun it.
        for order, seconds in coming.items():
            if order not in self._orders:
                self._orders[order] = Future()
                insort(self._queue, (seconds, order), key=itemgetter(0))
        self._fill_seats()
        with suppress(IndexError):
            while not outcome.done():
                if self._orders[order := self._queue.pop(0)[1]].cancel():
                    with suppress(Exception):
                        _compile(*order)
        if not outcome.cancelled():
            wait([outcome])

    def _fill_seats(self) -> None:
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
                outcome = self._orders[order := self._queue.pop()[1]]
                if outcome.set_running_or_notify_cancel():
                    try:
                        helper.call(_compile, *order)
                    finally:
                        outcome.set_result(None)


helpers = Helpers()
