"""Lists of balls on the GPU, and the one loop that adds a list up.

The CPU walks the tree of unions once for each list, and notes its steps. A script is such a list
with negative entries among the balls, each of which acts on a stack of running totals.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.unions import ADD, BALLS, DONE, LARGER, WALK, Tree, next_step, start_walk
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack
from metaballs.formulas.ops import Real, where
from metaballs.gpu.binder import func
from metaballs.gpu.parcels import Fixed
from metaballs.gpu.values import qd

_PUSH = BALLS
"""Start a new total from 0. The entry for an action is `-1 - action`."""


class Scripts(NamedTuple):
    spans: Array
    """Where each starts and stops in `entries`."""
    entries: Array
    totals: Any
    """How many running totals they need, `Fixed`."""


class Summand(Protocol):
    def term(self, ball: int) -> Any:
        """What a ball adds to the top total."""

    def followed(self, entry: int, totals: Any) -> Any:
        """The stack after a negative entry, as `follow` gives it."""


@inline
def _note(script: Array, length: int, entry: int) -> int:
    if len(script):
        script[length] = entry
    return length + 1


@kernel
def _write(tree: Tree, spans: Array, members: Array, new_spans: Array, script: Array) -> int:
    """Return the length. An empty `script` only counts."""
    length, notes = 0, stack(WALK, np.int32)
    for n in range(len(spans)):
        listed, walk, top = members[spans[n, 0] : spans[n, 1]], start_walk(notes), 0
        new_spans[n, 0] = length
        while len(listed):
            step = next_step(tree, listed, walk)
            if step.action == DONE:
                break
            for _ in range(top, step.total + (step.action != BALLS)):
                length = _note(script, length, -1 - _PUSH)
            if step.action != BALLS:
                length = _note(script, length, -1 - step.action)
            for at in range(step.start, step.stop):
                length = _note(script, length, listed[at])
            top = step.total
        new_spans[n, 1] = length
    return length


def scripted(tree: Tree | None, spans: Array, members: Array) -> Scripts:
    """From these rising lists of balls."""
    if tree is None:
        return Scripts(spans, members, Fixed(1))
    new_spans = np.empty(spans.shape, np.int64)
    script = np.empty(_write(tree, spans, members, new_spans, np.empty(0, np.int32)), np.int32)
    _write(tree, spans, members, new_spans, script)
    return Scripts(new_spans, script, Fixed(int(tree.totals)))


def follow(entry: Real, totals: tuple[Real, ...], width: int) -> tuple[Any, ...]:
    """The stack after a negative entry. A total is `width` numbers, and the top one comes first.

    The first of those numbers is the value, and in a join the rest follow its winner.
    """
    action, zeros = -1 - entry, (0.0,) * width
    padded = *totals, *zeros
    theirs, ours = padded[:width], padded[width : 2 * width]
    won = ((action == LARGER) & (theirs[0] > ours[0])) | (
        (action != LARGER) & (theirs[0] < ours[0])
    )
    merged = (
        where(action == ADD, a + b, where(won, b, a)) for a, b in zip(ours, theirs, strict=True)
    )
    popped, pushed = (*merged, *padded[2 * width :]), (*zeros, *totals)
    return tuple(where(action == _PUSH, pushed[n], popped[n]) for n in range(len(totals)))


def plus(totals: Any, term: Any) -> tuple[Real, ...]:
    """With a term added to the top total."""
    return *(a + b for a, b in zip(totals, term, strict=False)), *totals[len(term) :]


def _top(totals: Any, width: int) -> Any:
    return totals[:width]


@func
def added_up(scripts: Scripts, number: int, summand: Summand, width: int) -> Any:
    """The total of one script, where a term is `width` numbers."""
    totals = qd.Vector.zero(qd.f32, width * scripts.totals)
    for at in range(scripts.spans[number, 0], scripts.spans[number, 1]):
        entry = scripts.entries[at]
        if qd.static(scripts.totals > 1):  # noqa: SIM102
            if entry < 0:
                totals = qd.Vector(summand.followed(entry, totals))
                continue
        totals = qd.Vector(plus(totals, summand.term(entry)))
    return _top(totals, width)
