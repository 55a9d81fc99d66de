"""A progress bar for long work, which stays out of sight for short work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 0.5
"""Seconds before a bar appears."""

type Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(label: str, done: int, total: int | None) -> None:
    """Tell the bar, if there is one, how far this stage is. No total is a long, unknown wait."""
    if listener := _listener.get():
        listener(label, done, total)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the reports made inside to this function, or to nobody."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


class _Bar:
    def __init__(self) -> None:
        self.due = time.monotonic() + PATIENCE
        self.display: Progress | None = None
        self.label = ""

    def update(self, label: str, done: int, total: int | None) -> None:
        if self.display is None:
            if total is not None and time.monotonic() < self.due:
                return
            if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
                return
            from rich.console import Console
            from rich.progress import Progress

            console = Console(stderr=True)
            # In a notebook without widgets, rich would show a warning in place of the bar.
            hidden = not (find_spec("ipywidgets") if console.is_jupyter else console.is_terminal)
            self.display = Progress(console=console, transient=True, disable=hidden)
            self.display.start()
        if label != self.label:
            for task in self.display.task_ids:
                self.display.remove_task(task)
            self.label, self.task = label, self.display.add_task(label, total=total)
        self.display.update(self.task, completed=done, total=total)


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show how the work inside is getting on, in a terminal or a notebook."""
    if _listener.get():
        yield
        return
    bar = _Bar()
    try:
        with listening(bar.update):
            yield
    finally:
        if bar.display and not bar.display.disable:
            bar.display.stop()
