"""Scans: from bare points to a mesh with normals, beside MeshLab's normals and screened Poisson.

The error is the mean distance from exact points to the mesh, in spacings to the fourth neighbour.
MeshLab gets the least depth at which its error is within 1.5 times ours, or past which that falls
by under a tenth.
"""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pymeshlab
from scipy.spatial import KDTree

import metaballs as mb
from benchmarks import inputs
from benchmarks.harness import Row, faster, not_run, seconds
from metaballs.compute.threads import thread_count

BUNNY = Path(__file__).parents[2] / "shared" / "data" / "pointclouds" / "bunny.ply"


def error_of(vertices: np.ndarray, faces: np.ndarray, exact: np.ndarray) -> float:
    some, meshes = exact[:: 1 + len(exact) // 10_000], pymeshlab.MeshSet()
    meshes.add_mesh(pymeshlab.Mesh(vertices, faces))
    meshes.add_mesh(pymeshlab.Mesh(some))
    meshes.compute_scalar_by_distance_from_another_mesh_per_vertex(
        measuremesh=1, refmesh=0, signeddist=False
    )
    spacing = np.median(KDTree(exact).query(some, [5])[0])
    return float(meshes.mesh(1).vertex_scalar_array().mean() / spacing)


def beside_meshlab(name: str, points: np.ndarray, exact: np.ndarray, neighbors: int = 10) -> Row:
    """MeshLab runs once at each depth. Noisy points need more neighbours for its normals."""
    mesh = mb.mesh(mb.scan(points))
    if mesh.pieces != 1 or (error := error_of(mesh.vertices, mesh.faces, exact)) > 0.1:
        raise AssertionError(f"{name} is not one solid through its points")

    meshes, start = pymeshlab.MeshSet(), time.perf_counter()
    meshes.add_mesh(pymeshlab.Mesh(points))
    meshes.compute_normal_for_point_clouds(k=neighbors)
    normals, best = time.perf_counter() - start, np.inf
    for depth in range(6, 11):
        meshes.set_current_mesh(0)
        start = time.perf_counter()
        meshes.generate_surface_reconstruction_screened_poisson(depth=depth, threads=thread_count())
        spent, made = time.perf_counter() - start, meshes.current_mesh()
        if (found := error_of(made.vertex_matrix(), made.face_matrix(), exact)) > 0.9 * best:
            break
        best, theirs, peer = found, normals + spent, f"MeshLab at depth {depth} (error {found:.3f})"
        if best <= 1.5 * error:
            break
    ours = seconds(lambda: mb.mesh(mb.scan(points)))
    return faster(f"{name} (error {error:.3f})", ours, peer, theirs, 5)


def run() -> Iterator[Row]:
    if BUNNY.exists():
        bunny = mb.read(BUNNY).positions
        yield beside_meshlab(f"the Stanford bunny's {len(bunny):,} points", bunny, bunny)
    else:
        yield not_run("the Stanford bunny", "../shared/data is absent")
    exact = inputs.scan(1_000_000, noise=0)
    yield beside_meshlab("1 M exact points", exact, exact)
    yield beside_meshlab(
        "1 M points with noise of half their spacing", inputs.scan(1_000_000), exact, 30
    )
