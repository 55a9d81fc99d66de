"""A protein in water, from XTC to a mesh for each frame, beside the same frames from NPZ.

The XTC is wrapped in a skewed box, and has to be made whole. The NPZ is whole already.
"""

import shutil
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, seconds, within

FRAMES, WATERS = 100, 14_700
CELL = 80, 80, 80, 60, 60, 90
RESIDUE = "N", "CA", "CB", "CG", "CD", "CE", "NZ", "C", "O"


def protein(rng: np.random.Generator) -> np.ndarray:
    """3,348 atoms in one chain, which winds through a block as dense as a protein."""
    layers, rows, along = np.indices((12, 9, 31)).reshape(3, -1)
    along = np.where((9 * layers + rows) % 2, 30 - along, along)
    rows = np.where(layers % 2, 8 - rows, rows)
    return np.column_stack([1.4 * along, 3.6 * rows, 3.6 * layers]) + rng.normal(0, 0.1, (3348, 3))


def write_run(folder: Path) -> None:
    import MDAnalysis

    rng = np.random.default_rng(0)
    chain = protein(rng)
    sizes = [len(RESIDUE)] * (links := len(chain) // len(RESIDUE)) + [3] * WATERS
    residues = np.repeat(np.arange(len(sizes)), sizes)
    universe = MDAnalysis.Universe.empty(
        len(residues), len(sizes), atom_resindex=residues, trajectory=True
    )
    universe.add_TopologyAttr("names", RESIDUE * links + ("OW", "HW1", "HW2") * WATERS)
    universe.add_TopologyAttr("resnames", ["LYS"] * links + ["SOL"] * WATERS)
    universe.add_TopologyAttr("resids", np.arange(len(sizes)) + 1)
    universe.dimensions = CELL
    box = universe.trajectory.ts.triclinic_dimensions
    with MDAnalysis.Writer(str(folder / "run.xtc"), len(residues)) as writer:
        for frame in range(FRAMES):
            waters = rng.random((WATERS, 1, 3)) @ box + [(0, 0, 0), (1, 0, 0), (-0.3, 0.9, 0)]
            moved = chain - 20 + frame / 20 + rng.normal(0, 0.05, chain.shape)
            shares = np.vstack([moved, waters.reshape(-1, 3)]) @ np.linalg.inv(box)
            universe.atoms.positions = shares % 1 @ box
            writer.write(universe)
    universe.atoms.write(folder / "run.gro")

    frames = list(mb.read_frames(folder / "run.xtc", topology=folder / "run.gro"))
    positions = np.array([frame.positions for frame in frames], np.float32)
    assert np.ptp(positions[:, : len(chain)] - chain, axis=1).max() < 1
    for name, rows in {"wet": slice(None), "dry": slice(len(chain))}.items():
        np.savez(folder / f"{name}.npz", positions=positions[:, rows], **frames[0][rows].attributes)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        with warnings.catch_warnings(action="ignore"):
            write_run(folder := Path(name))

        def meshes(source: str, **options: Path) -> list[int]:
            (folder / "out").mkdir()
            report = mb.mesh_sequence(folder / source, folder / "out" / "{}.ply", **options)
            shutil.rmtree(folder / "out")
            assert len(report.made) == FRAMES
            return list(report.made.values())

        ours = partial(meshes, "run.xtc", topology=folder / "run.gro")
        assert np.allclose(ours(), meshes("wet.npz"), 0.001)
        time = seconds(ours, 0)
        job = f"{FRAMES} frames of a protein in water, 47,448 atoms, from XTC to PLY"
        yield within(job, time, "from NPZ", seconds(partial(meshes, "wet.npz"), 0), 1.3)
        alone = seconds(partial(meshes, "dry.npz"), 0)
        yield within("the same", time, "from an NPZ of the protein alone", alone)
