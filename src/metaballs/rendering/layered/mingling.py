"""Opaque fields that mingle, traced as their union. Apart, a ray would march through each in turn.

A union's colour is its winner's, so each ball's red carries its layer's number too.
"""

import operator
from collections.abc import Sequence
from functools import reduce

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR
from metaballs.compute.jit import kernel
from metaballs.compute.simd import WIDTH, doubles
from metaballs.formulas.ops import floor, where
from metaballs.rays.hits import COLOR
from metaballs.rays.packets import DISTANCE, INFINITY, load_row, store_row
from metaballs.rays.scene import build_scene
from metaballs.rays.tracers import FieldTracer, Tracer
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.prepared import Prepared, PreparedField
from metaballs.rendering.raytrace.setup import Look

_MANY = 100
"""Balls in each. Fewer leave so much room between them that little is saved."""
_OVERLAP = 0.5
"""The least share of the box round both that their boxes have in common."""


def is_plain(prepared: Prepared) -> bool:
    if not isinstance(prepared, PreparedField) or (field := prepared.field).kind == "fluid":
        return False
    return not (field.grouping or field.balls.infinite_support)


def mingle(a: Prepared, b: Prepared) -> bool:
    if not (is_plain(a) and is_plain(b) and np.array_equal(a.box, b.box)):
        return False
    assert isinstance(a, PreparedField)
    assert isinstance(b, PreparedField)
    if min(len(a.field), len(b.field)) < _MANY:
        return False
    if (a.field.falloff, a.field.threshold) != (b.field.falloff, b.field.threshold):
        return False
    lows, highs = np.sort(np.array([a.extent, b.extent]), axis=0).transpose(1, 0, 2)
    return bool((highs[0] - lows[1]).clip(0).prod() > _OVERLAP * (highs[1] - lows[0]).prod())


@kernel
def _take_share(
    union: Array, found: Array, count: int, number: int, rays: Array, hits: Array
) -> None:
    for at in range(0, count, WIDTH):
        red, distance = load_row(found, COLOR, at), load_row(union, DISTANCE, at)
        ours = (floor(0.5 * red + 0.25) == number) | (distance < 0)
        store_row(rays, DISTANCE, at, where(ours, distance, doubles(INFINITY)))
        for row in range(len(hits)):
            store_row(hits, row, at, red - 2 * number if row == COLOR else load_row(found, row, at))


class _Share(Tracer):
    """One layer's. The first does the work for all, so it must be asked first."""

    def __init__(self, union: FieldTracer, number: int, finely: bool) -> None:
        super().__init__(union.usual)
        self._union, self._number, self._finely = union, number, finely

    def intersect(self, rays: Array, count: int, any_hit: bool) -> None:
        union = self._union
        if rays is self.rays:
            if not self._number:
                union.rays[:] = rays
                union.trace(count, self._finely)
            _take_share(union.rays, union.hits, count, self._number, rays, self.hits)
        elif any_hit or not self._number:
            union.intersect(rays, count, any_hit)

    def resolve(self, count: int, finely: bool) -> None:
        """`intersect` has done it."""


def shared_tracers(members: Sequence[tuple[Prepared, Look]]) -> list[Tracer]:
    """For fields that all mingle with the first."""
    fields, colors = [], []
    for number, (prepared, look) in enumerate(members):
        assert isinstance(prepared, PreparedField)
        own = None if look.color else prepared.field.linear_colors
        usual = paint_of(look.color or look.usual or DEFAULT_COLOR)[:3]
        colors.append(
            np.broadcast_to(usual if own is None else own, (len(prepared.field), 3))
            + (2 * number, 0, 0)
        )
        fields.append(prepared.field.replace(colors=None, attributes=None))
    field = reduce(operator.or_, fields)
    scene = build_scene(field, members[0][0].box, np.vstack(colors).astype(np.float32))
    union = FieldTracer(field.curve, scene, (0.0, 0.0, 0.0))
    finely = any(look.max_bounces > 1 for _, look in members)
    return [_Share(union, number, finely) for number in range(len(members))]
