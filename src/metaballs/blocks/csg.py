"""CSG: the one walk of the tree of sums, unions and intersections, which serves every query.

A sum or a join holds balls and other nodes. Each ball of a join is a part by itself, as a tube's
segments are. In a history each part has an action of its own, by which it is taken into those
before it. Balls are numbered from left to right, so any rising list of them is evaluated with a
small stack of running totals. For a plain sum the tree is None, and the walk compiles to one loop
over the balls.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, load_to_replace, stack, store, wide
from metaballs.compute.simd import Lanes, floats
from metaballs.formulas.ops import where

DEPTH = 16
"""The most nodes on a path from the root, and so the most running totals."""

ADD, LARGER, SMALLER, _BALLS, _DONE = range(5)
"""Actions. The first three take in the next total up the stack, which then starts again from 0."""
PARENT, ACTION, MERGE, LEVEL, HEAD, STOP, LENDS, BORROWS, RIVALS = range(9)
EARLIER, NODE_COLUMNS = RIVALS + 2, RIVALS + 4

_NODE, _AT, _DUE, _TOTALS, _SEEN, _STATE = 0, 1, 2, 3, 3 + DEPTH, 3 + 4 * DEPTH
"""Each level has its total, and how many parts each of three actions has taken in."""


class CsgTree(NamedTuple):
    nodes: Array
    """(M, 13) int32. `MERGE` is how a node is taken into its parent, and `BORROWS` whether it has
    the paint of what it meets there. `LENDS` is the same for the balls that it holds itself.
    `HEAD` is the first of those, and `STOP` is one past the last below it. `RIVALS` counts its
    parts that `LARGER` and `SMALLER` take in, or is 0 if one that is out of reach, and so worth 0,
    could never win. In a history `EARLIER` counts those before it.
    """
    owners: Array
    """Each ball's node."""
    totals: int
    """How many running totals it needs."""


def unions_of(tree: CsgTree) -> Array:
    """For each ball that is a whole part of a union, the union's node. For the others, -1.

    A union in which anything carves does not count, since there a missing part is worth 0.
    """
    plain = (tree.nodes[:, ACTION] == LARGER) & ~tree.nodes[:, RIVALS:EARLIER].any(axis=1)
    return np.where(plain[tree.owners], tree.owners, -1)


def intersections(tree: CsgTree) -> Array:
    """A mask of the nodes that take in a part by `SMALLER`, as a history may too."""
    mask = tree.nodes[:, ACTION] == SMALLER
    mask[tree.nodes[tree.nodes[:, MERGE] == SMALLER, PARENT]] = True
    return mask


def is_summed(tree: CsgTree, mask: Array) -> bool:
    """Whether any of these nodes is a sum or a history, or lies within one."""
    nodes = tree.nodes[mask]
    while len(nodes) and (nodes[:, ACTION] != ADD).all():
        nodes = tree.nodes[nodes[nodes[:, LEVEL] > 0, PARENT]]
    return len(nodes) > 0


def borrowers(tree: CsgTree) -> Array:
    """A mask of the balls that end a coat or a trim."""
    nodes = tree.nodes[tree.owners]
    return (nodes[:, LENDS] == 1) & (nodes[:, STOP] == 1 + np.arange(len(nodes)))


@inline
def join_of(tree: CsgTree | None, ball: int) -> int:
    """How a run of this ball and its neighbours goes straight into a total, in a walk that `joins`.

    It is `LARGER` or `SMALLER` where each is a part of a join, and none can lose to 0.
    """
    if tree is None:
        return ADD
    node = tree.nodes[tree.owners[ball]]
    return ADD if node[RIVALS] or node[RIVALS + 1] else wide(node[ACTION])


@inline
def end_of_run(tree: CsgTree | None, members: Array, start: int) -> int:
    """Where a list leaves the node that holds this member."""
    if tree is None:
        return len(members)
    stop = start + 1
    while stop < len(members) and tree.owners[members[stop]] == tree.owners[members[start]]:
        stop += 1
    return stop


