"""What a shader needs of a scene, as numbers: its balls, and how they change through time.

Lengths are measured from the middle of the view, in units of its size, so float32 holds them
wherever the scene is. Motion is sampled, so every kind plays alike, a user's function too.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import EXTENT, SCALE, SHAPED, SUPPORT, TAPER, WEIGHT
from metaballs.colors import is_translucent
from metaballs.field.field import Field
from metaballs.field.morphing import stacked_parts
from metaballs.field.packing import linear_paints
from metaballs.formulas import fitted
from metaballs.gpu.balls import GpuBalls, placed
from metaballs.gpu.sdfs import SURFACE
from metaballs.web.glsl import Table, Value

_TOLERANCE = 1 / 8000
"""How far a ball may be from its path between two samples, in views."""
_SUDDEN = 4
"""How many times as long a jump is as the steps beside it."""
_FARTHEST = 4
"""In views: how far to one side a very wide window shows."""
_GROWTH = SHAPED
"""The column of the terms, of no other use here, that has a radius as a share of its largest."""
_THINNING = 8
"""A custom falloff's table is made for meshes, and is this much finer than pictures need."""


class Data:
    """The shader's vec4s, as they are collected."""

    def __init__(self) -> None:
        self.numbers = np.empty(0, np.float32)

    def add(self, array: Array) -> Table:
        """Rows are padded to whole vec4s."""
        rows = np.atleast_2d(array)
        rows = np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)])
        table = Table(len(self.numbers), rows.shape[1])
        self.numbers = np.concatenate([self.numbers, rows.ravel()], dtype=np.float32)
        return table

    def stored(self, thing: Any) -> Any:
        """A curve or the like, with a `Table` in place of each of its arrays."""
        if isinstance(thing, np.ndarray):
            return self.add(thing)
        if isinstance(thing, fitted.Table):
            entries = np.pad(thing.entries, (0, _THINNING), "edge")[::_THINNING]
            thing = fitted.Table(entries, thing.steps / _THINNING)
        return type(thing)(*map(self.stored, thing)) if hasattr(thing, "_fields") else thing


class Tracks(NamedTuple):
    """Those of each ball's numbers that change, at even times from the start to the end."""

    levels: Array
    """(samples, N, tracks) uint16. The centre's coordinates come first."""
    ranges: Array
    """(N, tracks, 3): the values of the lowest and the highest level, and the longest step that
    is played as motion. A longer one is a jump, and nothing is drawn on its way."""
    slots: list[int]
    """Where each goes among a ball's numbers: 4 of its centre, 4 of its terms, 4 of its colour."""


@dataclass(frozen=True)
class _Grown:
    """A table whose columns change with each ball's radius, by these powers of its growth."""

    table: Table
    terms: Table
    powers: dict[int, int]

    def __getitem__(self, index: tuple[Any, int]) -> Any:
        ball, column = index
        value: Any = self.table[ball, column]
        growth = Value("max({}, 1e-4)", self.terms[ball, _GROWTH])
        return {1: value * growth, 0: value, -1: value / growth}[self.powers.get(column, 0)]


@dataclass(frozen=True)
class _Owners:
    """Those of `GpuSdfs`. A part keeps its size as its radius shrinks, and at 0 it is gone."""

    table: Table
    terms: Table

    def __getitem__(self, index: tuple[Any, int]) -> Value:
        if index[1] != SURFACE:
            return self.table[index]
        return Value("{} > 0.0 ? {} : 1e9", self.terms[index[0], _GROWTH], self.table[index])


