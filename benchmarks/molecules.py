"""A protein's atoms to its solvent-excluded mesh, with normals, colours and attributes.

The proteins are entries of the Protein Data Bank, in `../shared/data/molecules`.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, not_run, peak_bytes, seconds, shown
from benchmarks.peers import msms
from metaballs.messages import collected_notes

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "molecules"
SUBUNITS = 60


def read(name: str, assembly: str | None = None) -> mb.Particles:
    with collected_notes():
        atoms = mb.read(FOLDER / name, assembly=assembly)
    return atoms[atoms.attributes["residue"] != "HOH"]


def part_of(capsid: mb.Particles, count: int) -> mb.Particles:
    """Neighbouring subunits, with noise: on exact copies MSMS fails and starts again."""
    rows = np.arange(len(capsid)).reshape(SUBUNITS, -1)
    centers = capsid.positions[rows].mean(axis=1)
    atoms = capsid[rows[np.linalg.norm(centers - centers[0], axis=1).argsort()[:count]].ravel()]
    noise = np.random.default_rng(1).normal(0, 0.05, atoms.positions.shape)
    return replace(atoms, positions=atoms.positions + noise)


def mesh(atoms: mb.Particles) -> mb.Mesh:
    return mb.mesh(mb.molecule(atoms))


def beside_msms(name: str, atoms: mb.Particles) -> Row:
    balls, ours = mb.molecule(atoms, surface="gaussian"), mesh(atoms)
    runs = [msms.surface(balls.centers, balls.radii) for _ in range(5)]
    theirs = sorted(runs, key=lambda run: run.seconds)[2]
    area, volume = ours.area / theirs.area - 1, ours.volume / theirs.volume - 1
    assert abs(area) < 0.03
    assert abs(volume) < 0.015
    job = f"{name}, {len(atoms):,} atoms (area {area:+.1%}, volume {volume:+.1%})"
    return faster(job, seconds(partial(mesh, atoms)), "MSMS", theirs.seconds, 3)


def run() -> Iterator[Row]:
    if not (msms.PROGRAM and FOLDER.is_dir()):
        yield not_run("molecular surfaces", "they need msms, and the proteins' files")
        return
    capsid = read("2buk.pdb", "1")
    yield beside_msms("1A8O", read("1A8O.pdb"))
    yield beside_msms("1HVR", read("1hvr.pdb"))
    yield beside_msms("5 subunits of 2BUK", part_of(capsid, 5))
    yield beside_msms("14 subunits of 2BUK", part_of(capsid, 14))
    setup = "from benchmarks.molecules import *; atoms = read('2buk.pdb', '1'); mesh(atoms[:999])"
    time, peak = seconds(partial(mesh, capsid)), peak_bytes(setup, "mesh(atoms)")
    job = f"the whole capsid of 2BUK, {len(capsid):,} atoms"
    yield Row(job, shown(time), "", f"{peak / 1e9:.2f} GB", "", True)
