"""Positions to a fluid's mesh, weights included."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, in_turn, peak_bytes, seconds, within
from benchmarks.inputs import RADIUS, pool, splash
from benchmarks.peers import splashsurf


def mesh(positions: np.ndarray, cell: float | None = None, surface: str = "smooth") -> mb.Mesh:
    return mb.mesh(mb.fluid(positions, RADIUS, surface=surface), cell)


def beside_smoothing(name: str, positions: np.ndarray) -> Row:
    """Both at the smooth surface's default cell, which is one radius."""
    theirs = partial(splashsurf.smoothed, positions.astype(np.float32), RADIUS, RADIUS)
    ours = partial(mesh, positions)
    assert abs(ours().volume / (len(positions) * 8 * RADIUS**3) - 1) < 0.05
    time, other = in_turn(ours, theirs)
    return faster(name, time, "splashsurf, 25 rounds of smoothing", other, 4)


def in_a_tank(name: str, positions: np.ndarray) -> Row:
    size = positions.max(axis=0).round(1)
    tank = mb.box(size / 2 - RADIUS, size, 0)
    ours = seconds(lambda: mb.mesh(mb.fluid(positions, RADIUS) & tank))
    return within(f"{name}, flush with a tank", ours, "no tank", seconds(partial(mesh, positions)))


def beside_splashsurf(name: str, positions: np.ndarray) -> Iterator[Row]:
    single = positions.astype(np.float32)  # splashsurf has vector code only for these.
    for cell, shown in ((RADIUS, "r"), (RADIUS / 2, "r/2")):
        theirs = partial(splashsurf.reconstruct, single, RADIUS, cell)
        ours = partial(mesh, positions, cell, "splashsurf")
        error = ours().volume / splashsurf.volume(theirs()) - 1
        assert abs(error) < 0.005
        job = f"{name}, splashsurf's surface, cell {shown} (volume {error:+.2%})"
        time, other = in_turn(ours, theirs)
        yield faster(job, time, "splashsurf", other, 6 if len(single) >= 1e6 else 3)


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

    yield beside_smoothing("a pool of 300,000 particles", pool(300_000))
    yield beside_smoothing("a splash of 300,000 particles", splash(300_000))
    yield beside_smoothing("a pool of 1 M particles", million)
    yield in_a_tank("a pool of 1 M particles", million)

    large, base = pool(10_000_000), seconds(partial(mesh, million))
    yield within("10 M particles", seconds(partial(mesh, large)), "1 M", base, 12)
    setup = "from benchmarks.fluids import *; mesh(pool(50_000)); positions = pool(10_000_000)"
    peak = peak_bytes(setup, "mesh(positions)") + large.nbytes
    yield Row(
        "10 M particles, peak memory with the positions",
        f"{peak / 1e9:.2f} GB",
        "",
        "",
        "3 GB",
        peak < 3e9,
    )
