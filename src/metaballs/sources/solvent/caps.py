"""The caps that a sphere's neighbours cut from it.

A cap is a unit axis and the cosine of its angular radius. It hides each direction whose dot product
with the axis is greater. Tables here have a row for each quantity, so 16 columns load as lanes.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import append, gather, load, store, unsigned, vector_at
from metaballs.compute.simd import WIDTH, bits, floats, ints, iota
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.vectors import Vector, dot
from metaballs.sources.solvent.bins import Bins, Lattice, binned

RADIUS = COSINE = 3
SINE, _COLUMN, _ROWS = 4, 5, 6
"""Rows of a table of spheres or of caps, after x, y and z."""
TILE = 4 * WIDTH
"""A stored run of 16 caps."""
_SAME = 1e-3
"""A sphere that sticks out of another by less than this share of its radius is inside it."""
_CLOSE = 0.3
"""Of the squared distance at which two spheres touch."""
_CUBE = 3.0
"""In the largest sphere's radii."""


class Neighborhoods(NamedTuple):
    """Cubes, each of which lists every sphere that can touch one whose centre it holds."""

    centers: Array
    radii: Array
    homes: Array
    """The cube that holds each centre."""
    bins: Bins

    @classmethod
    def of(cls, centers: Array, radii: Array) -> Neighborhoods:
        (low, high), size = bounding_box(centers), _CUBE * float(radii.max())
        counts = tuple(int(width // size) + 1 for width in (high - low).tolist())
        lattice = Lattice(tuple(low.tolist()), (size, size, size), counts)  # type: ignore[arg-type]
        bins = binned(lattice, centers, radii + radii.max())
        places = np.minimum((centers - low) / size, np.subtract(counts, 1)).astype(np.int64)
        return cls(centers, radii, np.ravel_multi_index(tuple(places.T), counts, order="F"), bins)


class Scratch(NamedTuple):
    spheres: Array
    """A cube's, measured from the first."""
    columns: Array
    """Of the spheres that cut the one in hand."""
    caps: Array
    kept: Array
    """The caps that lie within no other."""
    cutters: Array
    """The number of the sphere that cuts each of those."""
    turns: Array
    """Where each of those starts and stops hiding a circle."""

    @classmethod
    def sized(cls, longest: int) -> Scratch:
        room = longest + 2 * WIDTH
        spheres, caps, kept, turns = np.zeros((4, _ROWS, room), np.float32)
        return cls(spheres, np.zeros(room, np.int32), caps, kept, np.zeros(room, np.int32), turns)


@inline
def column_of(table: Array, column: int) -> Vector:
    return table[0, column], table[1, column], table[2, column]


@inline
def columns_of(table: Array, first: int) -> Vector:
    return vector_at(table, first, table.shape[1])


@inline
def enter_cube(near: Neighborhoods, members: Array, spheres: Array) -> None:
    for column in range(len(members)):
        for axis in range(3):
            offset = near.centers[members[column], axis] - near.centers[members[0], axis]
            spheres[axis, column] = offset
        spheres[RADIUS, column] = near.radii[members[column]]


@inline
def _offsets(spheres: Array, first: int, own: int) -> Vector:
    (x, y, z), center = columns_of(spheres, first), column_of(spheres, own)
    return x - center[0], y - center[1], z - center[2]


@kernel
def _mark_swallowed(start: int, stop: int, near: Neighborhoods, spheres: Array, out: Array) -> None:
    for cube in range(start, stop):
        members = near.bins.members[near.bins.starts[cube] : near.bins.starts[cube + 1]]
        enter_cube(near, members, spheres)
        for own in range(len(members)):
            if near.homes[members[own]] != near.bins.cubes[cube]:
                continue
            radius, found = spheres[RADIUS, own], 0
            for first in range(0, len(members), WIDTH):
                offset, radii = _offsets(spheres, first, own), load(spheres[RADIUS], first)
                room, column = radii - radius * (1 - _SAME), iota() + first
                wins = (radii > radius) | (radii == radius) & (column < own)
                found |= bits(wins & (dot(offset, offset) < room * room) & (column < len(members)))
            out[members[own]] = found != 0


def swallowed(near: Neighborhoods) -> Array:
    """Which spheres lie within another. Of those that coincide, the first does not."""
    out, count = np.zeros(len(near.radii), bool), len(near.bins.cubes)

    def work(start: int, stop: int) -> None:
        _mark_swallowed(start, stop, near, Scratch.sized(near.bins.longest).spheres, out)

    parallel_for(work, count, grain_size(count, 256))
    return out


@inline
def _find_cutters(own: int, total: int, scratch: Scratch) -> tuple[int, int]:
    """How many, and how many are close. Those come first: their caps cover most of the others."""
    spheres, columns, count, later = scratch.spheres, scratch.columns, 0, 0
    for first in range(0, total, WIDTH):
        offset, column = _offsets(spheres, first, own), iota() + first
        reach = load(spheres[RADIUS], first) + spheres[RADIUS, own]
        square, limit = dot(offset, offset), reach * reach
        if bits(square < limit):
            cuts, close = (
                (square < limit) & (column != own) & (column < total),
                square < limit * _CLOSE,
            )
            count = append(columns, count, column, cuts & close)
            later = append(scratch.cutters, later, column, cuts & ~close)
    for first in range(0, later, WIDTH):
        store(columns, count + first, load(scratch.cutters, first))
    store(columns, count + later, ints(own))
    return count + later, count


@inline
def _measure_caps(own: int, count: int, scratch: Scratch) -> None:
    spheres, caps = scratch.spheres, scratch.kept
    center, radius = column_of(spheres, own), spheres[RADIUS, own]
    for first in range(0, count, WIDTH):
        columns = load(scratch.columns, first)
        x = gather(spheres[0], columns) - center[0]
        y = gather(spheres[1], columns) - center[1]
        z = gather(spheres[2], columns) - center[2]
        square, other = dot((x, y, z), (x, y, z)), gather(spheres[RADIUS], columns)
        inverse = 1 / sqrt(square)
        cosine = (square + (radius - other) * (other + radius)) * inverse * (0.5 / radius)
        store(caps[0], first, x * inverse)
        store(caps[1], first, y * inverse)
        store(caps[2], first, z * inverse)
        store(caps[_COLUMN], first, floats(columns))
        store(caps[COSINE], first, cosine)
        store(caps[SINE], first, sqrt(maximum(1 - cosine * cosine, 0)))


@inline
def _uncovered(caps: Array, count: int, rivals: int, out: Array) -> int:
    """Copy the caps that lie within none of the first `rivals`."""
    kept = 0
    for first in range(0, count, WIDTH):
        axes, cosines = columns_of(caps, first), load(caps[COSINE], first)
        sines, depth = load(caps[SINE], first), where(iota() < count - first, 0, 1)
        for rival in range(rivals):
            limits = cosines * caps[COSINE, rival] + sines * caps[SINE, rival]
            within = minimum(
                dot(axes, column_of(caps, rival)) - limits, cosines - caps[COSINE, rival]
            )
            depth = maximum(depth, within)
            if rival & 31 == 31 and not bits(depth <= 0):
                break
        end = kept
        for row in range(_ROWS):
            end = append(out[row], kept, load(caps[row], first), depth <= 0)
        kept = end
    return kept


@inline
def find_caps(own: int, members: Array, scratch: Scratch) -> int:
    """Fill `kept` and `cutters` for a sphere of the cube, and pad them with caps of no size."""
    count, close = _find_cutters(own, len(members), scratch)
    _measure_caps(own, count, scratch)
    count = _uncovered(scratch.kept, count, close, scratch.caps)
    count = _uncovered(scratch.caps, count, count, scratch.kept)
    for cap in range(count):
        scratch.cutters[cap] = members[unsigned(scratch.kept[_COLUMN, cap])]
    for row in range(COSINE + 1):
        store(scratch.kept[row], count, floats(2 * (row == COSINE)))
    return count


@inline
def is_hidden(tiles: Array, first: int, last: int, offset: Vector, length: float) -> bool:
    """Whether any of a sphere's stored caps hides the direction of this offset from its centre."""
    found = 0
    for tile in range(first, last, TILE):
        heights = dot(vector_at(tiles, tile, WIDTH), offset)
        found |= bits(heights > load(tiles, tile + COSINE * WIDTH) * length)
    return found != 0
