"""A small solvated dimer that tumbles through a skewed box, and its files."""

import warnings
from functools import cache
from typing import NamedTuple

import MDAnalysis
import numpy as np
from MDAnalysis.lib.mdamath import triclinic_box
from scipy.spatial.transform import Rotation

BOX = np.array([[50.0, 0, 0], [0, 50, 0], [25, 25, 35.36]])
RESIDUES, WATERS, FRAMES = 8, 30, 5
SOLUTE = 2 * RESIDUES * 3 + 3
"""Two chains and a ligand."""


class Run(NamedTuple):
    atoms: list
    """Each one's residue number, residue and name."""
    whole: np.ndarray
    wrapped: np.ndarray


@cache
def simulated(seed=0):
    rng, atoms, places = np.random.default_rng(seed), [], []
    for chain in range(2):
        for n, name in enumerate(["N", "CA", "C"] * RESIDUES):
            atoms.append((n // 3 + 1, "GLY", name))
            places.append((1.15 * n, 5 * chain + 0.8 * (n % 2), np.sin(n / 3)))
    for n, name in enumerate(["C1", "C2", "CL1"]):
        atoms.append((20, "LIG", name))
        places.append((1.4 * n, 2.5, 5))
    solute = np.array(places) - np.mean(places, axis=0)
    atoms += [(30 + n, "SOL", name) for n in range(WATERS) for name in ("OW", "HW1", "HW2")]
    frames = []
    for frame in range(FRAMES):
        center = rng.uniform(-3, 3, 3) + 2 * frame  # About a corner of the box.
        waters = rng.random((WATERS, 1, 3)) @ BOX + [(0, 0, 0), (1, 0, 0), (-0.3, 0.9, 0)]
        frames.append([*Rotation.random(rng=rng).apply(solute) + center, *waters.reshape(-1, 3)])
    whole = np.array(frames)
    return Run(atoms, whole, whole @ np.linalg.inv(BOX) % 1 @ BOX)


def gro(atoms, positions, box=BOX):
    rows = [
        f"{number:5}{residue:5}{name:>5}{n + 1:5}" + "".join(f"{x / 10:8.3f}" for x in place)
        for n, ((number, residue, name), place) in enumerate(zip(atoms, positions, strict=True))
    ]
    edges = "".join(f"{x / 10:10.5f}" for x in box.ravel()[[0, 4, 8, 1, 2, 3, 5, 6, 7]])
    return "\n".join(["A run", str(len(atoms)), *rows, edges, ""])


def write_run(path, frames=None, seed=0):
    """With `run.gro` beside it, which is returned."""
    run = simulated(seed)
    frames = run.wrapped if frames is None else frames
    (topology := path.with_name("run.gro")).write_text(gro(run.atoms, frames[0]))
    if path.suffix == ".gro":
        path.write_text("".join(gro(run.atoms, positions) for positions in frames))
        return None
    with warnings.catch_warnings(action="ignore"):
        universe = MDAnalysis.Universe.empty(len(run.atoms), trajectory=True, velocities=True)
        universe.dimensions = triclinic_box(*BOX)
        with MDAnalysis.Writer(str(path), len(run.atoms)) as writer:
            for positions in frames:
                universe.atoms.positions, universe.atoms.velocities = positions, -positions
                writer.write(universe)
    return topology


def assert_same_shape(found, wanted, tolerance=0.02):
    """The same but for a move."""
    assert abs(found - found.mean(axis=0) - wanted + wanted.mean(axis=0)).max() < tolerance
