"""A closed mesh prepared for ray casting: what shading a hit needs, with normals split at creases.

Lengths are float32, from the mesh's middle, in half its size.
"""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box, frozen
from metaballs.blocks.grid import padded
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.shuffle import gather_four
from metaballs.compute.threads import parallel_for
from metaballs.data.creases import split_normals
from metaballs.data.meshes import MeshData
from metaballs.formulas.light import to_linear
from metaballs.formulas.triangles import Corners
from metaballs.formulas.vectors import Vector, dot, minus, scaled

GRAIN = 1 << 15

type Matrix = tuple[tuple[float, float, float, float], ...]
"""The four rows of a projective map."""


class TriangleScene(NamedTuple):
    vertices: Array
    """(V, 3) float64, in the world."""
    points: Array
    """The same in the scene's lengths. This and the other tables have a spare row at the end."""
    faces: Array
    """(F, 3): the rows of `points` and `colors`."""
    normal_rows: Array
    """(F, 3): the rows of `normals`."""
    normals: Array
    colors: Array
    """In linear light, or with no columns."""
    box: Array
    """(6,), in the world: round the mesh."""
    bounds: Array
    """(6,), in the world: nothing outside this box is there."""
    origin: Vector
    unit: float
    mean_color: Vector
    """That of its caps, if it has colours."""


@inline
def at_corners(table: Array, rows: Vector) -> Corners:
    a, b, c = scaled(rows, 3)
    return gather_four(table, a)[:3], gather_four(table, b)[:3], gather_four(table, c)[:3]


@inline
def _mapped(matrix: Matrix, row: int, point: Vector) -> float:
    return dot(point, matrix[row][:3]) + matrix[row][3]


@kernel
def _project(
    start: int, stop: int, vertices: Array, origin: Vector, matrix: Matrix, out: Array
) -> None:
    for vertex in range(start, stop):
        point = minus(vector_of(vertices, vertex), origin)
        scale = 1 / _mapped(matrix, 3, point)
        for axis in range(3):
            out[unsigned(vertex), axis] = _mapped(matrix, axis, point) * scale


def projected(vertices: Array, origin: Vector, matrix: Matrix) -> Array:
    """A table of their offsets from the origin, under the map."""
    out = np.empty((len(vertices) + 1, 3), np.float32)
    job = vertices, origin, matrix, out
    parallel_for(lambda start, stop: _project(start, stop, *job), len(vertices), GRAIN)
    return out


def matrix_of(rows: Array) -> Matrix:
    return tuple(map(tuple, rows.tolist()))


def _table(*parts: Array) -> Array:
    return np.concatenate([*parts, np.zeros((1, parts[0].shape[1]))], dtype=np.float32)


def build_triangle_scene(mesh: MeshData, box: Array, crease: float | None) -> TriangleScene:
    """Faces that meet at more than `crease` degrees are shaded apart. With None, none are."""
    low, high = around = bounding_box(mesh.vertices)
    origin, unit = padded((low + high) / 2, 0.0), float((high - low).max() / 2)
    vertices = frozen(np.ascontiguousarray(mesh.vertices).view())
    faces = frozen(np.ascontiguousarray(mesh.faces).view())
    colors = mesh.vertices[:, :0] if mesh.colors is None else to_linear(mesh.colors)
    scene = TriangleScene(
        vertices,
        projected(vertices, origin, matrix_of(np.diag([1, 1, 1, unit]))),
        faces,
        faces,
        _table(mesh.normals),
        _table(colors),
        around.flatten(),
        np.array(box).ravel(),
        origin,
        unit,
        padded(colors[:: 1 + len(colors) // 1000].mean(axis=0), 0.0) if colors.size else (0.0,) * 3,
    )
    if crease is None:
        return scene
    more, rows = split_normals(scene.points, faces, scene.normals, crease)
    return scene._replace(normals=_table(scene.normals, more), normal_rows=rows)
