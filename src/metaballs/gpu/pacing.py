"""Splitting a kernel's items into launches that stay well under a display driver's watchdog.

Windows and X reset a card that spends two seconds on one launch, and what an item costs is not
known beforehand. So the items are dealt into phases, each a sample of the whole picture. The first
launch takes one phase, and the time of each says how many the next may take.
"""

from collections.abc import Callable, Iterator
from time import perf_counter

GROUP = 128
"""Items in a row that run side by side."""
PHASE = 128 * GROUP
"""Items in a phase."""

_SECONDS = 0.2
"""What a launch aims for."""
_GROWTH = 32
"""A small sample may miss a costly spot, so a launch is at most this many times the last."""


def phases_for(count: int) -> int:
    return (count + PHASE - 1) // PHASE


def item_of(thread: int, count: int, first: int, taken: int) -> int:
    """For a launch of `taken` phases from `first` on. It may be `count` or more.

    A phase has one group from each of 128 stretches of the items. Its place differs from stretch
    to stretch, or it could be a single column of the picture.
    """
    phases, group = phases_for(count), thread // GROUP
    stretch, phase = group // taken, first + group % taken
    scatter = stretch * 40503 % 65521
    return (stretch * phases + (phase + scatter) % phases) * GROUP + thread % GROUP


def paced(phases: int, most: int, wait: Callable[[], None]) -> Iterator[tuple[int, int]]:
    """Each launch's first phase, and how many it takes. `wait` lets the device finish."""
    first, taken = 0, 1
    while first < phases:
        start = perf_counter()
        yield first, taken
        if (first := first + taken) < phases:
            wait()
            growth = _SECONDS / max(perf_counter() - start, _SECONDS / _GROWTH)
            taken = max(min(round(taken * growth), most, phases - first), 1)
