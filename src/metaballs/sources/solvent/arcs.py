"""The exact boundary of a union of spheres: the arcs in which they meet, and each one's caps.

The rim of a cap is a circle, and each other cap hides an interval of it. The arcs are what is left.
A place on a circle is a *turn*, a pseudo-angle from 0 to 4 that needs no trigonometry.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, load, store
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, iota, least, lowest_bit
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.vectors import Vector, cross, dot, madd, minus, scaled, unit
from metaballs.sources.solvent.caps import (
    COSINE,
    SINE,
    TILE,
    Neighborhoods,
    Scratch,
    column_of,
    columns_of,
    enter_cube,
    find_caps,
)

CENTER, MIDDLE, SIDEWAYS, BOUND = 0, 3, 6, 9
RADIUS, COS, SIN, BOUND_RADIUS = 12, 13, 14, 15
"""An arc's row: its circle's centre, unit vectors from there to its middle and a quarter turn on,
and the centre of a ball round it; then the circle's radius, the cosine and sine of half of its
angle, and that ball's radius."""
_START, _STOP, _LENGTH, _CAP = range(4)


class Boundary(NamedTuple):
    arcs: Array
    """(A, 16)."""
    touching: Array
    """(A, 4): the two spheres that meet in each arc, and those that end it, or -1 for a circle."""
    tiles: Array
    spans: Array
    """(N, 2): where each sphere's caps start and stop in `tiles`."""


@inline
def _turn(x: Lanes, y: Lanes) -> Lanes:
    share = x / (abs(x) + abs(y))
    return where(y >= 0, 1 - share, 3 + share)


@inline
def _angle(turn: float) -> float:
    x = abs(turn - 2) - 1
    return math.atan2(math.copysign(1 - abs(x), 2 - turn), x)


@inline
def _ahead(start: Lanes, stop: Lanes) -> Lanes:
    return stop - start + where(stop < start, 4, 0)


@inline
def _frame(axis: Vector) -> tuple[Vector, Vector]:
    """Duff's two unit vectors at right angles to a third."""
    x, y, z = float(axis[0]), float(axis[1]), float(axis[2])
    sign = math.copysign(1.0, z)
    a = -1 / (sign + z)
    return (1 + sign * x * x * a, sign * x * y * a, -sign * x), (x * y * a, sign + y * y * a, -y)


@inline
def _hide(cap: int, count: int, scratch: Scratch) -> int:
    """List the intervals that other caps hide of this one's rim. -1 if one hides it all."""
    caps, turns, found = scratch.kept, scratch.turns, 0
    axis, cosine, sine = column_of(caps, cap), caps[COSINE, cap], caps[SINE, cap]
    u, v = _frame(axis)
    for first in range(0, count, WIDTH):
        # A point of the rim is hidden where a cos + b sin > c.
        axes, other = columns_of(caps, first), iota() + first != cap
        a, b = dot(axes, scaled(u, sine)), dot(axes, scaled(v, sine))
        c = load(caps[COSINE], first) - dot(axes, axis) * cosine
        square = a * a + b * b - c * c
        if bits(other & (square <= 0) & (c < 0)):
            return -1
        w, cuts = sqrt(maximum(square, 0)), other & (square > 0)
        start, stop = _turn(a * c + b * w, b * c - a * w), _turn(a * c - b * w, b * c + a * w)
        append(turns[_START], found, start, cuts)
        append(turns[_STOP], found, stop, cuts)
        append(turns[_LENGTH], found, _ahead(start, stop), cuts)
        found = append(turns[_CAP], found, floats(iota() + first), cuts)
    return found


@inline
def _open_stops(turns: Array, first: int, count: int) -> int:
    """A bit for each of 16 intervals whose stop lies in no other. An arc begins there."""
    stops, margin = load(turns[_STOP], first), where(iota() < count - first, 1, -1)
    for other in range(count):
        margin = minimum(margin, _ahead(turns[_START, other], stops) - turns[_LENGTH, other])
        if other & 7 == 7 and not bits(margin >= 0):
            break
    return bits(margin >= 0)


@inline
def _next_start(turns: Array, count: int, turn: float) -> int:
    best, nearest = 0, np.float32(5)
    for first in range(0, count, WIDTH):
        gaps = where(iota() < count - first, _ahead(turn, load(turns[_START], first)), 5)
        if least(gaps) < nearest:
            nearest = least(gaps)
            best = first + lowest_bit(bits(gaps == nearest))
    return best


@inline
def _put(row: Array, place: int, vector: Vector) -> None:
    row[place], row[place + 1], row[place + 2] = vector


@inline
def _write_arc(
    near: Neighborhoods, sphere: int, caps: Array, cap: int, start: float, sweep: float, row: Array
) -> None:
    axis, size = column_of(caps, cap), near.radii[sphere]
    u, v = _frame(axis)
    own = near.centers[sphere, 0], near.centers[sphere, 1], near.centers[sphere, 2]
    center, radius = madd(own, axis, size * caps[COSINE, cap]), size * caps[SINE, cap]
    middle = unit(madd(scaled(u, math.cos(start + sweep / 2)), v, math.sin(start + sweep / 2)))
    cosine, sine = math.cos(sweep / 2), math.sin(sweep / 2)
    _put(row, CENTER, center)
    _put(row, MIDDLE, middle)
    _put(row, SIDEWAYS, cross(axis, middle))
    _put(row, BOUND, madd(center, middle, radius * max(cosine, 0.0)))
    row[RADIUS], row[COS], row[SIN] = radius, cosine, sine
    row[BOUND_RADIUS] = radius * sine if cosine > 0 else radius


