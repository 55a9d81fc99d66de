"""Turning normals to face outward.

Neighbours vote on whether their normals agree. Patches then merge in Borůvka's rounds, each with
the patch about which all the votes between the two are surest, so that no single bad edge can flip
a region as it does in a spanning tree. Winding numbers orient the patches that never touch, and
find what the votes got wrong.
"""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather
from metaballs.compute.simd import WIDTH, iota, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.ops import maximum, minimum, where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import dot, minus
from metaballs.sources.scans.neighbors import Neighbors, Tree, tree_of, vectors_at
from metaballs.sources.scans.planes import NEIGHBORS, Planes
from metaballs.sources.scans.winding import winding_at

_SOURCES, _PROBES = 30_000, 64
"""How many points stand for all the patches, and for the one that is being oriented."""
_CLOSED, _OPEN = 0.4, 0.6
"""Bounds on the length of a patch's mean normal."""
_LARGE = 100
_PROBED, _PLAIN, _MENDS = 16, 8, 4
"""One point in so many is tried for a wrong winding number. If so many round those have one that is
plainly wrong, they are mended, in so many rounds at most."""
_DENSER, _TINY = 2.5, 300
"""A closed patch is an object of its own beside points that each have this many times the area of
its own, and more than its whole area over the second number."""


class _Graph(NamedTuple):
    """Compressed sparse rows."""

    starts: Array
    others: Array
    votes: Array
    turnouts: Array
    """The sum of the votes' sizes."""


class _Wariness(NamedTuple):
    """What each patch asks of a merge."""

    quorums: Array
    """A vote's margin must be more than this share of the turnout. A patch that has a quorum leaves
    it to one that has none to join it, since that one may have more votes to gather."""
    areas: Array
    """The mean of its points'."""
    sparsest: Array
    """The most that the other's may be."""

    @classmethod
    def of(cls, counts: Array, areas: Array, openness: Array) -> Self:
        """Two closed patches need not trust a narrow vote, as where they cross. Under a pebble,
        even a clear one is wrong: its side looks like a part of the ground, turned over."""
        quorums = np.where((openness < _CLOSED) & (counts > _LARGE), 0.5, 0)
        pebbles = (openness < _OPEN) & (counts > NEIGHBORS)
        sparsest = np.where(pebbles, areas * np.maximum(_DENSER / counts, 1 / _TINY), np.inf)
        return cls(quorums, areas / counts, sparsest)


