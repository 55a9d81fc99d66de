"""Calling functions in a process of their own: one that may crash, or needs another core.

`multiprocessing` will not do: it runs the user's script again, and Dask's workers may not use it.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

_SERVER = """
import os, pickle, sys
answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
sys.path[:] = sys.argv[2:]
__import__(sys.argv[1])
answer = None, None
while True:
    pickle.dump(answer, answers, 5)
    answers.flush()
    function, arguments = pickle.load(sys.stdin.buffer)
    try:
        answer = function(*arguments), None
    except Exception as error:
        answer = None, str(error)
"""
_LOST = (EOFError, OSError, pickle.UnpicklingError)


class IsolatedError(ValueError):
    """The function raised an error, or brought its process down."""


class Isolated:
    """One process, which starts when it is first needed, imports `module`, and ends with ours."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._forget()
        atexit.register(self.stop)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._forget)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _forget(self) -> None:
        self._process: Any = None
        self._ready, self._lock = False, threading.RLock()

    def start(self) -> None:
        """It does not wait, so the caller's own imports overlap with the process's."""
        with self._lock:
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-c", _SERVER, self._module, *map(str, sys.path)],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,  # Ctrl-C is ours to handle.
                )

    def stop(self) -> None:
        """It does not wait for a call on another thread, which fails."""
        process, self._process, self._ready = self._process, None, False
        if process is not None:
            process.kill()
            with suppress(OSError), process:
                pass

    def _exchange(self, request: object) -> tuple[Any, str | None]:
        self.start()
        process = self._process
        if not self._ready:
            try:
                pickle.load(process.stdout)
            except _LOST:
                raise OSError(f"{sys.executable} could not import {self._module}") from None
            self._ready = True
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except _LOST:
            raise (ChildProcessError if self._process else IsolatedError)(
                "it was stopped"
            ) from None

    def call[Result](self, function: Callable[..., Result], *arguments: object) -> Result:
        with self._lock:
            # An earlier call may have spoilt the process's memory, so a crash gets one more try.
            for _ in range(1 + self._ready):
                try:
                    result, problem = self._exchange((function, arguments))
                except BaseException as error:
                    self.stop()
                    if not isinstance(error, ChildProcessError):
                        raise
                else:
                    if problem is not None:
                        raise IsolatedError(problem)
                    return result
        raise IsolatedError("it crashed the process")
