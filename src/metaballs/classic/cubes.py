"""Marching cubes on mass / d², over the full grid or by following the surface.

Both methods make a list of cells, and the same code turns the list into triangles. Samples are
numbered with x running fastest, a cell has the number of its lowest corner, and lengths in the
kernels are in cells. The grid's outermost samples count as outside, so every mesh is closed.
"""

from typing import Any, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import load
from metaballs.compute.simd import WIDTH, total
from metaballs.data.meshes import MeshData
from metaballs.field.falloffs import InverseSquare
from metaballs.field.field import Field
from metaballs.field.narrow_band import CORNER_GAP
from metaballs.memory import require_memory
from metaballs.meshing.cases import AXIS_SHIFT, CASES
from metaballs.meshing.mesh import Mesh

ALL_INSIDE = 255
FAINT = np.float32(1e-12)
LOW_FACES = 0b01010101, 0b00110011, 0b00001111
"""For each axis, the bits of a case for the corners on the cell's low side."""

_FIRSTS = (CASES & 1) | (CASES >> 3 & 2) | (CASES >> 6 & 4)
TRIANGLES = np.stack([_FIRSTS, CASES >> AXIS_SHIFT], axis=-1).astype(np.uint8)
"""The engine's table, with each edge as its first corner and its axis."""


class Balls(NamedTuple):
    """For a threshold of 1. Balls of no mass, off the grid, fill the last vector of 16."""

    x: Array
    y: Array
    z: Array
    mass: Array


class Grid(NamedTuple):
    """A cube of samples round the origin. Its arrays serve frame after frame."""

    side: int
    cell: float
    values: Array
    """For each sample, or 0 until it is known."""
    rows: Array
    """For each cell, its row in `listed`, or 0 if it has none."""
    listed: Array
    """Cells, from row 1 on."""
    cases: Array
    """For each row of `listed`."""


def blank_grid(side: int, cell: float) -> Grid:
    """`side` samples along each axis, at whole multiples of `cell`."""
    count = checks.whole("side", side, 2) ** 3
    if count > 2**32:
        raise ValueError(f"side must be 1625 or less, for cells have 32-bit numbers, not {side}")
    require_memory(13 * count, f"a grid of {side} samples a side", "use fewer")
    # The surface is scattered through memory. Side by side, a value and a row cost one fetch.
    values, rows = np.zeros((count, 2), np.uint32).T
    listed, cases = np.zeros(count, np.uint32), np.zeros(count, np.uint8)
    return Grid(side, checks.positive("cell", cell), values.view(np.float32), rows, listed, cases)


class Marched(NamedTuple):
    mesh: Mesh
    visited: float
    """The share of the grid's cells that were looked at."""


def full_grid(field: Field, grid: Grid) -> Marched:
    """Work out every sample and look at every cell."""
    balls = _balls(field, grid)
    sample_all(balls, grid, np.empty(grid.side, np.float32))
    mesh = _mesh(balls, grid, list_crossed(grid))
    grid.values[:] = 0
    return Marched(mesh, 1.0)


def follow_surface(field: Field, grid: Grid) -> Marched:
    """Look only at cells on the surface. It misses any cavity that is not right above a ball."""
    balls = _balls(field, grid)
    last = list_followed(balls, grid)
    return Marched(_mesh(balls, grid, last), last / (grid.side - 1) ** 3)


def followed_cells(field: Field, grid: Grid) -> tuple[Array, Array]:
    """The (x, y, z) of each cell that `follow_surface` visits, and whether it is on the surface."""
    last = list_followed(_balls(field, grid), grid)
    wipe(grid, last)
    places = np.unravel_index(grid.listed[1 : last + 1], (grid.side,) * 3, order="F")
    return np.column_stack(places), ~np.isin(grid.cases[1 : last + 1], (0, ALL_INSIDE))


@inline
def corner_of(grid: Grid, cell: int, corner: int) -> Any:
    return np.uint32(
        cell + (corner & 1) + ((corner >> 1 & 1) + (corner >> 2) * grid.side) * grid.side
    )


