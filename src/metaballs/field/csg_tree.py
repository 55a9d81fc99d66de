"""A field's CSG tree: which balls blend, and which are joined by union or intersection.

A grouping is a count of balls in a row, which blend, or a tuple of a sign and groupings. Under "+"
the parts add, under "|" the largest value wins, and under "&" the smallest, which is what a union
becomes when it is taken away. `a + (b | c)` of single balls is `("+", 1, ("|", 1, 1))`.

A "coat" is a union and a "trim" an intersection in which each part after the first *borrows* the
colours of those before it, wherever they reach, and the attributes that it lacks.

A history that would nest too deep is kept flat, as `"then"` and its steps. Each step's sign also
says how it is taken into those before, as in `("then", ("+", 1), ("|", 1), ("+", 1))`.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array, frozen
from metaballs.blocks.csg import (
    ADD,
    BORROWS,
    DEPTH,
    EARLIER,
    HEAD,
    LARGER,
    LENDS,
    LEVEL,
    NODE_COLUMNS,
    RIVALS,
    SMALLER,
    STOP,
    CsgTree,
)

type Grouping = int | tuple[Any, ...]

HISTORY, COAT, TRIM = "then", "coat", "trim"
_ACTIONS = {"+": ADD, "|": LARGER, "&": SMALLER, COAT: LARGER, TRIM: SMALLER}
_OPPOSITES = {"|": "&", "&": "|", COAT: TRIM, TRIM: COAT}
INTERSECTIONS = "&", TRIM


def tidied(grouping: Any) -> Grouping:
    """The same, with no needless nesting, so that sums and joins take turns."""
    if isinstance(grouping, int | np.integer) and grouping >= 0:
        return int(grouping)
    if isinstance(grouping, list | tuple) and len(grouping) > 1 and grouping[0] == HISTORY:
        steps = (_signed(step) for step in grouping[1:])
        return _shallow((HISTORY, *((step[0], *map(tidied, step[1:])) for step in steps)))
    grouping = _signed(grouping)
    if grouping[0] != "+" and len(grouping) > 2 and _is_flat(grouping):
        return tuple(grouping)
    return joined(grouping[0], map(tidied, grouping[1:]))


def _is_flat(grouping: Any) -> bool:
    """Whether all its parts are counts, as a tube's are."""
    return set(map(type, grouping[1:])) == {int} and min(grouping[1:]) >= 0


def runs_of(grouping: tuple[Any, ...]) -> Iterator[tuple[Any, int]]:
    """Each of a tidy grouping's parts, and how often it comes in a row. A tube has but one."""
    return ((part, len(list(same))) for part, same in groupby(grouping[1:]))


def _signed(grouping: Any) -> Any:
    if (
        not isinstance(grouping, list | tuple)
        or len(grouping) < 2
        or grouping[0] not in list(_ACTIONS)
    ):
        raise ValueError(
            f"a grouping is a count of balls, or a sign from {list(_ACTIONS)} followed by"
            f" groupings, not {checks.quoted(grouping)}"
        )
    return grouping


def _depth(grouping: Grouping) -> int:
    return 1 if isinstance(grouping, int) else 1 + max(map(_depth, grouping[1:]))


def _shallow(grouping: Grouping) -> Grouping:
    if _depth(grouping) >= DEPTH:
        raise ValueError(
            f"sums and unions may nest {DEPTH - 1} deep, and these nest deeper;"
            " in a long history, put the field so far on the left"
        )
    return grouping


def _merged(sign: str, tidy: Iterable[Grouping]) -> list[Any]:
    """The parts of groupings under one sign. It does not look into those that have that sign."""
    parts: list[Any] = []
    for given in tidy:
        first, *rest = given[1:] if isinstance(given, tuple) and given[0] == sign else [given]
        if sign == "+" and isinstance(first, int) and parts and isinstance(parts[-1], int):
            first += parts.pop()
        parts += first, *rest
    return parts


def _steps(grouping: Grouping) -> list[Any]:
    """As a history, by following its first parts down."""
    if isinstance(grouping, int):
        return [("+", grouping)]
    sign, first, *rest = grouping
    return [first, *rest] if sign == HISTORY else [*_steps(first), (sign, *rest)]


