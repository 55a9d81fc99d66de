"""The balls that are far from a region, taken off its list and summed at its nodes."""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import FIRST_PART, SCALE, SHAPE_COLUMNS, SHAPED, WEIGHT, Balls
from metaballs.blocks.boxes import Box
from metaballs.blocks.chebyshev import NODE_PLACES, NODES, ORDER, PLANE
from metaballs.blocks.far_shapes import Quadric, sight_of_balls, sight_of_shapes
from metaballs.blocks.interpolants import BEND, MASS, Channels
from metaballs.blocks.ranges import in_own_scale, term_range
from metaballs.blocks.rounded_boxes import measure_shape, shape_of
from metaballs.compute.jit import inline, unswitched
from metaballs.compute.memory import (
    append,
    gather,
    load,
    load_some,
    stack,
    store,
    unsigned,
    vector_at,
)
from metaballs.compute.simd import WIDTH, Lanes, floats, greatest, iota, total
from metaballs.formulas.curves import CENTER, Curve, Endless
from metaballs.formulas.ops import maximum, reciprocal, where
from metaballs.formulas.vectors import Vector, minus, scaled

_SCALE, _WEIGHT, _SHAPED, _SHAPES = range(3, 7)
"""The rows of a parent's staged balls, after the way from each to its middle."""
_CHUNK = 4 * WIDTH
"""So many balls are sorted, and then those of them that are far are summed."""
_CONSTANT, _LINEAR, _SQUARES, _PRODUCTS, _QUADRICS = (_CHUNK * n for n in (0, 1, 4, 7, 10))
_LEVEL, _BY_X, _BY_Y, _IN_PLANE = (_CHUNK * n for n in (0, 1, 2, 2 + ORDER))
_LISTED = _CHUNK + WIDTH
_TERMS = _CHUNK * PLANE
_LEAST_Q, _LARGEST_Q = 100 * CENTER, 1e36
"""At a region's middle. Short of one a curve is cut off, and beyond the other it could overflow."""
_ROUND, _ROUGH, _SHEARED = range(3)
"""Ways to sum. For plain balls q is a term in x plus one in y, so a node needs no multiplying."""
_CROWD = 16
"""Where no ball is over 1 part in so many of the far field, the errors of rough terms average out
by two bits or more."""
_DITHER = 1 + np.arange(WIDTH) / 16.7
"""Each lane's plain balls are staged in a scale of their own, so that balls in one place do not all
make the same error."""


class _Chunk(NamedTuple):
    members: Array
    weights: Array
    quadrics: Array


def staging(balls: Balls, longest: int) -> Array:
    """One thread's room for `stage`."""
    rows = _SHAPES + SHAPE_COLUMNS if len(balls.shapes) else _SHAPED
    return np.zeros((rows, longest + 2 * WIDTH), np.float32)


@inline
def stage(curve: Curve, balls: Balls, members: Array, middle: Vector, staged: Array) -> None:
    """Lay out a parent's balls once for all its children, with one to a lane."""
    dim, room = balls.centers.shape[1], staged.shape[1]
    factors = load(_DITHER, 0)
    dither, amends = floats(factors), floats(curve.value(1 / (factors * factors)))
    if len(balls.shapes):
        dither = amends = floats(1)
    for at in range(0, len(members), WIDTH):
        batch = load_some(members, at, len(members) - at)
        for axis in range(dim):
            offset = middle[axis] - gather(balls.centers, batch * dim + axis)
            store(staged, axis * room + at, floats(offset))
        store(staged, _SCALE * room + at, gather(balls.terms, batch * 4 + SCALE) * dither)
        store(staged, _WEIGHT * room + at, gather(balls.terms, batch * 4 + WEIGHT) * amends)
        if len(balls.shapes):
            store(staged, _SHAPED * room + at, gather(balls.terms, batch * 4 + SHAPED))
            for column in range(SHAPE_COLUMNS):
                numbers = gather(balls.shapes, batch * SHAPE_COLUMNS + column)
                store(staged, (_SHAPES + column) * room + at, numbers)


@inline
def _keep(q: Quadric, quadrics: Array, at: int) -> None:
    store(quadrics, _CONSTANT + at, q.constant)
    for axis in range(3):
        store(quadrics, _LINEAR + axis * _CHUNK + at, q.linear[axis])
        store(quadrics, _SQUARES + axis * _CHUNK + at, q.squares[axis])
        store(quadrics, _PRODUCTS + axis * _CHUNK + at, q.products[axis])


