"""A molecular system: one topology, which makes particles of each frame's coordinates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles, SimulationBox
from metaballs.io.readers.boxes import box_of_cell
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.residues import is_water
from metaballs.io.readers.source import Reading
from metaballs.io.readers.topologies import Topology
from metaballs.io.readers.unwrapping import Unwrapper, can_wrap, has_split_chain


class Snapshot(NamedTuple):
    positions: Array
    box: SimulationBox | None
    velocities: Array | None = None
    unit: float = 1
    """Of the positions and velocities, in ångströms."""


def snapshot_of(step: Any) -> Snapshot:
    """From a `Timestep` of MDAnalysis."""
    velocities = step.velocities if step.has_velocities else None
    return Snapshot(step.positions, box_of_cell(step.dimensions), velocities)


def _part_of(topology: Topology, kept: Array) -> Topology:
    columns = {name: values[kept] for name, values in topology.columns.items()}
    bonds = topology.bonds[kept[topology.bonds].all(axis=1)]
    return Topology(int(kept.sum()), columns, (np.cumsum(kept) - 1)[bonds])


class System:
    """`first` gives the run's first frame, from which the molecules are found."""

    def __init__(self, topology: Topology, first: Callable[[], Snapshot], reading: Reading) -> None:
        kept = np.ones(topology.length, bool)
        if not reading.needs_water and not (water := is_water(topology.columns, len(kept))).all():
            kept = ~water
        self._topology, self._rows = _part_of(topology, kept), np.flatnonzero(kept)
        self._first, self._whole = first, reading.whole
        for values in self._topology.columns.values():
            values.flags.writeable = False  # All frames share them.

    def _scaled(self, vectors: Array, unit: float) -> Array:
        with np.errstate(invalid="ignore"):
            return np.multiply(vectors.take(self._rows, 0), unit, dtype=np.float64)

    @cached_property
    def _unwrapper(self) -> Unwrapper | None:
        first = self._first()
        if first.box is None or not can_wrap(first.box):
            return None
        positions = _finite(self._scaled(first.positions, first.unit))
        return Unwrapper(self._topology, positions, first.box)

    def particles(self, snapshot: Snapshot) -> Particles:
        positions, box = self._scaled(snapshot.positions, snapshot.unit), snapshot.box
        if self._whole and len(positions) and box and can_wrap(box) and self._unwrapper:
            whole = self._unwrapper.whole(_finite(positions), box)
            positions = np.where(np.isfinite(positions), whole, np.nan)
        columns = dict(self._topology.columns)
        if snapshot.velocities is not None:
            columns["velocity"] = self._scaled(snapshot.velocities, snapshot.unit)
        return replace(from_columns(columns, positions), box=box)


def mended(particles: Particles) -> Particles:
    """For a structure that a simulation may have written. Only a split chain shows that it did."""
    if particles.box is None or not has_split_chain(particles):
        return particles
    topology = Topology(len(particles), particles.attributes, np.empty((0, 2), np.intp))
    unwrapper = Unwrapper(topology, particles.positions, particles.box)
    return replace(particles, positions=unwrapper.whole(particles.positions, particles.box))


def _finite(positions: Array) -> Array:
    """An atom that a simulation has lost must not take its molecule with it."""
    return np.where(np.isfinite(positions), positions, 0)
