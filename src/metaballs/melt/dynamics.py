"""Position-based dynamics for the rings, one fixed tick at a time.

A tick is `relax` and then `collide`. Each reads only those charts that the other writes, so rows
can be shared among threads in any way. Whatever the pushes, `collide` leaves each particle in
its own wedge about the blob's centre: a ring cannot cross itself or turn inside out.
"""

import math

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load, stack, store
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, greatest, iota
from metaballs.formulas.ops import maximum, minimum, reciprocal, rsqrt, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.melt.bodies import (
    BLOB,
    FURTHEST,
    NO_CONTACT,
    OUTSIDE,
    PARTICLES,
    RAYS,
    REST,
    RING,
    WIDEST,
    Bodies,
)

TICK = 1 / 240
"""In seconds."""
FASTEST = 0.15
"""In texels a tick."""

# A stiffness is the share of an error that one tick undoes: (radians a second * TICK) squared.
_HOME = (9 * TICK) ** 2
_SHAPE = (26 * TICK) ** 2
_EDGE = 0.06
_AREA = 0.25
_HARDENING = 8
"""Far from home the pull grows faster, so that a blob slows before it meets `FURTHEST`."""
_GLIDE, _QUIVER = math.exp(-2.2 * TICK), math.exp(-4 * TICK)
"""The share of its speed that a blob keeps, and that a particle keeps within its blob."""
_LEAD = 1.0
"""In ticks. Following where a neighbour will be damps the shortest waves."""
_SKIN = 0.03
"""The gap left between blobs that press together."""
_THINNEST = 0.2
_WEDGE = 0.9 * math.tan(math.pi / PARTICLES)

_NEXT = np.roll(REST, -1, 0)
_LENGTHS = np.linalg.norm(_NEXT - REST, axis=1)
_DOUBLE_AREA = float(np.sum(REST[:, 0] * _NEXT[:, 1] - REST[:, 1] * _NEXT[:, 0]))
_THICKEST = (WIDEST / (abs(RAYS).max(1) + _WEDGE * abs(RAYS).min(1))).astype(np.float32)
_STEPS = np.array([(1, 0), (0, 1), (1, 1), (1, -1), (-1, 0), (0, -1), (-1, -1), (-1, 1)])
"""To each neighbour. The opposite one is four further on."""
_SPANS = np.linalg.norm(_STEPS, axis=1)
_TOWARD = (_STEPS / _SPANS[:, None]).astype(np.float32)


@inline
def _get(rings: Array, ring: int, particle: int) -> tuple[Lanes, Lanes]:
    place = ring + particle % PARTICLES * 2 * WIDTH
    return load(rings, place), load(rings, place + WIDTH)


@inline
def _put(rings: Array, ring: int, particle: int, x: Lanes, y: Lanes) -> None:
    place = ring + particle * 2 * WIDTH
    store(rings, place, x)
    store(rings, place + WIDTH, y)


@inline
def _center(rings: Array, ring: int) -> tuple[Lanes, Lanes]:
    sum_x = sum_y = floats(0)
    for particle in range(PARTICLES):
        x, y = _get(rings, ring, particle)
        sum_x, sum_y = sum_x + x, sum_y + y
    return sum_x * (1 / PARTICLES), sum_y * (1 / PARTICLES)


@inline
def _lattice(leads: Array, spot: int) -> tuple[Lanes, Lanes, Lanes]:
    """The neighbours' pull along one axis, and that axis's strain across and down."""
    row = leads.shape[2]
    left, right = load(leads, spot - 1), load(leads, spot + 1)
    above, below = load(leads, spot - row), load(leads, spot + row)
    pull = (left + right) + (above + below) - 4 * load(leads, spot)
    return pull, clamp((right - left) * 0.7, -0.4, 0.4), clamp((below - above) * 0.7, -0.4, 0.4)


