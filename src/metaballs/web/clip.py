"""What a shader needs of a scene, as numbers: its balls, and their paths through time.

Lengths are measured from the middle of the view, in units of its size, so float32 holds them
wherever the scene is. Motion is sampled, so every kind plays alike, a user's function too.
"""

from typing import Any, NamedTuple

import numpy as np

from metaballs.arrays import Array
from metaballs.blocks.balls import SUPPORT
from metaballs.field.field import Field
from metaballs.formulas import fitted
from metaballs.gpu.balls import GpuBalls, placed
from metaballs.web.glsl import Table

_TOLERANCE = 1 / 8000
"""How far a ball may be from its path between two samples, in views."""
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


class Paths(NamedTuple):
    """Each ball's centre at even times, from the start to the end."""

    levels: Array
    """(samples, N, dim) uint16, from `low` to `high`."""
    low: Array
    high: Array


class Clip(NamedTuple):
    """A scene, less how it looks. A point p is at `(p - origin) / unit` in the shader."""

    field: Field
    origin: Array
    unit: float
    seconds: float
    centers: Array
    """(samples, N, dim), in the field's own units."""

    def placed(self, point: Any) -> Array:
        return (np.asarray(point) - self.origin) / self.unit

    def balls(self, data: Data, colors: Array | None, sizes: Array | None) -> GpuBalls:
        """As tables. The first rows of the data have each ball's centre and support."""
        balls = placed(self.field.balls, self.origin, self.unit, colors, sizes)
        centers = data.add(np.column_stack([balls.centers, balls.terms[:, SUPPORT]]))
        rest = (None if a is None else data.add(a.reshape(len(a), -1)) for a in balls[1:])
        return GpuBalls(centers, *rest)  # type: ignore[arg-type]

    @property
    def paths(self) -> Paths:
        places = _thinned(self.placed(self.centers))
        low, high = places.min(axis=(0, 1)), places.max(axis=(0, 1))
        shares = (places - low) / np.where(high > low, high - low, 1)
        return Paths(np.rint(65535 * shares).astype("<u2"), low, high)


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
