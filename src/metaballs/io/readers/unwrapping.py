"""Making molecules whole across the sides of a periodic box. Lengths are in ångströms.

A spanning tree of each molecule's bonds is found once. In each frame, an atom then takes the
periodic image nearest to its parent in the tree. The chains of proteins and nucleic acids, which
are the solute, are brought together in the same way, and the other molecules gather round them.
Atoms move only by whole edges of the box.
"""

from itertools import product

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles, SimulationBox
from metaballs.io.readers.residues import among, is_backbone, is_water, residue_indices
from metaballs.io.readers.topologies import Topology

_NARROWEST_BOX = 8
"""Nothing was simulated in a smaller one. It is there because the format needs a box."""
_BOND, _BOND_TO_HYDROGEN, _BACKBONE_STEP, _CONTACT = 1.9, 1.3, 7.5, 5
_LARGEST_RESIDUE = 64
"""In atoms. A larger one may be a slab of crystal, so only its bonds hold it together."""
_MOST_CHAINS = 500
_LAST_RESORT = 1e6
_IMAGES = np.array(sorted(product((-1.0, 0.0, 1.0), repeat=3), key=np.count_nonzero))


def can_wrap(box: SimulationBox) -> bool:
    widths = 1 / np.linalg.norm(np.linalg.inv(box.vectors), axis=0)
    return bool(widths.min() >= _NARROWEST_BOX)