type _Plane = tuple[Lanes, Lanes, Lanes, Lanes]
"""64 nodes, which stay in registers while the balls go by."""


@inline
def _plane_at(array: Array, at: int) -> _Plane:
    a, b, c = vector_at(array, at, WIDTH)
    return a, b, c, load(array, at + 3 * WIDTH)


@inline
def _put_plane(array: Array, at: int, plane: _Plane) -> None:
    for n in range(4):
        store(array, at + n * WIDTH, plane[n])


@inline
def _plus(sums: _Plane, terms: _Plane, amount: float) -> _Plane:
    (a, b, c, d), (e, f, g, h) = sums, terms
    return a + e * amount, b + f * amount, c + g * amount, d + h * amount


@unswitched(Endless)
def _add_smooth(
    curve: Any, way: int, chunk: _Chunk, chosen: Array, layer: int, terms: Array, values: Array
) -> None:
    """Add these balls' terms to a plane of nodes, and leave their curves for any other channels."""
    (members, weights, quadrics), z = chunk, NODES[layer]
    plane, x = stack(_IN_PLANE, np.float32), load(NODE_PLACES[0], 0)
    for at in range(0, len(members), WIDTH):
        linear, (yz, xz, _) = (
            vector_at(quadrics, _LINEAR + at, _CHUNK),
            vector_at(quadrics, _PRODUCTS + at, _CHUNK),
        )
        zz = load(quadrics, _SQUARES + 2 * _CHUNK + at)
        store(plane, _LEVEL + at, load(quadrics, _CONSTANT + at) + (linear[2] + zz * z) * z)
        store(plane, _BY_X + at, linear[0] + xz * z)
        by_y, yy = linear[1] + yz * z, load(quadrics, _SQUARES + _CHUNK + at)
        for j in range(ORDER):
            store(plane, _BY_Y + j * _CHUNK + at, (by_y + yy * NODES[j]) * NODES[j])
    sums = _plane_at(values, layer * PLANE)
    for n in range(len(chosen)):
        at, found = unsigned(chosen[n]), stack(PLANE, np.float32)
        level = plane[_LEVEL + at] + (plane[_BY_X + at] + x * quadrics[_SQUARES + at]) * x
        slope, weight = x * quadrics[_PRODUCTS + 2 * _CHUNK + at], weights[at]
        for rows in range(0, PLANE, WIDTH):
            own = _BY_Y + rows // ORDER * _CHUNK + at
            q = level + where(iota() < ORDER, floats(plane[own]), floats(plane[own + _CHUNK]))
            if way == _SHEARED:
                q += slope * load(NODE_PLACES[1], rows)
            store(found, rows, curve.rough_tail(q) if way == _ROUGH else curve.tail(q))
        sums = _plus(sums, _plane_at(found, 0), weight)
        if len(values) > 1:
            _put_plane(terms, n * PLANE, _plane_at(found, 0))
    _put_plane(values, layer * PLANE, sums)


@inline
def _nodes(box: Box, axis: int, at: int) -> Lanes:
    return load(NODE_PLACES[axis], at) * box[1][axis] + box[0][axis]


@inline
def _fill_creased(
    curve: Curve, balls: Balls, ball: int, box: Box, plane: int, terms: Array
) -> None:
    shape, own = shape_of(balls, ball), in_own_scale(balls, ball, box)
    for rows in range(0, PLANE, WIDTH):
        at = plane * PLANE + rows
        q, _ = measure_shape(shape, (_nodes(own, 0, at), _nodes(own, 1, at), _nodes(own, 2, at)))
        store(terms, rows, curve.value(q))


@inline
def _add_plane(terms: Array, amounts: Array, chosen: Array, out: Array, at: int) -> None:
    sums = _plane_at(out, at)
    for n in range(len(chosen)):
        sums = _plus(sums, _plane_at(terms, n * PLANE), amounts[unsigned(chosen[n])])
    _put_plane(out, at, sums)


@inline
def _amounts(carried: Channels, channel: int, numbers: Lanes, weights: Lanes) -> Lanes:
    """What the curve is multiplied by, in a channel after the first."""
    width = carried.channels.shape[1]
    counted = weights if carried.signed and channel == width + 1 else maximum(weights, 0)
    if channel == 1:
        return counted
    amounts = counted * gather(carried.channels, numbers * width + (channel - 2))
    return where(counted != 0, amounts, 0)


