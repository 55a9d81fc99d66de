"""Exact normals at the vertices of a solvent surface, and the atoms' paint on them.

An atom's share of a vertex falls to 0 as it gets further away than the nearest atom. That takes
about a cell, so borders are as crisp as the mesh can show without showing its triangles.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.grid import Grid, block_start
from metaballs.blocks.probes import Attributes
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import (
    add,
    append,
    clear,
    gather,
    gather_vector,
    load,
    stack,
    store,
    store_some,
    unsigned,
    vector_at,
)
from metaballs.compute.simd import WIDTH, Lanes, bits, floats, greatest, ints, iota, least
from metaballs.field.narrow_band import CORNER_GAP, Domain
from metaballs.formulas.light import to_srgb
from metaballs.formulas.ops import maximum, minimum, rsqrt, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, dot, madd, minus, normalized, scaled, thrice
from metaballs.meshing.vertices import store_rows
from metaballs.sources.solvent.arcs import (
    BOUND,
    BOUND_RADIUS,
    CENTER,
    nearest_on,
    squared_distance,
    vector_in,
)
from metaballs.sources.solvent.caps import RADIUS, column_of, columns_of
from metaballs.sources.solvent.distances import Blocks, Model, faces_probe, narrowed

_FADE, _STRAY = 1.1, 0.3
"""In cells: how far an atom's paint spreads, and how far a vertex may be from the surface."""
_THREE_ROWS = 3 * WIDTH


class Scratch(NamedTuple):
    atoms: Array
    """A block's, as a table of spheres measured from its first sample."""
    bounds: Array
    """The same for the balls round its arcs."""
    near: Array
    sharing: Array
    gaps: Array
    sums: Array

    @classmethod
    def sized(cls, blocks: Blocks, channels: int) -> Scratch:
        room = max(blocks.atoms.longest, blocks.arcs.longest) + WIDTH
        atoms, bounds = np.zeros((2, 4, room), np.float32)
        gaps, sums = (np.empty(count * WIDTH, np.float32) for count in (room, channels))
        near, sharing = np.empty((2, room), np.int32)
        return cls(atoms, bounds, near, sharing, gaps, sums)


@inline
def _put_sphere(table: Array, column: int, center: Vector, radius: float) -> None:
    table[0, column], table[1, column], table[2, column] = center
    table[RADIUS, column] = radius


@inline
def _cull(spheres: Array, count: int, point: Vector, reach: float, near: Array) -> int:
    """List the spheres that come within reach of the box round 16 points."""
    low = least(point[0]), least(point[1]), least(point[2])
    high = greatest(point[0]), greatest(point[1]), greatest(point[2])
    found = 0
    for first in range(0, count, WIDTH):
        center, square = columns_of(spheres, first), floats(0)
        for axis in range(3):
            gap = maximum(maximum(low[axis] - center[axis], center[axis] - high[axis]), 0)
            square += gap * gap
        limit = load(spheres[RADIUS], first) + reach
        close = (square < limit * limit) & (iota() < count - first)
        found = append(near, found, iota() + first, close)
    return found


class _Nearest(NamedTuple):
    """16 points, and the atom nearest to each."""

    point: Vector
    candidates: int
    """How many atoms are near."""
    atom: Lanes
    gap: Lanes
    normal: Vector
    """The atom's own."""


@inline
def _nearest_atom(atoms: Array, near: Array, point: Vector, scratch: Scratch) -> _Nearest:
    """Every near atom's gap is left in `scratch`."""
    best, smallest, table = ints(0), floats(1e18), scratch.atoms
    for n in range(len(near)):
        column = unsigned(near[n])
        offset = minus(point, column_of(table, column))
        gap = sqrt(dot(offset, offset)) - table[RADIUS, column]
        store(scratch.gaps, n * WIDTH, gap)
        best, smallest = where(gap < smallest, ints(column), best), minimum(gap, smallest)
    center = gather(table[0], best), gather(table[1], best), gather(table[2], best)
    return _Nearest(
        point, len(near), gather(atoms, best), smallest, normalized(minus(point, center))
    )


