"""Triangles from outside the product, which need be neither closed nor manifold."""

from typing import NamedTuple, Self

import numpy as np

from metaballs.arrays import Array


class Triangles(NamedTuple):
    vertices: Array
    """(V, 3) float64."""
    faces: Array
    """(F, 3) int32."""
    colors: Array | None = None
    """(V, 3) float32 sRGB in 0..1."""

    def with_faces(self, faces: Array) -> Self:
        """With these faces instead, and only the vertices that they use, in the same order."""
        used = np.zeros(len(self.vertices), bool)
        used[faces] = True
        if used.all():
            return self._replace(faces=np.ascontiguousarray(faces, np.int32))
        kept = np.flatnonzero(used)
        return self._replace(
            vertices=self.vertices.take(kept, axis=0),
            faces=(used.cumsum(dtype=np.int32) - 1).take(faces),
            colors=None if self.colors is None else self.colors.take(kept, axis=0),
        )

    def transformed(self, matrix: Array) -> Self:
        """By a (4, 4) affine matrix. A mirror image still faces outward."""
        if np.array_equal(matrix, np.eye(4)):
            return self
        linear = matrix[:3, :3]
        faces = self.faces[:, ::-1].copy() if np.linalg.det(linear) < 0 else self.faces
        return self._replace(vertices=self.vertices @ linear.T + matrix[:3, 3], faces=faces)
