"""The closed shells of a mesh, and which lie inside which.

A shell of positive volume is the outside of a piece. One of negative volume is a cavity's wall.
"""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.data.components import Components
from metaballs.data.windings import winding_numbers
from metaballs.formulas.vectors import cross, dot
from metaballs.meshing.cleanup.geometry import between, face_normal


class Shell(NamedTuple):
    """One closed surface of a mesh: the outside of a piece, or the wall of a cavity."""

    volume: float
    """All that it encloses. It is negative for a cavity."""
    area: float
    center: tuple[float, float, float]
    """The centroid of what it encloses."""


@kernel
def _measure(vertices: Array, faces: Array, shells: Components, out: Array) -> None:
    for face in range(len(faces)):
        a, b, c = vector_of(faces, face)
        shell, normal = unsigned(shells.labels[unsigned(a)]), face_normal(vertices, a, b, c)
        # From a point on the shell itself, so that its distance from the origin cancels nothing.
        out[0, shell] += dot(between(vertices, shells.firsts[shell], a), normal) / 6
        out[1, shell] += math.sqrt(dot(normal, normal)) / 2


def measures(vertices: Array, faces: Array, shells: Components) -> Array:
    """(2, S): each shell's signed volume, and its area."""
    out = np.zeros((2, len(shells.firsts)))
    _measure(vertices, faces, shells, out)
    return out


@kernel
def _add_moments(vertices: Array, faces: Array, shells: Components, out: Array) -> None:
    """Each face and the shell's first vertex make a tetrahedron, whose centroid is their mean."""
    for face in range(len(faces)):
        shell = shells.labels[faces[face, 0]]
        first = shells.firsts[shell]
        i, j, k = vector_of(faces, face)
        a, b, c = (
            between(vertices, first, i),
            between(vertices, first, j),
            between(vertices, first, k),
        )
        for axis in range(3):
            out[shell, axis] += dot(a, cross(b, c)) * (a[axis] + b[axis] + c[axis]) / 24


def centers_of(vertices: Array, faces: Array, shells: Components, volumes: Array) -> Array:
    moments = np.zeros((len(shells.firsts), 3))
    _add_moments(vertices, faces, shells, moments)
    return vertices[shells.firsts] + moments / np.where(volumes, volumes, 1)[:, None]


def describe(measured: Array, centers: Array) -> list[Shell]:
    """From the largest volume down, whatever its sign. `measured` is from `measures`."""
    volumes, areas = measured
    found = map(Shell, volumes.tolist(), areas.tolist(), map(tuple, centers.tolist()), strict=True)
    return sorted(found, key=lambda shell: -abs(shell.volume))


def with_contents(vertices: Array, faces: Array, shells: Components, chosen: Array) -> Array:
    """These shells, whose volumes have one sign, and all that lie inside any of them."""
    walls = faces[chosen[shells.labels[faces[:, 0]]]]
    return chosen | (winding_numbers(vertices, walls, vertices[shells.firsts]) != 0)
