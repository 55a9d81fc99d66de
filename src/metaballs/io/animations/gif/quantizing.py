"""Colour quantisation to 255 colours, by k-means. Colours are columns of sRGB in 0..255."""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.jit import inline, kernel

ENTRIES = CLEAR = 255
"""The index that is left over is for transparency."""

_POINTS = 20_000
"""More colours than this are merged with their neighbours first."""
_ROUNDS = 8
_FLAT, _MOST_FLAT = 0.004, 48
"""A colour that has this share of all pixels is kept exactly, so that flat areas stay flat. It must
also be far more common than most, as the steps of a gradient are not."""


@inline
def squared(red: Any, green: Any, blue: Any) -> Any:
    """A difference of colours, weighted as the eye weighs it."""
    heavier = red * red + green * green + green * green
    return heavier + heavier + blue * blue


@inline
def _distance(colors: Array, at: int, red: int, green: int, blue: int) -> np.int32:
    return np.int32(squared(colors[0, at] - red, colors[1, at] - green, colors[2, at] - blue))


@inline
def _nearest(entries: Array, red: int, green: int, blue: int) -> int:
    """The index rides in the low byte of the distance, which makes the search a vector minimum."""
    best = np.int32(2**31 - 1)
    for entry in range(256):
        best = min(best, np.int32(_distance(entries, entry, red, green, blue) << 8 | entry))
    return int(best & 255)


@kernel
def _assign(points: Array, entries: Array, owners: Array) -> None:
    for at in range(len(owners)):
        owners[at] = _nearest(entries, points[0, at], points[1, at], points[2, at])


@kernel
def _approach(points: Array, weights: Array, entry: Array, costs: Array) -> None:
    """Lower each point's cost to its weighted distance from this entry."""
    red, green, blue = entry[0], entry[1], entry[2]
    for at in range(len(costs)):
        costs[at] = min(costs[at], weights[at] * _distance(points, at, red, green, blue))


def nearest(entries: Array, colors: Array) -> Array:
    """The index of each colour's entry."""
    owners = np.empty(colors.shape[1], np.uint8)
    _assign(np.ascontiguousarray(colors), entries, owners)
    return owners


def _means(points: Array, weights: Array, groups: Array, count: int) -> tuple[Array, Array]:
    """Each group's mean colour and whole weight."""
    totals = np.bincount(groups, weights, count)
    sums = np.array([np.bincount(groups, weights * levels, count) for levels in points])
    return np.rint(sums / np.maximum(totals, 1e-9)).astype(np.int32), totals


def _merged(points: Array, weights: Array) -> tuple[Array, Array]:
    for shift in (2, 3, 4):
        if len(weights) <= _POINTS:
            break
        shape = (256 >> shift,) * 3
        cells = np.ravel_multi_index(tuple(points >> shift), shape)
        points, weights = _means(points, weights, cells, 0)
        points, weights = points.compress(weights > 0, axis=1), weights[weights > 0]
    return points, weights


def _table(entries: Array) -> Array:
    """(3, 256), from dark to light. The last is repeated to fill it, and a repeat never wins."""
    entries = entries[:, np.argsort(np.array([2, 5, 1]) @ entries, kind="stable")]
    return np.ascontiguousarray(np.pad(entries, ((0, 0), (0, 256 - entries.shape[1])), "edge"))


def flat_colors(colors: Array, counts: Array) -> Array:
    common = np.flatnonzero(counts > max(_FLAT * counts.sum(), 8 * np.median(counts)))
    return colors[:, common[np.argsort(counts[common], kind="stable")[-_MOST_FLAT:]]]


def choose_entries(colors: Array, counts: Array) -> Array:
    """(3, 256), the last a repeat. Where all the colours fit, they are all in it."""
    if len(counts) <= ENTRIES:
        return _table(colors if len(counts) else np.zeros((3, 1), np.int32))
    flat = flat_colors(colors, counts)
    # A power under 1 gives a small highlight its say beside a wide backdrop.
    points, weights = _merged(colors, counts**0.8)
    seeds, costs = list(flat.T.copy()), np.full(len(weights), np.inf)
    for number in range(ENTRIES):
        if number == len(seeds):
            seeds.append(points[:, costs.argmax()].copy())
        _approach(points, weights, seeds[number], costs)
    entries = np.array([*seeds, seeds[0]]).T.copy()
    for _ in range(_ROUNDS):
        means, totals = _means(points, weights, nearest(entries, points), 256)
        free = (totals > 0) & (np.arange(256) >= flat.shape[1])
        entries[:, free] = means[:, free]
        entries[:, ENTRIES] = entries[:, 0]
    return _table(entries[:, :ENTRIES])
