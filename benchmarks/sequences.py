"""A fluid's frame with velocities, from its file to each binary format, and a whole sequence."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, seconds, shown, within
from benchmarks.inputs import RADIUS, pool

COUNT, FRAMES = 250_000, 8


def run() -> Iterator[Row]:
    positions = pool(COUNT).astype(np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for n in range(FRAMES):
            np.savez(folder / f"{n}.npz", positions=positions + n / 100, velocity=positions)
        particles = mb.read(folder / "0.npz")
        mesh = mb.mesh(mb.fluid(particles, RADIUS))
        meshing = seconds(lambda: mb.mesh(mb.fluid(particles, RADIUS)), 0)

        def files(ending: str) -> None:
            mb.read(folder / "0.npz")
            mesh.save(folder / f"mesh.{ending}")

        def sequence(output: str) -> None:
            (folder / "out").mkdir()
            mb.mesh_sequence(folder / "{}.npz", folder / "out" / output, fluid=True, radius=RADIUS)
            shutil.rmtree(folder / "out")

        for ending in ("ply", "vtk", "vtp", "usdc", "glb", "stl"):
            job = f"reading {COUNT:,} particles, and writing their mesh as .{ending}"
            yield within(job, seconds(partial(files, ending), 0), "meshing it", meshing, 1)
        for output in ("{}.ply", "water.usdc"):
            each = seconds(partial(sequence, output), 0) / FRAMES
            job = f"each of {FRAMES} such frames to `{output}`, start to finish"
            yield Row(job, shown(each), f"meshing it: {shown(meshing)}", "", "", True)
