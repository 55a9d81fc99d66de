"""When and where Numba compiles: apart from Ctrl-C, from a fork and from the interpreter's exit.

An interrupt that lands inside Numba can be swallowed, or leave it half set up for good. So it
works on a thread of its own, which the caller may stop waiting for.
"""

import atexit
import gc
import os
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any

from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from metaballs.compute.cache import Export, name_of
from metaballs.progress import report

_LOADING = 0.25
"""In seconds. A wait longer than this is not a read from the cache."""


expected = ""
"""The kind of job that the program began last, or nothing if it has no forecast."""


def expect(job: str) -> None:
    """Name the job that is beginning, so that its kernels can be compiled side by side."""
    global expected
    expected = job


@contextmanager
def _without_collecting() -> Iterator[None]:
    """Searching Numba's many objects for cycles would take a fifth of its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # This makes them old, so they await a full collection.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


class Kernel(CPUDispatcher):
    def compile(self, sig: Any) -> Any:
        if global_compiler_lock.is_locked():  # By this thread: one kernel calls another.
            return super().compile(tuple(map(types.unliteral, sig)))
        outcome: Future[Any] = Future()
        threading.Thread(target=self._compile, args=(sig, outcome), daemon=True).start()
        while not wait([outcome], _LOADING).done:
            report("Compiling, this once", 0, None)
        return outcome.result()

    def add_overload(self, cres: Any) -> None:
        super().add_overload(cres)
        cres.library.export = Export(cres.fndesc.mangled_name, name_of(self), cres.signature.args)

    def _compile(self, sig: Any, outcome: Future[Any]) -> None:
        with global_compiler_lock:
            try:
                with _without_collecting():
                    if expected and self._lacks(sig):
                        self._share_the_work(sig)
                    compiled = super().compile(sig)
                outcome.set_result(compiled)
            except BaseException as error:
                outcome.set_exception(error)

    def _lacks(self, sig: Any) -> bool:
        return self._cache.lacks(sig, self.targetctx.codegen())

    def _share_the_work(self, sig: Any) -> None:
        from metaballs.compute.forecasts import forecast
        from metaballs.compute.helpers import helpers, spare_cores

        if spare_cores():
            coming = {
                (name_of(kernel.py_func), kinds): seconds
                for kernel, kinds, seconds in forecast(expected, sig)
                if kernel._lacks(kinds)
            }
            helpers.share((name_of(self.py_func), sig), coming)


class _Halt(event.Listener):
    def on_start(self, _: Any) -> None:
        raise SystemExit

    def on_end(self, _: Any) -> None:
        pass


@atexit.register
def _halt() -> None:
    """Stop an abandoned compile at its next pass, before LLVM is pulled down under it."""
    with event.install_listener("numba:run_pass", _Halt()), global_compiler_lock:
        pass


if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a compile would wait for ever for this lock.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
