"""Bounding spheres, which stand in for a surface where all that matters is how far it reaches."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from metaballs.arrays import Array
from metaballs.field.transforms import rotation

_SWEEP = 48
"""Copies round a full turn. Between two of them the outline bulges by 0.2%."""


@cache
def lattice_directions(steps: int) -> Array:
    """Unit vectors to the whole-numbered points on a cube that reaches `steps` from its middle."""
    points = np.indices((2 * steps + 1,) * 3).reshape(3, -1).T - steps
    points = points[abs(points).max(axis=1) == steps]
    return points / np.linalg.norm(points, axis=1, keepdims=True)


class Spheres(NamedTuple):
    centers: Array
    radii: Array

    def reach(self, direction: ArrayLike) -> float:
        """How far they go along a unit vector."""
        return float((self.centers @ direction + self.radii).max())

    def span(self, direction: Array) -> float:
        return self.reach(direction) + self.reach(-direction)

    @property
    def middle(self) -> Array:
        return np.array([self.reach(axis) - self.reach(-axis) for axis in np.eye(3)]) / 2

    def only(self, chosen: Array) -> Spheres:
        return Spheres(self.centers[chosen], self.radii[chosen])

    def hull(self) -> Spheres:
        """The few that reach farthest in some direction."""
        if len(self.radii) <= len(lattice_directions(3)):
            return self
        rows = np.vstack([self.centers.T, self.radii])
        probes = np.pad(lattice_directions(3), [(0, 0), (0, 1)], constant_values=1)
        groups = np.array_split(probes, min(1 + len(self.radii) // 1000, len(probes)))
        return self.only(np.unique(np.concatenate([(g @ rows).argmax(axis=1) for g in groups])))

    def swept(self, pivot: Array, axis: ArrayLike) -> Spheres:
        """The room that they take up in a full turn."""
        centers, radii = self.hull()
        turns = (rotation(360 * step / _SWEEP, axis, 3) for step in range(_SWEEP))
        return joined(Spheres(pivot + (centers - pivot) @ turn, radii) for turn in turns)

    def with_shade(self, up: ArrayLike) -> Spheres:
        """These, and room for the shade that they cast on a floor."""
        heights = self.centers @ up + self.reach(np.negative(up))
        shade = Spheres(
            self.centers - heights[:, None] * np.asarray(up), self.radii + 0.15 * heights
        )
        return joined([self, shade])

    def or_any(self) -> Spheres:
        """A picture of nothing still needs a camera."""
        return self if len(self.radii) else Spheres(np.zeros((1, 3)), np.ones(1))


NO_SPHERES = Spheres(np.empty((0, 3)), np.empty(0))


def joined(parts: Iterable[Spheres]) -> Spheres:
    centers, radii = zip(*parts, strict=True)
    return Spheres(np.vstack(centers), np.concatenate(radii))