def _lengths(steps: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", steps, steps))


def _to_nearest(steps: Array, vectors: Array) -> Array:
    """How many of each edge to add to make these steps shortest: the minimum image convention."""
    edges = -np.rint(steps @ np.linalg.inv(vectors))
    # In a skewed box, rounding may be one image out.
    images = _IMAGES @ vectors
    excess = (steps + edges @ vectors) @ images.T + (images**2).sum(axis=1) / 2
    return edges + _IMAGES[excess.argmin(axis=-1)]


def _parents(pairs: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Those in a minimum spanning forest, where a root is its own, and each node's tree."""
    from scipy.sparse import coo_array, csgraph

    def graph(ends: Array, values: Array) -> object:
        return coo_array((values, tuple(ends.T.astype(np.int32))), (count + 1,) * 2).tocsr()

    # Of a pair that is listed twice, the first weight counts.
    first = np.unique(pairs.min(axis=1) * count + pairs.max(axis=1), return_index=True)[1]
    pairs, weights = pairs[first], weights[first] + 1
    trees = csgraph.connected_components(graph(pairs, weights), directed=False)[1][:count]
    roots = np.unique(trees, return_index=True)[1]
    # One more node joins the roots, so that one search finds every parent.
    pairs = np.vstack([pairs, np.column_stack([roots, np.full(len(roots), count)])])
    tree = csgraph.minimum_spanning_tree(graph(pairs, np.append(weights, np.ones(len(roots)))))
    parents = csgraph.breadth_first_order(tree, count, directed=False)[1][:count].astype(np.intp)
    parents[roots] = roots
    return parents, trees.astype(np.intp)


def _ancestors(parents: Array) -> list[tuple[Array, Array]]:
    """The rounds of pointer jumping that sum a value from each node up to its root."""
    rounds = []
    while len(rows := np.flatnonzero(parents[parents] != parents)):
        rounds.append((rows, parents[rows]))
        parents = parents[parents]
    return rounds


def _sum_to_roots(values: Array, rounds: list[tuple[Array, Array]]) -> Array:
    for rows, ancestors in rounds:
        values[rows] += values[ancestors]
    return values


def _close_pairs(positions: Array, vectors: Array) -> tuple[Array, Array]:
    """Those within a bond's length, directly or across the box, and how far apart they are."""
    from scipy.spatial import KDTree

    inverse = np.linalg.inv(vectors)
    shares, margin = positions @ inverse % 1, _BOND * np.linalg.norm(inverse, axis=0)
    ghosts = [np.flatnonzero((abs(shares + i - 0.5) <= 0.5 + margin).all(axis=1)) for i in _IMAGES]
    places = (
        np.vstack([shares[rows] + i for rows, i in zip(ghosts, _IMAGES, strict=True)]) @ vectors
    )
    pairs = KDTree(places).query_pairs(_BOND, output_type="ndarray")
    return np.concatenate(ghosts)[pairs], _lengths(places[pairs[:, 0]] - places[pairs[:, 1]])


def _guessed_bonds(topology: Topology, positions: Array, box: SimulationBox) -> Array:
    """By distance, within a residue or to the next."""
    count, atoms, _ = topology
    rows = np.flatnonzero(~is_water(atoms, count))
    if "element" not in atoms or len(rows) < 2:
        return np.empty((0, 2), np.intp)
    pairs, lengths = _close_pairs(positions[rows], box.vectors)
    pairs, residues = rows[pairs], residue_indices(atoms, count)
    light = among(atoms, "element", ("H", "D"), count)[pairs].any(axis=1)
    near = np.ptp(residues[pairs], axis=1) <= 1
    return pairs[near & (~light | (lengths < _BOND_TO_HYDROGEN))]


def _implied_links(topology: Topology, positions: Array, box: SimulationBox) -> Array:
    """For beads and water: each to the next in its residue, and along a backbone."""
    count, atoms, _ = topology
    residues, backbone = residue_indices(atoms, count), np.flatnonzero(is_backbone(atoms, count))
    small = np.bincount(residues)[residues] <= _LARGEST_RESIDUE
    rows = np.flatnonzero((residues[1:] == residues[:-1]) & small[1:])
    steps = np.diff(positions[backbone], axis=0)
    joined = _lengths(steps + _to_nearest(steps, box.vectors) @ box.vectors) < _BACKBONE_STEP
    along = np.column_stack([backbone[:-1], backbone[1:]])[joined]
    return np.vstack([np.column_stack([rows, rows + 1]), along])


def has_split_chain(particles: Particles) -> bool:
    """Whether two residues that follow each other meet only across the box."""
    if particles.box is None or not can_wrap(particles.box):
        return False
    backbone = particles[is_backbone(particles.attributes, len(particles))]
    chains, vectors = backbone.attributes["chain"], particles.box.vectors
    follow = (np.diff(backbone.attributes["residue_number"]) == 1) & (chains[1:] == chains[:-1])
    steps = np.diff(backbone.positions, axis=0)[follow]
    steps = steps[_lengths(steps) > 2 * _BACKBONE_STEP]
    return bool((_lengths(steps + _to_nearest(steps, vectors) @ vectors) < _BACKBONE_STEP).any())


class Unwrapper:
    """Made from a run's first frame, near which the solute stays in all the others."""

    def __init__(self, topology: Topology, positions: Array, box: SimulationBox) -> None:
        count, atoms, listed = topology
        bonds = np.vstack([listed, _guessed_bonds(topology, positions, box)])
        pairs = np.vstack([bonds, _implied_links(topology, positions, box)])
        # Bonds across the box weigh more, so a sheet that is bonded to its own image stays put.
        weights = _lengths(positions[pairs[:, 0]] - positions[pairs[:, 1]])
        weights[len(bonds) :] += _LAST_RESORT
        self._parents, self._molecules = _parents(pairs, weights, count)
        self._rounds, self._sizes = _ancestors(self._parents), np.bincount(self._molecules)
        is_chain = np.bincount(self._molecules, is_backbone(atoms, count)) > 1
        is_chain &= is_chain.sum() <= _MOST_CHAINS
        self._chains = np.flatnonzero(is_chain)
        self._solute = np.flatnonzero(is_chain[self._molecules])
        self._home: Array | None = None
        if len(self._solute):
            self._home = self.whole(positions, box)[self._solute].mean(axis=0)

    def whole(self, positions: Array, box: SimulationBox) -> Array:
        shares = positions @ np.linalg.inv(box.vectors)
        edges = _sum_to_roots(np.rint(shares.take(self._parents, 0) - shares), self._rounds)
        if len(self._solute):
            edges += self._gathering(positions, edges, box.vectors).take(self._molecules, 0)
        return positions + edges @ box.vectors

    def _gathering(self, positions: Array, edges: Array, vectors: Array) -> Array:
        """How many of each edge to add to each molecule, once `edges` have made it whole."""
        positions, chains, solute = positions + edges @ vectors, self._chains, self._solute
        sums = [np.bincount(self._molecules, axis) for axis in positions.T]
        centers = np.column_stack(sums) / self._sizes[:, None]
        moves = np.zeros_like(centers)
        moves[chains] = _clustering(centers[chains], vectors)

        own = moves[self._molecules[solute]]
        together = positions[solute] + own @ vectors
        center = together.mean(axis=0)
        if self._home is None:  # Most of it stays where the file has it.
            drift = -np.rint(np.median(edges[solute] + own, axis=0))
        else:
            drift = _to_nearest(center - self._home, vectors)

        steps = centers - center
        nearest = _to_nearest(steps, vectors)
        if not (edges[solute] + own + drift).any():
            # The frame may have been fitted, which turns the atoms and not the box. So only a
            # molecule that belongs with the solute is moved.
            reach = _lengths(together - center).max() + _CONTACT
            far = _lengths(steps + nearest @ vectors) > reach
            nearest[far | (_lengths(steps) <= reach)] = -drift
        nearest[chains] = moves[chains]
        return nearest + drift


def _clustering(centers: Array, vectors: Array) -> Array:
    """How many of each edge bring each chain beside its nearest neighbour."""
    if len(centers) == 1:
        return np.zeros((1, 3))
    pairs = np.column_stack(np.triu_indices(len(centers), 1))
    steps = centers[pairs[:, 0]] - centers[pairs[:, 1]]
    distances = _lengths(steps + _to_nearest(steps, vectors) @ vectors)
    parents, _ = _parents(pairs, distances, len(centers))
    return _sum_to_roots(_to_nearest(centers - centers[parents], vectors), _ancestors(parents))
