"""A field's CSG tree: which balls blend, and which are joined by union or intersection.

A grouping is a count of balls in a row, which blend, or a tuple of a sign and groupings. Under "+"
the parts add, under "|" the largest value wins, and under "&" the smallest, which is what a union
becomes when it is taken away. `a + (b | c)` of single balls is `("+", 1, ("|", 1, 1))`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.blocks.csg import ADD, DEPTH, LARGER, LEVEL, RIVALS, SMALLER, STOP, CsgTree

type Grouping = int | tuple[Any, ...]

_ACTIONS = {"+": ADD, "|": LARGER, "&": SMALLER}


def tidied(grouping: Any) -> Grouping:
    """The same, with no needless nesting, so that sums and joins take turns."""
    if isinstance(grouping, int | np.integer) and grouping >= 0:
        return int(grouping)
    if (
        not isinstance(grouping, list | tuple)
        or len(grouping) < 2
        or grouping[0] not in list(_ACTIONS)
    ):
        raise ValueError(
            f"a grouping is a count of balls, or a sign from {list(_ACTIONS)} followed by"
            f" groupings, not {checks.quoted(grouping)}"
        )
    return joined(grouping[0], map(tidied, grouping[1:]))


def _depth(grouping: Grouping) -> int:
    return 1 if isinstance(grouping, int) else 1 + max(map(_depth, grouping[1:]))


def joined(sign: str, tidy: Iterable[Grouping]) -> Grouping:
    """Tidy groupings under one sign. It does not look into those that have that sign already."""
    parts: list[Any] = []
    for given in tidy:
        if isinstance(given, tuple) and given[0] == sign:
            first, rest = given[1], given[2:]
        elif _depth(given) < DEPTH - 1:
            first, rest = given, ()
        else:
            raise ValueError(f"sums and unions may nest {DEPTH - 1} deep, and these nest deeper")
        if sign == "+" and isinstance(first, int) and parts and isinstance(parts[-1], int):
            first += parts.pop()
        parts += first, *rest
    return parts[0] if len(parts) == 1 else (sign, *parts)


def count_of(grouping: Grouping) -> int:
    return grouping if isinstance(grouping, int) else sum(map(count_of, grouping[1:]))


def intersects(grouping: Grouping | None) -> bool:
    return isinstance(grouping, tuple) and (
        grouping[0] == "&" or any(map(intersects, grouping[1:]))
    )


def negated(grouping: Grouping) -> Grouping:
    """For the same balls with their strengths negated."""
    if isinstance(grouping, int):
        return grouping
    return {"+": "+", "|": "&", "&": "|"}[grouping[0]], *map(negated, grouping[1:])


def checked(grouping: Any, count: int) -> tuple[Any, ...] | None:
    """None for a plain sum."""
    tidy = tidied(grouping)
    if count_of(tidy) != count:
        raise ValueError(
            f"grouping {checks.quoted(tidy)} is of {count_of(tidy)} balls, but there are {count}"
        )
    return None if isinstance(tidy, int) else tidy


def tree_of(grouping: tuple[Any, ...], strengths: Array) -> CsgTree:
    nodes: list[list[int]] = []
    owners, done = np.empty(len(strengths), np.int32), 0

    def grow(grouping: Grouping, parent: int, level: int) -> None:
        nonlocal done
        sign, *parts = ("+", grouping) if isinstance(grouping, int) else grouping
        node, start = len(nodes), done
        nodes.append([parent, _ACTIONS[sign], level, 0, 0])
        for part in parts:
            if sign == "+" and isinstance(part, int):
                owners[done : done + part], done = node, done + part
            else:
                grow(part, node, level + 1)
        nodes[node][STOP] = done
        if sign != "+" and (strengths[start:done] * (1 if sign == "|" else -1) < 0).any():
            nodes[node][RIVALS] = len(parts)

    grow(grouping, 0, 0)
    return CsgTree(
        frozen(np.array(nodes, np.int32)), frozen(owners), max(node[LEVEL] for node in nodes) + 2
    )
