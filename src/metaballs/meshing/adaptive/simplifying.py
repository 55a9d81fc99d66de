"""Fewer triangles within the same tolerances, none of which cross.

The vertices are sorted along a Morton curve and coarsened in runs, on all cores. Where that makes
triangles cross or stray, the run is done again with those places frozen. Each stage starts from
what the last one left, so its runs end elsewhere, and what was frozen gets another try.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, bounding_box
from metaballs.blocks.probes import NO_ATTRIBUTES, Scratch
from metaballs.blocks.sdfs import GROWTH
from metaballs.compute.morton import morton_order
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import parallel_for
from metaballs.meshing.adaptive.bricks import Solid
from metaballs.meshing.adaptive.coarsening import Notes, coarsen
from metaballs.meshing.adaptive.gauge import Gauge, list_reaching, mark_astray
from metaballs.meshing.adaptive.rings import Rings
from metaballs.meshing.adaptive.rules import Rules
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import OneRings, one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces

_RUN = 8192
"""Vertices. It is fixed, so that the count of threads makes no difference."""
_WORTHWHILE = 0.7
"""Another stage follows one that leaves less than this share of the vertices."""


def _gauge(solid: Solid, points: Array, margin: float) -> Gauge:
    box, members = (
        bounding_box(points) + [[-margin], [margin]],
        np.empty(len(solid.balls.terms), np.int32),
    )
    members, (x, y, z) = (
        members[: list_reaching(solid.balls, box, members)],
        box.mean(axis=0).tolist(),
    )
    capped = bool((box[0] <= solid.low).any() or (box[1] >= solid.high).any())
    return Gauge(solid, members, (x, y, z), Scratch.sized(len(members), NO_ATTRIBUTES), capped)


class _Run(NamedTuple):
    kept: Array
    """Its vertices that remain."""
    faces: Array
    astray: Array
    """Those of its faces that are too far from the surface."""


def _coarsened(
    solid: Solid,
    run: slice,
    surface: Surface,
    rules: Rules,
    unordered: OneRings,
    unsettled: Array,
    homes: Array,
) -> _Run:
    """In place. The last two are as in `Notes`."""
    start, count, vertices = run.start, run.stop - run.start, np.arange(run.start, run.stop)
    homes[run], degrees = vertices, np.diff(unordered.starts[start : run.stop + 1])
    starts = np.cumulative_sum(np.maximum(degrees, WIDTH), include_initial=True)
    rings = Rings(start, starts, degrees, np.empty(starts[-1], np.int32))
    gauge = _gauge(solid, surface.vertices[run], 2 * surface.tolerances[run].max())
    rested, touched = np.zeros((2, count + 1), bool)  # The last stands for all later runs.
    notes = Notes(np.empty(count, np.float32), rested, touched, unsettled, homes)
    faces = np.empty((degrees.sum() + 1, 3), np.int32)
    faces = faces[: coarsen(surface, rules, unordered, rings, gauge, notes, faces)].copy()
    astray = touched.take(faces.T - start, mode="clip").all(axis=0)
    mark_astray(gauge, surface, faces, astray)
    return _Run(vertices[rings.counts > 0], faces, faces[astray])


def _stage(
    solid: Solid, old: Surface, rules: Rules, unsettled: Array
) -> tuple[Array, Surface, Array]:
    """The vertices that remain, their surface, and which of them are still unsettled."""
    count, unordered = len(old.vertices), one_rings_of(old.faces, len(old.vertices))
    new, numbers = (
        Surface._make([*map(np.empty_like, old[:-1]), old.faces]),
        np.empty(count, np.int32),
    )
    pending, homes = np.empty(count, bool), np.empty(count, np.int32)
    waiting, runs = list(range(-(-count // _RUN))), dict[int, _Run]()

    def work(n: int, _: int) -> _Run:
        run = slice(waiting[n] * _RUN, min((waiting[n] + 1) * _RUN, count))
        for ours, theirs in zip((*new[:-1], pending), (*old[:-1], unsettled), strict=True):
            ours[run] = theirs[run]
        return _coarsened(solid, run, new, rules, unordered, pending, homes)

    while waiting:
        runs.update(zip(waiting, parallel_for(work, len(waiting), 1, "Simplifying"), strict=True))
        kept, faces, astray = map(np.concatenate, zip(*runs.values(), strict=True))
        numbers[kept] = np.arange(len(kept))
        light = new.part(kept, numbers.take(faces))
        changed = np.repeat(np.isin([*runs], waiting), [len(run.faces) for run in runs.values()])
        rings = one_rings_of(light.faces, len(kept))
        crossing = faces[crossing_faces(light.vertices, light.faces, rings, changed)]
        waiting = _freeze(np.concatenate([crossing, astray]), homes, rules.frozen).tolist()
    return kept, light, pending[kept]


def _freeze(corners: Array, homes: Array, frozen: Array) -> Array:
    """These vertices, and all that were collapsed into them. Return the runs that this affects."""
    if not len(corners):
        return np.empty(0, np.intp)
    while not np.array_equal(homes, farther := homes[homes]):
        homes = farther
    chosen = np.flatnonzero(np.isin(homes, corners, kind="table") & ~frozen)
    frozen[chosen] = True
    return np.unique(chosen // _RUN)


def _marking(values: Array) -> Array:
    """An attribute's columns, in shares of its range. Any two labels are far apart."""
    values = values.reshape(len(values), values[0].size)
    if values.dtype.kind != "f":
        return np.unique(values, return_inverse=True)[1].reshape(values.shape)
    values = np.nan_to_num(values, posinf=0, neginf=0).astype(np.float64)
    return values / np.maximum(np.ptp(values, axis=0), 1e-3 * abs(values).max(axis=0) + 1e-30)


def markings_of(count: int, colors: Array | None, attributes: Iterable[Array]) -> Array:
    """As `Rules` has them, for so many vertices."""
    columns = [np.empty((count, 0)) if colors is None else colors, *map(_marking, attributes)]
    return np.concatenate(columns, axis=1, dtype=np.float32)


def simplified(
    solid: Solid,
    surface: Surface,
    markings: Array,
    longest: float,
) -> tuple[Surface, Array]:
    """With each vertex's old number. No new edge is longer than `longest`, or smears markings."""
    kept = morton_order(surface.vertices)
    numbers = np.empty(len(kept), np.int32)
    numbers[kept] = np.arange(len(kept))
    surface = surface.part(kept, numbers.take(surface.faces))
    sdfs = solid.balls.sdfs  # A part's facets meet at slight angles, unless growth rounds those.
    lopsided = 3.0 if sdfs is None or (sdfs.settings[:, GROWTH] > 0).all() else 1.0
    unsettled = np.ones(len(kept), bool)
    while True:
        rules = Rules(
            np.ascontiguousarray(markings[kept]), np.zeros(len(kept), bool), longest, lopsided
        )
        some, surface, unsettled = _stage(solid, surface, rules, unsettled)
        if len(kept) <= _RUN or len(some) > _WORTHWHILE * len(kept):
            return surface, kept[some]
        kept = kept[some]
