"""Ray packets: rays in a structure of arrays, 16 to a SIMD vector, and a thread's scratch space."""

from typing import Any, NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.culling import enter_region
from metaballs.blocks.probes import NO_ATTRIBUTES, Scratch
from metaballs.blocks.regions import members_of
from metaballs.compute.jit import inline
from metaballs.compute.memory import load, load_to_replace, store
from metaballs.compute.simd import WIDTH, Lanes, doubles, floats
from metaballs.formulas.ops import where
from metaballs.formulas.vectors import Vector
from metaballs.rays.scene import RayScene

ORIGIN, DIRECTION, DISTANCE, RAY_ROWS = 0, 3, 6, 7
"""Rays are (7, n) float64, with directions of unit length. A ray's distance goes in as infinity,
or as -1 if the ray is not in use, and comes out as that of its first hit."""
INFINITY = float("inf")


@inline
def load_row(table: Array, row: int, at: int) -> Lanes:
    return load(table, row * table.shape[1] + at)


@inline
def store_row(table: Array, row: int, at: int, lanes: Lanes) -> None:
    store(table, row * table.shape[1] + at, lanes)


@inline
def update_row(table: Array, row: int, at: int, chosen: Lanes, value: Any) -> None:
    """Only the chosen lanes change."""
    place = row * table.shape[1] + at
    store(table, place, where(chosen, value, load_to_replace(table, place)))


@inline
def update_vector(table: Array, row: int, at: int, chosen: Lanes, vector: Vector) -> None:
    for axis in range(3):
        update_row(table, row + axis, at, chosen, vector[axis])


@inline
def load_vector(table: Array, row: int, at: int) -> Vector:
    return load_row(table, row, at), load_row(table, row + 1, at), load_row(table, row + 2, at)


@inline
def store_vector(table: Array, row: int, at: int, vector: Vector) -> None:
    for axis in range(3):
        store_row(table, row + axis, at, vector[axis])


@inline
def is_hit(rays: Array, at: int) -> Lanes:
    distance = load_row(rays, DISTANCE, at)
    return (distance >= 0) & (distance < INFINITY)


@inline
def narrow(vector: Vector) -> Vector:
    return floats(vector[0]), floats(vector[1]), floats(vector[2])


@inline
def widen(vector: Vector) -> Vector:
    return doubles(vector[0]), doubles(vector[1]), doubles(vector[2])


class Workspace(NamedTuple):
    """One thread's. Packet after packet crosses the same few blocks, so their layouts are kept."""

    scratch: Scratch
    layouts: Array
    laid_out: Array
    """The block in each of `layouts`."""
    passes: Array
    """Three vectors for each ball near a segment, which say how the rays pass it."""
    passed: Array
    """Which balls those are."""

    @classmethod
    def of(cls, scene: RayScene) -> Self:
        longest = int(scene.blocks.counts.max(initial=0))
        scratch = Scratch.sized(longest, NO_ATTRIBUTES._replace(channels=scene.colors))
        slots = min(max(2**20 // (longest + WIDTH), 1), 127)
        layouts = np.empty((slots, *scratch.boxes.shape), np.float32)
        passes = np.empty((longest + 1, 3 * WIDTH), np.float32)
        return cls(scratch, layouts, np.full(slots, -1), passes, np.empty(longest + 1, np.int32))


@inline
def enter_block(scene: RayScene, block: int, origin: Vector, work: Workspace) -> Scratch:
    """Scratch space that is ready for `near_box` in this block."""
    slot = block % len(work.laid_out)
    scratch = Scratch(work.layouts[slot], work.scratch.nearby, work.scratch.blends)
    if work.laid_out[slot] != block:
        work.laid_out[slot] = block
        enter_region(scene.balls, members_of(scene.blocks, block), origin, scratch)
    return scratch