@kernel
def _vote(
    start: int,
    stop: int,
    points: Array,
    planes: Planes,
    known: Array,
    near: Neighbors,
    creases: float,
    out: Array,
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
            bend = 10 * ((height * height + back * back) / square + 1 - cosine * cosine)
            weight = creases + (1 - creases) / (1 + bend * bend)
            vote = weight * mirrored * mirrored * mirrored / doubt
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
def _merge(graph: _Graph, wariness: _Wariness, parents: Array, signs: Array) -> None:
    """Join each patch to its surest neighbour. Each parent ends as a leader."""
    quorums, areas, sparsest = wariness
    for patch in range(len(parents)):
        vote, other = np.float32(0), patch
        for edge in range(graph.starts[patch], graph.starts[patch + 1]):
            near = graph.others[edge]
            needed = quorums[patch] * graph.turnouts[edge]
            alike = areas[near] < sparsest[patch] and areas[patch] < sparsest[near]
            if (
                alike
                and quorums[patch] <= quorums[near]
                and abs(graph.votes[edge]) > maximum(abs(vote), needed)
            ):
                vote, other = graph.votes[edge], near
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


def patches_of(
    points: Array, planes: Planes, known: Array, near: Neighbors, creases: float
) -> tuple[Array, Array]:
    """Each point's connected patch, and a sign that makes its normal agree with the others' there.

    `creases` is the weight of a vote across a crease, beside one on a smooth surface.
    """
    count, votes, trust = len(points), np.empty_like(near.squares), known.astype(np.float32)
    parallel_for(
        lambda start, stop: _vote(start, stop, points, planes, trust, near, creases, votes),
        count,
        grain_size(count, 2048),
    )
    graph = _Graph(
        np.arange(count + 1) * NEIGHBORS, near.rows.ravel(), votes.ravel(), abs(votes).ravel()
    )
    sums, rounds = [np.ones(count), planes.areas, *planes.normals.T * planes.areas], []
    while True:
        parents, signs = np.arange(count, dtype=np.int32), np.ones(count, np.float32)
        (counts, areas, *dipole) = sums
        openness = np.sqrt(sum(np.square(x) for x in dipole)) / areas
        _merge(graph, _Wariness.of(counts, areas, openness), parents, signs)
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


def members_of(labels: Array) -> list[Array]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def outward(
    points: Array, keys: Array, dipoles: Array, patches: Array, hints: Array, sure: bool
) -> Array:
    """A sign for each patch. Dipoles are normals times areas, and agree within a patch.

    A patch that is nearly closed faces away from its centre, unless it is a cavity's wall. An open
    one is a scrap of some larger surface, and faces as that does across the gap. `hints` has each
    patch's sign by the file's normals, or 0, and those that have one keep to each other, or
    to the hints themselves if those are `sure`.
    """
    areas = np.sqrt(np.einsum("ij,ij->i", dipoles, dipoles))
    sizes, stride = np.bincount(patches, areas), 1 + len(points) // _SOURCES
    signs, agreement = np.zeros(len(sizes), np.float32), float(sure)
    members = members_of(patches)
    tree = tree_of(points[::stride].copy(), keys[::stride].copy())
    sources = np.zeros_like(tree.points)
    for patch in np.argsort(-sizes)[: np.count_nonzero(sizes)]:
        rows = members[patch][:: 1 + len(members[patch]) // _SOURCES]
        own, weights, few = dipoles[rows], areas[rows], rows[:: 1 + len(rows) // _PROBES]
        # Flux across the mean normal misses an opening, so it has the sign of the volume within.
        offsets, mean = points[rows] - weights @ points[rows] / weights.sum(), own.sum(axis=0)
        axis = mean / max(np.linalg.norm(mean), 1e-30)
        flux = np.vdot(offsets, own) - (offsets @ axis) @ (own @ axis)
        steps = dipoles[few] * np.sqrt(stride / 4 / areas[few, None].clip(1e-30))
        probes = np.vstack([points[few] - steps, points[few] + steps])
        behind, before = winding_at(probes, tree, sources).reshape(2, -1)
        fall, enclosed = areas[few] @ (behind - before), np.quantile(behind + before, 0.05) > 1
        if hints[patch] and agreement:
            signs[patch] = hints[patch] * agreement
        elif fall and np.linalg.norm(mean) > _OPEN * weights.sum():
            signs[patch] = 1 if fall > 0 else -1
        else:
            signs[patch] = 1 if (flux > 0) != enclosed else -1
        agreement = agreement or hints[patch] * signs[patch]
        places = members[patch][members[patch] % stride == 0]
        sources[places // stride] = signs[patch] * stride * dipoles[places]
    return signs


def _checked(tree: Tree, near: Neighbors, dipoles: Array, low: float, high: float) -> Array:
    """The winding numbers round the probes at which it is out of this range, and NaN elsewhere."""
    windings = np.full(len(dipoles), np.nan, np.float32)
    probed = winding_at(tree.points[::_PROBED].copy(), tree, dipoles)
    if len(rows := _PROBED * np.flatnonzero((probed < low) | (probed > high))):
        for _ in range(3):
            rows = np.union1d(rows, near.rows[rows])
        windings[rows] = winding_at(tree.points[rows], tree, dipoles)
        windings[rows] = (windings[rows] + windings[near.rows[rows, :4]].mean(axis=1)) / 2
    return windings


def mended(tree: Tree, near: Neighbors, dipoles: Array, sheet: bool) -> tuple[Array, Array]:
    """A sign for each dipole, and a mask of those that are buried in the solid.

    The winding number on a closed surface is about 0.5, and on a sheet 0. It is 1 less on a part
    that a narrow neck has turned inside out, and 1 more on one that has passed into another.
    """
    signs, usual = np.ones(len(dipoles), np.float32), 0 if sheet else 0.45
    few = dipoles[::_PROBED]
    low = max(-0.7 * np.linalg.norm(few.sum(axis=0)) / np.linalg.norm(few, axis=1).sum(), -0.4)
    # A neck or a seam has numbers in between. So has an edge, but none there is plainly wrong.
    for _ in range(_MENDS):
        windings = _checked(tree, near, dipoles * signs[:, None], low, usual + 0.5)
        if np.count_nonzero(windings < low - 0.15) < _PLAIN:
            break
        signs[windings < low] *= -1
    crossed = np.count_nonzero(windings > usual + 0.65) >= _PLAIN
    return signs, crossed & (windings > usual + 0.25)