def joined(sign: str, tidy: Iterable[Grouping]) -> Grouping:
    """Tidy groupings under one sign."""
    first, *rest = parts = _merged(sign, tidy)
    if not rest:
        return first
    if not is_history(first) and _depth(nested := (sign, *parts)) < DEPTH:
        return nested
    *steps, last = _steps(first)
    news = [(sign, *_merged(sign, [last, *rest]))] if last[0] == sign else [last, (sign, *rest)]
    return _shallow((HISTORY, *steps, *news))


def chained(first: Grouping, steps: Iterable[tuple[str, Grouping]]) -> Grouping:
    """Tidy groupings, each joined by its sign to all before it."""
    settled: list[Any] = []
    for sign, run in groupby(steps, itemgetter(0)):
        first = joined(sign, [first, *map(itemgetter(1), run)])
        if isinstance(first, tuple) and first[0] == HISTORY:  # Only its last step can change.
            settled += first[1:-1]
            first = HISTORY, first[-1]
    return (HISTORY, *settled, first[-1]) if settled and isinstance(first, tuple) else first


def is_history(grouping: Grouping | None) -> bool:
    return isinstance(grouping, tuple) and grouping[0] == HISTORY


def count_of(grouping: Grouping) -> int:
    if isinstance(grouping, int):
        return grouping
    return sum(count_of(part) * count for part, count in runs_of(grouping))


def intersects(grouping: Grouping | None) -> bool:
    return isinstance(grouping, tuple) and (
        grouping[0] in INTERSECTIONS or any(intersects(part) for part, _ in runs_of(grouping))
    )


def borrowing(grouping: Grouping, follows: bool = False) -> Array:
    """A mask of the balls that borrow. A step of a history `follows` those before it."""
    if isinstance(grouping, int):
        return np.zeros(grouping, bool)
    sign, first = grouping[:2]
    if sign in (COAT, TRIM):
        lenders = borrowing(0 if follows else first)
        return np.pad(lenders, (0, count_of(grouping) - len(lenders)), constant_values=True)
    runs = runs_of(grouping)
    return np.concatenate([np.tile(borrowing(part, sign == HISTORY), n) for part, n in runs])


def unlent(grouping: Grouping) -> Grouping:
    """The same shape, in which nothing borrows."""
    if isinstance(grouping, int):
        return grouping
    return {COAT: "|", TRIM: "&"}.get(grouping[0], grouping[0]), *map(unlent, grouping[1:])


def negated(grouping: Grouping) -> Grouping:
    """For the same balls with their strengths negated."""
    if isinstance(grouping, int):
        return grouping
    return _OPPOSITES.get(grouping[0], grouping[0]), *map(negated, grouping[1:])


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

    def grow(grouping: Grouping, parent: int, level: int, merge: str) -> None:
        nonlocal done
        signed = ("+", grouping) if isinstance(grouping, int) else grouping
        sign = signed[0]
        node, start, action, joins = len(nodes), done, _ACTIONS.get(sign, ADD), [0, 0, 0]
        own = [parent, action, _ACTIONS[merge], level, len(owners)] + [0] * (NODE_COLUMNS - STOP)
        own[LENDS], own[BORROWS] = sign in (COAT, TRIM), merge in (COAT, TRIM)
        nodes.append(own)
        for part, count in runs_of(signed):
            if isinstance(part, int) and (sign == "+" or part == 1):
                own[HEAD] = min(own[HEAD], done)
                owners[done : done + part * count], done = node, done + part * count
                joins[action] += count
                continue
            for _ in range(count):
                child, how = len(nodes), part[0] if sign == HISTORY else sign
                grow(part, node, level + 1, how)
                if sign == HISTORY:
                    nodes[child][EARLIER:] = joins[LARGER:]
                joins[_ACTIONS[how]] += 1
        own[STOP] = done
        if (
            sign in (HISTORY, COAT, TRIM)
            or (strengths[start:done] * (1 if sign == "|" else -1) < 0).any()
        ):
            own[RIVALS:EARLIER] = joins[LARGER:]

    grow(grouping, 0, 0, "+")
    table = frozen(np.array(nodes, np.int32))
    return CsgTree(table, frozen(owners), int(table[:, LEVEL].max()) + 2)
