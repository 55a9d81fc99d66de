"""A run of a mesh's vertices as rings of neighbours, on which edges collapse and flip in place."""

from typing import NamedTuple

from metaballs.arrays import Array
from metaballs.compute.jit import inline, inline_view, kernel
from metaballs.compute.memory import unsigned
from metaballs.compute.simd import WIDTH
from metaballs.formulas.ops import minimum
from metaballs.meshing.cleanup.geometry import OneRings, one_ring


class Rings(NamedTuple):
    first: int
    """The first vertex of the run."""
    starts: Array
    """Where the room for each one's ring starts."""
    counts: Array
    """0 for a vertex that has gone."""
    members: Array


@inline_view
def ring_of(rings: Rings, vertex: int) -> Array:
    """Counter-clockwise."""
    start = rings.starts[unsigned(vertex - rings.first)]
    return rings.members[start : start + rings.counts[unsigned(vertex - rings.first)]]


@inline
def spare_room(rings: Rings, vertex: int) -> int:
    own = unsigned(vertex - rings.first)
    return rings.starts[own + 1] - rings.starts[own] - rings.counts[own]


@inline
def is_free(rings: Rings, frozen: Array, vertex: int) -> bool:
    """Whether its star fits in lanes, lies within the run, and has no vertex that is frozen."""
    ring = ring_of(rings, vertex)
    free = 0 < len(ring) <= WIDTH and not frozen[unsigned(vertex)]
    for neighbor in ring:
        free &= (unsigned(neighbor - rings.first) < len(rings.counts)) & ~frozen[unsigned(neighbor)]
    return free


@kernel
def fill_rings(unordered: OneRings, rings: Rings) -> None:
    for own in range(len(rings.counts)):
        sides, ring = one_ring(unordered, rings.first + own), rings.members[rings.starts[own] :]
        rings.counts[own], neighbor = len(sides), sides[0, 0]
        for n in range(len(sides)):
            ring[n] = neighbor
            for side in range(len(sides)):
                neighbor = sides[side, 1] if sides[side, 0] == ring[n] else neighbor


@inline
def place_in(ring: Array, vertex: int) -> int:
    """-1 if it is not there."""
    place = -1
    for n in range(len(ring)):
        place = n if ring[n] == vertex else place
    return place


@inline
def _remove(rings: Rings, vertex: int, neighbor: int) -> None:
    ring, kept = ring_of(rings, vertex), 0
    for member in ring:
        ring[kept] = member
        kept += member != neighbor
    rings.counts[vertex - rings.first] = kept


@inline
def _insert(rings: Rings, vertex: int, neighbor: int, before: int) -> None:
    rings.counts[vertex - rings.first] += 1
    ring = ring_of(rings, vertex)
    place = place_in(ring[:-1], before)
    for n in range(len(ring) - 1, place, -1):
        ring[n] = ring[n - 1]
    ring[place] = neighbor


@inline
def round_from(ring: Array, place: int, steps: int) -> int:
    return ring[unsigned(place + steps - len(ring) * (place + steps >= len(ring)))]


@inline
def across(ring: Array, place: int) -> tuple[int, int]:
    """The neighbours before and after this one."""
    return round_from(ring, place, len(ring) - 1), round_from(ring, place, 1)


@inline
def can_collapse(rings: Rings, vertex: int, place: int) -> bool:
    """Onto the neighbour at this place in its ring, with no change of topology."""
    ring = ring_of(rings, vertex)
    theirs = ring_of(rings, ring[place])
    possible = len(ring) + len(theirs) > 6 and spare_room(rings, ring[place]) >= len(ring) - 4
    for steps in range(2, len(ring) - 1):
        possible &= place_in(theirs, round_from(ring, place, steps)) < 0
    return possible


@inline
def collapse(rings: Rings, vertex: int, place: int) -> None:
    ring = ring_of(rings, vertex)
    target, (before, after) = ring[place], across(ring, place)
    for neighbor in (target, after, before):
        _remove(rings, neighbor, vertex)
    for steps in range(2, len(ring) - 1):
        theirs = ring_of(rings, round_from(ring, place, steps))
        theirs[place_in(theirs, vertex)] = target
        _insert(rings, target, round_from(ring, place, steps), before)
    rings.counts[vertex - rings.first] = 0


@inline
def can_flip(rings: Rings, vertex: int, place: int) -> bool:
    before, after = across(ring_of(rings, vertex), place)
    roomy = minimum(spare_room(rings, before), spare_room(rings, after)) > 0
    return roomy and place_in(ring_of(rings, before), after) < 0


@inline
def flip(rings: Rings, vertex: int, place: int) -> None:
    """Swap the edge to the neighbour at this place for the one across it."""
    ring = ring_of(rings, vertex)
    neighbor, (before, after) = ring[place], across(ring, place)
    _remove(rings, vertex, neighbor)
    _remove(rings, neighbor, vertex)
    _insert(rings, before, after, vertex)
    _insert(rings, after, before, neighbor)


@kernel
def list_faces(rings: Rings, faces: Array) -> int:
    """Those whose lowest vertex is in the run. Return their count."""
    count = 0
    for vertex in range(rings.first, rings.first + len(rings.counts)):
        ring = ring_of(rings, vertex)
        for n in range(len(ring)):
            after = round_from(ring, n, 1)
            faces[count, 0], faces[count, 1], faces[count, 2] = vertex, ring[n], after
            count += vertex < minimum(ring[n], after)
    return count
