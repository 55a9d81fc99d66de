"""A porous fcc metal in a periodic box, from its LAMMPS dump to a mesh, beside OVITO."""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, not_run, seconds
from benchmarks.peers.ovito_surface import surface_in_ovito

LATTICE, CELLS, PORES = 3.615, 68, 60
SIDE = LATTICE * CELLS
RADIUS = LATTICE / math.sqrt(8)


def write_dump(path: Path) -> tuple[int, float, float]:
    """The count of atoms, and the solid's true volume and area. The pores are spheres apart."""
    rng = np.random.default_rng(0)
    sites = np.indices([2 * CELLS] * 3).reshape(3, -1).T
    atoms = sites[sites.sum(axis=1) % 2 == 0] * (LATTICE / 2)
    centers, radii = np.empty((0, 3)), np.empty(0)

    def distances(points: np.ndarray, center: np.ndarray) -> np.ndarray:
        return np.linalg.norm((points - center + SIDE / 2) % SIDE - SIDE / 2, axis=1)

    while len(radii) < PORES:
        center, radius = rng.uniform(0, SIDE, 3), rng.uniform(15, 32)
        if (distances(centers, center) > radii + radius + 10).all():
            centers, radii = np.vstack([centers, center]), np.append(radii, radius)
            atoms = atoms[distances(atoms, center) > radius]
    atoms += rng.normal(0, 0.08, atoms.shape)
    rows = np.column_stack([np.arange(len(atoms)) + 1, np.ones(len(atoms)), atoms])
    # Each processor of a run writes its own slab, so the ids are out of order.
    rows = rows[np.argsort(atoms[:, 2] // (SIDE / 8), stable=True)]
    header = (
        f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{len(atoms)}\nITEM: BOX BOUNDS pp pp pp\n"
        + f"0 {SIDE}\n" * 3
        + "ITEM: ATOMS id type x y z"
    )
    np.savetxt(path, rows, "%d %d %g %g %g", header=header, comments="")
    return len(atoms), SIDE**3 - 4 / 3 * np.pi * (radii**3).sum(), 4 * np.pi * (radii**2).sum()


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        count, volume, area = write_dump(dump := Path(folder) / "porous.dump")

        def job() -> mb.Mesh:
            return mb.mesh(mb.cloud(mb.read(dump)))

        def errors(its_volume: float, its_area: float) -> str:
            return f"volume {its_volume / volume - 1:+.1%}, area {its_area / area - 1:+.1%}"

        ours, name = job(), f"a periodic solid of {count:,} atoms, from its dump to a mesh"
        assert (ours.pieces, ours.cavities) == (1, PORES)
        if not (theirs := surface_in_ovito(dump, RADIUS, math.ceil(SIDE / ours.cell))):
            yield not_run(name, "OVITO_PYTHON is not set")
            return
        yield faster(name, seconds(job), "OVITO's Gaussian surface", theirs["seconds"], 3)
        beside = errors(theirs["filled_volume"], theirs["surface_area"])
        name = f"the same, against its {PORES} spherical pores"
        yield Row(name, errors(ours.volume, ours.area), f"OVITO: {beside}", "", "", True)
