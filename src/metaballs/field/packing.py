"""Radius, reach, strength, threshold and shape, packed into the few numbers that kernels take."""

from typing import NamedTuple

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.blocks import balls as columns
from metaballs.blocks.csg import CsgTree
from metaballs.blocks.sdfs import Sdfs
from metaballs.compute.jit import kernel
from metaballs.compute.threads import parallel_for
from metaballs.field.base import FieldBase
from metaballs.field.csg_tree import tree_of
from metaballs.field.falloffs import InfiniteSupport
from metaballs.field.sdf import joined
from metaballs.formulas.curves import Curve
from metaballs.formulas.light import to_linear

_PAD = 1 + 1e-5
"""Rounding must not put a point outside a ball's support and yet within its curve."""
_SMALLEST = 1e-20
_GRAIN = 1 << 16
_NO_SHAPES = frozen(np.empty((0, columns.SHAPE_COLUMNS), np.float32))


class PackedBalls(NamedTuple):
    """All of `Balls` but the centres, so a field that only moves can keep it."""

    curve: Curve
    terms: Array
    shapes: Array
    infinite_support: bool
    tree: CsgTree | None
    sdfs: Sdfs | None


@kernel
def _pack_terms(
    start: int,
    stop: int,
    curve: Curve,
    radii: Array,
    weights: Array,
    reach: Array,
    infinite_support: bool,
    terms: Array,
) -> None:
    """Each of `radii`, `weights` and `reach` has one value for all balls, or one for each."""
    for ball in range(start, stop):
        radius = radii[min(ball, len(radii) - 1)]
        weight = weights[min(ball, len(weights) - 1)]
        end = reach[min(ball, len(reach) - 1)]
        live = radius >= _SMALLEST and weight != 0
        support = columns.INFINITE_SUPPORT if infinite_support else radius * end * _PAD
        terms[ball, columns.SCALE] = 1 / (radius * end) if live else 0
        terms[ball, columns.WEIGHT] = weight / curve.value(1 / (end * end)) if live else 0
        terms[ball, columns.SUPPORT] = support if live else -1
        terms[ball, columns.SHAPED] = 0


def shaped_rows(extents: Array, axes: Array) -> Array:
    """Those that are not plain balls. NumPy's `any` is slow along short rows."""
    count, dim = extents.shape
    shaped = np.zeros(count, bool)
    shaped[np.flatnonzero(extents != 0) // dim] = True
    shaped[np.flatnonzero(axes != np.eye(dim)) // dim**2] = True
    return np.flatnonzero(shaped)


def _pack_shapes(terms: Array, extents: Array, axes: Array, tapers: Array) -> Array:
    """Only the shaped balls cost much, since they may be a few among a fluid's millions."""
    count, dim = extents.shape
    shapes = np.zeros((count, columns.SHAPE_COLUMNS), np.float32)
    shapes[:, columns.FRAME : columns.EXTENT] = np.eye(3).ravel()
    shapes[:, columns.HALF_SIZE : columns.TAPER] = terms[:, columns.SUPPORT, None]
    rows = shaped_rows(extents, axes)
    own, extents, axes = shapes[rows], extents[rows], axes[rows]
    support = terms[rows, columns.SUPPORT, None].astype(np.float64)
    frames = np.tile(np.eye(3), (len(rows), 1, 1))
    frames[:, :dim, :dim] = np.linalg.inv(axes)
    half_sizes = np.einsum("nij,nj->ni", abs(axes), extents * _PAD)
    half_sizes = np.minimum(
        half_sizes + support * np.linalg.norm(axes, axis=2), columns.INFINITE_SUPPORT
    )
    own[:, columns.FRAME : columns.EXTENT] = frames.reshape(-1, 9)
    own[:, columns.EXTENT :][:, :dim] = extents * terms[rows, columns.SCALE, None]
    lengths, losses = 2 * own[:, columns.EXTENT], np.broadcast_to(1 - tapers, count)[rows]
    np.divide(losses, lengths, out=own[:, columns.TAPER], where=lengths > 0)
    own[:, columns.HALF_SIZE :][:, :dim] = half_sizes
    shapes[rows], live = own, support[:, 0] > 0
    terms[rows[live], columns.SUPPORT] = half_sizes[live].max(axis=1)
    terms[rows[live], columns.SHAPED] = 1
    return shapes


def _pack_parts(field: FieldBase, sdfs: Array, terms: Array, shapes: Array) -> Sdfs:
    rows = np.flatnonzero(field.is_part)
    # Each copy of a painted part has vertices of its own, since each may have its own colour.
    keys = [(sdfs[row], row if sdfs[row].is_painted else None) for row in rows]
    numbers = {key: n for n, key in enumerate(dict.fromkeys(keys))}
    terms[rows, columns.SHAPED] *= [columns.FIRST_PART + numbers[key] for key in keys]
    shapes[rows, columns.TAPER] = field.radii[rows] * terms[rows, columns.SCALE]
    return joined([sdf for sdf, _ in numbers])


def _compact(values: Array) -> Array:
    """One value where all balls share it, so that it takes no memory."""
    return values if values.flags.c_contiguous else values[:1]


def pack_balls(field: FieldBase) -> PackedBalls:
    weights = field.strengths / field.threshold
    curve, end = field.falloff.fit(weights)
    ends = frozen(np.array([end])) if field.reach is None else _compact(field.reach)
    infinite_support = isinstance(field.falloff, InfiniteSupport)
    terms, shapes = np.empty((len(field), 4), np.float32), _NO_SHAPES
    job = curve, _compact(field.radii), weights, ends, infinite_support, terms
    parallel_for(lambda start, stop: _pack_terms(start, stop, *job), len(terms), _GRAIN)
    if field.extents is not None and field.axes is not None:
        tapers = np.ones(1) if field.tapers is None else field.tapers
        shapes = _pack_shapes(terms, field.extents, field.axes, tapers)
    tree = None if field.grouping is None else tree_of(field.grouping, field.strengths)
    sdfs = None if field.sdfs is None else _pack_parts(field, field.sdfs, terms, shapes)
    return PackedBalls(curve, frozen(terms), frozen(shapes), infinite_support, tree, sdfs)


def linear_paints(colors: Array) -> Array:
    """In linear light, and premultiplied by any alpha, so that they blend by their mean."""
    linear = to_linear(np.ascontiguousarray(colors))
    if colors.shape[-1] == 4:
        linear[..., :3] *= colors[..., 3:]
        linear[..., 3] = colors[..., 3]
    return frozen(linear)
