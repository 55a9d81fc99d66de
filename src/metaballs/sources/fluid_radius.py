"""A fluid's particle radius, from its particles' nearest-neighbour distances."""

import numpy as np

from metaballs.arrays import Array
from metaballs.sources.spacing import neighbor_distances

_NEIGHBORS = 40
_THIN = 1.1
"""In a sheet, four times the neighbours lie over this much farther out than in a body."""
_RANDOM = 1.2
"""Among random points, how much the spacing exceeds nine in ten of the nearest distances."""


def _rooms(distances: Array, dim: int) -> Array:
    """Each particle's volume, by a kernel density estimate. A count would jump on a grid."""
    reach = distances[:, -1:]
    weights = (1 - (distances / np.maximum(reach, np.finfo(float).tiny)) ** 2) ** 2
    return np.pi * (32 / 105 if dim == 3 else 1 / 3) * reach[:, 0] ** dim / weights.sum(axis=1)


def particle_radius_of(positions: Array) -> float:
    """Half the spacing that the thick of a fluid would have on a square grid, to two digits."""
    count, dim = positions.shape
    distances = neighbor_distances(positions, [*range(_NEIGHBORS)])
    first, tenth, last = distances[:, [1, 10, -1]].T
    if count >= 10 * _NEIGHBORS:
        # In a thin splash this overshoots, but few particles are ever farther apart than at rest.
        thin = np.median(last) > _THIN * 4 ** (1 / dim) * np.median(tenth)
        room = np.quantile(_rooms(distances, dim), 0.1 if thin else 0.25)
        apart = (1.05 if thin else _RANDOM) * np.quantile(first, 0.9)
        spacing = min(room ** (1 / dim), apart)
    else:
        spacing = np.median(first) if count else 0
    if not 0 < spacing < np.inf:
        which = f"{count:,} particles" + (", most of which lie on others" if count > 1 else "")
        raise ValueError(f"cannot tell a particle radius from {which}; give one")
    return float(f"{spacing / 2:.2g}")
