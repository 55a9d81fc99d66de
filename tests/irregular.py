"""Seeded fields that are as untidy as real ones: they have tiny cavities, threads and droplets."""

import numpy as np
import oracle
from scipy.spatial.transform import Rotation

import metaballs as mb


def _lattice(random, shape):
    turn = Rotation.random(random_state=random)
    return lambda offsets: turn.apply(np.indices(shape).reshape(3, -1).T + offsets)


def jittered_pool(seed):
    """SPH particles off their lattice, under some spray."""
    random, shape = np.random.default_rng(seed), (12, 11, 5)
    pool = _lattice(random, shape)(random.normal(0, 0.25, (np.prod(shape), 3)))
    positions = 0.05 * np.vstack([pool, random.uniform(-12, 12, (30, 3))])
    return mb.fluid(positions, 0.025, attributes={"velocity": random.normal(size=positions.shape)})


def seeded_pool(seed):
    """As FLIP seeds them: anywhere in each cell."""
    random, shape = np.random.default_rng(seed), (9, 9, 6)
    return mb.fluid(_lattice(random, shape)(random.random((np.prod(shape), 3))) + 40, 0.5)


def cloud(seed):
    """Radii that differ tenfold."""
    random = np.random.default_rng(seed)
    radii, colors = random.lognormal(0, 0.45, 40), random.random((40, 3))
    return mb.Field(random.normal(0, 2.5, (40, 3)), radii, colors=colors)


def molecule(seed):
    """A chain of atoms that is folded into a globule."""
    random, atoms = np.random.default_rng(seed), [np.zeros(3)]
    while len(atoms) < 250:
        step = random.normal(size=3) - 0.04 * atoms[-1]
        atoms.append(atoms[-1] + 2.2 * step / np.linalg.norm(step))
    elements = random.choice(["C", "C", "N", "O", "S"], len(atoms))
    return mb.molecule(
        mb.Particles(np.array(atoms) + 30, attributes={"element": elements}), surface="gaussian"
    )


def shapes(seed):
    """Turned boxes, capsules and dents, joined to a tapered tube."""
    random = np.random.default_rng(seed)
    tube = mb.tube(random.uniform(0, 5, (4, 3)), random.uniform(0.4, 1, 4))
    return oracle.random_field(seed, 10, side=5, shaped=True) | tube


KINDS = jittered_pool, seeded_pool, cloud, molecule, shapes
