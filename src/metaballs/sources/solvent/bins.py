"""Spheres listed in each cube of a grid that they reach, by a sort. Empty cubes cost nothing."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel


class Lattice(NamedTuple):
    """A box of cubes, which are numbered by z, then y, then x."""

    low: tuple[float, float, float]
    size: tuple[float, float, float]
    """Of a cube."""
    counts: tuple[int, int, int]

    def corners(self, cubes: Array) -> Array:
        """(C, 3): how many cubes come before each along x, y and z."""
        return np.stack(np.unravel_index(cubes, self.counts, order="F"), axis=1)


class Bins(NamedTuple):
    cubes: Array
    """Those that are not empty, in order."""
    starts: Array
    members: Array
    """In each cube, the spheres' numbers rise."""
    longest: int
    """The most in one cube."""

    def spans(self, cubes: Array) -> Array:
        """(C, 2): where the members of any cubes start and stop."""
        ends = [self.cubes.searchsorted(cubes, side) for side in ("left", "right")]
        return self.starts[np.stack(ends, axis=1)]


@inline
def _span(lattice: Lattice, axis: int, center: float, reach: float) -> tuple[int, int]:
    place, width = (center - lattice.low[axis]) / lattice.size[axis], reach / lattice.size[axis]
    last = float(lattice.counts[axis])
    return int(min(max(place - width, 0.0), last)), int(min(max(place + width + 1, 0.0), last))


@inline
def _gap(lattice: Lattice, axis: int, center: float, cube: int) -> float:
    middle = lattice.low[axis] + (cube + 0.5) * lattice.size[axis]
    return max(abs(center - middle) - lattice.size[axis] / 2, 0.0)


@kernel
def _fill_keys(lattice: Lattice, centers: Array, reaches: Array, shift: int, keys: Array) -> int:
    """A key is a cube's number above a sphere's. It counts those that there is no room for."""
    count = 0
    for sphere in range(len(reaches)):
        x, y, z = centers[sphere, 0], centers[sphere, 1], centers[sphere, 2]
        reach = reaches[sphere]
        for k in range(*_span(lattice, 2, z, reach)):
            for j in range(*_span(lattice, 1, y, reach)):
                left = reach**2 - _gap(lattice, 2, z, k) ** 2 - _gap(lattice, 1, y, j) ** 2
                if left < 0:
                    continue
                row = (k * lattice.counts[1] + j) * lattice.counts[0]
                for i in range(*_span(lattice, 0, x, math.sqrt(left))):
                    if count < len(keys):
                        keys[count] = (row + i) << shift | sphere
                    count += 1
    return count


@kernel
def _split_keys(keys: Array, shift: int, starts: Array, members: Array) -> tuple[int, int]:
    """The cubes take the place of the first keys. Returns their count, and the most in one."""
    found, longest, last = 0, 0, -1
    for at in range(len(keys)):
        cube, members[at] = keys[at] >> shift, keys[at] & (1 << shift) - 1
        if cube != last:
            keys[found], starts[found], last = cube, at, cube
            found += 1
        longest = max(longest, at + 1 - starts[found - 1])
    starts[found] = len(keys)
    return found, longest


def binned(lattice: Lattice, centers: Array, reaches: Array) -> Bins:
    shift = len(reaches).bit_length()
    if math.prod(lattice.counts) << shift >= 1 << 63:
        width = max(np.multiply(lattice.counts, lattice.size))
        raise ValueError(
            f"the atoms span {width:.3g} Å, which is too far for one surface; take the parts one by"
            " one, or leave out the atoms that a simulation has lost"
        )
    keys = np.empty(16 * len(reaches), np.int64)
    while (count := _fill_keys(lattice, centers, reaches, shift, keys)) > len(keys):
        keys = np.empty(count, np.int64)
    keys = keys[:count]
    keys.sort()
    starts, members = np.empty(count + 1, np.int64), np.empty(count, np.int32)
    found, longest = _split_keys(keys, shift, starts, members)
    return Bins(keys[:found].copy(), starts[: found + 1].copy(), members, longest)
