"""A fluid's particle radius, from its particles' nearest-neighbour distances."""

import numpy as np

from metaballs.arrays import Array
from metaballs.sources.spacing import neighbor_distances

_NEIGHBORS = 40
_THIN = 1.1
"""In a sheet, four times the neighbours lie over this much farther out than in a body."""
_RANDOM = 1.2
"""Among random points, how much the spacing exceeds nine in ten of the nearest distances."""


def particle_radius_of(positions: Array) -> float:
    """Half the spacing that the thick of a fluid would have on a square grid, to two digits."""
    count, dim = positions.shape
    first, tenth, last = neighbor_distances(positions, [1, 10, _NEIGHBORS - 1]).T
    if count >= 10 * _NEIGHBORS:
        room = np.pi * (4 / 3 if dim == 3 else 1) * np.quantile(last, 0.25) ** dim
        # In a thin splash that overshoots, but few particles are ever farther apart than at rest.
        thin = np.median(last) > _THIN * 4 ** (1 / dim) * np.median(tenth)
        apart = (1.05 if thin else _RANDOM) * np.quantile(first, 0.9)
        spacing = min((room / _NEIGHBORS) ** (1 / dim), apart)
    else:
        spacing = np.median(first) if count else 0
    if not 0 < spacing < np.inf:
        which = f"{count:,} particles" + (", most of which lie on others" if count > 1 else "")
        raise ValueError(f"cannot tell a particle radius from {which}; give one")
    return float(f"{spacing / 2:.2g}")
