"""Atoms in a box, with shapes whose measures are known."""

import numpy as np

from metaballs.data.particles import Particles, SimulationBox

_FCC = [(0, 0, 0), (0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]
BASES = {
    "cubic": [(0, 0, 0)],
    "bcc": [(0, 0, 0), (0.5, 0.5, 0.5)],
    "fcc": _FCC,
    "diamond": np.vstack([_FCC, np.add(_FCC, 0.25)]),
}


def crystal(kind="fcc", side=24, heat=0.03, tilt=0, periodic=(True,) * 3):
    """With a volume of 1 for each atom, in a box about this wide. `tilt` is in cells."""
    constant = len(basis := np.array(BASES[kind])) ** (1 / 3)
    cells = round(side / constant)
    sites = (np.indices([cells] * 3).reshape(3, -1).T[:, None] + basis).reshape(-1, 3) * constant
    sites += np.random.default_rng(0).normal(0, heat, sites.shape)
    vectors = constant * np.array([[cells, 0, 0], [tilt, cells, 0], [-tilt, tilt, cells]], float)
    return Particles(sites, box=SimulationBox(vectors, np.zeros(3), periodic))


def distances(atoms, shares):
    """To the nearest image of the point at these shares of the box."""
    vectors = atoms.box.vectors
    offsets = (atoms.positions - atoms.box.origin) @ np.linalg.inv(vectors) - shares
    offsets -= offsets.round() * atoms.box.periodic
    return np.linalg.norm(offsets @ vectors, axis=1)


def write_dump(path, frames, sides="pp pp pp"):
    with path.open("w") as file:
        for step, atoms in enumerate(frames):
            bounds = "".join(f"0 {length}\n" for length in np.diag(atoms.box.vectors))
            file.write(f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{len(atoms)}\n")
            file.write(f"ITEM: BOX BOUNDS {sides}\n{bounds}ITEM: ATOMS x y z\n")
            np.savetxt(file, atoms.positions, "%.4f")
    return path
