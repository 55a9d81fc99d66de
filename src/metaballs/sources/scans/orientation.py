"""Turning normals to face outward.

Neighbours vote on whether their normals agree. Patches then merge in Borůvka's rounds, each with
the patch about which all the votes between the two are surest, so that no single bad edge can flip
a region as it does in a spanning tree. Winding numbers orient the patches that never touch.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, load
from metaballs.compute.simd import WIDTH, floats, iota, lane, total
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum, sqrt, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import dot, minus
from metaballs.sources.scans.neighbors import Neighbors, vectors_at
from metaballs.sources.scans.planes import NEIGHBORS, Planes

_SOURCES, _PROBES = 30_000, 64
"""How many points stand for all the patches, and for the one that is being oriented."""
_CLOSED, _OPEN = 0.4, 0.6
"""Bounds on the length of a patch's mean normal."""
_LARGE = 100


class _Graph(NamedTuple):
    """Compressed sparse rows."""

    starts: Array
    others: Array
    votes: Array
    turnouts: Array
    """The sum of the votes' sizes."""


@kernel
def _vote(
    start: int, stop: int, points: Array, planes: Planes, known: Array, near: Neighbors, out: Array
) -> None:
    """A normal should be its neighbour's mirror image in the plane halfway between them."""
    for first in range(start, stop, WIDTH):
        rows = minimum(iota() + first, stop - 1)
        point, normal = vectors_at(points, rows), vectors_at(planes.normals, rows)
        area, roughness = gather(planes.areas, rows), gather(planes.roughness, rows)
        for rank in range(NEIGHBORS):
            others = gather(near.rows, NEIGHBORS * rows + rank)
            edge, other = (
                minus(vectors_at(points, others), point),
                vectors_at(planes.normals, others),
            )
            square, cosine = dot(edge, edge) + 0.15 * area, dot(normal, other)
            height, back = dot(normal, edge), dot(other, edge)
            # The edge is drawn in sideways, so that the two sides of a thin wall stay opposed.
            drawn = 0.25 * square + 0.375 * (height * height + back * back) + 0.05 * area
            mirrored = clamp(cosine - 2 * height * back / drawn, -1, 1)
            doubt = 1 + 4 * (roughness + gather(planes.roughness, others)) + square / area
            vote = mirrored * mirrored * mirrored / doubt
            # A file's normals stand, unless two in one plane face opposite ways.
            level = height * height < 0.02 * square
            both = gather(known, rows) * gather(known, others) > 0
            vote = where(both & ~(level & (cosine < -0.9)), 0.3 * abs(cosine), vote)
            # A neighbour whose own neighbours are all much nearer may be on another object.
            farthest = gather(near.squares, NEIGHBORS * others + NEIGHBORS - 1)
            vote = where(dot(edge, edge) > 1.5 * farthest, 0, vote)
            for n in range(min(WIDTH, stop - first)):
                out[first + n, rank] = lane(vote, n)


@inline
def _leader(parents: Array, signs: Array, patch: int) -> int:
    """Union-find in which a sign says whether each patch is flipped against its parent."""
    while parents[parents[patch]] != parents[patch]:
        parent = parents[patch]
        signs[patch] *= signs[parent]
        parents[patch] = parents[parent]
    return parents[patch]


@kernel
def _merge(graph: _Graph, quorums: Array, parents: Array, signs: Array) -> None:
    """Join each patch to its surest neighbour. Each parent ends as a leader.

    A vote counts only if its margin is more than the two patches' lesser quorum of the turnout.
    """
    for patch in range(len(parents)):
        vote, other = np.float32(0), patch
        for edge in range(graph.starts[patch], graph.starts[patch + 1]):
            quorum = minimum(quorums[patch], quorums[graph.others[edge]])
            if abs(graph.votes[edge]) > maximum(abs(vote), quorum * graph.turnouts[edge]):
                vote, other = graph.votes[edge], graph.others[edge]
        ours, theirs = _leader(parents, signs, patch), _leader(parents, signs, other)
        if ours != theirs:
            signs[ours] = signs[patch] * signs[other] * (1 if vote > 0 else -1)
            parents[ours] = theirs
    for patch in range(len(parents)):
        _leader(parents, signs, patch)


@kernel
def _contract(
    graph: _Graph, members: Array, merged: Array, signs: Array, places: Array, out: _Graph
) -> None:
    """Sum the votes between merged patches. `members` lists the old ones, grouped by the new."""
    count, first, current = 0, 0, 0
    for member in members:
        if merged[member] != current:
            first, current = count, merged[member]
        for edge in range(graph.starts[member], graph.starts[member + 1]):
            other = merged[graph.others[edge]]
            if other != current:
                if places[other] < first:
                    places[other], out.others[count], out.votes[count] = count, other, 0
                    out.turnouts[count] = 0
                    count += 1
                sign = signs[member] * signs[graph.others[edge]]
                out.votes[places[other]] += sign * graph.votes[edge]
                out.turnouts[places[other]] += graph.turnouts[edge]
        out.starts[current + 1] = count


