"""The connected components of a mesh's triangles."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.memory import unsigned, vector_of
from metaballs.compute.union_find import root_of


class Components(NamedTuple):
    labels: Array
    """Each vertex's shell."""
    firsts: Array
    """Each shell's first vertex."""


@kernel
def _label(faces: Array, labels: Array, firsts: Array) -> int:
    """Union and find, where the lowest vertex leads. `labels` comes in as 0, 1, 2 and so on."""
    for face in range(len(faces)):
        a, b, c = vector_of(faces, face)
        a, b, c = root_of(labels, a), root_of(labels, b), root_of(labels, c)
        labels[unsigned(a)] = labels[unsigned(b)] = labels[unsigned(c)] = min(a, b, c)
    count = 0
    for vertex in range(len(labels)):
        if labels[vertex] == vertex:
            labels[vertex], firsts[count] = count, vertex
            count += 1
        else:
            labels[vertex] = labels[unsigned(labels[vertex])]
    return count


def label_components(faces: Array, count: int) -> Components:
    labels, firsts = np.arange(count, dtype=np.int32), np.empty(count, np.int32)
    return Components(labels, firsts[: _label(faces, labels, firsts)].copy())
