"""The closest points on the outline of a sum of plain 2D balls, with no outline traced.

The field is sampled on a sparse grid, and seeds are put where the outline crosses the grid's edges
or may hide between them. A query finds its nearest seed. Then Newton's method takes 16 points from
round that seed to the outline, and the nearest of those wins. Lengths in the kernels are in cells.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import SCALE, SUPPORT, WEIGHT, Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.box_tree import BoxTree, box_tree, nearest_in
from metaballs.blocks.grid import LAYER, SIDE, Grid, block_start
from metaballs.blocks.regions import Regions, next_size, root
from metaballs.blocks.sums import sum_block
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, gather, load, stack, store, unsigned
from metaballs.compute.searching import count_up_to, place_of
from metaballs.compute.simd import (
    WIDTH,
    Lanes,
    bits,
    floats,
    ints,
    iota,
    lane,
    least,
    lowest_bit,
)
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.extent import outer_box
from metaballs.field.falloffs import Smooth, Spline, Wyvill
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, minimum, rsqrt, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.terms import gradient_of, term_of

_GENTLE = Smooth, Spline, Wyvill
"""Under a kink or a long tail, Newton's method may miss the nearest point."""
_CELLS = 5
"""Across a ball's radius, and across the rest of its reach."""
_MOST_CELLS, _WIDEST = 100, 2**18
"""Across a typical reach, past which an outline is quicker, and across the field, for float32."""
_HALVINGS = 20
_MARGIN = 2.0
"""How far beyond a block its list of balls holds."""
_STEPS, _SETTLED = 3, 0.05
"""Newton's, and the longest last step of a point that counts as on the outline."""
_AFAR, _FAR = 1e3, 1e18
"""Past the first, only a point's direction matters. Past the second, its square would overflow."""
_DOWN = 1024
"""Added to a sample's place, for the edge that leaves it along y."""
_DOUBT, _TIGHT = 0.2, 1.5
"""In second differences. A dip may hide a tight turn if its level and its slope are under these."""
_SLIDE = 0.15
"""About half of the way between two of the 16 points, once they are on the outline."""
_PADDED = LAYER + 2 * SIDE
_MOST_SEEDS = 3 * LAYER
_TURNS = 2.4 * np.arange(WIDTH)
_DISC = (np.sqrt((np.arange(WIDTH) + 0.5) / WIDTH) * [np.cos(_TURNS), np.sin(_TURNS)]).astype("f4")
"""Points that cover the unit disc evenly."""


class Sampled(NamedTuple):
    curve: Curve
    balls: Balls
    grid: Grid
    blocks: Regions
    """All that any ball reaches, in the order of their `_key`."""
    masks: Array
    """(B, 16) int32: for each row of each, a bit for each sample that is inside."""
    table: Array
    """(4, M) float32: each listed ball's place in its block, its scale and its weight."""
    keys: Array


class Shoreline(NamedTuple):
    sampled: Sampled
    stops: Array
    """Where each block's seeds stop."""
    seeds: BoxTree


@inline
def _tabulate(sampled: Sampled, block: int) -> None:
    _, balls, grid, blocks, _, table, _ = sampled
    cell, inverse = grid.spacing[0], 1 / grid.spacing[0]
    left, top = (
        block_start(grid, 0, blocks.corners[block, 0]),
        block_start(grid, 1, blocks.corners[block, 1]),
    )
    for n in range(blocks.spans[block, 0], blocks.spans[block, 1]):
        at, ball = unsigned(n), unsigned(blocks.members[unsigned(n)])
        table[0, at] = (balls.centers[ball, 0] - left) * inverse
        table[1, at] = (balls.centers[ball, 1] - top) * inverse
        table[2, at], table[3, at] = balls.terms[ball, SCALE] * cell, balls.terms[ball, WEIGHT]


