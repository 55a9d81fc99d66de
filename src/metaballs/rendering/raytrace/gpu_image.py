"""Tracing an image on the GPU, with the same adaptive supersampling as `image`."""

from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.formulas.light import Paint
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.paths import backed
from metaballs.gpu.binder import given
from metaballs.gpu.buffers import Buffer, scratch
from metaballs.gpu.devices import on_thread
from metaballs.gpu.launching import kernel
from metaballs.gpu.values import qd
from metaballs.rays.gpu_scene import FAR
from metaballs.rendering.packing import RGBA, pack
from metaballs.rendering.raytrace.gpu_integrator import GpuSetup, gpu_setup, trace_path
from metaballs.rendering.raytrace.image import contrasts, samples_for
from metaballs.rendering.raytrace.integrator import sample_pattern
from metaballs.rendering.raytrace.setup import RenderSetup

_WIDE, _TALL = 8, 4
"""The patch of pixels that 32 threads in a row take, so that their rays go the same way."""
_MOST_SAMPLES = 2**22
"""Those that are kept at one time, at 16 bytes each."""


def _items(width: int, height: int) -> int:
    return -(-width // _WIDE) * -(-height // _TALL) * _WIDE * _TALL


def _pixel_of(item: int, width: int) -> tuple[int, int]:
    """It may lie beyond the picture."""
    patch, across = item // (_WIDE * _TALL), (width + _WIDE - 1) // _WIDE
    return patch % across * _WIDE + item % _WIDE, patch // across * _TALL + item // _WIDE % _TALL


@kernel
def _trace(
    item: int,
    setup: GpuSetup,
    pattern: Array,
    samples: int,
    first: int,
    edges: Any,
    paints: Any,
    pixels: Any,
    depths: Any,
) -> None:
    """One sample of each pixel, or several of the edges from `first` on, to leave in `paints`.

    One kernel serves both, since it takes seconds to compile.
    """
    width, height = setup.lens.size
    x, y = _pixel_of(item if samples == 1 else edges[first + item // samples], width)
    if x < width and y < height:
        place = pattern[0, item % samples], pattern[1, item % samples]
        light, cover, depth = trace_path(setup, x, y, place)
        if samples == 1:
            pixels[y, x] = pack(backed(light, cover, setup.background), RGBA)
            if y < depths.shape[0]:  # It has one row if nobody wants it.
                depths[y, x] = depth
        else:
            paints[item, 0], paints[item, 1], paints[item, 2] = light
            paints[item, 3] = cover


@kernel
def _list_edges(item: int, marks: Any, pixels: Any, edges: Any, count: Any) -> None:
    height, width = pixels.shape
    x, y = _pixel_of(item, width)
    if x < width and y < height:
        here = pixels[y, x]
        rough = contrasts(here, pixels[maximum(y - 1, 0), x])
        rough |= contrasts(here, pixels[minimum(y + 1, height - 1), x])
        rough |= contrasts(here, pixels[y, maximum(x - 1, 0)])
        rough |= contrasts(here, pixels[y, minimum(x + 1, width - 1)])
        if qd.static(given(marks)):
            rough |= marks[y, x]
        if rough:
            edges[qd.atomic_add(count[0], 1)] = item


@kernel
def _blend(
    item: int, background: Paint, samples: int, first: int, edges: Any, paints: Any, pixels: Any
) -> None:
    total = qd.Vector.zero(qd.f32, 4)
    for at in range(item * samples, (item + 1) * samples):
        total += qd.Vector([paints[at, 0], paints[at, 1], paints[at, 2], paints[at, 3]]) / samples
    x, y = _pixel_of(edges[first + item], pixels.shape[1])
    pixels[y, x] = pack(backed((total[0], total[1], total[2]), total[3], background), RGBA)


def _supersample(setup: GpuSetup, pixels: Buffer, marks: Array | None) -> None:
    width, height = setup.lens.size
    edges, count = scratch("edges", (width * height,), np.int32), scratch("count", (1,), np.int32)
    count.write(np.zeros(1, np.int32))
    _list_edges(_items(width, height), marks, pixels, edges, count)
    rough = count.read().item()
    samples = samples_for(rough, width * height)
    room = min(1 << (16 * width * height).bit_length(), _MOST_SAMPLES)
    buffers = edges, scratch("paints", (room, 4)), pixels
    unused = scratch("depths", (1, width))
    for first in range(0, rough, room // samples):
        some = min(rough - first, room // samples)
        _trace(some * samples, setup, sample_pattern(samples), samples, first, *buffers, unused)
        _blend(some, setup.background, samples, first, *buffers)


def _trace_on_device(host: RenderSetup, antialias: bool, depth: Array | None) -> Buffer:
    setup, (width, height) = gpu_setup(host), host.lens.size
    specks = host.specks if antialias else None
    if specks and depth is None:
        depth = np.empty((height, width), np.float32)
    pixels = scratch("traced", (height, width), np.int32)
    depths = scratch("depths", (1, width) if depth is None else (height, width))
    unused = scratch("no edges", (1,), np.int32), scratch("no paints", (1, 4))
    _trace(_items(width, height), setup, sample_pattern(1), 1, 0, *unused, pixels, depths)
    if depth is not None:
        depths.read(depth)
        depth[depth == np.float32(FAR)] = np.inf
        depth *= setup.stride
    if antialias:
        _supersample(setup, pixels, specks.missed(depth) if specks and depth is not None else None)
    return pixels


def trace_image(setup: RenderSetup, antialias: bool, words: Array, depth: Array | None) -> None:
    on_thread(lambda: _trace_on_device(setup, antialias, depth).read(words))
