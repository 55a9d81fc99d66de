"""Hole filling for scans, by a watershed: balls that line the surface from within.

The room between the points is flooded on a coarse grid, from the places that are farthest from
any point. A hollow stays apart from the outside where it meets it at a mouth that is narrower than
itself. So a figure's open base is closed, and a bowl is left open.
"""

import numpy as np
from scipy import ndimage

from metaballs.arrays import Array, bounding_box
from metaballs.compute.jit import kernel
from metaballs.compute.union_find import root_of

_MOST_SAMPLES = 2_000_000
_MOUTH = 0.8
"""The widest opening that counts as a hole, as a share of the width of the hollow behind it."""
_MARGIN = 2
_OUTSIDE, _DRY = 0, -1


@kernel
def _flood(room: Array, order: Array, steps: Array, parents: Array) -> None:
    """Join each sample to a basin, which is named after its roomiest sample."""
    for sample in order:
        source = sample
        for step in steps:
            if parents[sample + step] != _DRY and room[sample + step] >= room[source]:
                source = sample + step
        parents[sample] = source
        for step in steps:
            if parents[sample + step] != _DRY:
                a, b = root_of(parents, sample), root_of(parents, sample + step)
                wide, narrow = (a, b) if room[a] >= room[b] else (b, a)
                if wide != _OUTSIDE or room[sample] >= _MOUTH * room[narrow]:
                    parents[narrow] = wide
    for sample in order:
        parents[sample] = root_of(parents, sample)


def _enclosed(scanned: Array) -> Array:
    room, within = ndimage.distance_transform_edt(~scanned), np.zeros_like(scanned)
    within[1:-1, 1:-1, 1:-1] = True
    room.flat[_OUTSIDE] = np.inf
    samples = np.flatnonzero(within)
    parents = np.where(within, _DRY, _OUTSIDE)
    steps = np.array(scanned.strides)
    order = samples[np.argsort(-room.flat[samples])]
    _flood(room.ravel(), order, np.append(steps, -steps), parents.ravel())
    return parents != _OUTSIDE


def lining(points: Array, radius: float) -> tuple[Array, float]:
    """The centres and the radius of a shell with no gaps, just within balls of this radius."""
    low, high = bounding_box(points)
    sides, spacing = high - low, 1.5 * radius
    while np.prod(shape := sides // spacing + 2 * _MARGIN + 2) > _MOST_SAMPLES:
        spacing *= 1.1
    scanned = np.zeros(shape.astype(int), bool)
    scanned[*((points - low) / spacing + _MARGIN).round().astype(int).T] = True
    inside = ndimage.binary_erosion(_enclosed(scanned))
    shell = inside & ~ndimage.binary_erosion(inside, np.ones((3, 3, 3)))
    if not shell.any():
        raise ValueError(
            "the points enclose nothing, or lie round an opening that is too wide to be a hole;"
            " leave close_holes (--close-holes) out"
        )
    return low + (np.argwhere(shell) - _MARGIN) * spacing, 0.7 * spacing
