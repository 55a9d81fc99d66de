"""Pruning: a part that loses its join all over a region leaves the region's list.

Under an inverse falloff no ball is ever out of reach, so nothing else would shorten a union. An
outline also asks which balls shape the field in a cell.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import Balls
from metaballs.blocks.boxes import box_of
from metaballs.blocks.csg import ADD, DEPTH, LARGER, CsgTree, join_of, totals_needed, walk
from metaballs.blocks.grid import Grid
from metaballs.blocks.interpolants import NOTE_COLUMNS, Distant, Far
from metaballs.blocks.ranges import far_range, term_range
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.compute.jit import inline, inline_view, kernel
from metaballs.compute.memory import load, stack, store, unsigned
from metaballs.compute.searching import place_of
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.curves import Curve

_PORTION = 8192


class _Rule(NamedTuple):
    """What it takes to win a union outright. An intersection is its mirror image."""

    margin: float
    """The share by which the winner must lead, near the surface and within it."""
    floor: float
    """The least that it may be worth."""


_BY_ANY_LEAD = _Rule(0.0, -np.inf)
_UNSEEN = _Rule(0.5, 0.0)
"""A part that loses by less may still soften a seam or cast a shadow. One that is not listed is
worth 0, which must lose as well."""


class _Query(NamedTuple):
    """Each running total has a range, and a count of balls. Its balls follow the last total's."""

    curve: Curve
    balls: Balls
    members: Array
    distant: Distant
    rule: _Rule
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
def _facing(action: int, low: float, high: float) -> tuple[float, float]:
    """A range as if the larger won. The same call turns it back."""
    return (low, high) if action == LARGER else (-high, -low)


@inline
def _beats(rule: _Rule, low: float, rival: float) -> bool:
    """Far outside the surface a faint shadow cannot be seen, so the margin fades there."""
    margin = rule.margin * min(0.01 + 4 * abs(rival), 1.0)
    return low > rival * (1 + margin) and low >= rule.floor


@inline
def _join_run(query: _Query, action: int, total: int, run: Array) -> int:
    """Sift single balls in place, and return how many are left.

    The first pass finds how much the winner is surely worth, and drops most of the losers.
    """
    rule, lows, highs = query[4:7]
    (floor, ceiling), count = _facing(action, lows[total], highs[total]), len(run)
    for _ in range(2):
        left = 0
        for member in run[:count]:
            low, high = term_range(query.curve, query.balls, unsigned(member), query.distant.box)
            low, high = _facing(action, low, high)
            floor, ceiling, run[left] = max(floor, low), max(ceiling, high), member
            left += not _beats(rule, floor, high)
        count = left
    lows[total], highs[total] = _facing(action, floor, ceiling)
    return count


@inline
def _add_run(query: _Query, total: int, start: int, stop: int) -> None:
    _, balls, members, distant, _, lows, highs, counts, kept = query
    run = kept[_end_of(counts, total) :][: stop - start]
    for at in range(len(run)):
        run[at] = members[start + at]
    action = join_of(balls.tree, run[0])
    if action != ADD:
        counts[total] += _join_run(query, action, total, run)
        return
    low, high, first = far_range(distant.far, distant.region, run, 0)
    for member in run[first:]:
        least, most = term_range(query.curve, query.balls, unsigned(member), query.distant.box)
        low, high = low + least, high + most
    lows[total] += low
    highs[total] += high
    counts[total] += len(run)


@inline
def _merge(query: _Query, action: int, ours: int, borrows: bool) -> None:
    """A part that borrows its colours must not drive out those that lend them."""
    rule, lows, highs, counts, kept = query[4:]
    theirs = ours + 1
    if action == ADD:
        lows[ours] += lows[theirs]
        highs[ours] += highs[theirs]
        counts[ours] += counts[theirs]
    else:
        low, high = _facing(action, lows[ours], highs[ours])
        their_low, their_high = _facing(action, lows[theirs], highs[theirs])
        lows[ours], highs[ours] = _facing(action, max(low, their_low), max(high, their_high))
        if _beats(rule, their_low, high) and not (borrows and rule.margin):
            end = _end_of(counts, ours)
            for place in range(end, end + counts[theirs]):
                kept[place - counts[ours]] = kept[place]
            counts[ours] = counts[theirs]
        elif not _beats(rule, low, their_high):
            counts[ours] += counts[theirs]
    lows[theirs] = highs[theirs] = counts[theirs] = 0


@inline
def _sift(
    tree: CsgTree | None,
    curve: Curve,
    balls: Balls,
    members: Array,
    distant: Distant,
    rule: _Rule,
    kept: Array,
) -> int:
    """List the balls of the parts that may win, and return their count. `kept` may be `members`."""
    if tree is None:
        return 0
    lows, highs = stack(DEPTH, np.float64), stack(DEPTH, np.float64)
    counts = stack(DEPTH, np.int64)
    for total in range(DEPTH):
        lows[total] = highs[total] = counts[total] = 0
    query = _Query(curve, balls, members, distant, rule, lows, highs, counts, kept)
    walk(tree, members, _add_run, _merge, query, True)
    return counts[0]


@inline_view
def contenders(curve: Curve, balls: Balls, members: Array, distant: Distant, room: Array) -> Array:
    """Those members that shape the field. The list is made in `room`, unless it is a plain sum."""
    if totals_needed(balls.tree) == 1:
        return members
    return room[: _sift(balls.tree, curve, balls, members, distant, _BY_ANY_LEAD, room)]


@inline
def _drop_interpolants(far: Far, region: int, members: Array) -> None:
    """Those whose sums are no longer listed."""
    values, size, kept = far.values, far.values[0].size, far.spans[region, 0]
    for row in range(kept, far.spans[region, 1]):
        if place_of(members, 0, len(members), far.heads[row]) >= 0:
            for at in range(0, size if kept < row else 0, WIDTH):
                store(values, kept * size + at, load(values, row * size + at))
            for column in range(NOTE_COLUMNS):
                far.notes[kept, column] = far.notes[row, column]
            far.heads[kept] = far.heads[row]
            kept += 1
    far.spans[region, 1] = kept


@kernel
def _prune(
    start: int, stop: int, curve: Curve, balls: Balls, grid: Grid, regions: Regions, far: Far
) -> None:
    for region in range(start, stop):
        box = box_of(grid, corner_of(regions, region), regions.size[0], balls.centers.shape[1])
        members, distant = members_of(regions, region), Distant(far, region, box)
        count = _sift(balls.tree, curve, balls, members, distant, _UNSEEN, members)
        regions.spans[region, 1] = regions.spans[region, 0] + count
        _drop_interpolants(far, region, members[:count])


def prune(curve: Curve, balls: Balls, grid: Grid, regions: Regions, far: Far) -> None:
    """In place, for regions that share no list and no interpolant."""
    count = len(regions.spans)
    grain = grain_size(count, count * _PORTION // (len(regions.members) + 8 * count + 1))
    parallel_for(
        lambda start, stop: _prune(start, stop, curve, balls, grid, regions, far), count, grain
    )
