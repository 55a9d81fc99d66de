"""What one frame of a step costs."""

import statistics
import time
import tracemalloc
from typing import NamedTuple

from metaballs.classic.steps import Step
from metaballs.messages import counted

_BUDGET = 0.15
"""Seconds of timing for each step, beyond its three runs."""


class Measured(NamedTuple):
    ladder: str
    step: Step
    seconds: float
    """The median for a frame, without compiling or making tables."""
    memory: int
    """The most bytes that its tables, buffers and frame take at once."""

    @property
    def error(self) -> float:
        return self.step.error

    @property
    def cells(self) -> tuple[str, str, str, str]:
        """Name, time, memory and error, as text."""
        name, visited = self.step.name, self.step.visited
        if visited is not None and visited < 1:
            name += f" ({visited:.1%} of cells)"
        if self.step.clocks:
            name += f" ({counted(self.step.clocks, 'clock')} a pixel)"
        memory = f"{_rounded(self.memory / 1e6)} MB"
        return name, f"{_rounded(1000 * self.seconds)} ms", memory, f"{self.error:.3%}"


def _rounded(number: float) -> str:
    digits = 0 if number >= 99.95 else 1 if number >= 9.995 else 2 if number >= 0.1 else 3
    return f"{number:,.{digits}f}"


def _seconds(step: Step) -> float:
    draw, places = step.prepare(), step.motion.places
    draw(places)
    times: list[float] = []
    while len(times) < 3 or sum(times) < _BUDGET:
        start = time.perf_counter()
        draw(places)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _memory(step: Step) -> int:
    """No kernel allocates, so Python's own tracing sees everything."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        step.prepare()(step.motion.places)
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()


def measure(ladder: str, step: Step) -> Measured:
    return Measured(ladder, step, _seconds(step), _memory(step))
