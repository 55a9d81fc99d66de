"""Smoothing that flattens bumps and leaves the rest.

Each vertex moves toward the mean of its neighbours, as far as the surface round it is flat.
Droplets, threads and the rims of sheets, where normals point every way, stay as they are, and so
do caps. Each shell is then pushed out along its normals until it has its volume back.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.threads import spread
from metaballs.surface.cleanup.geometry import RUN, Fans, between, fan, fans_of
from metaballs.surface.cleanup.normals import lengths, normals_of
from metaballs.surface.cleanup.shells import Shells, measures

_STEP = 0.8
"""Short of 1, at which a zigzag would flip for ever and never fade."""
_CURVED, _FLAT = 0.55, 0.85
"""The lengths of the mean normal nearby at which a vertex starts to move, and moves freely."""


@kernel
def _relax(start: int, stop: int, fans: Fans, freedom: Array, values: Array, out: Array) -> None:
    for vertex in range(start, stop):
        sides, x, y, z = fan(fans, vertex), 0.0, 0.0, 0.0
        for side in range(len(sides)):
            offset = between(values, vertex, sides[side, 0])
            x, y, z = x + offset[0], y + offset[1], z + offset[2]
        step = _STEP * freedom[vertex] / len(sides)
        for axis, total in enumerate((x, y, z)):
            out[vertex, axis] = values[vertex, axis] + step * total


def _relaxed(fans: Fans, freedom: Array, values: Array, iterations: int) -> Array:
    pair = [np.array(values, np.float64, order="C"), np.empty(values.shape)]
    for _ in range(iterations):
        spread(lambda start, stop: _relax(start, stop, fans, freedom, *pair), len(values), RUN)
        pair.reverse()
    return pair[0]


def _on_caps(vertices: Array, normals: Array) -> Array:
    capped = np.zeros(len(vertices), bool)
    for places, directions in zip(vertices.T, normals.T, strict=True):
        for side, sign in ((places.min(), -1), (places.max(), 1)):
            flat = (places == side) & (directions == sign)
            capped |= flat & (np.count_nonzero(flat) > 2)
    return capped


def smooth(
    vertices: Array, faces: Array, normals: Array, shells: Shells, iterations: int
) -> tuple[Array, Array]:
    """New vertices and normals."""
    fans, everywhere = fans_of(faces, len(vertices)), np.ones(len(vertices))
    flatness = lengths(_relaxed(fans, everywhere, normals, iterations))
    freedom = ((flatness - _CURVED) / (_FLAT - _CURVED)).clip(0, 1)
    if (capped := _on_caps(vertices, normals)).any():
        nearness = _relaxed(fans, 1.0 - capped, np.outer(capped, np.ones(3)), iterations + 2)[:, 0]
        freedom *= (1 - 4 * nearness).clip(0, 1)  # Or the rim would be pushed through the cap.
    wanted = measures(vertices, faces, shells)[0]
    moved = _relaxed(fans, freedom, vertices, iterations)
    for _ in range(2):
        outward, areas = normals_of(fans, moved)
        rates = np.bincount(shells.labels, areas * freedom, len(wanted))
        lost = wanted - measures(moved, faces, shells)[0]
        push = np.divide(lost, rates, out=np.zeros(len(lost)), where=rates > 0)
        moved += outward * (push[shells.labels] * freedom)[:, None]
    blend = normals + (normals_of(fans, moved)[0] - normals) * np.minimum(4 * freedom, 1)[:, None]
    return moved, (blend / lengths(blend)[:, None]).astype(np.float32)
