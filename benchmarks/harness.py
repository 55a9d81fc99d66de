"""Timing, and the rows that a benchmark's `run()` yields."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple


class Row(NamedTuple):
    job: str
    ours: str
    beside: str
    result: str
    target: str
    met: bool

    @property
    def figures(self) -> str:
        """As the manual has it, with no target."""
        return f"| {' | '.join(self[:4])} |"

    def __str__(self) -> str:
        return f"{self.figures} {self.target}{'' if self.met else ', **missed**'} |"


def in_turn(*jobs: Callable[[], object], budget: float = 1.0) -> list[float]:
    """For each, the median of at least three runs, and as many as fit the budget.

    After a run to warm up they take turns, so that a slow spell of the machine slows them all.
    """
    for job in jobs:
        job()
    times: list[list[float]] = [[] for _ in jobs]
    while any(len(own) < 3 or sum(own) < budget for own in times):
        for job, own in zip(jobs, times, strict=True):
            end = time.perf_counter() + budget / 5
            while (start := time.perf_counter()) < end:
                job()
                own.append(time.perf_counter() - start)
    return [*map(statistics.median, times)]


def seconds(job: Callable[[], object], budget: float = 1.0) -> float:
    return in_turn(job, budget=budget)[0]


def shown(time: float) -> str:
    return f"{time:.3g} s" if time >= 0.9995 else f"{time * 1000:.3g} ms"


def faster(job: str, ours: float, peer: str, theirs: float, target: float) -> Row:
    """A row whose target is to be so many times faster than the peer."""
    ratio = theirs / ours
    result = f"{ratio:.3g}x faster" if ratio < 999.5 else f"{ratio:,.0f}x faster"
    result = result if ratio >= 1 else f"{1 / ratio:.3g}x slower"
    return Row(
        job, shown(ours), f"{peer}: {shown(theirs)}", result, f"{target:g}x", ratio >= target
    )


def within(job: str, ours: float, peer: str, theirs: float, limit: float | None = None) -> Row:
    """A row whose target, if it has one, is to take at most so many times the other's time."""
    ratio, beside = ours / theirs, f"{peer}: {shown(theirs)}"
    target, met = ("", True) if limit is None else (f"at most {limit:g}x", ratio <= limit)
    return Row(job, shown(ours), beside, f"{ratio:.3g}x its time", target, met)


def under(job: str, ours: float, limit: float) -> Row:
    return Row(job, shown(ours), "", "", shown(limit), ours <= limit)


def not_run(job: str, why: str) -> Row:
    return Row(job, "not run", why, "", "", True)


def peak_bytes(setup: str, job: str) -> int:
    """How far a job raises a new process's memory above what its set-up left. Linux only."""
    script = f"""
def status(key): return int(open('/proc/self/status').read().split(key)[1].split()[0]) * 1024
{setup}
open('/proc/self/clear_refs', 'w').write('5')
before = status('VmRSS:')
{job}
print(status('VmHWM:') - before)"""
    return int(subprocess.check_output([sys.executable, "-c", script]))
