"""The blocks of a draft that has a part, and the nodes of its proxy in them.

Ranges would ask the part about every block. But where no ball reaches, the surface is the part's
own faces, so the blocks are those that either enters.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks.balls import SCALE, SHAPED, SUPPORT, TAPER, WEIGHT, Balls
from metaballs.blocks.binning import bin_balls
from metaballs.blocks.grid import SIDE, padded
from metaballs.blocks.proxies import STRIDE, VOXELS, Proxy, exactly, steps_of
from metaballs.blocks.ranges import SLACK, value_ranges
from metaballs.blocks.regions import Regions, next_size
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import gather, stack, store, unsigned
from metaballs.compute.simd import WIDTH, floats, iota, lane
from metaballs.compute.threads import grain_size, parallel_for
from metaballs.field.field import Field
from metaballs.field.narrow_band import STEP, Domain, root_region
from metaballs.field.sdf import SignedDistance
from metaballs.field.skins import frame_of
from metaballs.formulas.ops import maximum, minimum
from metaballs.formulas.vectors import cross, dot, madd, minus, scaled
from metaballs.meshing.adaptive.crossings import store_vector
from metaballs.meshing.adaptive.proxy_errors import compare_faces, compare_nodes, corners_of

_NODE = 4 * WIDTH
_UNSAMPLED = 2.5
"""In cells: the error of a voxel of no block, on whose sides there are samples all the same."""


def proxied_part(field: Field) -> int | None:
    """The field's one part, if that is a solid of triangles which alone would show as those."""
    if field.sdfs is None or len(rows := np.flatnonzero(field.is_part)) != 1:
        return None
    sdf, shows = field.sdfs[ball := int(rows[0])], field.strengths[rows[0]] == field.threshold
    plain = type(sdf) is SignedDistance and sdf.faces.shape[1] == 3 and sdf.signed
    return ball if plain and shows and field.radii[ball] > 0 and not sdf.growth else None


@inline
def _blocks_between(a: float, b: float, c: float) -> range:
    low, high = minimum(minimum(a, b), c), maximum(maximum(a, b), c)
    return range(int(low - 1 / STEP), int(high + 1 / STEP) + 1)


@kernel
def _mark_blocks(matrix: Array, out: Array, faces: Array) -> None:
    """Those that a face may come within a cell of. The matrix gives places in blocks."""
    for face in range(len(faces)):
        a, b, c = corners_of(matrix, faces, face)
        normal = cross(minus(b, a), minus(c, a))
        room = (abs(normal[0]) + abs(normal[1]) + abs(normal[2])) * (0.5 + 1 / STEP)
        for z in _blocks_between(a[2], b[2], c[2]):
            for y in _blocks_between(a[1], b[1], c[1]):
                for x in _blocks_between(a[0], b[0], c[0]):
                    place, middle = (
                        (unsigned(z), unsigned(y), unsigned(x)),
                        (x + 0.5, y + 0.5, z + 0.5),
                    )
                    if not out[place] and abs(dot(minus(middle, a), normal)) <= room:
                        out[place] = True


@kernel
def _fill_nodes(proxy: Proxy, wanted: Array, tiles: Array) -> None:
    """A tile is 4 by 2 by 2 of them."""
    found, nodes, (down, deep) = stack(_NODE, np.float32), proxy.nodes.reshape(-1), steps_of(proxy)
    i, j, k = iota() & 3, iota() >> 2 & 1, iota() >> 3
    within = scaled((floats(i), floats(j), floats(k)), proxy.spacing)
    for tile in range(len(tiles)):
        x, y, z = 4 * tiles[tile, 2], 2 * tiles[tile, 1], 2 * tiles[tile, 0]
        numbers = i + x + (j + y) * down + (k + z) * deep
        origin = madd(proxy.origin, (float(x), float(y), float(z)), proxy.spacing)
        asked = gather(wanted, numbers) != 0
        root, gradient = exactly(proxy, within, origin, asked)
        store(found, 0, root)
        store_vector(found, WIDTH, WIDTH, gradient)
        for n in range(WIDTH):
            node = lane(numbers, n)
            for column in range(4 * wanted.flat[node]):
                nodes[4 * np.int64(node) + column] = found[unsigned(column * WIDTH + n)]


