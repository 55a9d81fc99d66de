"""Welding: one vertex for each position, found through a hash table."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.data.triangles import Triangles


@kernel
def _number_rows(rows: Array, table: Array, numbers: Array, firsts: Array) -> int:
    """Open addressing. `table` has a power of two of slots, which start at -1."""
    count, mask = 0, len(table) - 1
    for row in range(len(rows)):
        code = 0
        for column in range(rows.shape[1]):
            code = (code ^ rows[row, column]) * 0x2545F4914F6CDD1D
            code ^= code >> 32
        slot = code * 0x2545F4914F6CDD1D >> 32 & mask
        while table[slot] >= 0:
            other, same = firsts[table[slot]], True
            for column in range(rows.shape[1]):
                same &= rows[row, column] == rows[other, column]
            if same:
                break
            slot = slot + 1 & mask
        if table[slot] < 0:
            table[slot], firsts[count] = count, row
            count += 1
        numbers[row] = table[slot]
    return count


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Of a table of integers: where each distinct row first comes, and which of those each is."""
    numbers, firsts = np.empty((2, len(rows)), np.int32)
    table = np.full(1 << (3 * len(rows) // 2).bit_length(), -1, np.int32)
    count = _number_rows(np.ascontiguousarray(rows, np.int64), table, numbers, firsts)
    return firsts[:count], numbers


def require_indices(indices: Array, count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise ValueError(f"a face refers to a vertex that is not among its {count:,}")


def welded(mesh: Triangles) -> Triangles:
    """Checked, in the stated types, and with no vertex unused or where another is.

    Vertices keep their order, and the first at a position gives the colour.
    """
    if not len(mesh.faces):
        raise ValueError("it has no faces")
    require_indices(mesh.faces, len(mesh.vertices))
    vertices, faces, colors = mesh.with_faces(mesh.faces)
    if not np.isfinite(vertices).all():
        raise ValueError("a vertex is NaN or infinite")
    vertices = np.add(vertices, 0, dtype=np.float64, order="C")  # -0 becomes 0.
    firsts, numbers = distinct_rows(vertices.view(np.int64))
    if colors is not None:
        colors = np.nan_to_num(colors[firsts, :3]).clip(0, 1).astype(np.float32)
    return Triangles(vertices.take(firsts, axis=0), numbers.take(faces), colors)
