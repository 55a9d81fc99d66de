"""A mesh as plain arrays, and what its writers have in common."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import orjson

from metaballs.arrays import Array

RUN = 1 << 14
"""Rows that are put together at a time: few enough to stay in the processor's cache."""


class Solid(NamedTuple):
    vertices: Array
    faces: Array
    normals: Array
    colors: Array | None
    attributes: dict[str, Array]
    unit: str = "mm"

    def turned(self, matrix: Array) -> Self:
        """By a matrix that only swaps and negates axes, so no digit changes."""
        if np.array_equal(matrix, np.eye(3)):
            return self
        order, signs = abs(matrix).argmax(axis=1), matrix.sum(axis=1).astype(np.float32)

        def turn(vectors: Array) -> Array:
            return np.multiply(vectors[:, order], signs, order="C")

        directions = {"velocity", "normal"} & {
            n for n, a in self.attributes.items() if a.shape[1:] == (3,)
        }
        attributes = {n: turn(a) if n in directions else a for n, a in self.attributes.items()}
        return self._replace(
            vertices=turn(self.vertices), normals=turn(self.normals), attributes=attributes
        )


def color_levels(colors: Array) -> Array:
    return (colors * 255 + 0.5).astype(np.uint8)


def in_runs(*columns: Array) -> Iterator[memoryview]:
    """The bytes of these 2D arrays side by side, some rows at a time."""
    layout = np.dtype([(str(n), f"V{a.shape[1] * a.itemsize}") for n, a in enumerate(columns)])
    for start in range(0, len(columns[0]), RUN):
        parts = [np.ascontiguousarray(a[start : start + RUN]) for a in columns]
        rows = np.empty(len(parts[0]), layout)
        for n, part in enumerate(parts):
            rows[str(n)] = part.view(layout[n])[:, 0]
        yield rows.view(np.uint8).data


def as_text(template: str, table: Array) -> Iterator[bytes]:
    """`template.format(*row)` for each row, with the shortest digits that lose nothing.

    orjson writes numbers some twenty times faster than Python does.
    """
    first, *between, last = (part.encode() for part in template.split("{}"))
    between.append(last + first)
    marks = np.array([between.index(part) + 1 for part in between], np.uint8)
    for start in range(0, len(table), RUN):
        numbers = np.ascontiguousarray(table[start : start + RUN]).ravel()
        text = bytearray(orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1])
        letters = np.frombuffer(text, np.uint8)
        commas = np.flatnonzero(letters == ord(","))
        letters[commas] = np.tile(marks, len(numbers) // len(marks))[:-1]
        for mark in set(marks.tolist()):
            text = text.replace(bytes([mark]), between[mark - 1])
        yield first + text + last


def face_normals(corners: Array) -> Array:
    """For triangles (F, 3, 3): not of unit length, and 0 where there is no area."""
    u, v = (np.subtract(corners[:, i], corners[:, 0], dtype=np.float64) for i in (1, 2))
    return np.cross(u, v)
