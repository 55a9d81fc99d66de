"""Sums under the inverse falloffs, in which every ball touches every point, in linear time.

A ball that is well clear of a region is smooth across it. So its term is summed at the region's
nodes, and it leaves the region's list for good: the children inherit the interpolant exactly,
since it is a polynomial. Each ball is thus handled by a few regions at each size, and directly
only by the blocks next to it. A shaped ball's term has creases, so it stays on every list.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SHAPED, WEIGHT, Balls
from metaballs.blocks.grid import Grid
from metaballs.blocks.interpolants import AT_CHILDREN, BEND, MASS, NODES, ORDER, PLANE, Far, expand
from metaballs.blocks.ranges import Box, box_of
from metaballs.blocks.regions import Regions, corner_of, members_of, root, split
from metaballs.compute.jit import inline, kernel
from metaballs.compute.lanes import WIDTH, Lanes, doubles, floats, greatest, iota, total
from metaballs.compute.memory import append, gather, load, load_some, store, unsigned
from metaballs.compute.threads import share, spread
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.shapes import Vector, dot

_CLEAR = 1.5
"""How far from a region a ball must be, in halves of its longest side, to err by under 4e-4."""
_WORTHWHILE = 32
"""Fewer balls are quicker to sum directly."""

_X, _Y, _Z, _WEIGHT, _AMOUNT, _ROWS = range(6)
_NODE_X = np.tile(NODES, 2).astype(np.float32)
_NODE_Y = NODES.repeat(ORDER).astype(np.float32)
_FINE = WIDTH**3


class Cargo(NamedTuple):
    """What the balls carry besides their terms."""

    channels: Array
    """(N, K) float32, to be blended."""
    strongest: bool
    """Whether each list must keep every ball that could be the strongest somewhere."""


NO_CARGO = Cargo(np.empty((0, 0), np.float32), False)


class _Scratch(NamedTuple):
    listed: Array
    """Rows of the parent's balls: their place from its middle, and their weight, in `unit`s."""
    leaving: Array
    """The same rows for the balls that one child takes off its list."""
    numbers: Array
    """And which balls those are."""
    inherited: Array
    """Each channel of the parent at its children's nodes, as a block."""


def is_worthwhile(balls: Balls) -> bool:
    """Whether far sums beat direct ones. They cannot follow unions."""
    if not balls.endless or balls.tree is not None or len(balls.terms) < _WORTHWHILE:
        return False
    return not len(balls.shapes) or int((balls.terms[:, SHAPED] == 0).sum()) >= _WORTHWHILE


def far_root(whole: Regions, cargo: Cargo = NO_CARGO) -> Regions:
    """A root, grown to a cube that can be halved down to blocks, with nothing far from it yet."""
    side, flat = 1 << max((max(whole.size) - 1).bit_length(), 1), not whole.size[2]
    channels = cargo.channels.shape[1]
    values = np.zeros(
        (1, 1 + (channels and 1 + channels), PLANE if flat else ORDER * PLANE), np.float32
    )
    cube = root(whole.corners[0], (side, side, 0 if flat else side), len(whole.members))
    return cube._replace(far=Far(values, np.zeros((1, 2)), np.zeros(1, np.int64)))


@inline
def _stage(
    curve: Curve, balls: Balls, members: Array, middle: Vector, unit: float, listed: Array
) -> None:
    dim, room = balls.centers.shape[1], listed.shape[1]
    for at in range(0, len(members), WIDTH):
        batch = load_some(members, at, len(members) - at)
        plain = gather(balls.terms, batch * 4 + SHAPED) == 0
        for axis in range(3):
            place = (
                gather(balls.centers, batch * dim + axis) - middle[axis]
                if axis < dim
                else doubles(0)
            )
            # The parent's middle touches every child, so a ball that is put there never leaves.
            store(
                listed,
                axis * room + at,
                where(plain, clamp(floats(place * (1 / unit)), -1e18, 1e18), 0),
            )
        # These curves are powers of the distance, so a ball's scale is just a part of its weight.
        scale = gather(balls.terms, batch * 4 + SCALE) * unit
        weight = gather(balls.terms, batch * 4 + WEIGHT) * curve.value(scale * scale)
        store(listed, _WEIGHT * room + at, where(plain & (iota() < len(members) - at), weight, 0))