@inline
def _list_near(sampled: Sampled, block: int, x: float, y: float, out: Array) -> int:
    """A block's balls that reach within the margin of a place, as columns for `_probe`."""
    blocks, table, count = sampled.blocks, sampled.table, 0
    x, y = x - blocks.corners[block, 0] * STEP, y - blocks.corners[block, 1] * STEP
    for at in range(blocks.spans[block, 0], blocks.spans[block, 1], WIDTH):
        scale, weight = load(table[2], at), load(table[3], at)
        u, v = (x - load(table[0], at)) * scale, (y - load(table[1], at)) * scale
        reach = 1.001 + _MARGIN * scale
        near = (u * u + v * v < reach * reach) & (iota() < blocks.spans[block, 1] - at)
        for row, lanes in enumerate((u, v, scale)):
            append(out[row], count, lanes, near)
        count = append(out[3], count, weight, near)
    return count


@inline
def _probe(curve: Curve, near: Array, count: int, x: Lanes, y: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """A level that is above 0 inside, and its gradient."""
    level, slope_x, slope_y = floats(-1), floats(0), floats(0)
    for n in range(count):
        scale, weight = near[2, n], near[3, n]
        u, v = x * scale + near[0, n], y * scale + near[1, n]
        across, down, _ = gradient_of(curve, u * u + v * v, (u, v, u), weight, scale)
        level += term_of(curve, u * u + v * v, weight)
        slope_x, slope_y = slope_x + across, slope_y + down
    return level, slope_x, slope_y


class _Projected(NamedTuple):
    x: Lanes
    y: Lanes
    normal_x: Lanes
    normal_y: Lanes
    doubt: Lanes
    """About how far from the outline each may still be."""


@inline
def _project(sampled: Sampled, block: int, origin: tuple[float, float], near: Array) -> _Projected:
    """Points from within a cell of this one, taken to the outline."""
    count = _list_near(sampled, block, origin[0], origin[1], near)
    x, y = load(_DISC, 0), load(_DISC, WIDTH)
    for _ in range(_STEPS):
        level, normal_x, normal_y = _probe(sampled.curve, near, count, x, y)
        inverse = rsqrt(normal_x * normal_x + normal_y * normal_y + 1e-30)
        normal_x, normal_y, move = normal_x * inverse, normal_y * inverse, level * inverse
        x, y = x - normal_x * clamp(move, -0.7, 0.7), y - normal_y * clamp(move, -0.7, 0.7)
    doubt = where(x * x + y * y < _MARGIN**2, minimum(abs(move), 1e6), 1e6)
    return _Projected(x, y, normal_x, normal_y, doubt)


@inline
def _dips(here: Lanes, before: Lanes, after: Lanes) -> tuple[Lanes, Lanes]:
    """Whether a value is nearer to 1 than both of its neighbours, and how it curves away from 1."""
    first, second = where(here > 1, before - here, here - before), after - here
    second = where(here > 1, second, -second)
    return minimum(first, second) >= 0, maximum(first + second, 0)


@inline
def _survey(values: Array, masks: Array, edges: Array, dips: Array) -> tuple[int, int]:
    """List a block's crossed edges by their first samples, and the dips that may hide a tight turn.

    `values` has a row to spare at each end. Past its sides, a block is its own mirror image.
    """
    store(values, 0, load(values, 2 * SIDE))
    store(values, LAYER + SIDE, load(values, LAYER - SIDE))
    crossed = doubted = 0
    for at in range(SIDE, LAYER + SIDE, SIDE):
        here, before, after = load(values, at), load(values, at - 1), load(values, at + 1)
        before, after = where(iota() > 0, before, after), where(iota() < STEP, after, before)
        above, below, inside = load(values, at - SIDE), load(values, at + SIDE), here > 1
        masks[unsigned(at // SIDE - 1)], own = bits(inside), iota() < (STEP if at < LAYER else 0)
        crossed = append(edges, crossed, iota() + at, own & (inside ^ (after > 1)))
        crossed = append(edges, crossed, iota() + (at | _DOWN), own & (inside ^ (below > 1)))
        (across, bend), (down, other) = _dips(here, before, after), _dips(here, above, below)
        bend, fall = bend + other, maximum(abs(after - before), abs(below - above))
        tight = (across | down) & (abs(here - 1) < _DOUBT * bend) & (fall < _TIGHT * bend)
        if bits(tight):
            doubted = append(dips, doubted, iota() + at, tight)
    store(edges, crossed, ints(SIDE))
    return crossed, doubted


@kernel
def _find_seeds(
    start: int, stop: int, sampled: Sampled, near: Array, xs: Array, ys: Array, counts: Array
) -> int:
    curve, balls, grid, blocks, masks, _, _ = sampled
    values, count = stack(_PADDED, np.float32), 0
    edges, dips = stack(_MOST_SEEDS, np.int32), stack(_PADDED, np.int32)
    for block in range(start, stop):
        _tabulate(sampled, block)
        sum_block(curve, balls, grid, blocks, block, 1, False, None, values[SIDE:])
        crossed, doubted = _survey(values, masks[block], edges, dips)
        left, top = blocks.corners[block, 0] * STEP, blocks.corners[block, 1] * STEP - 1
        for at in range(0, crossed, WIDTH):
            place, down = load(edges, at) & _DOWN - 1, load(edges, at) >= _DOWN
            here, there = gather(values, place), gather(values, place + where(down, ints(SIDE), 1))
            along = (here - 1) / (here - there)
            store(xs, count + at, floats((place & STEP) + left) + where(down, 0, along))
            store(ys, count + at, floats((place >> 4) + top) + where(down, along, 0))
        first, count = count, count + crossed
        for place in dips[: min(doubted, (_MOST_SEEDS - crossed) // WIDTH)]:
            x, y = float((place & STEP) + left), float((place >> 4) + top)
            found = _project(sampled, block, (x, y), near)
            append(xs, count, found.x + x, found.doubt < _SETTLED)
            count = append(ys, count, found.y + y, found.doubt < _SETTLED)
        counts[block] = count - first
    return count


@inline
def _key(x: Any, y: Any) -> Any:
    """It orders blocks in bands of four rows, so that runs of them are compact."""
    return y >> 2 << 32 | x << 2 | y & 3


@inline
def _closest(shoreline: Shoreline, x: float, y: float, near: Array) -> tuple[float, float]:
    sampled, stops, seeds = shoreline
    seed = nearest_in(seeds, np.float32(clamp(x, -_FAR, _FAR)), np.float32(clamp(y, -_FAR, _FAR)))
    left, top = np.float64(seeds.points[0, seed]), np.float64(seeds.points[1, seed])
    u, v, along_x, along_y, doubt = _project(sampled, count_up_to(stops, seed), (left, top), near)
    away_x, away_y, whole = x - left, y - top, math.sqrt((x - left) ** 2 + (y - top) ** 2)
    shrink = _AFAR / max(whole, _AFAR)  # From farther, the same one would win.
    away_x, away_y = away_x * shrink - u, away_y * shrink - v
    costs = sqrt(away_x * away_x + away_y * away_y) + 2 * doubt
    n = lowest_bit(bits(costs == least(costs)))
    tangent_x, tangent_y = -lane(along_y, n), lane(along_x, n)
    slide = clamp(lane(away_x, n) * tangent_x + lane(away_y, n) * tangent_y, -_SLIDE, _SLIDE)
    return left + lane(u, n) + slide * tangent_x, top + lane(v, n) + slide * tangent_y


@inline
def _is_inside(sampled: Sampled, x: float, y: float, clear: float, near: Array) -> bool:
    """Of a place that is this far from the outline."""
    if not (0 <= x < _WIDEST and 0 <= y < _WIDEST):
        return False
    left, top = int(x / STEP), int(y / STEP)
    block = place_of(sampled.keys, 0, len(sampled.keys), _key(left, top))
    if block < 0:
        return False
    if clear > 1:
        column, row = int(x + 0.5) - left * STEP, int(y + 0.5) - top * STEP
        return bool(sampled.masks[block, row] >> column & 1)
    count = _list_near(sampled, block, x, y, near)
    return bool(lane(_probe(sampled.curve, near, count, floats(0), floats(0))[0], 0) > 0)


@kernel
def _query(shoreline: Shoreline, points: Array, near: Array, out: Array) -> None:
    (left, top, _), (cell, _, _), _ = shoreline.sampled.grid
    for n in range(len(points)):
        x, y = (points[n, 0] - left) / cell, (points[n, 1] - top) / cell
        u, v = _closest(shoreline, x, y, near)
        clear = np.sqrt((u - x) * (u - x) + (v - y) * (v - y))
        out[n, 0], out[n, 1] = u * cell + left, v * cell + top
        out[n, 2] = clear * (-cell if _is_inside(shoreline.sampled, x, y, clear, near) else cell)


@kernel
def _widen(curve: Curve, terms: Array, radii: Array, out: Array) -> float:
    """Add the margin to each support. Return the cell, or 0 if it is too small for most balls."""
    strongest, total, thinnest, shortest = 0.0, 0.0, np.inf, np.inf
    for ball in range(len(terms)):
        if terms[ball, SUPPORT] > 0:
            strongest, total = (
                max(abs(terms[ball, WEIGHT]), strongest),
                total + terms[ball, SUPPORT],
            )
            thinnest, shortest = min(radii[ball], thinnest), min(terms[ball, SUPPORT], shortest)
    rest, step = 0.5, 0.25  # The share of the strongest ball's reach that is beyond its surface.
    for _ in range(_HALVINGS):
        rest += -step if strongest * curve.value(np.float32((1 - rest) ** 2)) > 1 else step
        step /= 2
    cell = min(thinnest, shortest * rest) / _CELLS
    for ball in range(len(terms)):
        out[ball, SUPPORT] += _MARGIN * cell * (terms[ball, SUPPORT] > 0)
    return float(cell) if total < _MOST_CELLS * cell * len(terms) else 0.0


def _sampled(field: Field) -> Sampled | None:
    balls, (low, high) = field.balls, outer_box(field).tolist()
    cell = _widen(field.curve, balls.terms, field.radii, terms := balls.terms.copy())
    sides = high[0] - low[0], high[1] - low[1]
    if not 0 < min(sides) <= max(sides) < _WIDEST * cell:
        return None
    grid, wider = (
        Grid((low[0], low[1], 0.0), (cell, cell, 1.0), STEP),
        balls._replace(terms=frozen(terms)),
    )
    blocks = root((0, 0, 0), (*(side // (cell * STEP) + 2 for side in sides), 0), len(field))
    while max(blocks.size) > 1:
        blocks = bin_balls(wider, grid, blocks, next_size(blocks, len(field), 1))
        keys = _key(*blocks.corners.T[:2])
        order = keys.argsort()
        blocks = blocks.select(order := order[blocks.counts[order] > 0])
    masks = np.empty((len(blocks.spans), SIDE), np.int32)
    table = np.empty((4, len(blocks.members) + WIDTH), np.float32)
    return Sampled(field.curve, balls, grid, blocks, masks, table, keys[order])


def shoreline_of(field: Field) -> Shoreline | None:
    """None for any other kind of field, for one that no single cell suits, and for an empty one."""
    plain = field.extents is None and field.grouping is None and isinstance(field.falloff, _GENTLE)
    if field.dim != 2 or not plain or not (sampled := _sampled(field)):
        return None
    counts, longest = np.empty(len(sampled.blocks.spans), np.int64), sampled.blocks.counts.max()

    def work(start: int, stop: int) -> Array:
        seeds = np.empty((2, (stop - start) * (_MOST_SEEDS + WIDTH) + WIDTH), np.float32)
        near = np.empty((4, longest + WIDTH), np.float32)
        count = _find_seeds(start, stop, sampled, near, seeds[0], seeds[1], counts)
        return seeds[:, :count].copy()

    runs = parallel_for(work, len(counts), min(grain_size(len(counts), 128), 512))
    return Shoreline(sampled, counts.cumsum(), box_tree(runs)) if counts.any() else None


def closest_points(shoreline: Shoreline, points: Array) -> tuple[Array, Array]:
    """The signed distances and the closest points, for float64 points that are read-only."""
    blocks, out = shoreline.sampled.blocks, np.empty((len(points), 3))
    longest = blocks.counts.max()

    def work(start: int, stop: int) -> None:
        _query(
            shoreline,
            points[start:stop],
            np.empty((4, longest + WIDTH), np.float32),
            out[start:stop],
        )

    parallel_for(work, len(points), grain_size(len(points), 500))
    return out[:, 2].copy(), out[:, :2].copy()