class Clip(NamedTuple):
    """A scene, less how it looks. A point p is at `(p - origin) / unit` in the shader."""

    field: Field
    """With each ball at its largest and strongest."""
    origin: Array
    unit: float
    seconds: float
    parts: dict[str, Array]
    """The centres at each sample, and those of the radii, strengths and colours that change."""

    @classmethod
    def of(cls, fields: Sequence[Field], view: Array, seconds: float) -> Self:
        parts, field = stacked_parts(fields), fields[0]
        parts = {n: a for n, a in parts.items() if n == "centers" or np.ptp(a, axis=0).any()}
        for name in parts.keys() & {"radii", "strengths", "colors"}:
            extreme = np.take_along_axis(parts[name], abs(parts[name]).argmax(axis=0)[None], 0)
            if name == "colors":  # What is ever translucent keeps its alpha.
                extreme[0, :, 3:] = parts[name][..., 3:].min(axis=0)
            field = field.replace(**{name: extreme[0]})
        return cls(field, view.mean(axis=0), float(np.ptp(view, axis=0).max()), seconds, parts)

    def placed(self, point: Any) -> Array:
        return (np.asarray(point) - self.origin) / self.unit

    def balls(self, data: Data, colors: Array | None, sizes: Array | None) -> GpuBalls:
        """As tables, which start the data. The fourth number of a centre is the support."""
        own = placed(self.field.balls, self.origin, self.unit, colors, sizes)
        centers = data.add(np.column_stack([own.centers, own.terms[:, SUPPORT]]))
        terms = data.add(own.terms)
        # Where the style has a colour of its own, a track still needs somewhere to go.
        tints = data.add(self.field.linear_colors) if self.field.linear_colors is not None else None
        shapes, radii = (
            None if a is None else data.add(a.reshape(len(a), -1)) for a in (own.shapes, own.sizes)
        )
        tables: list[Any] = [terms, shapes, radii]
        sdfs = data.stored(own.sdfs)
        if "radii" in self.parts:
            sdfs = sdfs and sdfs._replace(owners=_Owners(sdfs.owners, terms))
            powers = {SCALE: -1}, {EXTENT: -1, EXTENT + 1: -1, EXTENT + 2: -1, TAPER: 1}, {0: 1}
            tables = [t and _Grown(t, terms, p) for t, p in zip(tables, powers, strict=True)]
        tables.insert(2, None if colors is None else tints)
        return GpuBalls._make([centers, *tables, tints if is_translucent(colors) else None, sdfs])

    @property
    def tracks(self) -> Tracks:
        field, parts = self.field, self.parts
        # A ball that flies off must not spend its 16 bits on where nobody can see it.
        farthest = _FARTHEST + field.balls.terms[:, SUPPORT, None].clip(0) / np.float64(self.unit)
        places = self.placed(parts["centers"]).clip(-farthest, farthest)
        columns = dict(enumerate(np.moveaxis(places, 2, 0)))
        if "radii" in parts:
            columns[4 + _GROWTH] = parts["radii"] / np.where(field.radii, field.radii, 1)
        if "strengths" in parts:
            shares = parts["strengths"] / np.where(field.strengths, field.strengths, 1)
            columns[4 + WEIGHT] = shares * field.balls.terms[:, WEIGHT]
        if "colors" in parts:
            columns |= dict(enumerate(np.moveaxis(linear_paints(parts["colors"]), 2, 0), 8))
        values = _thinned(samples := np.stack(list(columns.values()), axis=2))
        low, high = values.min(axis=0), values.max(axis=0)
        shares = (values - low) / np.where(high > low, high - low, 1)
        ranges = np.dstack([low, high, np.minimum(_longest_glides(samples), 2 * (high - low))])
        return Tracks(np.rint(65535 * shares).astype("<u2"), ranges, list(columns))


def _longest_glides(samples: Array) -> Array:
    """A length between each track's other steps and its jumps, or infinity if it has no jump.

    A jump is far longer than the steps before and after it, as when a ball wraps round the view.
    """
    steps = np.pad(abs(np.diff(samples, axis=0)), [(1, 1), (0, 0), (0, 0)])
    jumps = steps[1:-1] > _SUDDEN * (np.maximum(steps[:-2], steps[2:]) + _TOLERANCE)
    longest = steps[1:-1].max(axis=0, where=~jumps, initial=0)
    return np.where(jumps.any(axis=0), 2 * (longest + _TOLERANCE), np.inf)


def _thinned(places: Array) -> Array:
    """Every so many samples: the fewest between which straight lines keep to the rest."""
    spans = len(places) - 1
    for stride in (n for n in range(spans, 1, -1) if spans % n == 0):
        kept, shares = places[::stride], np.arange(stride)[:, None, None] / stride
        lines = kept[:-1, None] + shares * np.diff(kept, axis=0)[:, None]
        if abs(lines.reshape(places[:-1].shape) - places[:-1]).max() <= _TOLERANCE:
            return kept
    return places


class Program(NamedTuple):
    clip: Clip
    data: Data
    functions: str
    """GLSL that defines `vec4 pixelAt(vec2 offset, ivec2 list)`, from the middle of the picture."""
    view: Array
    """The width and the height of what must show: in units, or in 3D as the tangents of angles."""
    turntable: bool = False
    bulk: str = "vec3 bulkAt(vec2 point) { return vec3(0.0); }"
    """GLSL that defines this function, from which `bulk` is set for `pixelAt`."""
    bulk_step: float = 0.0
    """In units: how far apart that may be taken, and interpolated."""