@inline
def _staged(listed: Array, at: int, middle: Vector) -> tuple[Vector, Lanes]:
    room = listed.shape[1]
    x, y, z = (
        load(listed, _X * room + at),
        load(listed, _Y * room + at),
        load(listed, _Z * room + at),
    )
    return (x - middle[0], y - middle[1], z - middle[2]), load(listed, _WEIGHT * room + at)


@inline
def _distance(offset: Vector, half: Vector, sign: float) -> Lanes:
    """Squared, to the nearest point of a box if `sign` is -1, and to the farthest if it is 1."""
    gap = (
        maximum(abs(offset[0]) + sign * half[0], 0),
        maximum(abs(offset[1]) + sign * half[1], 0),
        maximum(abs(offset[2]) + sign * half[2], 0),
    )
    return dot(gap, gap)


@inline
def _assured(curve: Curve, listed: Array, count: int, box: Box) -> float:
    """A term that some one ball reaches throughout the box."""
    best = floats(1e-37)
    for at in range(0, count, WIDTH):
        offset, weight = _staged(listed, at, box[0])
        best = maximum(weight * curve.value(_distance(offset, box[1], 1.0)), best)
    return 0.999 * greatest(best)


@inline
def _sort(
    curve: Curve, members: Array, box: Box, rival: float, scratch: _Scratch, near: Array, kept: int
) -> tuple[int, int, float, float]:
    """Add to `near` the balls that stay. Return its length, how many leave, their mass and bend."""
    room, gone, mass, bend = scratch.leaving.shape[1], 0, floats(0), floats(0)
    for at in range(0, len(members), WIDTH):
        offset, weight = _staged(scratch.listed, at, box[0])
        distance = _distance(offset, box[1], -1.0)
        peak, real = weight * curve.value(distance), iota() < len(members) - at
        leaves = real & (distance >= _CLEAR**2) & (peak < rival)
        batch = load_some(members, at, len(members) - at)
        mass += where(leaves, abs(peak), 0)
        bend += where(leaves, abs(peak) * reciprocal(distance), 0)
        kept = append(near, kept, batch, real & ~leaves)
        append(scratch.leaving, _X * room + gone, offset[0], leaves)
        append(scratch.leaving, _Y * room + gone, offset[1], leaves)
        append(scratch.leaving, _Z * room + gone, offset[2], leaves)
        append(scratch.leaving, _WEIGHT * room + gone, weight, leaves)
        gone = append(scratch.numbers, gone, batch, leaves)
    return kept, gone, total(mass), 6 * total(bend)


@inline
def _weigh(cargo: Cargo, channel: int, gone: int, scratch: _Scratch) -> None:
    for n in range(gone):
        carried = cargo.channels[unsigned(scratch.numbers[n]), channel - 2] if channel > 1 else 1
        weight = scratch.leaving[_WEIGHT, n]
        scratch.leaving[_AMOUNT, n] = weight * carried if weight > 0 else 0


@inline
def _inherit(inherited: Array, place: int) -> Lanes:
    """Two rows of a child's nodes, out of the block of all the children's."""
    return where(iota() < ORDER, load(inherited, place), load(inherited, place + WIDTH - ORDER))


