"""A simulation's box, from the ways in which files give it. One with no volume is no box."""

import numpy as np
from numpy.typing import ArrayLike

from metaballs.checks import LARGEST
from metaballs.data.particles import SimulationBox


def box_of_vectors(
    vectors: ArrayLike, origin: ArrayLike = (0, 0, 0), periodic: ArrayLike | None = None
) -> SimulationBox | None:
    edges, corner = np.array(vectors, np.float64).reshape(3, 3), np.array(origin, np.float64)
    if not abs(np.append(edges, corner)).max() < LARGEST or not np.linalg.det(edges):
        return None
    flags = None if periodic is None else tuple(np.array(periodic, bool).tolist())
    return SimulationBox(edges, corner, flags)


def box_of_cell(cell: ArrayLike | None) -> SimulationBox | None:
    """From a, b, c, and alpha, beta, gamma in degrees. a lies along x, and b in the xy plane."""
    if cell is None:
        return None
    lengths, angles = np.array(cell, np.float64).reshape(2, 3)
    if (lengths == 1).all():  # What the PDB format has in place of no cell.
        return None
    with np.errstate(all="ignore"):
        alpha, beta, gamma = np.cos(np.radians(angles)).round(15)
        sine = np.sqrt(1 - gamma**2)
        lean = (alpha - beta * gamma) / sine
        directions = (1, 0, 0), (gamma, sine, 0), (beta, lean, np.sqrt(1 - beta**2 - lean**2))
        return box_of_vectors(lengths[:, None] * np.array(directions))


def cell_of(box: SimulationBox) -> list[float]:
    """The reverse of `box_of_cell`, and what MDAnalysis calls dimensions."""
    lengths = np.linalg.norm(box.vectors, axis=1)
    a, b, c = box.vectors / lengths[:, None]
    return [*lengths, *np.degrees(np.arccos([b @ c, a @ c, a @ b]))]
