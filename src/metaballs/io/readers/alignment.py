"""Superposing frames on a reference, by Kabsch's least-squares rotation."""

from dataclasses import replace

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.residues import is_backbone, is_water

_FEWEST = 3
_IDENTIFYING = {"id", "atom", "element"}
_TURNING = ("velocity", "force", "forces", "normal")


class Reference:
    """The atoms to hold still: of those in `rows`, the backbone, or else all but the water."""

    def __init__(self, particles: Particles, rows: Array) -> None:
        count, atoms = len(particles), particles.attributes
        choices = rows[is_backbone(atoms, count)[rows]], rows[~is_water(atoms, count)[rows]]
        self._rows = next((some for some in choices if len(some) >= _FEWEST), rows)
        if not len(self._rows):
            raise ValueError("align (--align) has no atoms in the first frame to hold still")
        self._atoms = particles[self._rows]

    def _matching(self, particles: Particles) -> Array:
        if self._rows.max() < len(particles):
            own, wanted = particles[self._rows], self._atoms
            names = own.attributes.keys() & wanted.attributes.keys() & _IDENTIFYING
            same = (np.array_equal(own.attributes[n], wanted.attributes[n]) for n in names)
            if own.positions.shape == wanted.positions.shape and all(same):
                return own.positions
        raise ValueError("align (--align) needs the first frame's atoms, and this frame has others")

    def superposed(self, particles: Particles) -> Particles:
        """With their velocities and their box turned too."""
        moving, fixed = self._matching(particles), self._atoms.positions
        start, end = moving.mean(axis=0), fixed.mean(axis=0)
        left, _, right = np.linalg.svd((moving - start).T @ (fixed - end))
        left[:, -1] *= np.sign(np.linalg.det(left @ right))  # A mirror image is no fit.
        turn, box = left @ right, particles.box
        turned = {
            name: values @ turn
            for name, values in particles.attributes.items()
            if name in _TURNING and values.shape == particles.positions.shape
        }
        if box and len(turn) == 3:
            box = replace(box, vectors=box.vectors @ turn, origin=(box.origin - start) @ turn + end)
        return replace(
            particles,
            positions=(particles.positions - start) @ turn + end,
            attributes=particles.attributes | turned,
            box=box if len(turn) == 3 else None,
        )