@inline
def _sharing(count: int, limit: Lanes, scratch: Scratch) -> int:
    """List the near atoms whose gap is under the limit at some point."""
    found = 0
    for n in range(count):
        scratch.sharing[found] = n
        found += bits(load(scratch.gaps, n * WIDTH) < limit) != 0
    return found


@inline
def _share(nearest: _Nearest, n: int, fade: float, scratch: Scratch) -> tuple[Lanes, Vector]:
    """A near atom's weight, and its own normal."""
    offset = minus(nearest.point, column_of(scratch.atoms, unsigned(scratch.near[unsigned(n)])))
    normal = scaled(offset, rsqrt(dot(offset, offset) + 1e-30))
    # Two gaps part at the rate by which their normals differ, so this is the way to the border.
    turn = minus(normal, nearest.normal)
    beyond = (load(scratch.gaps, n * WIDTH) - nearest.gap) * rsqrt(clamp(dot(turn, turn), 1e-3, 1))
    share = maximum(1 - beyond * (1 / fade), 0)
    return share * share, normal


@inline
def _blend(
    atoms: Array, nearest: _Nearest, fade: float, paints: Attributes, out: Array, scratch: Scratch
) -> Vector:
    """Fill `out`. The atoms' normals blend too, into one that turns smoothly across a crease."""
    total, sums, rounded = floats(0), scratch.sums, thrice(floats(0))
    clear(sums, 0, len(sums))
    for n in scratch.sharing[: _sharing(nearest.candidates, nearest.gap + fade, scratch)]:
        share, normal = _share(nearest, n, fade, scratch)
        total, rounded = total + share, madd(rounded, normal, share)
        amounts = paints.channels[unsigned(atoms[unsigned(scratch.near[unsigned(n)])])]
        for channel in range(len(amounts)):
            add(sums, channel * WIDTH, where(share > 0, share * amounts[channel], 0))
    for channel in range(out.shape[1]):
        mean = load(sums, channel * WIDTH) / total
        store(sums, 0, to_srgb(mean) if channel < paints.colors else mean)
        for n in range(len(out)):
            out[n, channel] = sums[n]
    return rounded


@inline
def _nearest_arc(model: Model, arcs: Array, near: Array, point: Vector, origin: Vector) -> Lanes:
    best, smallest, single = ints(-1), floats(1e18), stack(WIDTH, np.float32)
    for column in near:
        number = arcs[unsigned(column)]
        arc = model.arcs[unsigned(number)]
        narrowed(arc, single)
        square = squared_distance(single, minus(point, minus(vector_in(arc, CENTER), origin)))
        best, smallest = where(square < smallest, ints(number), best), minimum(square, smallest)
    return best


@inline
def _cap(domain: Domain, points: Vector, axis: int) -> Lanes:
    return floats(points[axis] >= domain.high[axis]) - floats(points[axis] <= domain.low[axis])


@inline
def _block_of(grid: Grid, vertex: Array, axis: int) -> int:
    sample = (vertex[axis] - grid.origin[axis]) / grid.spacing[axis]
    return math.floor((sample + CORNER_GAP / 2) / grid.step)