@inline
def place_of(grid: Grid, sample: int) -> tuple[Any, Any, Any]:
    side = np.uint32(grid.side)
    line = np.uint32(sample) // side
    return np.float32(np.uint32(sample) % side), np.float32(line % side), np.float32(line // side)


@inline
def offsets(balls: Balls, first: int, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any, Any]:
    """From 16 balls at once: the three parts, and the length squared, which is never 0."""
    dx, dy, dz = x - load(balls.x, first), y - load(balls.y, first), z - load(balls.z, first)
    return dx, dy, dz, dx * dx + dy * dy + dz * dz + FAINT


@kernel
def sample_all(balls: Balls, grid: Grid, line: Array) -> None:
    side = grid.side
    for z in range(1, side - 1):
        for y in range(1, side - 1):
            line[:] = 0
            for ball in range(len(balls.mass)):
                cx, mass = balls.x[ball], balls.mass[ball]
                dy, dz = np.float32(y) - balls.y[ball], np.float32(z) - balls.z[ball]
                for x in range(side if mass else 0):
                    dx = np.float32(x) - cx
                    line[x] += mass / (dx * dx + (dy * dy + dz * dz + FAINT))
            for x in range(1, side - 1):
                grid.values[(z * side + y) * side + x] = line[x]


@inline
def add_to_list(grid: Grid, cell: int, last: int) -> int:
    """Unless it is there already. Returns the list's last row."""
    if grid.rows[cell]:
        return last
    grid.rows[cell], grid.listed[last + 1] = last + 1, cell
    return last + 1


@kernel
def list_crossed(grid: Grid) -> int:
    last, side = 0, grid.side
    for z in range(side - 1):
        for y in range(side - 1):
            for x in range(side - 1):
                cell, case = (z * side + y) * side + x, 0
                for corner in range(8):
                    case |= (grid.values[corner_of(grid, cell, corner)] > 1) << corner
                if 0 < case < ALL_INSIDE:
                    last = add_to_list(grid, cell, last)
                    grid.cases[last] = case
    return last


@inline
def value_at(balls: Balls, grid: Grid, sample: int) -> Any:
    """Worked out when it is first asked for."""
    if grid.values[sample] == 0:
        x, y, z = place_of(grid, sample)
        value = FAINT
        if min(x, y, z) > 0 and max(x, y, z) < grid.side - 1:
            for first in range(0, len(balls.mass), WIDTH):
                value += total(load(balls.mass, first) / offsets(balls, first, x, y, z)[3])
        grid.values[sample] = value
    return grid.values[sample]


@kernel
def list_followed(balls: Balls, grid: Grid) -> int:
    """Climb from each ball's centre to the surface, and spread over it from cell to cell.

    The rows after `done` are the open list: cells that are known to matter, and not yet looked at.
    """
    last, done, side = 0, 0, grid.side
    for ball in range(len(balls.mass)):
        x, y, z = balls.x[ball], balls.y[ball], balls.z[ball]
        if min(x, y, z) < 0 or max(x, y, z) >= side - 1:
            continue
        last = add_to_list(grid, (int(z) * side + int(y)) * side + int(x), last)
        while done < last:
            done += 1
            cell, case = grid.listed[done], 0
            for corner in range(8):
                case |= (value_at(balls, grid, corner_of(grid, cell, corner)) > 1) << corner
            grid.cases[done] = case
            if case == ALL_INSIDE:
                last = add_to_list(grid, cell + side * side, last)
            for axis in range(3):
                # The surface goes on through each face that has corners on both sides of it.
                face, stride = LOW_FACES[axis], (1, side, side * side)[axis]
                if 0 < (case & face) < face:
                    last = add_to_list(grid, cell - stride, last)
                if 0 < (case >> (1 << axis) & face) < face:
                    last = add_to_list(grid, cell + stride, last)
    return last


@inline
def normal_at(balls: Balls, x: Any, y: Any, z: Any) -> tuple[Any, Any, Any]:
    """The sum of mass * offset / d⁴, made unit length only at the end."""
    nx = ny = nz = np.float32(0)
    for first in range(0, len(balls.mass), WIDTH):
        dx, dy, dz, square = offsets(balls, first, x, y, z)
        weight = load(balls.mass, first) / (square * square)
        nx, ny, nz = nx + total(weight * dx), ny + total(weight * dy), nz + total(weight * dz)
    length = np.sqrt(nx * nx + ny * ny + nz * nz) + FAINT
    return nx / length, ny / length, nz / length


@kernel
def fill_vertices(
    balls: Balls, grid: Grid, gap: float, numbers: Array, vertices: Array, normals: Array
) -> None:
    """Each cell makes those on the three edges from its lowest corner, and notes their numbers."""
    count = 0
    for row in range(1, len(numbers)):
        cell, case = grid.listed[row], grid.cases[row]
        for axis in range(3):
            if (case ^ case >> (1 << axis)) & 1:
                first, second = grid.values[cell], grid.values[corner_of(grid, cell, 1 << axis)]
                along = min(max((first - 1) / (first - second), gap), 1 - gap)
                x, y, z = place_of(grid, cell)
                place = x + along * (axis == 0), y + along * (axis == 1), z + along * (axis == 2)
                x, y, z = np.float32(place[0]), np.float32(place[1]), np.float32(place[2])
                normal = normal_at(balls, x, y, z)
                for part in range(3):
                    vertices[count, part] = (place[part] - grid.side // 2) * grid.cell
                    normals[count, part] = normal[part]
                numbers[row, axis] = count
                count += 1


@kernel
def fill_faces(grid: Grid, triangles: Array, counts: Array, numbers: Array, faces: Array) -> None:
    filled = 0
    for row in range(1, len(numbers)):
        cell, case = grid.listed[row], grid.cases[row]
        for entry in range(counts[case]):
            corner, axis = triangles[case, entry, 0], triangles[case, entry, 1]
            faces[filled] = numbers[grid.rows[corner_of(grid, cell, corner)], axis]
            filled += 1


@kernel
def wipe(grid: Grid, last: int) -> None:
    """Only where it was written: to clear the whole grid would take longer than the frame."""
    for row in range(1, last + 1):
        grid.rows[grid.listed[row]] = 0
        for corner in range(8):
            grid.values[corner_of(grid, grid.listed[row], corner)] = 0


def _balls(field: Field, grid: Grid) -> Balls:
    plain = field.axes is None and field.grouping is None
    if field.dim != 3 or not isinstance(field.falloff, InverseSquare) or not plain:
        raise ValueError(f"these methods take a plain sum of inverse-square 3D balls, not {field}")
    masses = field.strengths * (field.radii / grid.cell) ** 2 / field.threshold
    places, spare = field.centers.T / grid.cell + grid.side // 2, (0, -len(field) % WIDTH)
    parts = *(np.pad(axis, spare, constant_values=-1) for axis in places), np.pad(masses, spare)
    return Balls(*(part.astype(np.float32) for part in parts))


def _mesh(balls: Balls, grid: Grid, last: int) -> Mesh:
    counts, cases = CASES[:, -1].copy(), grid.cases[1 : last + 1]
    corners = int(np.bincount(cases, minlength=256) @ counts)
    count = sum(np.count_nonzero((cases ^ cases >> far) & 1) for far in (1, 2, 4))
    vertices, normals = np.empty((count, 3)), np.empty((count, 3), np.float32)
    numbers, faces = np.empty((last + 1, 3), np.int32), np.empty(corners, np.int32)
    fill_vertices(balls, grid, CORNER_GAP, numbers, vertices, normals)
    fill_faces(grid, TRIANGLES, counts, numbers, faces)
    wipe(grid, last)
    return Mesh.unchecked(MeshData(vertices, faces.reshape(-1, 3), normals, None, {}, grid.cell))
