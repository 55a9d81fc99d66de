"""Ending the process on Ctrl-C or `kill`: promptly, quietly, and with nothing left behind.

Python acts on a signal only between two steps of the main thread, and then waits for the others.
One step can take many seconds, so a watcher ends the process if it has not unwound in time.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from metaballs.io.output import discard_drafts

_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_UNWINDING = 0.3
"""In seconds."""
_SHOW_CURSOR = b"\x1b[?25h\n"


@contextmanager
def stoppable() -> Iterator[None]:
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # A second would break into the clearing up.
            raise KeyboardInterrupt

    watched, alarm = socket.socketpair()
    alarm.setblocking(False)
    signal.set_wakeup_fd(alarm.detach())
    threading.Thread(target=_watch, args=[watched], daemon=True).start()
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As it is under `nohup`.
            signal.signal(number, interrupt)
    try:
        yield
    finally:
        # Whatever a library has turned the interrupt into, the user needs no word of it.
        if received:
            _clear_up()
            # A shell leaves its loop only for a command that died of the signal.
            signal.signal(received[0], signal.SIG_DFL)
            signal.raise_signal(received[0])


def _watch(watched: socket.socket) -> NoReturn:
    while (number := watched.recv(1)[0]) not in _SIGNALS:
        pass
    time.sleep(_UNWINDING)
    try:
        _clear_up()
        if sys.stderr.isatty():  # The progress bar hides it.
            os.write(sys.stderr.fileno(), _SHOW_CURSOR)
    finally:
        os._exit(128 + number)


def _clear_up() -> None:
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    discard_drafts()
