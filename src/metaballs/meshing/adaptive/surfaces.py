"""A mesh that knows where the true surface is."""

from typing import NamedTuple

from metaballs.arrays import Array


class Surface(NamedTuple):
    vertices: Array
    normals: Array
    """Of the true surface. On a sharp edge, between those of its two sides."""
    lifts: Array
    """How far each vertex is outside the true surface."""
    tolerances: Array
    faces: Array

    def part(self, kept: Array, faces: Array) -> Surface:
        return Surface._make([*(array.take(kept, axis=0) for array in self[:-1]), faces])
