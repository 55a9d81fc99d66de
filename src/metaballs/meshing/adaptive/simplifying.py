"""Fewer triangles within the same tolerances, none of which cross.

The vertices are sorted along a Morton curve and coarsened in runs, on all cores. Where that makes
triangles cross or stray, their corners are frozen, and the changes round those are taken back.
Each stage starts from what the last one left, so its runs end elsewhere, and all is thawed.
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
from metaballs.meshing.adaptive.journal import COLUMNS, Journal, replay
from metaballs.meshing.adaptive.rings import Rings, fill_rings, list_faces
from metaballs.meshing.adaptive.rules import Rules
from metaballs.meshing.adaptive.surfaces import Surface
from metaballs.meshing.cleanup.geometry import one_rings_of
from metaballs.meshing.cleanup.intersections import crossing_faces

_RUN = 8192
"""Vertices. It is fixed, so that the count of threads makes no difference."""
_WORTHWHILE = 0.7
"""Another stage follows one that leaves less than this share of the vertices."""
_MOST_CHANGES = 8
"""For each vertex. About two are usual."""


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


class _Stage:
    """One pass over all the runs, and then again over those that fail."""

    def __init__(self, solid: Solid, old: Surface, rules: Rules, unsettled: Array) -> None:
        self.solid, self.old, self.rules, self.unsettled = solid, old, rules, unsettled
        self.new = Surface._make([*map(np.empty_like, old[:-1]), old.faces])
        self.unordered = one_rings_of(old.faces, count := len(old.vertices))
        self.changes = [np.empty((0, COLUMNS), np.float32)] * -(-count // _RUN)

    def _rewound(self, run: slice) -> Rings:
        """As the stage found it."""
        for ours, theirs in zip(self.new[:-1], self.old[:-1], strict=True):
            ours[run] = theirs[run]
        degrees = np.diff(self.unordered.starts[run.start : run.stop + 1])
        starts = np.cumulative_sum(np.maximum(degrees, WIDTH), include_initial=True)
        rings = Rings(run.start, starts, degrees, np.empty(starts[-1], np.int32))
        fill_rings(self.unordered, rings)
        return rings

    def _coarsened(self, n: int) -> _Run:
        new, start, length = self.new, n * _RUN, len(self.changes[n])
        count = min(_RUN, len(new.vertices) - start)
        rings = self._rewound(run := slice(start, start + count))
        touched = np.zeros(count + 1, bool)  # The last stands for all later runs.
        journal = Journal(np.empty((_MOST_CHANGES * count, COLUMNS), np.float32), touched)
        journal.changes[:length] = self.changes[n]
        gauge = _gauge(self.solid, new.vertices[run], 2 * new.tolerances[run].max())
        notes = Notes(np.empty(count, np.float32), np.empty(count, bool), self.unsettled[run])
        length = replay(new, rings, journal, length, self.rules.frozen)
        length = coarsen(new, self.rules, rings, gauge, notes, journal, length)
        self.changes[n] = journal.changes[:length].copy()
        faces = np.empty((rings.counts.sum() + 1, 3), np.int32)
        faces = faces[: list_faces(rings, faces)].copy()
        astray = touched.take(faces.T - start, mode="clip").all(axis=0)
        mark_astray(gauge, new, faces, astray)
        return _Run(start + np.flatnonzero(rings.counts), faces, faces[astray])

    def _freeze(self, corners: Array) -> list[int]:
        """Return the runs that this affects."""
        corners = corners[~self.rules.frozen[corners]]
        self.rules.frozen[corners] = True
        return np.unique(corners // _RUN).tolist()

    def finished(self) -> tuple[Array, Surface]:
        """The vertices that remain, and their surface."""
        waiting, runs = list(range(len(self.changes))), dict[int, _Run]()
        numbers = np.empty(len(self.old.vertices), np.int32)

        def work(n: int, _: int) -> _Run:
            return self._coarsened(waiting[n])

        while waiting:
            runs.update(
                zip(waiting, parallel_for(work, len(waiting), 1, "Simplifying"), strict=True)
            )
            kept, faces, astray = map(np.concatenate, zip(*runs.values(), strict=True))
            numbers[kept] = np.arange(len(kept))
            light = self.new.part(kept, numbers.take(faces))
            changed = np.repeat(
                np.isin([*runs], waiting), [len(run.faces) for run in runs.values()]
            )
            rings = one_rings_of(light.faces, len(kept))
            crossing = faces[crossing_faces(light.vertices, light.faces, rings, changed)]
            waiting = self._freeze(np.concatenate([crossing, astray]))
        return kept, light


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
        frozen = np.zeros(len(kept), bool)
        rules = Rules(np.ascontiguousarray(markings[kept]), frozen, longest, lopsided)
        some, surface = _Stage(solid, surface, rules, unsettled).finished()
        if len(kept) <= _RUN or len(some) > _WORTHWHILE * len(kept):
            return surface, kept[some]
        kept, unsettled = kept[some], unsettled[some]
