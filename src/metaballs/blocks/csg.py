"""CSG: the one walk of the tree of sums, unions and intersections, which serves every query.

The nodes take turns: a sum holds balls and joins, and a join holds sums. Balls are numbered from
left to right, so any rising list of them is evaluated with a small stack of running totals. For a
plain sum the tree is None, and the walk compiles to one loop over the balls.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import Lanes, floats
from metaballs.formulas.ops import where

DEPTH = 16
"""The most nodes on a path from the root, and so the most running totals."""

ADD, LARGER, SMALLER, _BALLS, _DONE = range(5)
"""Actions. The first three take in the next total up the stack, which then starts again from 0."""
PARENT, ACTION, LEVEL, STOP, RIVALS = range(5)

_NODE, _AT, _SEEN, _TOTALS, _STATE = 0, 1, 2, 2 + DEPTH, 2 + 2 * DEPTH
_wide: Callable[[int], int] = cast(Any, np.int64)


class CsgTree(NamedTuple):
    nodes: Array
    """(M, 5) int32. `STOP` is one past a node's last ball. `RIVALS` is a join's count of parts,
    or 0 if a part that is out of reach, and so worth 0, could never win."""
    owners: Array
    """Each ball's node."""
    totals: int
    """How many running totals it needs."""


@inline
def _next_step(tree: CsgTree, members: Array, state: Array) -> tuple[int, int, int, int]:
    """An action, the total that it changes, and for `_BALLS` the start and stop of their run."""
    nodes, owners, _ = tree
    while True:
        node, at = state[_NODE], _wide(state[_AT])
        action, level = _wide(nodes[node, ACTION]), nodes[node, LEVEL]
        total = _wide(state[_TOTALS + level])
        if at < len(members) and members[at] < nodes[node, STOP]:
            child, stop = owners[members[at]], at
            if child == node:
                while stop < len(members) and owners[members[stop]] == node:
                    stop += 1
                state[_AT] = stop
                return _BALLS, total, at, stop
            while nodes[child, PARENT] != node:
                child = nodes[child, PARENT]
            # A join's first part has no rival yet, so it can use the join's own total.
            state[_TOTALS + level + 1] = total + (action == ADD or state[_SEEN + level] > 0)
            state[_NODE], state[_SEEN + level + 1] = child, 0
            state[_SEEN + level] += 1
        elif state[_SEEN + level] < nodes[node, RIVALS]:
            state[_SEEN + level] = nodes[node, RIVALS]
            return action, total, 0, 0
        elif node == 0:
            return _DONE, 0, 0, 0
        else:
            state[_NODE] = parent = nodes[node, PARENT]
            if state[_TOTALS + level - 1] < total:
                return _wide(nodes[parent, ACTION]), total - 1, 0, 0


@inline
def walk[Query](
    tree: CsgTree | None,
    members: Array,
    add_run: Callable[[Query, int, int, int], None],
    merge: Callable[[Query, int, int], None],
    query: Query,
) -> None:
    """Evaluate the tree over a rising list of balls. The answer is left in total 0.

    `add_run(query, total, start, stop)` adds a run of the list to a running total.
    `merge(query, action, total)` takes the next total into this one, and clears it.
    """
    if tree is None:
        add_run(query, 0, 0, len(members))
        return
    state = stack(_STATE, np.int32)
    state[_NODE] = state[_AT] = state[_SEEN] = state[_TOTALS] = 0
    while True:
        action, total, start, stop = _next_step(tree, members, state)
        if action == _DONE:
            break
        if action == _BALLS:
            add_run(query, total, start, stop)
        else:
            merge(query, action, total)


@inline
def totals_needed(tree: CsgTree | None) -> int:
    return 1 if tree is None else tree.totals


@inline
def wins(action: int, ours: Lanes, theirs: Lanes) -> Lanes:
    return theirs > ours if action == LARGER else theirs < ours


@inline
def merge_totals(action: int, ours: Array, theirs: Array, start: int, stop: int, step: int) -> None:
    """Merge the vectors at these places. The first is the value, and the rest follow its winner."""
    won = wins(action, load(ours, start), load(theirs, start))
    for place in range(start, stop, step):
        old, new = load(ours, place), load(theirs, place)
        store(ours, place, old + new if action == ADD else where(won, new, old))
        store(theirs, place, floats(0))
