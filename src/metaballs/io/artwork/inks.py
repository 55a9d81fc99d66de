"""The flat colours of an image's shape, and where each of them lies.

The inks are the commonest colours. A *seed* is a patch of pixels that surely have one of them. The
other pixels are blends, or a JPEG's ringing, and go to the inks of the seeds near them.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.cluster.vq import vq

from metaballs.arrays import Array

_MOST = 64
"""Inks. An image with no more colours than this is pixel art, in which one pixel may be a seed."""
_EVEN, _ALIKE = 8, 56
"""In levels of 255: a step between pixels that is no edge, and the gap between two inks."""
_RAREST, _SMALLEST = 1e-3, 4e-4
"""The least shares of the shape that an ink and a seed have, but in pixel art."""
_NEAR = 7
"""In pixels, the side of the square round a pixel from which its inks may come."""
_SAMPLE = 100_000

type Window = tuple[slice, slice]


def _purity(pixels: Array) -> Array:
    """1 amid its like, 0 on a ramp between its neighbours, and else a little, as on a hairline."""
    purity, levels = np.ones(pixels.shape[:2], np.float32), pixels.astype(np.float32)
    for marks, lines in (purity, levels), (purity.T, levels.swapaxes(0, 1)):
        steps = np.diff(lines, axis=0)
        sizes = np.sqrt(np.einsum("ijk,ijk->ij", steps, steps))
        edges, onward = sizes > _EVEN, np.einsum("ijk,ijk->ij", steps[1:], steps[:-1])
        marks[1:-1] *= np.where(edges[1:] | edges[:-1], np.float32(0.3), 1)
        marks[1:-1] *= ~(edges[1:] & edges[:-1] & (onward > 0.9 * sizes[1:] * sizes[:-1]))
    return purity


def _colors_of(colors: Array) -> list[Any]:
    """Each once, or none if they are too many for pixel art."""
    return [color for _, color in Image.fromarray(colors[None]).getcolors(_MOST) or []]


def _commonest(colors: Array, weights: Array) -> Array:
    """(K, 3). Each stands for those near it, and they have no further say."""
    chosen = np.random.default_rng(0).integers(len(colors), size=_SAMPLE)
    colors, weights, inks = colors[chosen].astype(float), weights[chosen], list[Array]()
    bins, least = (colors // 16 @ (1, 16, 256)).astype(int), _RAREST * weights.sum()
    while len(inks) < _MOST and (votes := np.bincount(bins, weights)).max() > least / 8:
        ink = colors[bins == votes.argmax()].mean(axis=0)
        gaps = np.linalg.norm(colors - ink, axis=1)
        if weights[close := gaps < _ALIKE / 2].sum() > least:
            inks.append(np.median(colors[close], axis=0))
        weights = weights * (gaps >= _ALIKE)
    return np.array(inks or [np.median(colors, axis=0)])


def _seeds(pixels: Array, coverage: Array) -> tuple[Array, Array]:
    """(K, 3) inks, and at each seed its ink's number, from 1 up."""
    pieces, count = ndimage.label(inside := coverage > 0.5)
    purity, seeds = _purity(pixels) * inside, np.zeros(inside.shape, np.uint8)
    bare = np.bincount(pieces[purity > 0], minlength=count + 1) == 0
    purity[inside & bare[pieces]] = 0.1
    colors = pixels[pure := purity > 0][:, :3]
    few = _colors_of(pixels[inside][:, :3])
    inks = np.array(_colors_of(colors)) if few else _commonest(colors, purity[pure])
    nearest, gaps = vq(colors.astype(np.float32), inks.astype(np.float32))
    seeds[pure] = (nearest + 1) * (gaps < _ALIKE)
    least = (_SMALLEST * np.bincount(pieces.ravel())).astype(np.float32)[pieces]
    for number, window in enumerate([] if few else ndimage.find_objects(seeds), 1):
        if window:
            patches = ndimage.label(own := seeds[window] == number, np.ones((3, 3)))[0]
            seeds[window][own & (np.bincount(patches.ravel())[patches] < least[window])] = 0
    return inks, seeds


def _widened(window: Window, margin: int) -> Window:
    rows, columns = (slice(max(each.start - margin, 0), each.stop + margin) for each in window)
    return rows, columns


def _nearest_two(pixels: Array, inks: Array, seeds: Array) -> tuple[Array, Array]:
    """For each pixel, the numbers of the two nearby inks that are most like it, and how unlike."""
    numbers, gaps = np.zeros((2, *seeds.shape), np.uint8), np.full((2, *seeds.shape), np.inf, "f4")
    for number, window in enumerate(ndimage.find_objects(seeds), 1):
        if not window:
            continue
        window = _widened(window, _NEAR)
        near = ndimage.maximum_filter(seeds[window] == number, _NEAR)
        gap = np.linalg.norm(pixels[window][near][:, :3] - inks[number - 1].astype("f4"), axis=1)
        places = gaps[0][window][near] > gap, gaps[1][window][near] > gap
        for (best, second), ours in (numbers, np.uint8(number)), (gaps, gap):
            leader, runner = best[window][near], second[window][near]
            second[window][near] = np.select(places, [leader, ours], runner)
            best[window][near] = np.where(places[0], ours, leader)
    return numbers, gaps


def inks_of(pixels: Array, coverage: Array) -> Iterator[tuple[Array, Window, Array | None]]:
    """Each colour, a window on the image, and its share of each pixel there, if it is not alone.

    The shares run on past the shape's edge, so that no colour stops short of that.
    """
    inks, seeds = _seeds(pixels, coverage)
    if len(inks) == 1 or not seeds.any():
        yield inks[0], (slice(0, None), slice(0, None)), None
        return
    (first, second), gaps = _nearest_two(pixels, inks, seeds)
    unknown = (first == 0) | (coverage <= 0.5)
    blend = np.divide(gaps[0], gaps.sum(axis=0), np.zeros_like(coverage), where=second > 0)
    nearest = tuple(ndimage.distance_transform_edt(unknown, None, False, True))
    first, second, blend = first[nearest], second[nearest], blend[nearest].clip(max=0.499)
    for number, window in enumerate(ndimage.find_objects(first), 1):
        if window := window and _widened(window, 1):
            theirs = (second[window] == number) * blend[window]
            shares = np.where(first[window] == number, 1 - blend[window], theirs)
            yield inks[number - 1], window, shares
