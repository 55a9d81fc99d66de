"""splashsurf, through its own Python package. Its lengths are in particle radii."""

import numpy as np
import pysplashsurf


def reconstruct(positions: np.ndarray, radius: float, cell: float, threshold: float = 0.6):
    return pysplashsurf.reconstruct_surface(
        positions,
        particle_radius=radius,
        smoothing_length=2.0,
        cube_size=cell / radius,
        iso_surface_threshold=threshold,
    ).mesh


def smoothed(positions: np.ndarray, radius: float, cell: float):
    """With the weighted smoothing that its manual advises, and normals."""
    return pysplashsurf.reconstruction_pipeline(
        positions,
        particle_radius=radius,
        smoothing_length=2.0,
        cube_size=cell / radius,
        mesh_smoothing_weights=True,
        mesh_smoothing_iters=25,
        compute_normals=True,
    )[0].mesh


def volume(mesh) -> float:
    a, b, c = np.asarray(mesh.vertices, float)[np.asarray(mesh.triangles).T]
    return float(np.einsum("ij,ij", a, np.cross(b, c))) / 6
