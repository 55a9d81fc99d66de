"""A user's function from a time to a whole field."""

from collections.abc import Callable
from typing import NamedTuple

from metaballs import checks
from metaballs.field.field import Field

_LOOKS = 32


class FieldFunction(NamedTuple):
    """Takes the place of a scene's motion. Anything may change from one time to the next."""

    function: Callable[[float], Field]

    def first(self, seconds: float) -> Field:
        """At the start. If that has no balls, a later moment gives the dimensions."""
        moments = (self.at(seconds * n / _LOOKS) for n in range(_LOOKS))
        return self.at(0.0, next((field.dim for field in moments if len(field)), None))

    def at(self, time: float, dim: int | None = None) -> Field:
        field = self.function(time)
        if not isinstance(field, Field):
            raise TypeError(f"field({time:g}) must give a Field, not {checks.quoted(field)}")
        if dim is None or field.dim == dim:
            return field
        if len(field):
            raise ValueError(f"field({time:g}) is {field.dim}D, but the scene starts in {dim}D")
        return Field(checks.points("centers", [], dim), falloff=field.falloff)
