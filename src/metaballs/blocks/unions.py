"""Sums in which some parts are joined, and do not blend.

A field with unions is a tree. Its nodes take turns: a sum holds balls and joins, and a join holds
sums. Balls are numbered from left to right, so any rising list of them can be worked through with a
small stack of running totals. `next_step` says how, and every kind of total follows those steps.
For a plain sum the tree is None, and that compiles to the one loop over its balls.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.lanes import Lanes, floats
from metaballs.compute.memory import load, store
from metaballs.formulas.ops import where

DEPTH = 16
"""The most nodes on a path from the root, and so the most running totals."""

ADD, LARGER, SMALLER, BALLS, DONE = range(5)
"""Actions. The first three take in the next total up the stack, which then starts again from 0."""
PARENT, ACTION, LEVEL, STOP, RIVALS = range(5)

_NODE, _AT, _SEEN, _TOTALS, WALK = 0, 1, 2, 2 + DEPTH, 2 + 2 * DEPTH
_wide: Callable[[int], int] = cast(Any, np.int64)


class Tree(NamedTuple):
    nodes: Array
    """(M, 5) int32. `STOP` is one past a node's last ball. `RIVALS` is a join's count of parts,
    or 0 if a part that is out of reach, and so worth 0, could never win."""
    owners: Array
    """Each ball's node."""
    totals: int
    """How many running totals it needs."""


class Step(NamedTuple):
    action: int
    total: int
    """Which running total it changes. The answer is in total 0."""
    start: int
    stop: int
    """For `BALLS`, the part of the list to add."""


@inline
def start_walk(walk: Array) -> Array:
    walk[_NODE] = walk[_AT] = walk[_SEEN] = walk[_TOTALS] = 0
    return walk


@inline
def _next_in_tree(tree: Tree, members: Array, walk: Array) -> Step:
    nodes, owners, _ = tree
    while True:
        node, at = walk[_NODE], _wide(walk[_AT])
        action, level = _wide(nodes[node, ACTION]), nodes[node, LEVEL]
        total = _wide(walk[_TOTALS + level])
        if at < len(members) and members[at] < nodes[node, STOP]:
            child, stop = owners[members[at]], at
            if child == node:
                while stop < len(members) and owners[members[stop]] == node:
                    stop += 1
                walk[_AT] = stop
                return Step(BALLS, total, at, stop)
            while nodes[child, PARENT] != node:
                child = nodes[child, PARENT]
            # A join's first part has no rival yet, so it can use the join's own total.
            walk[_TOTALS + level + 1] = total + (action == ADD or walk[_SEEN + level] > 0)
            walk[_NODE], walk[_SEEN + level + 1] = child, 0
            walk[_SEEN + level] += 1
        elif walk[_SEEN + level] < nodes[node, RIVALS]:
            walk[_SEEN + level] = nodes[node, RIVALS]
            return Step(action, total, 0, 0)
        elif node == 0:
            return Step(DONE, 0, 0, 0)
        else:
            walk[_NODE] = parent = nodes[node, PARENT]
            if walk[_TOTALS + level - 1] < total:
                return Step(_wide(nodes[parent, ACTION]), total - 1, 0, 0)


@inline
def next_step(tree: Tree | None, members: Array, walk: Array) -> Step:
    if tree is None:
        walk[_AT] += 1
        return Step(BALLS if walk[_AT] == 1 else DONE, 0, 0, len(members))
    return _next_in_tree(tree, members, walk)


@inline
def totals_needed(tree: Tree | None) -> int:
    return 1 if tree is None else tree.totals


@inline
def wins(action: int, ours: Lanes, theirs: Lanes) -> Lanes:
    return theirs > ours if action == LARGER else theirs < ours


@inline
def take_in(action: int, ours: Array, theirs: Array, start: int, stop: int, step: int) -> None:
    """Merge the vectors at these places. The first is the value, and the rest follow its winner."""
    won = wins(action, load(ours, start), load(theirs, start))
    for place in range(start, stop, step):
        old, new = load(ours, place), load(theirs, place)
        store(ours, place, old + new if action == ADD else where(won, new, old))
        store(theirs, place, floats(0))
