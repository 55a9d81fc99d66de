"""Positions to a fluid's mesh, weights included."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.harness import DATA, Row, faster, not_run, peak_bytes, seconds, within
from benchmarks.peers import splashsurf

RADIUS = 0.025
FILES = [
    "dam_break_frame_9_6859_particles.bgeo",
    "bunny_frame_14_7705_particles.vtk",
    "hilbert_46843_particles.bgeo",
]


def pool(count: int) -> np.ndarray:
    """A jittered slab four times as wide as it is deep, with one particle in 200 as spray."""
    random, depth = np.random.default_rng(0), round((count / 16) ** (1 / 3))
    shape = np.array([4 * depth, 4 * depth, depth])
    positions = random.normal(0, 0.15, (count, 3))
    for axis, places in enumerate(np.unravel_index(np.arange(count) % shape.prod(), shape)):
        positions[:, axis] += places
    spray = count // 200
    positions[-spray:] = random.uniform((0, 0, depth), shape * (1, 1, 3), (spray, 3))
    positions *= 2 * RADIUS
    return positions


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
        for name in FILES:
            path, name = (
                DATA / "particles" / name,
                name.removesuffix("_particles" + name[name.rfind(".") :]),
            )
            if not path.exists():
                yield not_run(name, "the file is missing")
                continue
            yield from beside_splashsurf(name, mb.read(path).positions)
            yield files_beside_meshing(name, path, folder)

        million = pool(1_000_000)
        yield from beside_splashsurf("a pool of 1 M particles", million)
        np.save(path := Path(folder, "pool.npy"), million)
        yield files_beside_meshing("the pool", path, folder)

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