@inline
def _add_to_nodes(
    curve: Curve,
    balls: Balls,
    carried: Channels,
    box: Box,
    chunk: _Chunk,
    chosen: Array,
    smooth: int,
    rough: bool,
    values: Array,
) -> None:
    """Of the chosen balls, so many are smooth and the rest creased. Each curve is found once."""
    terms, amounts = stack(_TERMS, np.float32), stack(_CHUNK, np.float32)
    (members, weights, _), nodes = chunk, values.shape[1]
    for plane in range(nodes // PLANE):
        if len(balls.shapes):  # Three calls make three loops.
            _add_smooth(curve, _SHEARED, chunk, chosen[:smooth], plane, terms, values)
        elif rough:
            _add_smooth(curve, _ROUGH, chunk, chosen, plane, terms, values)
        else:
            _add_smooth(curve, _ROUND, chunk, chosen, plane, terms, values)
        for n in range(smooth, len(chosen)):
            ball = unsigned(members[chosen[n]])
            _fill_creased(curve, balls, ball, box, plane, terms[n * PLANE :])
        if smooth < len(chosen):
            _add_plane(terms[smooth * PLANE :], weights, chosen[smooth:], values, plane * PLANE)
        for channel in range(1, len(values)):
            for at in range(0, len(members), WIDTH):
                batch = load_some(members, at, len(members) - at)
                store(amounts, at, _amounts(carried, channel, batch, load(weights, at)))
            _add_plane(terms, amounts, chosen, values, channel * nodes + plane * PLANE)


@inline
def _rival(curve: Curve, balls: Balls, members: Array, box: Box) -> float:
    """Just under a term that some one ball reaches throughout the box."""
    best = 1e-37
    for member in members:
        best = max(best, term_range(curve, balls, unsigned(member), box)[0])
    return 0.999 * best


@inline
def add_far_balls(
    curve: Curve,
    balls: Balls,
    carried: Channels,
    clearance: float,
    box: Box,
    middle: Vector,
    staged: Array,
    first: int,
    members: Array,
    near: Array,
    values: Array,
    notes: Array,
) -> int:
    """Add the far members to a region's interpolant, list the rest, and return their count.

    They are `staged` from `first` on, for a parent with this middle.
    """
    rival = _rival(curve, balls, members, box) if carried.strongest else np.inf
    kept, mass, bend = 0, floats(0), floats(0)
    (x, y, z), room = minus(box[0], middle), staged.shape[1]
    quadrics, shapes = stack(_QUADRICS, np.float32), staged[_SHAPES:]
    chosen, uneven = stack(_LISTED, np.int32), stack(_LISTED, np.int32)
    for start in range(0, len(members), _CHUNK):
        chunk, smooth, creases, most = members[start : start + _CHUNK], 0, 0, floats(0)
        weights = staged[_WEIGHT, first + start :]
        for at in range(0, len(chunk), WIDTH):
            batch, place = load_some(chunk, at, len(chunk) - at), first + start + at
            scale, offset = load(staged, _SCALE * room + place), vector_at(staged, place, room)
            own = (
                scaled((offset[0] + x, offset[1] + y, offset[2] + z), scale),
                scaled(box[1], scale),
            )
            if len(balls.shapes):
                q, nearest, stretch, far, creased = sight_of_shapes(shapes, place, own, clearance)
                far &= load(staged, _SHAPED * room + place) < FIRST_PART
            else:
                q, nearest, stretch, far, creased = sight_of_balls(own, clearance)
            peak = load(weights, at) * curve.value(nearest)
            live = (iota() < len(chunk) - at) & (scale > 0)
            far &= live & (q.constant > _LEAST_Q) & (q.constant < _LARGEST_Q)
            if carried.strongest:
                far &= peak < rival
            kept = append(near, kept, batch, live & ~far)
            smooth = append(chosen, smooth, iota() + at, far & ~creased)
            if len(balls.shapes):
                creases = append(uneven, creases, iota() + at, far & creased)
            _keep(q, quadrics, at)
            peak = where(far, abs(peak), 0)
            mass, most = mass + peak, maximum(peak, most)
            bend += where(far, peak * (stretch * reciprocal(nearest)), 0)
        for n in range(creases):
            chosen[smooth + n] = uneven[n]
        if smooth + creases:
            leaving, each = chosen[: smooth + creases], _Chunk(chunk, weights, quadrics)
            rough = carried.rough and _CROWD * greatest(most) <= notes[MASS] + total(mass)
            _add_to_nodes(curve, balls, carried, box, each, leaving, smooth, rough, values)
    notes[MASS] += total(mass)
    notes[BEND] += 6 * total(bend)
    return kept
