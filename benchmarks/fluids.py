"""Positions to a fluid's mesh, weights included."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, peak_bytes, seconds, within
from benchmarks.inputs import RADIUS, pool, splash
from benchmarks.peers import splashsurf


def mesh(positions: np.ndarray, cell: float | None = RADIUS) -> mb.Mesh:
    return mb.mesh(mb.fluid(positions, RADIUS), cell)


def beside_splashsurf(name: str, positions: np.ndarray) -> Iterator[Row]:
    single = positions.astype(np.float32)  # splashsurf has vector code only for these.
    for cell, shown in ((RADIUS, "r"), (RADIUS / 2, "r/2")):
        theirs = partial(splashsurf.reconstruct, single, RADIUS, cell)
        error = mesh(positions, cell).volume / splashsurf.volume(theirs()) - 1
        assert abs(error) < 0.005
        ours, job = (
            seconds(partial(mesh, positions, cell)),
            f"{name}, cell {shown} (volume {error:+.2%})",
        )
        yield faster(job, ours, "splashsurf", seconds(theirs), 3)


def files_beside_meshing(name: str, path: Path, folder: str) -> Row:
    particles = mb.read(path)
    result = mb.mesh(mb.fluid(particles, RADIUS))
    files = seconds(lambda: (mb.read(path), result.save(f"{folder}/mesh.ply")))
    meshing = seconds(lambda: mb.mesh(mb.fluid(particles, RADIUS)))
    return within(f"{name}: reading it, and writing its PLY", files, "meshing it", meshing, 1)


def run() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for name, positions in {
            "a splash of 7,000 particles": splash(7_000),
            "a splash of 50,000 particles": splash(50_000),
            "a pool of 1 M particles": (million := pool(1_000_000)),
        }.items():
            yield from beside_splashsurf(name, positions)
            np.save(path := Path(folder, "particles.npy"), positions)
            yield files_beside_meshing(name, path, folder)

    large, base = pool(10_000_000), seconds(partial(mesh, million))
    yield within("10 M particles", seconds(partial(mesh, large)), "1 M", base, 12)
    setup = "from benchmarks.fluids import *; mesh(pool(50_000)); positions = pool(10_000_000)"
    peak = peak_bytes(setup, "mesh(positions)") + large.nbytes
    yield Row(
        "10 M particles, peak memory with the positions",
        f"{peak / 1e9:.2f} GB",
        "",
        "",
        "2 GB",
        peak < 2e9,
    )
