"""The distance pass and the final pass on a GPU, with a thread for each sample or pixel.

The physics stays on the CPU. The rings go to the device for each frame, and the distances stay
there. Lengths are in texels.
"""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.compute.simd import WIDTH, ints
from metaballs.formulas.melting import (
    Four,
    Melt,
    Tent,
    backed,
    cover,
    filter_weights,
    filtered_pixel,
    melted_pixel,
    shaded,
    spline_taps,
    tent_at,
    within,
)
from metaballs.formulas.ops import Real, floor, minimum
from metaballs.formulas.polygons import Side, pass_side, side_between, signed_distance
from metaballs.gpu.binder import func
from metaballs.gpu.buffers import Buffer, scratch
from metaballs.gpu.devices import on_thread
from metaballs.gpu.launching import kernel
from metaballs.gpu.values import qd
from metaballs.melt.bodies import BLOB, PARTICLES, Bodies
from metaballs.melt.distances import FAR, MARGIN, Textures, sample_shape
from metaballs.melt.painting import OVERHANG, Canvas, channel, packed_color


class _Place(NamedTuple):
    """Of pixels along one axis, in two parts so that float32 is as precise all along it."""

    start: Any
    """An even number of texels."""
    rest: Any
    shown: Any


def _side(rings: Array, row: int, column: int, particle: int) -> Side:
    group, lane, ends = column // WIDTH, column % WIDTH, (particle, (particle + 1) % PARTICLES)
    return side_between(*(rings[row, group, end, axis, lane] for end in ends for axis in (0, 1)))


@func
def _distance(bodies: Bodies, row: int, column: int, x: Real, y: Real) -> Real:
    """From a point, measured from the centre of this texel, to its blob."""
    nearest, winding = 4.0, 0.0
    if (
        bodies.kinds[row + 1, column + 1] == BLOB
        and abs(x - bodies.shifts[0, row + 1, column + 1]) < 1
        and abs(y - bodies.shifts[1, row + 1, column + 1]) < 1
    ):
        for particle in range(PARTICLES):
            side = _side(bodies.now, row, column, particle)
            nearest, winding = pass_side(side, x, y, nearest, winding)
    return signed_distance(nearest, winding)


def _before(place: Real, parity: int) -> Any:
    """The last texel of this parity whose centre is not past a place."""
    return 2 * ints(floor((place - 0.5 - parity) * 0.5)) + parity


