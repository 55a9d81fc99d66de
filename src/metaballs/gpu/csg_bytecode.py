"""The CSG tree as bytecode for a stack machine, which a GPU or a shader runs.

The CPU walks the tree once for each list of balls, and notes its steps. The bytecode is that list
with negative entries among the balls, each of which acts on a stack of running totals. An
interpolant of the far field has an entry too, in place of the ball that stands in for it.
"""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.csg import ADD, LARGER, SMALLER, CsgTree, totals_needed, walk
from metaballs.blocks.interpolants import Far, row_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import stack
from metaballs.formulas.ops import Real, where
from metaballs.gpu.tracer import Fixed

PUSH = SMALLER + 1
"""Start a new total from 0. The entry for an action is `-1 - action`."""
_BORROWING = PUSH
"""It is added to a join whose top total borrows its colours."""
INTERPOLANT = 1 << 30
"""The entry for the first interpolant."""


class Bytecode(NamedTuple):
    spans: Array
    """Where each starts and stops in `entries`."""
    entries: Array
    totals: Any
    """How many running totals they need, `Fixed`."""


class _Writer(NamedTuple):
    members: Array
    far: Far | None
    region: int
    code: Array
    """If it is empty, the entries are only counted."""
    state: Array
    """The length so far, and the top total."""


@inline
def _emit(writer: _Writer, entry: int) -> None:
    if len(writer.code):
        writer.code[writer.state[0]] = entry
    writer.state[0] += 1


@inline
def _push_to(writer: _Writer, total: int) -> None:
    for _ in range(writer.state[1], total):
        _emit(writer, -1 - PUSH)


@inline
def _first_entry(far: Far | None, region: int, ball: int) -> int:
    if far is None:
        return ball
    row = row_of(far, region, ball)
    return ball if row < 0 else INTERPOLANT + row


@inline
def _add_run(writer: _Writer, total: int, start: int, stop: int) -> None:
    _push_to(writer, total)
    _emit(writer, _first_entry(writer.far, writer.region, writer.members[start]))
    for at in range(start + 1, stop):
        _emit(writer, writer.members[at])
    writer.state[1] = total


@inline
def _merge(writer: _Writer, action: int, total: int, borrows: bool) -> None:
    _push_to(writer, total + 1)
    _emit(writer, -1 - action - _BORROWING * borrows)
    writer.state[1] = total


@kernel
def _write(
    tree: CsgTree | None,
    spans: Array,
    members: Array,
    far: Far | None,
    new_spans: Array,
    code: Array,
) -> int:
    """Return the length."""
    state = stack(2, np.int64)
    state[0] = 0
    for n in range(len(spans)):
        listed = members[spans[n, 0] : spans[n, 1]]
        new_spans[n, 0], state[1] = state[0], 0
        if len(listed):
            walk(tree, listed, _add_run, _merge, _Writer(listed, far, n, code, state))
        new_spans[n, 1] = state[0]
    return state[0]


def compile_csg(
    tree: CsgTree | None, spans: Array, members: Array, far: Far | None = None
) -> Bytecode:
    """From these rising lists of balls."""
    if tree is None and far is None:
        return Bytecode(spans, members, Fixed(1))
    new_spans = np.empty(spans.shape, np.int64)
    code = np.empty(_write(tree, spans, members, far, new_spans, np.empty(0, np.int32)), np.int32)
    _write(tree, spans, members, far, new_spans, code)
    return Bytecode(new_spans, code, Fixed(int(totals_needed(tree))))


def decoded(entry: Real) -> tuple[Real, Real]:
    """A negative entry's action, and whether the top total borrows."""
    borrows = entry < -1 - PUSH
    return -1 - where(borrows, entry + _BORROWING, entry), borrows


def execute(entry: Real, totals: tuple[Real, ...], width: int) -> tuple[Any, ...]:
    """The stack after a negative entry. A total is `width` numbers, and the top one comes first.

    The first of those numbers is the value, and in a join the rest follow its winner.
    """
    action, zeros = decoded(entry)[0], (0.0,) * width
    padded = *totals, *zeros
    theirs, ours = padded[:width], padded[width : 2 * width]
    won = ((action == LARGER) & (theirs[0] > ours[0])) | (
        (action != LARGER) & (theirs[0] < ours[0])
    )
    merged = (
        where(action == ADD, a + b, where(won, b, a)) for a, b in zip(ours, theirs, strict=True)
    )
    popped, pushed = (*merged, *padded[2 * width :]), (*zeros, *totals)
    return tuple(where(action == PUSH, pushed[n], popped[n]) for n in range(len(totals)))


def plus(totals: Any, term: Any) -> tuple[Real, ...]:
    """With a term added to the top total."""
    return *(a + b for a, b in zip(totals, term, strict=False)), *totals[len(term) :]
