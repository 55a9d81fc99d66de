"""Telling a dense solid or liquid from a cloud, and the surface that holds its atoms' volume."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles, SimulationBox
from metaballs.sources.periodic import images
from metaballs.sources.spacing import neighbor_distances

_RANKS = np.arange(9, 49)
"""A crystal's neighbours come in shells, so the density is averaged over several."""
_FEWEST = 400
"""With no box, fewer atoms than this have no inside to measure."""
_CORE = 0.3
"""In spacings, the room round all but a twentieth of the atoms. Random points have 0.23."""
_GROWTH = 1.22
"""The room for each farther neighbour over each nearer: 1 in a solid, and 1.45 in a sheet."""
_CORES, _SMOOTHING = (0.25, 0.5, 0.8), (4.2, 3, 2.4)
"""By that room, the least smoothing length that leaves no voids among the atoms."""
_LIGHT = "H", "D", "C", "N", "O"


class Dense(NamedTuple):
    """The settings of an SPH surface. A fluid's smooth one would close pores of 30 atoms."""

    radius: float
    smoothing_length: float
    threshold: float
    """The level at which a slab holds the volume of its atoms."""


_known: WeakKeyDictionary[Particles, dict[bool, Dense | None]] = WeakKeyDictionary()


def _measured(positions: Array, box: SimulationBox | None) -> Dense | None:
    if box and len(positions):
        few = len(positions) < 20 * _FEWEST
        positions = images(positions, box, few * 3 * (box.volume / len(positions)) ** (1 / 3))[1]
    if positions.shape[1] != 3 or len(positions) < (2 * _RANKS[-1] if box else _FEWEST):
        return None
    distances = neighbor_distances(positions, [1, *_RANKS.tolist()])
    rooms = 4 / 3 * np.pi * distances[:, 1:] ** 3 / _RANKS
    # In a small cluster, the farther neighbours belong to others.
    spacings = np.cbrt(np.minimum(rooms.mean(axis=1), 2 * rooms[:, :4].mean(axis=1)))
    spacing, usual = np.quantile(spacings, [0.2, 0.6])
    if not spacings.all():
        return None
    nearer, farther = (half.mean() for half in np.hsplit(rooms[spacings <= spacing], 2))
    core = np.quantile((distances[:, 0] / spacings)[spacings <= usual], 0.05)
    if not (box or (core > _CORE and farther < _GROWTH * nearer)):
        return None
    length = round(float(np.interp(core, _CORES, _SMOOTHING)), 1)
    return Dense(float(f"{spacing / 2:.2g}"), length, round(0.7 - 0.32 / length**2, 2))


def dense_surface(particles: Particles, box: SimulationBox | None) -> Dense | None:
    """None unless they fill a volume and keep their distance, or are in a periodic box.

    The answer is kept, since a recipe asks several times.
    """
    known = _known.setdefault(particles, {})
    if (periodic := box is not None) not in known:
        known[periodic] = _measured(particles.positions, box)
    return known[periodic]


def is_material(atoms: Particles, box: SimulationBox | None) -> bool:
    """Whether atoms are a metal, a salt or a semiconductor in bulk, which no solvent explores."""
    elements = atoms.attributes.get("element")
    if elements is None or atoms.radii is not None or "residue" in atoms.attributes:
        return False
    light = np.isin(elements[:: 1 + len(elements) // 9973], _LIGHT).mean()
    return bool(light < 0.25 and dense_surface(atoms, box))