@kernel
def _trace(item: int, bodies: Bodies, detail: int, distances: Any) -> None:
    rows, columns = distances.shape[1], distances.shape[2]
    texture, i, j = item // (rows * columns), item // columns % rows, item % columns
    x, y, least = (j - MARGIN + 0.5) / detail, (i - MARGIN + 0.5) / detail, FAR
    for near in range(4):
        column = _before(x, texture % 2) + near % 2 * 2
        row = _before(y, texture // 2) + near // 2 * 2
        if 0 <= row < bodies.now.shape[0] and 0 <= column < bodies.width:
            own = _distance(bodies, row, column, x - column - 0.5, y - row - 0.5)
            least = minimum(own, least)
    distances[texture, i, j] = least


def _traced(textures: Textures, bodies: Bodies) -> Buffer:
    distances = scratch("distances", sample_shape(textures.colors, textures.detail))
    wanted = bodies._replace(before=None, leads=None, extents=None)  # type: ignore[arg-type]
    _trace(int(np.prod(distances.shape)), wanted, textures.detail, distances)
    return distances


def write_distances(textures: Textures, bodies: Bodies) -> None:
    on_thread(lambda: _traced(textures, bodies).read(textures.distances))


def _splines(charts: Any, count: int, x: _Place, y: _Place, detail: int) -> Any:
    across, down = spline_taps(x.rest * detail), spline_taps(y.rest * detail)
    left = x.start * detail + ints(across[0]) + MARGIN
    top = y.start * detail + ints(down[0]) + MARGIN

    def row(chart: int, i: int) -> Real:
        return sum(charts[chart, top + i, left + j] * across[j + 1] for j in range(3))

    return tuple(sum(row(chart, i) * down[i + 1] for i in range(3)) for chart in range(count))


def _texels(colors: Array, x: _Place, y: _Place, across: Tent, down: Tent) -> Any:
    rows = [y.start + ints(row) + MARGIN for row in (down.even, down.odd)]
    columns = [x.start + ints(column) + MARGIN for column in (across.even, across.odd)]
    words: Any = tuple(colors[row, column] for row in rows for column in columns)
    return tuple(channel(words, shift) for shift in (0, 8, 16, 24))


def _framed(place: Real, start: int, texels: int, beyond: Real, pixel: Real) -> Real:
    return within(place, -beyond - start, texels - 2 * MARGIN + beyond - start, 1 / pixel)


@func
def _color(textures: Textures, canvas: Canvas, melt: Melt, x: _Place, y: _Place) -> Any:
    shift_x, shift_y = _splines(textures.shifts, 2, x, y, 1)
    from_x, from_y = x.rest - shift_x, y.rest - shift_y
    across, down = tent_at(from_x), tent_at(from_y)
    texels = _texels(textures.colors, x, y, across, down)
    tents = filter_weights(melt, across, down, abs(shift_x) + abs(shift_y))
    framed = _framed(from_x, x.start, textures.colors.shape[1], canvas.beyond, canvas.across)
    framed *= _framed(from_y, y.start, textures.colors.shape[0], canvas.beyond, canvas.down)
    color = qd.Vector.zero(qd.f32, 4)
    if melt.filtered == 1:
        color = qd.Vector(filtered_pixel(tents, framed, texels))
    else:
        distances = _splines(textures.distances, 4, x, y, textures.detail)
        blobs = cover(melt, distances)
        plain = melted_pixel(melt, blobs, tents, framed, texels)
        color = qd.Vector(shaded(melt, plain, blobs, across, down))
    return color


def _at(places: _Place, index: int) -> _Place:
    return _Place(*(part[index] for part in places))


@kernel
def _paint(
    item: int,
    textures: Textures,
    canvas: Canvas,
    melt: Melt,
    behind: Four,
    places: tuple[_Place, _Place],
    words: Any,
) -> None:
    row, column = item // canvas.width, item % canvas.width
    x, y = _at(places[0], column), _at(places[1], row)
    color = qd.Vector.zero(qd.f32, 4)
    if x.shown and y.shown:
        color = _color(textures, canvas, melt, x, y)
    words[row, column] = packed_color(backed(color, behind))


def _places(first: float, pixel: float, count: int, bordered: int) -> _Place:
    middles = first + (np.arange(count) + 0.5) * pixel
    held = middles.clip(-OVERHANG, bordered - 2 * MARGIN + OVERHANG)
    start = np.floor(held).astype(int) & -2
    return _Place(start, held - start, held == middles)


def painted(textures: Textures, bodies: Bodies, canvas: Canvas, melt: Melt, behind: Four) -> Buffer:
    """The picture's words, still on the device. `textures` need have no distances."""
    distances: Any = scratch("distances", sample_shape(textures.colors, textures.detail))
    if melt.filtered < 1:
        _traced(textures, bodies)
    rows, columns = textures.colors.shape
    places = (
        _places(canvas.left, canvas.across, canvas.width, columns),
        _places(canvas.top, canvas.down, canvas.height, rows),
    )
    words = scratch("picture", (canvas.height, canvas.width), np.int32)
    job = textures._replace(distances=distances), canvas, melt, tuple(255.0 * n for n in behind)
    _paint(canvas.width * canvas.height, *job, places, words)
    return words


def paint(
    pixels: Array, textures: Textures, bodies: Bodies, canvas: Canvas, melt: Melt, behind: Four
) -> None:
    words = pixels.view(np.int32)[..., 0]
    on_thread(lambda: painted(textures, bodies, canvas, melt, behind).read(words))
