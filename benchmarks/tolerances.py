"""The adaptive mesher, beside manifold's `simplify`, the uniform grid and itself."""

from collections.abc import Iterator
from functools import partial

import manifold3d
import numpy as np
import trimesh

import metaballs as mb
from benchmarks.harness import Row, faster, in_turn, peak_bytes, seconds, within


def balls(count: int) -> mb.Field:
    """Most of them blend with a neighbour or two."""
    random = np.random.default_rng(0)
    side = 2.4 * count ** (1 / 3)
    return mb.Field(random.uniform(0, side, (count, 3)), random.uniform(0.7, 1.3, count))


def error_of(field: mb.Field, vertices: np.ndarray, faces: np.ndarray) -> float:
    """The 99th percentile of the distance to the surface, over points spread by area."""
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    points = trimesh.sample.sample_surface(mesh, 100_000, seed=0)[0]
    slopes = np.linalg.norm(field.gradient(points), axis=1)
    return float(np.quantile(abs(field(points) - field.threshold) / slopes, 0.99))


def beside_manifold(allowed: float) -> Iterator[Row]:
    """Our tolerance is found by bisection, for an error no greater than manifold's."""
    field = balls(40)
    fine = mb.mesh(field, cell=0.06)
    solid = manifold3d.Manifold(
        manifold3d.Mesh64(np.array(fine.vertices), fine.faces.astype(np.uint64))
    )
    theirs = solid.simplify(allowed).to_mesh64()
    error = error_of(field, np.array(theirs.vert_properties), np.array(theirs.tri_verts))
    low, high = error, 4 * error
    for _ in range(10):
        ours = mb.mesh(field, tolerance=(middle := (low + high) / 2))
        low, high = (
            (middle, high) if error_of(field, ours.vertices, ours.faces) <= error else (low, middle)
        )
    job, make = (
        f"40 blended balls, to an error of {error:.4f}",
        partial(mb.mesh, field, tolerance=low),
    )
    peer = f"manifold, given {len(fine.faces):,} triangles"
    time, their_time = in_turn(make, lambda: solid.simplify(allowed).num_tri())
    yield faster(job, time, peer, their_time, 3)
    count, other = len(make().faces), len(theirs.tri_verts)
    yield Row(
        "its triangles",
        f"{count:,}",
        f"manifold: {other:,}",
        f"{count / other:.2f}x",
        "at most 1x",
        count <= other,
    )


def scaling(
    job: str, count: int, tolerance: float | None, base: tuple[int, float | None]
) -> Iterator[Row]:
    small, large = (
        partial(mb.mesh, balls(base[0]), tolerance=base[1]),
        partial(mb.mesh, balls(count), tolerance=tolerance),
    )
    beside = f"{base[0]:,} balls" if tolerance is None else f"at {base[1]:g}"
    yield within(job, seconds(large), beside, seconds(small), 12)
    setup = "from benchmarks.tolerances import *; mb.mesh(balls(9), tolerance=0.1)"
    each = [
        peak_bytes(setup, f"mb.mesh(balls({n}), tolerance={t})") / len(make().faces)
        for (n, t), make in (((count, tolerance), large), (base, small))
    ]
    ratio = each[0] / each[1]
    yield Row(
        "its peak memory for each triangle",
        f"{each[0]:.0f} B",
        f"{beside}: {each[1]:.0f} B",
        f"{ratio:.2f}x",
        "at most 1.2x",
        ratio <= 1.2,
    )


def run() -> Iterator[Row]:
    yield from beside_manifold(0.02)
    yield from beside_manifold(0.005)
    field = balls(1000)
    grid = partial(mb.mesh, field, np.median(field.radii) / 6)
    job = "1,000 balls with every default"
    ours, theirs = in_turn(partial(mb.mesh, field), grid)
    yield within(job, ours, "a grid of 6 cells to a radius", theirs, 3)
    yield from scaling("10,000 balls with every default", 10_000, None, (1000, None))
    yield from scaling("40 balls at a tolerance of 0.0005", 40, 0.0005, (40, 0.005))