def _in_runs(work: Callable[[Array], None], rows: Array, least: int) -> None:
    grain = max(grain_size(len(rows), least) // 4, least)
    parallel_for(lambda start, stop: work(rows[start:stop]), len(rows), grain, "Sampling the part")


def _mask_round(corners: Array) -> tuple[Array, Array, tuple[Array, ...]]:
    """A blank mask by z, y and x with a block to spare all round, its first block, and indices."""
    first = corners.min(axis=0) - 1
    return (
        np.zeros(corners.max(axis=0)[::-1] + 2 - first[::-1], bool),
        first,
        tuple((corners - first).T[::-1]),
    )


def _matrix(field: Field, ball: int, domain: Domain, first: Array, cells: int) -> Array:
    """From a part's own coordinates to so many cells from a block."""
    origin, (cell, _, _), _ = domain.grid
    offset = field.centers[ball] - origin - first * STEP * cell
    return (np.column_stack([frame_of(field, ball), offset]) / (cells * cell)).astype(np.float32)


def _faces(field: Field, ball: int) -> Array:
    assert field.sdfs is not None
    return field.sdfs[ball].packed.faces


def blocks_beside(field: Field, ball: int, domain: Domain) -> tuple[Balls, Regions]:
    """The balls without this part, and the blocks, sorted as `surface_blocks` has them."""
    terms, shapes = field.balls.terms.copy(), field.balls.shapes.copy()
    terms[ball, SHAPED], shapes[ball, TAPER] = 1, 0  # It is binned as its box.
    boxed, blocks = (
        Balls(field.balls.centers, frozen(terms.copy()), frozen(shapes), False),
        root_region(field, domain),
    )
    while max(blocks.size) > 1:
        blocks = bin_balls(boxed, domain.grid, blocks, next_size(blocks, len(field), 1))
        blocks = blocks.select(blocks.counts > 0)
    terms[ball], terms[ball, SUPPORT] = 0, -1
    others, (entered, first, places) = (
        boxed._replace(terms=frozen(terms)),
        _mask_round(blocks.corners),
    )
    matrix = _matrix(field, ball, domain, first, STEP)
    _in_runs(partial(_mark_blocks, matrix, entered), _faces(field, ball), 1024)
    low, high = value_ranges(field.curve, others, domain.grid, blocks)
    blocks = blocks.select((entered[places] | (low < -SLACK) | (high > SLACK)) & (low <= 1))
    return others, blocks.select(np.lexsort(blocks.corners.T))


def _spread(present: Array, more: int) -> Array:
    """From a mask of blocks to one of their voxels, or with one `more`, of their nodes."""
    for axis, size in enumerate(present.shape):
        places = np.arange(-(-VOXELS * size // 4) * 4)
        ends = (present.take((places - n) // VOXELS, axis, mode="clip") for n in (0, more))
        present = np.logical_or(*ends)
    return present


def _tiles(mask: Array) -> Array:
    mask = mask.view(np.uint32) != 0
    mask = mask[::2] | mask[1::2]
    return np.argwhere(mask[:, ::2] | mask[:, 1::2]).copy()


def proxy_of(field: Field, ball: int, domain: Domain, corners: Array, leeway: float) -> Proxy:
    """For the blocks at these corners. `leeway` is a length."""
    balls, (origin, (cell, _, _), _) = field.balls, domain.grid
    present, first, places = _mask_round(corners)
    present[places] = True
    nodes, voxels = _spread(present, 1), _spread(present, 0)
    scale, weight = balls.terms[ball, [SCALE, WEIGHT]].tolist()
    assert field.axes is not None
    least, most = (scale / np.linalg.svd(field.axes[ball]).S[[0, -1]]).tolist()
    proxy = Proxy(
        np.zeros((*nodes.shape, 4), np.float32),
        np.zeros(nodes.shape, np.float32),
        leeway * least,
        padded(first, 0),
        padded(origin + first * STEP * cell, 0.0),
        STRIDE * cell,
        balls,
        ball,
        weight,
        float(balls.shapes[ball, TAPER]),
        cell * most,
    )
    _in_runs(partial(_fill_nodes, proxy, nodes.astype(np.int32)), _tiles(nodes), 16)
    _in_runs(partial(compare_nodes, proxy), np.flatnonzero(voxels).astype(np.int32), 8192)
    matrix = _matrix(field, ball, domain, first, STRIDE)
    _in_runs(
        partial(compare_faces, proxy, voxels.astype(np.int32), matrix), _faces(field, ball), 16
    )
    np.putmask(proxy.errors, ~voxels, _UNSAMPLED * proxy.rise)
    return proxy


def leaks(corners: Array, signs: Array) -> bool:
    """Whether the samples on any side of a block that has no neighbour are not all alike."""
    present, _, places = _mask_round(corners)
    present[places], signs = True, signs.reshape(-1, SIDE, SIDE)
    for axis in range(3):
        for step, end in ((-1, 0), (1, STEP)):
            bare = ~np.roll(present, -step, axis)[places]
            rows = signs[bare] & 1 << end if axis == 2 else signs.take(end, axis + 1)[bare]
            rows = rows.reshape(-1, SIDE * SIDE if axis == 2 else SIDE)
            low, high = rows.min(axis=1), rows.max(axis=1)
            if ((high != 0) & (low != (1 << end if axis == 2 else 0xFFFF))).any():
                return True
    return False
