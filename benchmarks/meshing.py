"""Balls in a cube, beside Blender and at growing sizes."""

from collections.abc import Iterator

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, not_run, peak_bytes, seconds, within
from benchmarks.peers.blender import mesh_in_blender

CELL = 0.1


def scene(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Centres and supports, 1,000 to a cube of side 18."""
    random = np.random.default_rng(0)
    side = 18 * (count / 1000) ** (1 / 3)
    return random.uniform(0, side, (count, 3)), random.uniform(0.8, 1.4, count)


def mesh(centers: np.ndarray, supports: np.ndarray) -> mb.Mesh:
    """With Blender's stiffness of 2 and threshold of 0.6."""
    return mb.mesh(mb.Field(centers, supports / 2, strengths=2 / 0.6 * 0.75**3), cell=CELL)


def run() -> Iterator[Row]:
    balls, job = scene(1000), "1,000 balls to a mesh with normals"
    elements = [{"co": c.tolist(), "radius": r} for c, r in zip(*balls, strict=True)]
    base, base_triangles = seconds(lambda: mesh(*balls)), len(mesh(*balls).faces)
    if blender := mesh_in_blender(elements, CELL):
        error = mesh(*balls).volume / blender[1] - 1
        assert abs(error) < 0.01
        yield faster(f"{job} (volume {error:+.2%})", base, "Blender", blender[0], 100)
    else:
        yield not_run(job, "set BLENDER_PYTHON to a Python that has bpy")

    for count in (10_000, 100_000):
        balls = scene(count)
        result = mesh(*balls)
        size = sum(a.nbytes for a in (result.vertices, result.faces, result.normals, *balls))
        factor = len(result.faces) / base_triangles
        del result
        time = seconds(lambda balls=balls: mesh(*balls))
        yield within(f"{count:,} balls", time, "1,000, for as many triangles", base * factor, 1.5)
        setup = f"from benchmarks.meshing import *; mesh(*scene(100)); balls = scene({count})"
        peak = peak_bytes(setup, "mesh(*balls)")
        beside, ratio = f"mesh and balls: {size / 1e6:,.0f} MB", peak / size
        job = f"{count:,} balls, peak memory"
        yield Row(job, f"{peak / 1e6:,.0f} MB", beside, f"{ratio:.2f}x", "at most 3x", ratio <= 3)
