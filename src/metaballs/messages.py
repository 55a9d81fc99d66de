"""Telling the user things. The command's help imports this, so it imports nothing heavy."""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 ball" or "1,200 balls"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def rounded_up(number: float) -> float:
    """To one significant figure, for a setting that a message suggests."""
    unit = 10.0 ** math.floor(math.log10(number))
    return math.ceil(number / unit) * unit


def say(message: str) -> None:
    """A note goes to stderr, which leaves stdout to results, unless a caller is collecting it."""
    if (notes := _notes.get()) is None:
        print(message, file=sys.stderr)
    else:
        notes.append(message)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """What is said inside goes to this list, for the caller to pass on or to drop."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)
