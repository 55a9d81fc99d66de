"""Screened Poisson reconstruction, after Kazhdan and Hoppe, by cascadic multigrid.

The solution is about -0.5 inside and 0.5 outside. Its gradient matches the samples' normals, and a
screening term pulls it to 0 at their points. Each level starts from the one before, in the blocks
that lie near points or that the surface crosses. A sample settles at the level that suits its
spacing, and finer levels inherit what it added to the equation, so sparse parts stay smooth.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import kernel
from metaballs.compute.simd import WIDTH
from metaballs.compute.threads import parallel_for
from metaballs.memory import require_memory
from metaballs.sources.scans import splines
from metaballs.sources.scans.splines import OWN, Bins, Blocks, Taps

DEEPEST = 12
"""Levels below the root, so that a block's three numbers and a row fit in one int64."""
_ROW_BITS = 63 - 3 * DEEPEST
_COARSE_SCREENING = 0.5
_FEW_BLOCKS = 300
"""A level this small can afford more sweeps."""
_RUN = 32
"""Blocks that a thread takes at once, which stay in its cache from one kernel to the next."""
_CLEARANCE = 3.0
"""How many cells round a point are solved for."""
_OCTANTS = np.array([*product(range(2), repeat=3)])[:, ::-1]
_AROUND = np.array([*product(range(-1, 2), repeat=3)])[:, ::-1]
_NO_DIPOLES = np.empty((0, 3), np.float32)


