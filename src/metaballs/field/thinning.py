"""Cheaper fields with the same surface, for unions of many balls.

A union costs as much as all its parts that reach a point, and in a smooth tube that is hundreds.
"""

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.csg import unions_of
from metaballs.field.csg_tree import tree_of
from metaballs.field.falloffs import FiniteSupport
from metaballs.field.field import Field
from metaballs.field.selecting import selection
from metaballs.field.shapes import sweeps

_WORTHWHILE = 100
"""Fewer balls than this are left alone."""
_SNUG = 1.1
"""A reach, in radii."""
_ERROR = 1e-3
"""How far the surface may move, in radii."""
_FACET, _SAG = 1 / 300, 4e-4
"""A highlight would show a segment that is longer than this share of the field's size, unless the
curve sags from it by under this share of its length."""
_SHADES = 512
"""Segments are merged only where their colours differ by less than one part in so many."""


def _ends(field: Field) -> Array:
    """(N, 2, dim + 1): each segment's two ends, and its radius at each."""
    assert field.axes is not None
    assert field.extents is not None
    halves = field.axes[:, :, 0] * field.extents[:, :1]
    centers, radii = field.centers, field.radii
    thin = radii if field.tapers is None else radii * field.tapers
    low, high = (
        np.column_stack([centers - halves, thin]),
        np.column_stack([centers + halves, radii]),
    )
    return np.stack([low, high], axis=1)


def _runs(field: Field, unions: Array) -> Array:
    """Neighbours with the same number are round segments of one union, alike but for their size."""
    assert field.axes is not None
    assert field.extents is not None
    squares = np.einsum("nij,nik->njk", field.axes, field.axes)
    is_round = (abs(squares - np.eye(field.dim)) < 1e-9).all(axis=(1, 2)) & (field.radii > 0)
    fit = (unions >= 0) & is_round & ~field.extents[:, 1:].any(axis=1) & ~field.is_part
    shades = None if field.colors is None else np.rint(field.colors * _SHADES)
    breaks = ~(fit[1:] & fit[:-1])
    for each in (unions, field.strengths, field.reach, shades, *field.attributes.values()):
        if each is not None:
            breaks |= (each[1:] != each[:-1]).reshape(len(breaks), -1).any(axis=1)
    return np.append(0, breaks.cumsum())


def _merged(a: Array, b: Array) -> tuple[Array, Array]:
    """One segment in place of each pair, and how far that moves the surface."""
    gaps = np.linalg.norm(a[:, :, None] - b[:, None], axis=3).reshape(-1, 4)
    i, j = np.divmod(gaps.argmin(axis=1), 2)
    pairs = np.arange(len(a))
    start, joint, stop = a[pairs, 1 - i], a[pairs, i], b[pairs, 1 - j]
    chord, out = stop - start, joint - start
    along = np.vecdot(out, chord) / np.maximum(np.vecdot(chord, chord), 1e-300)
    off = out - along.clip(0, 1)[:, None] * chord
    moved = np.linalg.norm(off[:, :-1], axis=1) + abs(off[:, -1]) + gaps.min(axis=1)
    return np.stack([start, stop], axis=1), moved


def thinned(field: Field) -> Field:
    """With each tube in as few segments as it needs. They merge in pairs, again and again."""
    if field.grouping is None or field.axes is None or field.extents is None:
        return field
    if len(field) < _WORTHWHILE:
        return field
    runs = _runs(field, unions_of(tree_of(field.grouping, field.strengths)))
    rows = np.arange(len(field))
    ends, errors, idle = _ends(field), np.zeros(len(field)), 0
    facet = _FACET * np.linalg.norm(np.ptp(ends[:, 0, :-1], axis=0))
    while idle < 2:  # Pairs start at even places, and if none of those will merge, at odd ones.
        firsts = np.arange(idle, len(rows) - 1, 2)
        firsts = firsts[runs[rows[firsts]] == runs[rows[firsts + 1]]]
        both, moved = _merged(ends[rows[firsts]], ends[rows[firsts + 1]])
        moved += np.maximum(errors[rows[firsts]], errors[rows[firsts + 1]])
        lengths = np.linalg.norm(both[:, 1] - both[:, 0], axis=1)
        unseen = (lengths <= facet) | (moved <= _SAG * lengths)
        merging = unseen & (moved <= _ERROR * both[..., -1].min(axis=1))
        firsts, both, moved = firsts[merging], both[merging], moved[merging]
        ends[rows[firsts]], errors[rows[firsts]] = both, np.maximum(moved, 1e-300)
        idle = 0 if 64 * len(firsts) > len(rows) else idle + 1
        rows = np.delete(rows, firsts + 1)
    if not errors.any():
        return field
    kept, changed = selection(field, rows), errors[rows] > 0
    parts, news = kept.parts(), sweeps(ends[rows[changed], :, :-1], ends[rows[changed], :, -1])
    for name, values in news.items():
        if values is not None or parts[name] is not None:  # No tapers are tapers of 1.
            parts[name] = np.ones(len(rows)) if parts[name] is None else np.array(parts[name])
            parts[name][changed] = 1 if values is None else values
    return Field(**parts)


def snug(field: Field) -> Field:
    """With hardly any reach for the balls that blend with nothing, which need it for nothing."""
    if len(field) < _WORTHWHILE or not isinstance(field.falloff, FiniteSupport):
        return field
    if (tree := field.balls.tree) is None:
        return field
    alone = (unions_of(tree) == 0) & (field.strengths == field.threshold) & ~field.is_part
    reach = field.falloff.reach if field.reach is None else field.reach
    return field.replace(reach=np.where(alone, _SNUG, reach)) if alone.any() else field