@inline
def _keep_place(bodies: Bodies, ring: int, spot: int, coupling: float) -> None:
    """Coast, and then draw each particle to its place in the grid as the grid now lies."""
    x, y = _center(bodies.now, ring)
    old_x, old_y = _center(bodies.before, ring)
    pace_x, pace_y = x - old_x, y - old_y
    pull_x, x_across, x_down = _lattice(bodies.leads, spot)
    pull_y, y_across, y_down = _lattice(bodies.leads, spot + bodies.kinds.size)
    home = _HOME * (1 + _HARDENING * (x * x + y * y))
    next_x = x + clamp(pace_x * _GLIDE, -FASTEST, FASTEST) + coupling * pull_x - home * x
    next_y = y + clamp(pace_y * _GLIDE, -FASTEST, FASTEST) + coupling * pull_y - home * y
    for particle in range(PARTICLES):
        now_x, now_y = _get(bodies.now, ring, particle)
        was_x, was_y = _get(bodies.before, ring, particle)
        _put(bodies.before, ring, particle, now_x, now_y)
        own_x = now_x - x + (now_x - was_x - pace_x) * _QUIVER
        own_y = now_y - y + (now_y - was_y - pace_y) * _QUIVER
        rest_x, rest_y = REST[particle, 0], REST[particle, 1]
        own_x += _SHAPE * (rest_x + x_across * rest_x + x_down * rest_y - own_x)
        own_y += _SHAPE * (rest_y + y_across * rest_x + y_down * rest_y - own_y)
        _put(bodies.now, ring, particle, next_x + own_x, next_y + own_y)


@inline
def _tension(x: Lanes, y: Lanes, edge: int) -> tuple[Lanes, Lanes]:
    # An estimate of the root would keep a ring from ever resting.
    share = _EDGE - _EDGE * _LENGTHS[edge] / sqrt(x * x + y * y + 1e-12)
    return x * share, y * share


@inline
def _keep_edges(rings: Array, ring: int) -> None:
    """All edges pull from where they were, or the ring would creep round."""
    first_x, first_y = x, y = _get(rings, ring, 0)
    last_x, last_y = _get(rings, ring, PARTICLES - 1)
    back_x, back_y = _tension(x - last_x, y - last_y, PARTICLES - 1)
    for particle in range(PARTICLES):
        next_x, next_y = first_x, first_y
        if particle + 1 < PARTICLES:
            next_x, next_y = _get(rings, ring, particle + 1)
        on_x, on_y = _tension(next_x - x, next_y - y, particle)
        _put(rings, ring, particle, x + (on_x - back_x), y + (on_y - back_y))
        x, y, back_x, back_y = next_x, next_y, on_x, on_y


@inline
def _keep_area(rings: Array, ring: int) -> None:
    normals = stack(RING, np.float32)
    double_area = squares = floats(0)
    for particle in range(PARTICLES):
        last_x, last_y = _get(rings, ring, particle + PARTICLES - 1)
        next_x, next_y = _get(rings, ring, particle + 1)
        out_x, out_y = next_y - last_y, last_x - next_x
        _put(normals, 0, particle, out_x, out_y)
        double_area += _get(rings, ring, particle)[0] * out_x
        squares += out_x * out_x + out_y * out_y
    push = _AREA * (_DOUBLE_AREA - double_area) * reciprocal(squares + 0.01)
    for particle in range(PARTICLES):
        x, y = _get(rings, ring, particle)
        out_x, out_y = _get(normals, 0, particle)
        _put(rings, ring, particle, x + push * out_x, y + push * out_y)


@inline
def _measure(bodies: Bodies, ring: int, spot: int) -> None:
    solid = load(bodies.kinds, spot) == BLOB
    for way in range(4):
        low, high = floats(NO_CONTACT), floats(-NO_CONTACT)
        for particle in range(PARTICLES):
            x, y = _get(bodies.now, ring, particle)
            along = x * _TOWARD[way, 0] + y * _TOWARD[way, 1]
            low, high = minimum(low, along), maximum(high, along)
        chart = bodies.kinds.size
        store(bodies.extents, spot + way * chart, where(solid, high, -NO_CONTACT))
        store(bodies.extents, spot + (way + 4) * chart, where(solid, -low, -NO_CONTACT))


@inline
def _places(bodies: Bodies, row: int, group: int) -> tuple[int, int]:
    """Where a vector of blobs starts: in the rings, and in a chart."""
    spot = (row + 1) * bodies.kinds.shape[1] + group * WIDTH + 1
    return (row * bodies.now.shape[1] + group) * RING, spot


