"""A guard against Mesa's software Vulkan, which silently cuts loops short.

Once a thread has made about 65,535 turns in all its loops, each later loop makes just one. On such
a device a thread gets one item, and ends with a loop of two turns that shows whether it got there.
"""

from functools import cache
from typing import Any

from metaballs.gpu.binder import func
from metaballs.gpu.values import AnyArray, qd

BATCH = 2**17
"""The most items that quadrants gives a Vulkan thread each."""

_LIMIT = 2**16


@func
def _note_unless(turns: int, cut: Any) -> None:
    made = 0
    for turn in range(turns):
        made ^= 1 << (turn & 31)  # A plain count would be worked out with no loop.
    if made != 3:
        cut[0] = 1


@func
def note_if_cut(cut: Any) -> None:
    _note_unless(2 + cut[1], cut)


@qd.kernel
def _probe(turns: int, cut: AnyArray):  # type: ignore[no-untyped-def]
    for _ in range(1):
        _note_unless(turns, cut)


@cache
def flag() -> Any:
    """Whether a loop was cut, and a zero that the compiler cannot see."""
    return qd.ndarray(qd.i32, (2,))


def _was_cut() -> bool:
    if cut := bool(flag().to_numpy()[0]):
        flag().fill(0)
    return cut


@cache
def are_limited() -> bool:
    _probe(_LIMIT + 2, flag())
    return _was_cut()


def require_uncut() -> None:
    if _was_cut():
        raise ValueError(
            f"this Vulkan driver stops after {_LIMIT:,} steps for a pixel, and the picture needs"
            " more; use the device 'cpu', or a graphics card"
        )