def patches_of(points: Array, planes: Planes, known: Array, near: Neighbors) -> tuple[Array, Array]:
    """Each point's connected patch, and the sign that makes its normal agree with the others'."""
    count, votes, trust = len(points), np.empty_like(near.squares), known.astype(np.float32)
    parallel_for(
        lambda start, stop: _vote(start, stop, points, planes, trust, near, votes),
        count,
        grain_size(count, 2048),
    )
    graph = _Graph(
        np.arange(count + 1) * NEIGHBORS, near.rows.ravel(), votes.ravel(), abs(votes).ravel()
    )
    sums, rounds = [np.ones(count), planes.areas, *planes.normals.T * planes.areas], []
    while True:
        parents, signs = np.arange(count, dtype=np.int32), np.ones(count, np.float32)
        # Two patches that are nearly closed need not trust a narrow vote, as where they cross.
        closed = sum(np.square(x) for x in sums[2:]) < np.square(_CLOSED * sums[1])
        _merge(graph, np.where(closed & (sums[0] > _LARGE), 0.5, 0), parents, signs)
        merged = ((parents == np.arange(count)).cumsum(dtype=np.int32) - 1)[parents]
        if merged.max() + 1 == count:
            break
        rounds.append((merged, signs))
        sums = [np.bincount(merged, x if n < 2 else x * signs) for n, x in enumerate(sums)]
        count, edges = int(merged.max()) + 1, graph.starts[-1]
        out = _Graph(
            np.zeros(count + 1, np.int64),
            np.empty(edges, np.int32),
            *np.empty((2, edges), np.float32),
        )
        _contract(graph, np.argsort(merged), merged, signs, np.full(count, -1), out)
        graph = out
    for finer, flips in reversed(rounds):
        merged, signs = merged[finer], signs[finer] * flips
    return merged, signs


@kernel
def _field_of(sources: Array, probes: Array, normals: Array, soft: float) -> tuple[float, float]:
    """The mean winding number at the probes, and how fast it falls along their normals.

    `sources` has six rows: the positions, and the normals times the areas.
    """
    winding, fall, count = floats(0), floats(0), sources.shape[1]
    for at in range(0, count, WIDTH):
        source = load(sources, at), load(sources, at + count), load(sources, at + 2 * count)
        x, y = load(sources, at + 3 * count), load(sources, at + 4 * count)
        dipole = x, y, load(sources, at + 5 * count)
        for n in range(len(probes)):
            offset = minus(source, (probes[n, 0], probes[n, 1], probes[n, 2]))
            normal = normals[n, 0], normals[n, 1], normals[n, 2]
            inverse = 1 / (dot(offset, offset) + soft)
            cubed, along = inverse * sqrt(inverse), dot(dipole, offset)
            winding += along * cubed
            fall += (dot(dipole, normal) - 3 * along * dot(offset, normal) * inverse) * cubed
    return total(winding) / (4 * np.pi * len(probes)), -total(fall)


def outward(points: Array, dipoles: Array, patches: Array, hints: Array, sure: bool) -> Array:
    """A sign for each patch. Dipoles are normals times areas, and agree within a patch.

    A patch that is nearly closed faces away from its centre, unless it is a cavity's wall. An open
    one is a scrap of some larger surface, and faces as that does across the gap. `hints` has each
    patch's sign by the file's normals, or 0, and those that have one keep to each other, or
    to the hints themselves if those are `sure`.
    """
    areas = np.sqrt(np.einsum("ij,ij->i", dipoles, dipoles))
    sizes, stride = np.bincount(patches, areas), 1 + len(points) // _SOURCES
    signs, agreement = np.zeros(len(sizes), np.float32), float(sure)
    members = np.split(np.argsort(patches, kind="stable"), np.bincount(patches).cumsum()[:-1])
    some = np.hstack([points[::stride], stride * dipoles[::stride]])
    sources = np.pad(some, [(0, -len(some) % WIDTH), (0, 0)]).T.copy()
    sources[3:], soft = 0, stride * float(np.median(areas[::stride]))
    for patch in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        rows = members[patch][:: 1 + len(members[patch]) // _SOURCES]
        own, weights, few = dipoles[rows], areas[rows], rows[:: 1 + len(rows) // _PROBES]
        flux = np.einsum("ij,ij", points[rows] - weights @ points[rows] / weights.sum(), own)
        winding, fall = _field_of(sources, points[few], dipoles[few], soft)
        if hints[patch] and agreement:
            signs[patch] = hints[patch] * agreement
        elif fall and np.linalg.norm(own.sum(axis=0)) > _OPEN * weights.sum():
            signs[patch] = 1 if fall > 0 else -1
        else:
            signs[patch] = 1 if (flux > 0) != (winding > 0.75) else -1
        agreement = agreement or hints[patch] * signs[patch]
        places = members[patch][members[patch] % stride == 0] // stride
        sources[3:, places] = signs[patch] * some[places, 3:].T
    return signs
