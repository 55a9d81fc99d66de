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


def volume(mesh) -> float:
    a, b, c = np.asarray(mesh.vertices, float)[np.asarray(mesh.triangles).T]
    return float(np.einsum("ij,ij", a, np.cross(b, c))) / 6