@kernel
def relax(start: int, stop: int, bodies: Bodies, coupling: float) -> None:
    """Move these rows' blobs, each by its own constraints. `coupling` ties it to its neighbours."""
    for row in range(start, stop):
        for group in range(bodies.now.shape[1]):
            ring, spot = _places(bodies, row, group)
            _keep_place(bodies, ring, spot, coupling)
            _keep_edges(bodies.now, ring)
            _keep_area(bodies.now, ring)
            _measure(bodies, ring, spot)


@inline
def _part(bodies: Bodies, ring: int, spot: int) -> None:
    """Two blobs that overlap both flatten against the line halfway through the overlap."""
    chart, row = bodies.kinds.size, bodies.kinds.shape[1]
    for way in range(8):
        beside = spot + _STEPS[way, 0] + _STEPS[way, 1] * row
        own = load(bodies.extents, spot + way * chart)
        overlap = own + load(bodies.extents, beside + (way ^ 4) * chart) + (_SKIN - _SPANS[way])
        if bits(overlap > 0):
            line = where(overlap > 0, own - 0.5 * overlap, NO_CONTACT)
            toward_x, toward_y = _TOWARD[way, 0], _TOWARD[way, 1]
            for particle in range(PARTICLES):
                x, y = _get(bodies.now, ring, particle)
                past = maximum(x * toward_x + y * toward_y - line, 0)
                _put(bodies.now, ring, particle, x - past * toward_x, y - past * toward_y)


@inline
def _frame(bodies: Bodies, ring: int, row: int, group: int) -> None:
    """The image's edges are walls, so that a picture of it cuts no blob off."""
    left, top = -0.5 - floats(iota() + group * WIDTH), -0.5 - row
    right, bottom = maximum(left + bodies.width, 0.5), top + bodies.now.shape[0]
    for particle in range(PARTICLES):
        x, y = _get(bodies.now, ring, particle)
        _put(bodies.now, ring, particle, clamp(x, left, right), clamp(y, top, bottom))


@inline
def _confine(bodies: Bodies, ring: int, spot: int) -> Lanes:
    """Hold each blob near home and each particle in its wedge. Returns how far from rest."""
    mean_x, mean_y = _center(bodies.now, ring)
    inside = load(bodies.kinds, spot) != OUTSIDE
    scale = minimum(FURTHEST * rsqrt(mean_x * mean_x + mean_y * mean_y + 1e-12), 1)
    x, y = where(inside, mean_x * scale, 0), where(inside, mean_y * scale, 0)
    unrest = floats(0)
    for particle in range(PARTICLES):
        now_x, now_y = _get(bodies.now, ring, particle)
        now_x, now_y = now_x - mean_x, now_y - mean_y
        ray_x, ray_y = RAYS[particle, 0], RAYS[particle, 1]
        out = clamp(now_x * ray_x + now_y * ray_y, _THINNEST, _THICKEST[particle])
        aside = clamp(now_y * ray_x - now_x * ray_y, -_WEDGE * out, _WEDGE * out)
        now_x, now_y = x + (out * ray_x - aside * ray_y), y + (out * ray_y + aside * ray_x)
        _put(bodies.now, ring, particle, now_x, now_y)
        unrest = maximum(unrest, abs(now_x - REST[particle, 0]) + abs(now_y - REST[particle, 1]))
    for place, shift in ((spot, x), (spot + bodies.kinds.size, y)):
        pace = shift - load(bodies.shifts, place)
        store(bodies.shifts, place, shift)
        store(bodies.leads, place, shift + _LEAD * pace)
        unrest = maximum(unrest, abs(pace) * _HOME**-0.5)
    return where(inside, unrest, 0)


@kernel
def collide(start: int, stop: int, bodies: Bodies) -> float:
    """Part these rows' blobs from their neighbours. Returns the most that any is from rest."""
    height, groups = bodies.now.shape[:2]
    unrest = floats(0)
    for row in range(start, stop):
        for group in range(groups):
            ring, spot = _places(bodies, row, group)
            _part(bodies, ring, spot)
            if not (1 < row < height - 2 and group and (group + 1) * WIDTH < bodies.width - 1):
                _frame(bodies, ring, row, group)
            unrest = maximum(unrest, _confine(bodies, ring, spot))
    return greatest(unrest)
