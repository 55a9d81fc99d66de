"""The far field of plain balls: which are far from a region, and their sum at its nodes.

Lengths are float32, from the middle of the region's parent, in halves of the region's longest side.
"""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SCALE, SHAPED, WEIGHT, Balls
from metaballs.blocks.boxes import Box, squared_gaps
from metaballs.blocks.chebyshev import BEND, CLEAR, MASS, NODE_PLACES, NODES, PLANE
from metaballs.compute.jit import inline
from metaballs.compute.memory import add, append, gather, load, load_some, store, unsigned
from metaballs.compute.simd import WIDTH, Lanes, doubles, floats, greatest, iota, total
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector

_X, _Y, _Z, _WEIGHT, _AMOUNT, _ROWS = range(6)


class Staged(NamedTuple):
    """One thread's working space."""

    listed: Array
    """Rows of the places and weights of the parent's balls."""
    leaving: Array
    """The same rows for the balls that one child takes off its list."""
    numbers: Array
    """And which balls those are."""

    @classmethod
    def sized(cls, longest: int) -> Self:
        listed, leaving = np.zeros((2, _ROWS, longest + WIDTH), np.float32)
        return cls(listed, leaving, np.empty(longest + WIDTH, np.int32))


@inline
def stage(curve: Curve, balls: Balls, members: Array, parent: Box, staged: Staged) -> Box:
    """Lay out a parent's balls, and return its box in the same measure."""
    (middle, half), listed = parent, staged.listed
    dim, room, unit = balls.centers.shape[1], listed.shape[1], max(half) / 2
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
    return (0.0, 0.0, 0.0), (half[0] / unit, half[1] / unit, half[2] / unit)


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
def lower_bound_of_balls(curve: Curve, listed: Array, count: int, box: Box) -> float:
    """A term that some one plain ball reaches throughout the box."""
    best = floats(0)
    for at in range(0, count, WIDTH):
        offset, weight = _staged(listed, at, box[0])
        best = maximum(weight * curve.value(squared_gaps(offset, box[1])[1]), best)
    return greatest(best)


@inline
def _sort(
    curve: Curve,
    members: Array,
    box: Box,
    rival: float,
    staged: Staged,
    near: Array,
    masses: Array,
) -> int:
    """Deal the balls to `near` and to those that are leaving, and return how many leave."""
    room, kept, gone, mass, bend = staged.leaving.shape[1], 0, 0, floats(0), floats(0)
    for at in range(0, len(members), WIDTH):
        offset, weight = _staged(staged.listed, at, box[0])
        distance, _ = squared_gaps(offset, box[1])
        peak, real = weight * curve.value(distance), iota() < len(members) - at
        leaves = real & (distance >= CLEAR**2) & (peak < rival)
        batch = load_some(members, at, len(members) - at)
        mass += where(leaves, abs(peak), 0)
        bend += where(leaves, abs(peak) * reciprocal(distance), 0)
        kept = append(near, kept, batch, real & ~leaves)
        append(staged.leaving, _X * room + gone, offset[0], leaves)
        append(staged.leaving, _Y * room + gone, offset[1], leaves)
        append(staged.leaving, _Z * room + gone, offset[2], leaves)
        append(staged.leaving, _WEIGHT * room + gone, weight, leaves)
        gone = append(staged.numbers, gone, batch, leaves)
    masses[MASS] += total(mass)
    masses[BEND] += 6 * total(bend)
    return gone


@inline
def _weigh(carried: tuple[Array, bool], channel: int, gone: int, staged: Staged) -> None:
    channels, signed = carried[0], carried[1] and channel == carried[0].shape[1] + 1
    for n in range(gone):
        value = channels[unsigned(staged.numbers[n]), channel - 2] if channel > 1 else 1
        weight = staged.leaving[_WEIGHT, n]
        staged.leaving[_AMOUNT, n] = weight * value if weight > 0 or signed else 0


@inline
def _add_to_nodes(curve: Curve, leaving: Array, amounts: Array, half: Vector, out: Array) -> None:
    """A plane of 64 nodes stays in four registers while the balls go by."""
    x, ys = load(NODE_PLACES[0], 0) * half[0], NODE_PLACES[1]
    y0, y1 = load(ys, 0) * half[1], load(ys, WIDTH) * half[1]
    y2, y3 = load(ys, 2 * WIDTH) * half[1], load(ys, 3 * WIDTH) * half[1]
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
            add(out, k * PLANE + pair * WIDTH, added)


@inline
def add_far_balls(
    curve: Curve,
    members: Array,
    carried: tuple[Array, bool],
    box: Box,
    rival: float,
    staged: Staged,
    near: Array,
    values: Array,
    masses: Array,
) -> int:
    """Add the far balls that stay below `rival` to a region's interpolant, and list the rest.

    Return the length of that list.
    """
    gone = _sort(curve, members, box, rival, staged, near, masses)
    for channel in range(len(values)):
        if channel:
            _weigh(carried, channel, gone, staged)
        amounts = staged.leaving[_AMOUNT if channel else _WEIGHT, :gone]
        _add_to_nodes(curve, staged.leaving, amounts, box[1], values[channel])
    return len(members) - gone
