"""Fewer triangles within the same tolerances, none of which cross.

The vertices are sorted along a Morton curve and coarsened in runs, on all cores. Where that makes
triangles cross, the run is done again with those places frozen. Each stage starts from what the
last one left, so its runs end elsewhere.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import parallel_for
from metaballs.meshing.adaptive.coarsening import Rules, coarsen, find_lifts
from metaballs.meshing.adaptive.rings import Rings
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import OneRings, one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces, morton_order, untangle

_RUN = 8192
"""Vertices. It is fixed, so that the count of threads makes no difference."""
_WORTHWHILE = 0.7
"""Another stage follows one that leaves less than this share of the vertices."""


def _blank_rings(unordered: OneRings, start: int, stop: int) -> Rings:
    starts = np.zeros(stop - start + 1, np.int64)
    np.maximum(np.diff(unordered.starts[start : stop + 1]), WIDTH).cumsum(out=starts[1:])
    return Rings(start, starts, np.empty(stop - start, np.int64), np.empty(starts[-1], np.int32))


def _coarsened(surface: Surface, rules: Rules, unordered: OneRings, homes: Array, run: int) -> Array:
    start, stop = run * _RUN, min((run + 1) * _RUN, len(homes))
    homes[start:stop] = np.arange(start, stop)
    faces = np.empty((unordered.starts[stop] - unordered.starts[start] + 1, 3), np.int32)
    notes = np.empty(stop - start, np.float32), np.empty(stop - start, bool)
    count = coarsen(surface, rules, unordered, _blank_rings(unordered, start, stop), *notes, homes, faces)
    return faces[:count].copy()


def _stage(surface: Surface, rules: Rules) -> tuple[Array, Array]:
    """The vertices that remain, and the faces among those."""
    count, unordered = len(surface.vertices), one_rings_of(surface.faces, len(surface.vertices))
    homes, parts = np.empty(count, np.int32), {}
    work, waiting = partial(_coarsened, surface, rules, unordered, homes), np.arange(-(-count // _RUN))
    while len(waiting):
        runs = waiting.tolist()
        made = parallel_for(lambda n, _, runs=runs: work(runs[n]), len(runs), 1, "Simplifying")
        parts.update(zip(runs, made, strict=True))
        stays, faces = homes == np.arange(count), np.concatenate([*parts.values()])
        changed = np.isin(faces[:, 0] // _RUN, waiting, kind="table")
        kept, among = np.flatnonzero(stays), (stays.cumsum(dtype=np.int32) - 1).take(faces)
        crossing = crossing_faces(surface.vertices[kept], among, one_rings_of(among, len(kept)), changed)
        waiting = _freeze(faces[crossing], homes, rules.frozen)
    return kept, among


def _freeze(corners: Array, homes: Array, frozen: Array) -> Array:
    """These vertices, and all that were collapsed into them. Return the runs that this affects."""
    if not len(corners):
        return np.empty(0, np.intp)
    while not np.array_equal(homes, farther := homes[homes]):
        homes = farther
    chosen = np.flatnonzero(np.isin(homes, corners, kind="table") & ~frozen)
    frozen[chosen] = True
    return np.unique(chosen // _RUN)


def _lifted(surface: Surface, bounds: Array) -> Array:
    """New vertices. Those of a cap stay on it."""
    old, lifts = surface.vertices, np.empty_like(surface.lifts)
    unordered = one_rings_of(surface.faces, len(old))
    parallel_for(lambda *run: find_lifts(surface, unordered, _blank_rings(unordered, *run), lifts), len(old), _RUN)
    free = (old > bounds[0]) & (old < bounds[1])
    new = old + surface.normals * (lifts - surface.lifts)[:, None] * free
    beyond = (free & ((new <= bounds[0]) | (new >= bounds[1]))).any(axis=1)
    new[beyond] = old[beyond]
    untangle(old, new, surface.faces, unordered)
    return new


def _marking(values: Array) -> Array:
    """An attribute's columns, in shares of its range. Any two labels are far apart."""
    values = values.reshape(len(values), values[0].size)
    if values.dtype.kind != "f":
        return np.unique(values, return_inverse=True)[1].reshape(values.shape)
    values = np.nan_to_num(values, posinf=0, neginf=0).astype(np.float64)
    return values / np.maximum(np.ptp(values, axis=0), 1e-3 * abs(values).max(axis=0) + 1e-30)


def simplified(
    surface: Surface, colors: Array | None, attributes: Iterable[Array], bounds: Array, longest: float
) -> tuple[Array, Array, Array]:
    """Which vertices remain, where they now are, and the faces. No new edge passes `longest`."""
    kept = morton_order(surface.vertices)
    numbers = np.empty(len(kept), np.int32)
    numbers[kept] = np.arange(len(kept))
    surface, frozen = surface.part(kept, numbers.take(surface.faces)), np.zeros(len(kept), bool)
    columns = [np.empty((len(kept), 0)) if colors is None else colors, *map(_marking, attributes)]
    markings = np.concatenate(columns, axis=1, dtype=np.float32)
    while True:
        some, faces = _stage(surface, Rules(np.ascontiguousarray(markings[kept]), frozen, longest))
        done = len(kept) <= _RUN or len(some) > _WORTHWHILE * len(kept)
        surface, kept, frozen = surface.part(some, faces), kept[some], frozen[some]
        if done:
            return kept, _lifted(surface, bounds), faces
