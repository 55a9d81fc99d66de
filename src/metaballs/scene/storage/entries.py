"""The entries of a scene file's `balls`, each of which makes a field. `shape` says which it is."""

import operator
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
import pydantic
from pydantic import BaseModel, ConfigDict, Strict

from metaballs import checks
from metaballs.colors import ball_colors
from metaballs.field import shapes
from metaballs.field.coats import coat, trim
from metaballs.field.extent import lone_box
from metaballs.field.field import Field
from metaballs.field.sdf import SignedDistance
from metaballs.scene.motion.trajectory import FIXED

Point = Annotated[list[float], pydantic.Field(min_length=2, max_length=3)]
Length = Annotated[float, pydantic.Field(ge=0)]
Whole = Annotated[int, Strict(False)]
"""Some writers of JSON give every number a point."""

NO_SDF = -1
"""In place of the number of a part's shape, for a ball that is not a part."""


class Shared(NamedTuple):
    """What all the entries of a file have in common."""

    options: dict[str, Any]
    """The falloff and the threshold."""
    sdfs: list[SignedDistance]
    folder: Path
    """Where the paths in the file start from."""

    def sdf(self, number: int) -> SignedDistance | None:
        if not NO_SDF <= number < len(self.sdfs):
            raise ValueError(f"it needs sdfs[{number}], but the file has {len(self.sdfs)} of those")
        return None if number == NO_SDF else self.sdfs[number]


class Table(BaseModel):
    """A misspelt key or a value of the wrong type is an error, never a silent default."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False, defer_build=True)


def attribute_values(name: str, values: Any) -> Any:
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
        own = {name: attribute_values(name, [value]) for name, value in self.attributes.items()}
        field = field.replace(attributes={**field.attributes, **own}) if own else field
        return super().finished(-field if self.carve else field)


class Union(Sum):
    """Entries that are joined, and do not blend."""

    join = operator.or_


class Intersection(Sum):
    """What is inside all of its entries."""

    join = operator.and_


class Coat(Sum):
    """A part, which comes last, in the colours of the entry before it."""

    join = coat


class Trim(Sum):
    """An intersection, in the colours of its first entry."""

    join = trim


class Leaf(Entry):
    """An entry that holds no others."""

    @abstractmethod
    def field(self, shared: Shared) -> Field: ...


class Single(Leaf):
    strength: float = 1.0
    color: Any = None
    reach: float | None = None

    def _options(self, shared: Shared) -> dict[str, Any]:
        try:
            color = None if self.color is None else ball_colors(self.color)
        except ValueError as error:
            raise ValueError(f"color: {error}") from None
        attributes = {
            name: attribute_values(name, [value]) for name, value in self.attributes.items()
        }
        own = dict(strength=self.strength, color=color, reach=self.reach, attributes=attributes)
        return shared.options | own


class Ball(Single):
    center: Point
    radius: Length = 1.0
    extents: Point | None = None
    axes: list[Point] | None = None
    taper: float | None = None
    sdf: Whole = NO_SDF

    def field(self, shared: Shared) -> Field:
        own = dict(extents=self.extents, axes=self.axes, tapers=self.taper)
        options = self._options(shared) | own | {"sdfs": shared.sdf(self.sdf)}
        return shapes.ball(self.center, self.radius, **options)


class Capsule(Single):
    start: Point
    end: Point
    radius: Length = 1.0

    def field(self, shared: Shared) -> Field:
        return shapes.capsule(self.start, self.end, self.radius, **self._options(shared))


class Tube(Single):
    points: list[Point]
    radii: Length | list[Length] = 1.0
    closed: bool = False

    def field(self, shared: Shared) -> Field:
        return shapes.tube(self.points, self.radii, closed=self.closed, **self._options(shared))


class Ellipsoid(Single):
    center: Point
    radii: Point

    def field(self, shared: Shared) -> Field:
        return shapes.ellipsoid(self.center, self.radii, **self._options(shared))


class Box(Single):
    center: Point
    size: float | Point
    radius: Length | None = None

    def field(self, shared: Shared) -> Field:
        return shapes.box(self.center, self.size, self.radius, **self._options(shared))


class Cylinder(Single):
    start: Point
    end: Point
    radius: Length = 1.0

    def field(self, shared: Shared) -> Field:
        return shapes.cylinder(self.start, self.end, self.radius, **self._options(shared))


class Torus(Single):
    center: Point
    radius: Length
    thickness: Length

    def field(self, shared: Shared) -> Field:
        return shapes.torus(self.center, self.radius, self.thickness, **self._options(shared))


class Placed(Single):
    """A part that has a size and a place of its own, which these keys change."""

    radius: Length | None = None
    scale: float | Point | None = None
    depth: Length | None = None
    center: Point | None = None

    @abstractmethod
    def _part(self, folder: Path, **options: Any) -> Field: ...

    def field(self, shared: Shared) -> Field:
        options = self._options(shared)
        kept = {"strengths": options.pop("strength"), "attributes": options.pop("attributes")}
        try:
            field = self._part(shared.folder, **options)
        except OSError as error:
            raise ValueError(f"cannot open {error.filename!r}: {error.strerror}") from None
        field = field if self.scale is None else field.scaled(self.scale)
        field = field if self.depth is None else field.extruded(self.depth)
        if not len(field):
            return field
        shares = field.strengths / field.strengths.max()  # A drawing's colours stay faint.
        if self.radius is not None:
            kept["radii"] = checks.positive("radius", self.radius)
        if self.center is not None:
            middle = lone_box(field).mean(axis=0)
            field = field.moved(checks.point("center", self.center, field.dim) - middle)
        field = field.replace(**kept)
        field = field.replace(strengths=abs(field.strengths) * shares)
        return -field if self.strength < 0 else field


class Part(Placed):
    path: str
    up: str = "z"
    unit: str | None = None

    def _part(self, folder: Path, **options: Any) -> Field:
        from metaballs.sources.parts import part

        return part(folder / self.path, up=self.up, unit=self.unit, **options)


class Text(Placed):
    text: str
    size: float = 10.0
    font: str | None = None
    align: str = "left"
    line_height: float | None = None
    weight: float | None = None

    def _part(self, folder: Path, **options: Any) -> Field:
        from metaballs.sources.parts import text

        options |= dict(align=self.align, line_height=self.line_height, weight=self.weight)
        return text(self.text, self.size, self.font and folder / self.font, **options)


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
    sdfs: list[Whole] | None = None
    grouping: list[Any] | None = None
    is_particle: bool | list[bool] | None = None

    def field(self, shared: Shared) -> Field:
        own = {name: value for name, value in self if name not in Entry.model_fields}
        attributes = {
            name: attribute_values(name, values) for name, values in self.attributes.items()
        }
        own["sdfs"] = self.sdfs and [shared.sdf(number) for number in self.sdfs]
        return Field(**own, **shared.options, attributes=attributes)


SHAPES: dict[str, type[Entry]] = {
    kind.__name__.lower(): kind
    for kind in (
        *(Ball, Capsule, Tube, Ellipsoid, Box, Cylinder, Torus, Text, Part, Cloud),
        *(Union, Sum, Intersection, Coat, Trim),
    )
}