@kernel
def _find_firsts(grid: Grid, corners: Array, vertices: Array, firsts: Array) -> None:
    for block in range(len(corners)):
        low, high = firsts[max(block - 1, 0)], len(vertices)
        while low < high:
            vertex = vertices[(low + high) // 2]
            z, y = _block_of(grid, vertex, 2), _block_of(grid, vertex, 1)
            if (z, y, _block_of(grid, vertex, 0)) < vector_in(corners[block, ::-1], 0):
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        firsts[block] = low
    firsts[-1] = len(vertices)


def first_vertices(blocks: Blocks, vertices: Array) -> Array:
    """Where each block's vertices start, and last their count. They come block by block."""
    firsts = np.zeros(len(blocks.corners) + 1, np.int64)
    _find_firsts(blocks.grid, blocks.corners, vertices, firsts)
    return firsts


@inline
def _enter_block(model: Model, atoms: Array, arcs: Array, origin: Vector, scratch: Scratch) -> None:
    for column, atom in enumerate(atoms):
        center = minus(vector_in(model.centers[atom], 0), origin)
        _put_sphere(scratch.atoms, column, center, model.radii[atom])
    for column, arc in enumerate(arcs):
        center = minus(vector_in(model.arcs[arc], BOUND), origin)
        _put_sphere(scratch.bounds, column, center, model.arcs[arc, BOUND_RADIUS])


@inline
def _outward(model: Model, vertex: Vector, atom: int, gap: float, arc: int) -> Vector:
    """Toward the centre of the probe that touches the surface here."""
    if arc < 0 or gap >= model.probe or faces_probe(model, atom, vertex, gap):
        return minus(vertex, vector_in(model.centers[unsigned(atom)], 0))
    return minus(nearest_on(model.arcs[unsigned(arc)], vertex), vertex)


class Shading(NamedTuple):
    """What is found for each vertex."""

    normals: Array
    paints: Attributes
    """Its `strongest` is the nearest atom."""
    rims: Array
    """The nearest arc, or -1 if none is near."""


@kernel
def shade(
    start: int,
    stop: int,
    model: Model,
    blocks: Blocks,
    domain: Domain,
    firsts: Array,
    vertices: Array,
    scratch: Scratch,
    out: Shading,
) -> None:
    grid, paints, spare = blocks.grid, out.paints, stack(_THREE_ROWS, np.float32)
    reach, fade = model.probe + blocks.band, _FADE * blocks.band
    closer = max(model.probe + _STRAY * blocks.band, blocks.band)
    for block in range(start, stop):
        if firsts[block] == firsts[block + 1]:
            continue
        atoms = blocks.atoms.members[blocks.atoms.spans[block, 0] : blocks.atoms.spans[block, 1]]
        arcs = blocks.arcs.members[blocks.arcs.spans[block, 0] : blocks.arcs.spans[block, 1]]
        i, j, k = vector_in(blocks.corners[block], 0)
        origin = block_start(grid, 0, i), block_start(grid, 1, j), block_start(grid, 2, k)
        _enter_block(model, atoms, arcs, origin, scratch)
        for at in range(firsts[block], firsts[block + 1], WIDTH):
            count = min(WIDTH, firsts[block + 1] - at)
            own, rows = vertices[at:], 3 * minimum(iota(), count - 1)
            exact = gather_vector(own, rows)
            x, y, z = minus(exact, origin)
            point = floats(x), floats(y), floats(z)

            found = _cull(scratch.bounds, len(arcs), point, closer, scratch.near)
            rims = _nearest_arc(model, arcs, scratch.near[:found], point, origin)
            store_some(out.rims, at, rims, count)

            near = scratch.near[: _cull(scratch.atoms, len(atoms), point, reach, scratch.near)]
            nearest = _nearest_atom(atoms, near, point, scratch)
            store_some(paints.strongest, at, nearest.atom, count)
            normal = _blend(atoms, nearest, fade, paints, paints.blends[at : at + count], scratch)

            if model.probe:
                store(spare, 0, nearest.gap)
                for n in range(count):
                    atom, arc = paints.strongest[at + n], out.rims[at + n]
                    outward = _outward(model, vector_in(own[n], 0), atom, spare[n], arc)
                    spare[n], spare[WIDTH + n], spare[2 * WIDTH + n] = outward
                normal = vector_at(spare, 0, WIDTH)
            cap = _cap(domain, exact, 0), _cap(domain, exact, 1), _cap(domain, exact, 2)
            store_rows(out.normals, at, normalized(choose(dot(cap, cap) > 0, cap, normal)), count)