def _halving() -> Taps:
    """Chaikin's subdivision, for the lower and the upper half of a block."""
    fine = np.arange(WIDTH) + np.array([[0], [OWN]])
    places = np.stack([fine // 2, fine // 2 + 1, fine // 2], axis=1)
    lower = np.where(fine % 2, 0.25, 0.75)
    weights = np.stack([lower, 1 - lower, 0 * lower], axis=1)
    return Taps(places.astype(np.int32), weights.astype(np.float32))


_HALVING = _halving()
_BLURRING = Taps(
    (np.arange(WIDTH) + np.array([[[-1], [0], [1]]])).clip(0, WIDTH - 1).astype(np.int32),
    np.array([[[0.25], [0.5], [0.25]]], np.float32).repeat(WIDTH, axis=2),
)


class Dipoles(NamedTuple):
    """Samples in one level's cells, as float32."""

    points: Array
    moments: Array
    """The normals times the areas."""
    areas: Array

    def part(self, rows: Array) -> Dipoles:
        return Dipoles(*(array.take(rows, axis=0) for array in self))

    def shrunk(self, factor: float) -> Dipoles:
        return Dipoles(self.points / factor, self.moments / factor**2, self.areas / factor**2)


class Level(NamedTuple):
    corners: Array
    """(B, 3) int64, sorted by z, y and x."""
    values: Array
    """(B, 16, 16, 16) float32."""


def each_block(work: Callable[..., None], count: int, *arguments: Any) -> None:
    parallel_for(lambda start, stop: work(start, stop, *arguments), count, _RUN)


def _keys(cells: Array, bits: int) -> Array:
    return cells[..., 0] | cells[..., 1] << bits | cells[..., 2] << 2 * bits


@kernel
def _sum_runs(order: Array, keys: Array, dipoles: Dipoles, out: Dipoles) -> int:
    count = 0
    for at in range(len(order)):
        row = order[at]
        count += at == 0 or keys[row] != keys[order[at - 1]]
        out.areas[count - 1] += dipoles.areas[row]
        share = dipoles.areas[row] / out.areas[count - 1]
        for axis in range(3):
            out.moments[count - 1, axis] += dipoles.moments[row, axis]
            mean = out.points[count - 1, axis]
            out.points[count - 1, axis] += share * (dipoles.points[row, axis] - mean)
    return count


def _merged(dipoles: Dipoles) -> Dipoles:
    """One for each cell."""
    keys, out = _keys(dipoles.points.astype(np.int64), 21), Dipoles(*map(np.zeros_like, dipoles))
    count = _sum_runs(np.argsort(keys), keys, dipoles, out)
    return Dipoles(*(array[:count] for array in out))


def _by_level(dipoles: Dipoles, heights: Array, depth: int) -> list[tuple[Dipoles, int]]:
    """From the root down: each level's samples, and how many at their head settle there."""
    levels, finer = [], dipoles.part(np.arange(0))
    for height in range(depth + 1):
        own = dipoles.part(np.flatnonzero(heights == height)).shrunk(2**height)
        finer = Dipoles(*map(np.concatenate, zip(own, _merged(finer.shrunk(2)), strict=True)))
        levels.append((finer, len(own.points)))
    return levels[::-1]


@kernel
def _fill_pairs(points: Array, margin: float, out: Array) -> int:
    count = 0
    for row in range(len(points)):
        x, y, z = points[row, 0], points[row, 1], points[row, 2]
        for k in range(int((z - margin) / OWN), int((z + margin) / OWN) + 1):
            for j in range(int((y - margin) / OWN), int((y + margin) / OWN) + 1):
                for i in range(int((x - margin) / OWN), int((x + margin) / OWN) + 1):
                    out[count] = (i | j << DEEPEST | k << 2 * DEEPEST) << _ROW_BITS | row
                    count += 1
    return count


def _pairs(points: Array, margin: float) -> Array:
    """A block's key above a point's row, for each block within this margin of each, sorted."""
    out = np.empty(8 * len(points), np.int64)
    return np.sort(out[: _fill_pairs(points, margin, out)])


def _bins(points: Array, corners: Array) -> Bins:
    pairs = _pairs(points, 1.0)
    starts = np.searchsorted(pairs, _keys(corners, DEEPEST) << _ROW_BITS)
    return Bins(points, np.append(starts, len(pairs)), pairs & (1 << _ROW_BITS) - 1)


def _around(corners: Array) -> Array:
    keys, wanted = _keys(corners, DEEPEST + 1), _keys(corners[:, None] + _AROUND, DEEPEST + 1)
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1).astype(np.int32)


def _steps(count: int) -> list[float]:
    """The sweeps' step sizes, which make a Chebyshev smoother of the fourth kind.

    Long and short steps take turns, since a run of long ones would magnify rounding.
    """
    steps = 1 / np.sin(np.pi * np.arange(1, count + 1) / (2 * count + 1)) ** 2
    return np.column_stack([steps[::-1], steps]).ravel()[:count].tolist()


def _divergence(blocks: Blocks, bins: Bins, moments: Array) -> Array:
    """Of the first samples' normals. It is blurred, or the grid would show in the surface."""
    count, no_loads = len(blocks.corners), np.zeros(len(bins.points), np.float32)
    out, ways = np.zeros((count, WIDTH, WIDTH, WIDTH), np.float32), np.zeros((count, 3), np.int64)
    each_block(splines.add_splats, count, blocks.corners, bins, no_loads, moments, out)
    each_block(splines.fill_halos, count, blocks.around, out)
    each_block(splines.resample, count, out, np.arange(count), ways, _BLURRING, out)
    return out


def _solve(
    level: Level, dipoles: Dipoles, settling: int, screening: float, inherited: Array, last: bool
) -> None:
    """Change the level's values, and add what the settling samples leave to `inherited`."""
    (corners, values), count = level, len(level.corners)
    blocks, bins = Blocks(corners, _around(corners)), _bins(dipoles.points, corners)
    # A cell whose normals cancel holds a part that is too thin for this level to pass through.
    coherence = np.einsum("ij,ij->i", dipoles.moments, dipoles.moments) / dipoles.areas**2
    weights = _COARSE_SCREENING * dipoles.areas * coherence**2
    weights[:settling] = screening * dipoles.areas[:settling]
    sources, misses = _divergence(blocks, bins, dipoles.moments), np.empty_like(weights)
    sources += inherited
    stiffness = inherited if last else np.empty_like(values)
    stiffness.fill(0)
    each_block(splines.add_splats, count, corners, bins, weights, _NO_DIPOLES, stiffness)

    def evaluate(start: int, stop: int) -> None:
        splines.fill_halos(start, stop, blocks.around, values)
        splines.evaluate(start, stop, corners, bins, values, misses)

    each_block(evaluate, count)
    for step in _steps(10) * 3 if count <= _FEW_BLOCKS else _steps(7):
        forces = -weights * misses
        each_block(splines.relax, count, blocks, bins, forces, sources, stiffness, step, values)
        each_block(evaluate, count)
    if settling and not last:
        forces = -weights * misses
        forces[settling:] = 0
        inherited += _divergence(blocks, bins, dipoles.moments[:settling])
        each_block(splines.add_splats, count, corners, bins, forces, _NO_DIPOLES, inherited)
        each_block(splines.fill_halos, count, blocks.around, inherited)


def _halved(values: Array, chosen: Array) -> Array:
    """These octants, which are numbered through all the blocks."""
    out = np.empty((len(chosen), WIDTH, WIDTH, WIDTH), np.float32)
    each_block(splines.resample, len(out), values, chosen // 8, _OCTANTS[chosen % 8], _HALVING, out)
    return out


def solve(
    dipoles: Dipoles,
    heights: Array,
    screening: float,
    root: Array,
    depth: int,
    cut: Callable[[Array, Array], tuple[Array, Array]],
) -> Level:
    """The finest level, with every block that the surface crosses.

    Args:
        dipoles: In the finest cells, and in the middle half of the root block.
        heights: How many levels above the finest each sample settles.
        screening: How firmly it then holds the surface to its point.
        root: The coefficients to start from. Its two outer layers stay as they are.
        depth: How many times the root is halved.
        cut: Of boxes between two corners, in the finest blocks: which lie at least in part within
            the bounds, and which at least in part beyond them.
    """
    level = Level(np.zeros((1, 3), np.int64), root[None].astype(np.float32))
    inherited, lowest = np.zeros_like(level.values), heights.min()
    for height, (samples, settling) in zip(
        range(depth, -1, -1), _by_level(dipoles, heights, depth), strict=True
    ):
        if height < depth:
            children = (2 * level.corners[:, None] + _OCTANTS).reshape(-1, 3)
            keys, signs = _keys(children, DEEPEST), np.empty((len(level.corners), 8), np.uint8)
            each_block(splines.mark_signs, len(signs), level.values, signs)
            within, beyond = cut(children << height, children + 1 << height)
            wanted = (signs.ravel() == 3) | (signs.ravel() == 1) & beyond
            near = _pairs(samples.points, _CLEARANCE) >> _ROW_BITS
            wanted = wanted & within | np.isin(keys, near[np.diff(near, prepend=-1) != 0])
            chosen = np.flatnonzero(wanted)[np.argsort(keys[wanted])]
            require_memory(len(chosen) * WIDTH**3 * 16, "this scan", "use a larger cell")
            level = Level(children[chosen], _halved(level.values, chosen))
            if height >= lowest:
                inherited = _halved(inherited / 4, chosen)
        if height >= lowest:
            _solve(level, samples, settling, screening, inherited, height == lowest)
    return level
