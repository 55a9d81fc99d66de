"""Marching squares over the leaves of a quadtree, whatever their sizes.

A leaf's side is cut into edges by the corners of all the leaves along it. Each corner has one
value and each edge one crossing, so neighbours agree. Within a leaf the segments do not cross,
and so none do. The inside is on their left, were y up.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.grid import Grid
from metaballs.blocks.points import evaluate
from metaballs.compute.jit import inline, kernel
from metaballs.data.loops import Loops
from metaballs.field.field import Field
from metaballs.meshing.outlines.quadtree import LEVEL, ROUNDING, Leaves
from metaballs.meshing.outlines.tracing import signed_areas

_MOST_STEPS = 64
_CLOSE = 1e-4
"""A value this near to the threshold is near enough, unless the tolerance asks for more."""


class _Edges(NamedTuple):
    """Those along x and then those along y. Edge e runs from `ends[e]` to `ends[e + 1]`."""

    ends: Array
    """(2V,): the corners sorted by y and x, and again by x and y."""
    inside: Array
    """(2V,): whether each of those is."""
    places: Array
    """(2, C, 4): where each leaf's corners are in either half of `ends`."""


class _Links(NamedTuple):
    followers: Array
    """(2V,): for each edge, the one that the outline crosses next, or -1."""
    owners: Array
    """(2V,): the leaf that it crosses on the way."""


def _ranks(numbers: Array) -> Array:
    """Numbers under 2**31 that are in the same order."""
    return numbers if numbers.max() < 2**31 else np.unique(numbers, return_inverse=True)[1]


