"""The box that a periodic mesh is cut to, which follows it through every transform."""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array

RIM = 0.6
"""How far the rim of a cap stands off its side, as a share of the slack."""


def share_along(points: Array, origin: Array, reciprocal: Array) -> Array:
    """One fractional coordinate. It is several times quicker than a product with all three."""
    return np.einsum("ij,j->i", points, reciprocal) - origin @ reciprocal


class Period(NamedTuple):
    vectors: Array
    """(3, 3), with an edge in each row."""
    origin: Array
    repeats: Array
    """(3,) bool: whether space repeats along each edge."""
    slack: Array
    """(3,): the share of each edge by which a cap's vertices may stand off their side."""

    def shares(self, points: Array) -> Array:
        """Fractional coordinates."""
        return (points - self.origin) @ np.linalg.inv(self.vectors)

    def sides(self, points: Array) -> Array:
        """For each point, bit `2 * edge` if it is on that edge's near side, and the next if far."""
        inverse, sides = np.linalg.inv(self.vectors), np.zeros(len(points), np.uint8)
        for edge in np.flatnonzero(self.repeats).tolist():
            along = share_along(points, self.origin, inverse[:, edge])
            sides |= (along < self.slack[edge]).view(np.uint8) << 2 * edge
            sides |= (along > 1 - self.slack[edge]).view(np.uint8) << 2 * edge + 1
        return sides

    def transformed(self, matrix: Array, pivot: Array) -> Self:
        origin = (self.origin - pivot) @ matrix.T + pivot
        return self._replace(vectors=self.vectors @ matrix.T, origin=origin)
