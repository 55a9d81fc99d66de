"""Parts: hollowing beside OpenVDB, and what a part costs beside balls alone."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

import metaballs as mb
from benchmarks.harness import Row, faster, not_run, seconds, within
from benchmarks.peers.openvdb import hollow_in_blender

WALL = 2


def figure() -> mb.Mesh:
    """Over 100,000 triangles, 100 across."""
    random = np.random.default_rng(0)
    return mb.mesh(mb.Field(random.uniform(0, 70, (60, 3)), random.uniform(7, 13, 60)), cell=1.0)


def hollowing(source: mb.Mesh) -> Row:
    """OpenVDB gets the largest voxel, in steps of a tenth, at which it is as accurate."""
    exact = mb.part(source)

    def error_of(mesh: trimesh.Trimesh) -> float:
        depths = -exact.distance(trimesh.sample.sample_surface(mesh, 50_000, seed=0)[0])
        return float(np.quantile(np.minimum(abs(depths), abs(depths - WALL)), 0.99))

    def ours() -> mb.Mesh:
        return mb.mesh(mb.part(source).hollowed(WALL))

    made, job = ours(), f"{len(source.faces):,} triangles to a part, hollowed, to a mesh"
    error = error_of(trimesh.Trimesh(made.vertices, made.faces, process=False))
    with tempfile.TemporaryDirectory() as folder:
        source.save(given := Path(folder, "given.ply"))
        for voxel in np.arange(10, 0, -1) / 10:
            if (
                time := hollow_in_blender(given, WALL, voxel, out := Path(folder, "out.ply"))
            ) is None:
                return not_run(job, "set BLENDER_PYTHON to a Python that has bpy")
            if error_of(trimesh.load_mesh(out, process=False)) <= error:
                break
    return faster(
        f"{job}, to an error of {error:.3f}",
        seconds(ours),
        f"OpenVDB at a voxel of {voxel:g}",
        time,
        5,
    )


def blended(source: mb.Mesh) -> Row:
    random = np.random.default_rng(1)
    balls = mb.Field(
        source.vertices[random.choice(len(source.vertices), 1000)], random.uniform(1.5, 2.5, 1000)
    )
    both = mb.part(source) + balls
    ours, alone = (seconds(partial(mb.mesh, f)) / len(mb.mesh(f).faces) for f in (both, balls))
    job = "1,000 balls blended onto it, for each 100,000 triangles"
    return within(job, 1e5 * ours, "the balls alone", 1e5 * alone, 2)


def word() -> Row:
    random, text = np.random.default_rng(2), mb.text("metaballs", weight=800, color="tomato")
    balls = mb.Field(
        random.uniform((0, -14), (46, 8), (200, 2)), random.uniform(0.5, 1.2, 200), colors="gold"
    )
    view = dict(size=(1920, 1080), bounds=((-1, -17), (47, 10)), style="glossy")

    def frame(field: mb.Field) -> None:
        mb.render(field.replace(centers=field.centers + 1e-3), **view)

    times = (seconds(partial(frame, field)) for field in (text + balls, balls))
    return within(
        "a word with 200 moving balls, glossy, at 1080p",
        next(times),
        "the balls alone",
        next(times),
        2,
    )


def distances() -> Row:
    random = np.random.default_rng(3)
    centers, points = random.uniform((0, 0), (128, 30), (2, 2000, 2))
    ours = seconds(lambda: mb.Field(centers).distance(points))
    drawing = seconds(
        lambda: mb.render(mb.Field(centers), size=(1280, 720), bounds=((0, -40), (128, 32)))
    )
    return within(
        "`distance` at 2,000 points, in a new pool of 2,000 balls",
        ours,
        "drawing it at 720p",
        drawing,
        1,
    )


def run() -> Iterator[Row]:
    source = figure()
    yield hollowing(source)
    yield blended(source)
    yield word()
    yield distances()