@inline
def _trace_rim(
    near: Neighborhoods, sphere: int, cap: int, caps: int, scratch: Scratch, out: Boundary, end: int
) -> int:
    """Add the arcs of one cap's rim."""
    turns, cutters, count = scratch.turns, scratch.cutters, _hide(cap, caps, scratch)
    for first in range(0, max(count, count == 0), WIDTH):
        stops = _open_stops(turns, first, count) if count else 1
        while stops:
            start, sweep, opener, closer = 0.0, 2 * math.pi, -1, -1
            if count:
                before = first + lowest_bit(stops)
                after = _next_start(turns, count, turns[_STOP, before])
                start = _angle(turns[_STOP, before])
                sweep = _angle(turns[_START, after]) - start
                sweep += 2 * math.pi * (sweep < 0)
                opener, closer = cutters[int(turns[_CAP, before])], cutters[int(turns[_CAP, after])]
            if end < len(out.arcs):
                _write_arc(near, sphere, scratch.kept, cap, start, sweep, out.arcs[end])
                out.touching[end, 0], out.touching[end, 1] = sphere, cutters[cap]
                out.touching[end, 2], out.touching[end, 3] = opener, closer
            end += 1
            stops &= stops - 1
    return end


@kernel
def _trace(
    start: int, stop: int, near: Neighborhoods, scratch: Scratch, out: Boundary
) -> tuple[int, int]:
    """How many arcs and how much of `tiles` these cubes need, even if there is less room."""
    arcs = filled = 0
    for cube in range(start, stop):
        members = near.bins.members[near.bins.starts[cube] : near.bins.starts[cube + 1]]
        enter_cube(near, members, scratch.spheres)
        for own in range(len(members)):
            sphere = int(members[own])
            if near.homes[sphere] != near.bins.cubes[cube]:
                continue
            count = find_caps(own, members, scratch)
            out.spans[sphere, 0] = filled
            for first in range(0, count, WIDTH):
                for row in range(COSINE + 1 if filled < len(out.tiles) else 0):
                    store(out.tiles, filled + row * WIDTH, load(scratch.kept[row], first))
                filled += TILE
            out.spans[sphere, 1] = filled
            for cap in range(count):
                if scratch.cutters[cap] > sphere:
                    arcs = _trace_rim(near, sphere, cap, count, scratch, out, arcs)
    return arcs, filled


def boundary_of(near: Neighborhoods) -> Boundary:
    """No sphere may lie within another."""
    spans, cubes = np.empty((len(near.radii), 2), np.int64), len(near.bins.cubes)
    homes, grain = near.bins.cubes.searchsorted(near.homes), grain_size(cubes, 12)
    residents = np.bincount(homes // grain, minlength=cubes).tolist()

    def work(start: int, stop: int) -> Boundary:
        scratch, count = Scratch.sized(near.bins.longest), residents[start // grain]
        room = 4 * count + WIDTH, 2 * TILE * count
        while True:
            arcs, touching = np.empty((room[0], 16)), np.empty((room[0], 4), np.int32)
            out = Boundary(arcs, touching, np.empty(room[1], np.float32), spans)
            used = _trace(start, stop, near, scratch, out)
            if used[0] <= room[0] and used[1] <= room[1]:
                return Boundary(arcs[: used[0]], touching[: used[0]], out.tiles[: used[1]], spans)
            room = used

    runs = parallel_for(work, cubes, grain, "Rolling the probe")
    spans += np.cumsum([0, *(len(run.tiles) for run in runs)])[homes // grain, None]
    arcs, touching, tiles, _ = zip(*runs, strict=True)
    return Boundary(np.concatenate(arcs), np.concatenate(touching), np.concatenate(tiles), spans)


@inline
def vector_in(arc: Array, place: int) -> Vector:
    return arc[place], arc[place + 1], arc[place + 2]


@inline
def _dot(a: Vector, b: Vector) -> Lanes:
    """With z last, since it alone changes along a column of samples."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def squared_distance(arc: Array, offset: Vector) -> Lanes:
    """To an arc, from points at this offset from its circle's centre."""
    a, b = _dot(offset, vector_in(arc, MIDDLE)), abs(_dot(offset, vector_in(arc, SIDEWAYS)))
    across = sqrt(a * a + b * b)
    toward = where(a >= across * arc[COS], across, a * arc[COS] + b * arc[SIN])
    return _dot(offset, offset) + arc[RADIUS] * arc[RADIUS] - toward * (arc[RADIUS] + arc[RADIUS])


@inline
def point_on(arc: Array, cosine: float, sine: float) -> Vector:
    """On its circle, at this angle from its middle."""
    spoke = madd(scaled(vector_in(arc, MIDDLE), cosine), vector_in(arc, SIDEWAYS), sine)
    return madd(vector_in(arc, CENTER), spoke, arc[RADIUS])


@inline
def nearest_on(arc: Array, point: Vector) -> Vector:
    center, middle, side = vector_in(arc, CENTER), vector_in(arc, MIDDLE), vector_in(arc, SIDEWAYS)
    a, b = dot(minus(point, center), middle), dot(minus(point, center), side)
    across = math.sqrt(a * a + b * b)
    if a <= across * arc[COS]:
        a, b, across = arc[COS], math.copysign(arc[SIN], b), 1.0
    return point_on(arc, a / across, b / across)
