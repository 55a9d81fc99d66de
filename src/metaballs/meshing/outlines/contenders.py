"""Which of a cell's balls shape the field there. A part that loses its join all over does not."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import WEIGHT, Balls
from metaballs.blocks.boxes import Box
from metaballs.blocks.csg import ADD, DEPTH, LARGER, totals_needed, walk
from metaballs.blocks.ranges import distance_range
from metaballs.compute.jit import inline, inline_view
from metaballs.compute.memory import stack, unsigned
from metaballs.formulas.curves import Curve


class _Query(NamedTuple):
    """Each running total has a range, and a count of balls. Its balls follow the last total's."""

    curve: Curve
    balls: Balls
    members: Array
    box: Box
    lows: Array
    highs: Array
    counts: Array
    kept: Array


@inline
def _end_of(counts: Array, total: int) -> int:
    end = 0
    for each in range(total + 1):
        end += counts[each]
    return end


@inline
def _add_run(query: _Query, total: int, start: int, stop: int) -> None:
    curve, balls, members, box, lows, highs, counts, kept = query
    for place, member in enumerate(members[start:stop], _end_of(counts, total)):
        ball = unsigned(member)
        (near, far), weight = distance_range(balls, ball, box), balls.terms[ball, WEIGHT]
        ends = curve.value(near) * weight, curve.value(far) * weight
        lows[total] += min(ends)
        highs[total] += max(ends)
        kept[place] = member
    counts[total] += stop - start


@inline
def _merge(query: _Query, action: int, ours: int) -> None:
    lows, highs, counts, kept = query.lows, query.highs, query.counts, query.kept
    theirs = ours + 1
    above, below = lows[ours] > highs[theirs], highs[ours] < lows[theirs]
    if action == ADD:
        lows[ours] += lows[theirs]
        highs[ours] += highs[theirs]
    elif action == LARGER:
        lows[ours], highs[ours] = max(lows[ours], lows[theirs]), max(highs[ours], highs[theirs])
    else:
        lows[ours], highs[ours] = min(lows[ours], lows[theirs]), min(highs[ours], highs[theirs])
    if action == ADD or not (above or below):
        counts[ours] += counts[theirs]
    elif below == (action == LARGER):
        end = _end_of(counts, ours)
        for place in range(end, end + counts[theirs]):
            kept[place - counts[ours]] = kept[place]
        counts[ours] = counts[theirs]
    lows[theirs] = highs[theirs] = counts[theirs] = 0


@inline
def _list(curve: Curve, balls: Balls, members: Array, box: Box, kept: Array) -> int:
    lows, highs = stack(DEPTH, np.float64), stack(DEPTH, np.float64)
    counts = stack(DEPTH, np.int64)
    for total in range(DEPTH):
        lows[total] = highs[total] = counts[total] = 0
    query = _Query(curve, balls, members, box, lows, highs, counts, kept)
    walk(balls.tree, members, _add_run, _merge, query)
    return counts[0]


@inline_view
def contenders(curve: Curve, balls: Balls, members: Array, box: Box, room: Array) -> Array:
    """Of these members. The list is made in `room`, unless the field is a plain sum."""
    if totals_needed(balls.tree) == 1:
        return members
    return room[: _list(curve, balls, members, box, room)]