def _edges_of(leaves: Leaves) -> tuple[_Edges, Array, Array]:
    """Also the corners (V, 2), each once, and their values."""
    (x, y), sizes = leaves.corners.T, leaves.sizes
    x, y = np.concatenate([x, x + sizes] * 2), np.concatenate([y, y, y + sizes, y + sizes])
    columns, rows = _ranks(x // sizes.min()), _ranks(y // sizes.min())
    keys, numbers = np.unique(rows << 31 | columns, return_inverse=True)
    count = len(keys)
    firsts = np.full(count, len(numbers))
    np.minimum.at(firsts, numbers, np.arange(len(numbers)))
    by_x, places = (columns[firsts] << 31 | rows[firsts]).argsort(), np.empty(count, int)
    places[by_x] = np.arange(count, 2 * count)
    values, ends = leaves.values.T.ravel()[firsts], np.append(np.arange(count), by_x)
    both = np.array([numbers, places[numbers]]).reshape(2, 4, -1).swapaxes(1, 2)
    corners = np.column_stack([x[firsts], y[firsts]])
    return _Edges(ends, (values > LEVEL)[ends], both), corners, values.astype(float)


@inline
def _walk_round(edges: _Edges, leaf: int, crossed: Array) -> int:
    """List a leaf's crossed edges anticlockwise, and return their count."""
    count = 0
    for side in range(4):
        corner, following = side ^ side >> 1, (side + 1 & 3) ^ (side + 1 & 3) >> 1
        first, last = edges.places[side & 1, leaf, corner], edges.places[side & 1, leaf, following]
        for step in range(abs(last - first)):
            edge = first + step if side < 2 else first - 1 - step
            crossed[count] = edge
            count += edges.inside[edge] != edges.inside[edge + 1]
    return count


@kernel
def _link(edges: _Edges, values: Array, crossed: Array, out: _Links) -> None:
    for leaf in range(len(values)):
        count = _walk_round(edges, leaf, crossed)
        middle = values[leaf, 0] + values[leaf, 1] + values[leaf, 2] + values[leaf, 3]
        step = 1 if middle > 4 else count - 1
        for entry in range(0 if edges.inside[edges.places[0, leaf, 0]] else 1, count, 2):
            out.followers[crossed[entry]] = crossed[(entry + step) % count]
            out.owners[crossed[entry]] = leaf


def _roots(field: Field, starts: Array, steps: Array, misses: Array, error: float) -> Array:
    """How far along each edge the field is at its threshold, by the Illinois method.

    `misses` is (2, E): the values at the two ends, less the threshold. They are clipped, since
    beside a pole the method would hardly move.
    """
    older, newer = misses.clip(-1, 1)
    close = (abs(older - newer) * error / (8 * abs(steps.sum(axis=1)))).clip(ROUNDING, _CLOSE)
    # An inverse falloff's sums are rough, and would be searched for ever.
    noise = _CLOSE * field.balls.infinite_support
    roots = older / (older - newer)
    rows: Array = np.arange(len(roots))
    other, last, guess = np.zeros_like(roots), np.ones_like(roots), roots.copy()
    for _ in range(_MOST_STEPS):
        points = starts.take(rows, axis=0) + guess[:, None] * steps.take(rows, axis=0)
        miss = (evaluate(field.curve, field.balls, frozen(points))[:, 0] - LEVEL).clip(-1, 1)
        turned = (miss > 0) != (newer > 0)
        other, older = np.where(turned, last, other), np.where(turned, newer, older / 2)
        roots[rows] = guess
        going = np.flatnonzero((abs(miss) > close[rows] + noise) & (abs(guess - other) > 1e-9))
        if not len(going):
            break
        rows, other, older, last, newer = (a[going] for a in (rows, other, older, guess, miss))
        guess = last + (other - last) * (newer / (newer - older)).clip(1e-3, 1 - 1e-3)
    return roots


@kernel
def _follow(followers: Array, order: Array, starts: Array) -> int:
    """List the points loop by loop, using up `followers`. Return the count of loops."""
    count = length = starts[0] = 0
    for first in range(len(followers)):
        at = first
        while followers[at] >= 0:
            order[length], length = at, length + 1
            followers[at], at = -1, followers[at]
        if length > starts[count]:
            count += 1
            starts[count] = length
    return count


def _closed(points: Array, followers: Array, page: Array, filled: bool) -> tuple[Array, Array]:
    """With the lines that leave the page joined along its sides, anticlockwise.

    `filled` is whether the sides are inside, should no line meet them.
    """
    led = np.zeros(len(points), bool)
    led[followers[followers >= 0]] = True
    loose = np.flatnonzero((followers < 0) | ~led)
    if not len(loose) and not filled:
        return points, followers
    points = np.vstack([points, page[[[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]])
    followers = np.append(followers, [-1] * 4)
    stops = np.append(loose, np.arange(len(led), len(points)))
    x, y = ((points[stops] - page[0]) / (page[1] - page[0])).T
    stops = stops[np.where(x >= y, x + y, 4 - x - y).argsort()]
    # A corner is inside where the last line before it was leaving.
    leaving, corner = followers[stops] < 0, stops >= len(led)
    before = np.maximum.accumulate(np.where(corner, -1, np.arange(len(stops))))
    inside = leaving[np.where(before < 0, before[-1], before)]
    followers[stops[inside]] = np.roll(stops, -1)[inside]
    return points, followers


def _crossings(
    field: Field, grid: Grid, counts: Array, page: Array, leaves: Leaves, error: float, gap: float
) -> tuple[Array, Array, Array]:
    """The points, the follower of each or -1, and the area of any blurred leaf on the way."""
    edges, corners, values = _edges_of(leaves)
    links = _Links(np.full(len(edges.ends), -1), np.full(len(edges.ends), -1))
    _link(edges, leaves.values, np.empty(len(edges.ends) + 1, int), links)
    used = links.followers >= 0
    used[links.followers[used]] = True
    crossed = np.flatnonzero(used)
    followers, owners = links.followers[crossed], links.owners[crossed]
    followers = np.where(followers < 0, -1, (used.cumsum() - 1)[followers])

    ends, spacing = edges.ends[[crossed, crossed + 1]], np.array(grid.spacing[:2])
    first, last = corners.take(ends, axis=0)
    starts, steps = np.where(first == counts, page[1], page[0] + first * spacing), last - first
    margin = gap / (steps @ spacing)  # On a corner, two loops could touch.
    along = _roots(field, starts, steps * spacing, values[ends] - LEVEL, error)
    points = starts + along.clip(margin, 1 - margin)[:, None] * (steps * spacing)

    # A segment along a leaf's own side could overlap another. It is bent a hair into the leaf.
    axes = (crossed >= len(corners)).astype(int)
    lines = np.where(axes, first[:, 0], first[:, 1])
    flat = np.flatnonzero(
        (followers >= 0) & (axes == axes[followers]) & (lines == lines[followers])
    )
    bends, across = (points[flat] + points[followers[flat]]) / 2, 1 - axes[flat]
    inward = np.where(lines[flat] == leaves.corners[owners[flat], across], gap, -gap)
    bends[np.arange(len(flat)), across] += inward / 4
    followers = np.append(followers, followers[flat])
    followers[flat] = len(points) + np.arange(len(flat))
    blurs = leaves.blurred[owners] * np.square(leaves.sizes[owners] * spacing.max())
    return np.vstack([points, bends]), followers, blurs * (owners >= 0)


def stitch(
    field: Field, grid: Grid, counts: Array, page: Array, leaves: Leaves, error: float, gap: float
) -> Loops:
    """Loops that are not yet nested. No point is nearer than `gap` to a leaf's corner."""
    points, followers, blurs = np.empty((0, 2)), np.empty(0, int), np.empty(0)
    if len(leaves.sizes):
        points, followers, blurs = _crossings(field, grid, counts, page, leaves, error, gap)
    filled = bool(field(page[0]) > LEVEL * field.threshold)
    points, followers = _closed(points, followers, page, filled)
    order, starts = np.empty(len(points), int), np.empty(len(points) + 1, int)
    starts = starts[: _follow(followers, order, starts) + 1]
    order, lengths = order[: starts[-1]], np.diff(starts)
    # The tip of a wedge is thinner than any cell, and would leave a trail of specks.
    blurs = np.add.reduceat(np.pad(blurs, (0, len(points) - len(blurs)))[order], starts[:-1])
    points = points.take(order, axis=0)
    real = abs(signed_areas(Loops(points, starts, lengths))) > 2 * blurs
    points = points.compress(real.repeat(lengths), axis=0)
    return Loops(points, np.append(0, lengths[real].cumsum()), np.full(real.sum(), -1))