@inline
def _missed(nodes: Array, node: int, column: int, seen: Array) -> int:
    """A join with the parts that have been passed over, or `ADD` if there is none to be made."""
    for action in (LARGER, SMALLER):
        if seen[action] < nodes[node, column + action - LARGER]:
            seen[action] = nodes[node, column + action - LARGER]
            return action
    return ADD


@inline
def _next_step(
    tree: CsgTree, members: Array, joins: bool, state: Array
) -> tuple[int, int, int, int]:
    """An action, the total that it changes, and for `_BALLS` the start and stop of their run.

    For a merge the start is 1 if the next total borrows.
    """
    nodes, owners, _ = tree
    while True:
        node, at = state[_NODE], wide(state[_AT])
        level = nodes[node, LEVEL]
        total, seen = wide(state[_TOTALS + level]), state[_SEEN + 3 * level :]
        if state[_DUE] != ADD:
            action, state[_DUE] = wide(state[_DUE]), ADD
            return action, total, wide(nodes[node, LENDS]), 0
        if at < len(members) and members[at] < nodes[node, STOP]:
            child, begun = owners[members[at]], seen[ADD] + seen[LARGER] + seen[SMALLER] > 0
            if child == node:
                action = wide(nodes[node, ACTION])
                whole = action == ADD or (joins and join_of(tree, members[at]) != ADD)
                state[_AT] = stop = end_of_run(tree, members, at) if whole else at + 1
                seen[action] += 1
                state[_DUE] = action if begun and not whole else ADD
                return _BALLS, total + (state[_DUE] != ADD), at, stop
            while nodes[child, PARENT] != node:
                child = nodes[child, PARENT]
            action = _missed(nodes, child, EARLIER, seen)
            if action != ADD and begun:
                return action, total, 0, 0
            _missed(nodes, child, EARLIER, seen)
            # A join's first part has no rival yet, so it can use the join's own total.
            state[_TOTALS + level + 1] = total + (nodes[node, ACTION] == ADD or begun)
            state[_NODE], seen[3], seen[4], seen[5] = child, 0, 0, 0
            seen[nodes[child, MERGE]] += 1
            continue
        action = _missed(nodes, node, RIVALS, seen)
        if action != ADD:
            return action, total, 0, 0
        if node == 0:
            return _DONE, 0, 0, 0
        state[_NODE] = nodes[node, PARENT]
        if state[_TOTALS + level - 1] < total:
            return wide(nodes[node, MERGE]), total - 1, wide(nodes[node, BORROWS]), 0


@inline
def walk[Query](
    tree: CsgTree | None,
    members: Array,
    add_run: Callable[[Query, int, int, int], None],
    merge: Callable[[Query, int, int, bool], None],
    query: Query,
    joins: bool = False,
) -> None:
    """Evaluate the tree over a rising list of balls. The answer is left in total 0.

    `add_run(query, total, start, stop)` adds a run of the list to a running total.
    `merge(query, action, total, borrows)` takes the next total into this one, and clears it. If it
    `borrows`, it first gets this one's paint wherever this one reaches.
    The balls of a join come one by one, unless `add_run` `joins` a run of them as `join_of` says.
    """
    if tree is None:
        add_run(query, 0, 0, len(members))
        return
    state = stack(_STATE, np.int32)
    state[_NODE] = state[_AT] = state[_DUE] = state[_TOTALS] = 0
    state[_SEEN + ADD] = state[_SEEN + LARGER] = state[_SEEN + SMALLER] = 0
    while True:
        action, total, start, stop = _next_step(tree, members, joins, state)
        if action == _DONE:
            break
        if action == _BALLS:
            add_run(query, total, start, stop)
        else:
            merge(query, action, total, start == 1)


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
        old, new = load_to_replace(ours, place), load(theirs, place)
        store(ours, place, old + new if action == ADD else where(won, new, old))
        store(theirs, place, floats(0))
