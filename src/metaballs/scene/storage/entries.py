"""The entries of a scene file's `balls`, each of which makes a field. `shape` says which it is."""

import operator
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic
from pydantic import BaseModel, ConfigDict

from metaballs import checks
from metaballs.colors import ball_colors
from metaballs.field import shapes
from metaballs.field.field import Field
from metaballs.scene.motion.trajectory import FIXED

Point = Annotated[list[float], pydantic.Field(min_length=2, max_length=3)]
Length = Annotated[float, pydantic.Field(ge=0)]


class Table(BaseModel):
    """A misspelt key or a value of the wrong type is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


def _values(name: str, values: Any) -> Any:
    """An attribute's values, where JSON's null is NaN."""
    array = np.array(values, object)
    texts = {isinstance(value, str) for value in array.flat}
    if len(texts) > 1 or any(isinstance(value, list | dict) for value in array.flat):
        raise ValueError(
            f"attributes.{name} must be all numbers or all text, in rows of one length,"
            f" not {checks.quoted(values)}"
        )
    return np.array(values, float if any(value is None for value in array.flat) else None)


class Entry(Table):
    shape: str = "ball"
    attributes: dict[str, Any] = {}
    fixed: bool = False
    rotate: float = 0.0
    axis: str | Point = "z"

    def finished(self, field: Field) -> Field:
        """With the keys that every entry has."""
        if self.fixed:
            field = field.replace(attributes={**field.attributes, FIXED: True})
        if self.rotate and len(field):
            field = field.rotated(self.rotate, self.axis, field.centers.mean(axis=0))
        return field


class Sum(Entry):
    """Entries that blend."""

    join: ClassVar[Callable[[Field, Field], Field]] = operator.add
    balls: list[dict[str, Any]]
    carve: bool = False

    def finished(self, field: Field) -> Field:
        own = {name: _values(name, [value]) for name, value in self.attributes.items()}
        field = field.replace(attributes={**field.attributes, **own}) if own else field
        return super().finished(-field if self.carve else field)


class Union(Sum):
    """Entries that are joined, and do not blend."""

    join = operator.or_


class Leaf(Entry):
    """An entry that holds no others."""

    @abstractmethod
    def field(self, **shared: Any) -> Field:
        """`shared` is the falloff and the threshold, which all entries have in common."""


class Single(Leaf):
    strength: float = 1.0
    color: Any = None
    reach: float | None = None

    def _options(self, shared: dict[str, Any]) -> dict[str, Any]:
        try:
            color = None if self.color is None else ball_colors(self.color)
        except ValueError as error:
            raise ValueError(f"color: {error}") from None
        attributes = {name: _values(name, [value]) for name, value in self.attributes.items()}
        return dict(
            shared, strength=self.strength, color=color, reach=self.reach, attributes=attributes
        )


class Ball(Single):
    center: Point
    radius: Length = 1.0
    extents: Point | None = None
    axes: list[Point] | None = None
    taper: float | None = None

    def field(self, **shared: Any) -> Field:
        shape = dict(extents=self.extents, axes=self.axes, tapers=self.taper)
        return shapes.ball(self.center, self.radius, **shape, **self._options(shared))


class Capsule(Single):
    start: Point
    end: Point
    radius: Length = 1.0

    def field(self, **shared: Any) -> Field:
        return shapes.capsule(self.start, self.end, self.radius, **self._options(shared))


class Tube(Single):
    points: list[Point]
    radii: Length | list[Length] = 1.0
    closed: bool = False

    def field(self, **shared: Any) -> Field:
        return shapes.tube(self.points, self.radii, closed=self.closed, **self._options(shared))


class Ellipsoid(Single):
    center: Point
    radii: Point

    def field(self, **shared: Any) -> Field:
        return shapes.ellipsoid(self.center, self.radii, **self._options(shared))


class Box(Single):
    center: Point
    size: float | Point
    radius: Length | None = None

    def field(self, **shared: Any) -> Field:
        return shapes.box(self.center, self.size, self.radius, **self._options(shared))


class Cloud(Leaf):
    """Many balls, by the arguments of `Field`."""

    centers: list[Point]
    radii: Length | list[Length] = 1.0
    strengths: float | list[float] = 1.0
    colors: Any = None
    reach: float | list[float] | None = None
    extents: list[Point] | None = None
    axes: list[list[Point]] | None = None
    tapers: float | list[float] | None = None
    grouping: list[Any] | None = None

    def field(self, **shared: Any) -> Field:
        own = {name: value for name, value in self if name not in Entry.model_fields}
        attributes = {name: _values(name, values) for name, values in self.attributes.items()}
        return Field(**own, **shared, attributes=attributes)


SHAPES: dict[str, type[Entry]] = {
    kind.__name__.lower(): kind for kind in (Ball, Capsule, Tube, Ellipsoid, Box, Cloud, Union, Sum)
}
