"""Colours and attributes for a mesh's vertices, from the samples that are nearest to each."""

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.morton import morton_sorted
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.formulas.light import to_linear, to_srgb
from metaballs.sources.scans.neighbors import Neighbors, nearest_to, tree_of
from metaballs.sources.scans.sampling import Samples

_BLENDED = 4


@kernel
def _blend(start: int, stop: int, near: Neighbors, channels: Array, out: Array) -> None:
    """Shepard's weights, less the farthest one's, so that no seam shows where that one changes."""
    for vertex in range(start, stop):
        total, least = 0.0, 0.999 / (near.squares[vertex, _BLENDED - 1] + 1e-18)
        for rank in range(_BLENDED):
            weight = 1 / (near.squares[vertex, rank] + 1e-18) - least
            total += weight
            for channel in range(channels.shape[1]):
                value = channels[near.rows[vertex, rank], channel]
                out[vertex, channel] += weight / total * (value - out[vertex, channel])


def samples_near(samples: Samples, vertices: Array, count: int) -> tuple[Neighbors, Array]:
    """The nearest to each vertex, and the raw point that each of their numbers stands for."""
    order, keys = morton_sorted(samples.points)
    tree = tree_of(samples.points.take(order, axis=0), keys)
    return nearest_to(tree, vertices.astype(np.float32), count), samples.rows[order]


def painted(
    vertices: Array, samples: Samples, colors: Array | None, attributes: dict[str, Array]
) -> tuple[Array | None, dict[str, Array]]:
    """Floats blend, and colours do so in linear light. Integers and text are the nearest one's.

    The vertices are in the samples' frame. The colours and attributes are the raw points'.
    """
    (near, rows), count = samples_near(samples, vertices, _BLENDED), len(vertices)

    def carried(values: Array) -> Array:
        if values.dtype.kind != "f":
            return values.take(near.rows[:, 0], axis=0)
        channels = values.reshape(len(values), -1).astype(np.float32)
        out = np.zeros((count, channels.shape[1]), np.float32)
        parallel_for(
            lambda start, stop: _blend(start, stop, near, channels, out),
            count,
            grain_size(count, 4096),
        )
        return out.reshape(count, *values.shape[1:])

    if colors is not None:
        colors = to_srgb(carried(to_linear(colors.take(rows, axis=0)))).clip(0, 1)
    return colors, {name: carried(values.take(rows, axis=0)) for name, values in attributes.items()}