@inline
def _sum_nodes(
    curve: Curve,
    leaving: Array,
    amounts: Array,
    half: Vector,
    inherited: Array,
    first: int,
    out: Array,
) -> None:
    """A plane of 64 nodes stays in four registers while the balls go by."""
    x = load(_NODE_X, 0) * half[0]
    y0, y1 = load(_NODE_Y, 0) * half[1], load(_NODE_Y, WIDTH) * half[1]
    y2, y3 = load(_NODE_Y, 2 * WIDTH) * half[1], load(_NODE_Y, 3 * WIDTH) * half[1]
    for k in range(len(out) // PLANE):
        z, a = floats(NODES[k] * half[2]), floats(0)
        b = c = d = a
        for n in range(len(amounts)):
            dx, y, dz = x - leaving[_X, n], leaving[_Y, n], z - leaving[_Z, n]
            across = dx * dx + dz * dz
            a += curve.value(across + (y0 - y) * (y0 - y)) * amounts[n]
            b += curve.value(across + (y1 - y) * (y1 - y)) * amounts[n]
            c += curve.value(across + (y2 - y) * (y2 - y)) * amounts[n]
            d += curve.value(across + (y3 - y) * (y3 - y)) * amounts[n]
        for pair, added in enumerate((a, b, c, d)):
            place = first + (k * WIDTH + 2 * pair) * WIDTH
            store(out, k * PLANE + pair * WIDTH, _inherit(inherited, place) + added)


@kernel
def _hand_down(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    grid: Grid,
    parents: Regions,
    far: Far,
    cargo: Cargo,
    scratch: _Scratch,
    children: Far,
    counts: Array,
    near: Array,
) -> int:
    """`children.rows` is -1 for a child that is not wanted. Return the length of `near`."""
    dim, kept = balls.centers.shape[1], 0
    layers = WIDTH if dim == 3 else 1
    for parent in range(start, stop):
        members, source = members_of(parents, parent), far.rows[parent]
        middle, whole = box_of(grid, corner_of(parents, parent), parents.size[0], dim)
        unit = max(whole) / 2
        half = whole[0] / 2 / unit, whole[1] / 2 / unit, whole[2] / 2 / unit
        _stage(curve, balls, members, middle, unit, scratch.listed)
        for channel, inherited in enumerate(scratch.inherited):
            inherited[: layers * WIDTH * WIDTH] = 0
            values = far.values[source, channel]
            expand(values, AT_CHILDREN, AT_CHILDREN, AT_CHILDREN, layers, 1.0, inherited)
        for child in range(1 << dim):
            row = children.rows[(parent << dim) + child]
            if row < 0:
                continue
            i, j, k = child & 1, child >> 1 & 1, child >> 2
            box = ((2 * i - 1) * half[0], (2 * j - 1) * half[1], (2 * k - 1) * half[2]), half
            rival = (
                _assured(curve, scratch.listed, len(members), box) if cargo.strongest else np.inf
            )
            before = kept
            kept, gone, mass, bend = _sort(curve, members, box, rival, scratch, near, kept)
            counts[row] = kept - before
            children.masses[row, MASS] = far.masses[source, MASS] + mass
            children.masses[row, BEND] = far.masses[source, BEND] / 4 + bend
            first = ((k * WIDTH + j) * WIDTH + i) * ORDER
            for channel, inherited in enumerate(scratch.inherited):
                if channel:
                    _weigh(cargo, channel, gone, scratch)
                amounts = scratch.leaving[_AMOUNT if channel else _WEIGHT, :gone]
                out = children.values[row, channel]
                _sum_nodes(curve, scratch.leaving, amounts, half, inherited, first, out)
    return kept


def halves(parents: Regions) -> Regions:
    """The children that `hand_down` would make, for choosing among."""
    return split(parents, parents.size[0] // 2)


def hand_down(
    curve: Curve, balls: Balls, grid: Grid, parents: Regions, wanted: Array, cargo: Cargo = NO_CARGO
) -> Regions:
    """Those of the parents' `halves` that are wanted, each with its interpolant and its list."""
    before = parents.far
    assert before is not None
    children, fan = halves(parents).select(wanted), 1 << balls.centers.shape[1]
    count, (_, channels, nodes) = len(children.spans), before.values.shape
    rows = np.where(wanted, wanted.cumsum() - 1, -1)
    far = Far(np.empty((count, channels, nodes), np.float32), np.empty((count, 2)), rows)
    listed, counts = parents.counts, np.empty(count, np.int64)

    def work(start: int, stop: int) -> Array:
        room = listed[start:stop].max(initial=0) + WIDTH
        staged = np.zeros((2, _ROWS, room), np.float32)
        inherited = np.empty((channels, _FINE + WIDTH), np.float32)
        scratch = _Scratch(staged[0], staged[1], np.empty(room, np.int32), inherited)
        near = np.empty(fan * listed[start:stop].sum() + WIDTH, np.int32)
        job = curve, balls, grid, parents, before, cargo, scratch, far, counts, near
        return near[: _hand_down(start, stop, *job)].copy()

    cost = (listed.sum() + 16 * len(listed)) * nodes * channels
    grain = min(share(len(listed), int(len(listed) * 4e5 / (cost + 1))), 4096)
    members = np.concatenate(spread(work, len(listed), grain, "Summing far balls"))
    stops = counts.cumsum()
    spans = np.stack([stops - counts, stops], axis=1)
    return children._replace(spans=spans, members=members, far=far._replace(rows=np.arange(count)))
