"""A user's function from a time to a whole field, or to layers."""

from collections.abc import Callable
from typing import Any, NamedTuple

from metaballs import checks
from metaballs.field.field import Field
from metaballs.rendering.layered.layer import Layer, as_layers, dim_of, is_layered

_LOOKS = 32


def in_dim(layer: Layer, dim: int) -> Layer:
    """An empty field cannot know how many dimensions it has."""
    if (field := layer.field).dim == dim or len(field):
        return layer
    return layer.replace(subject=Field(checks.points("centers", [], dim), falloff=field.falloff))


class FieldFunction(NamedTuple):
    """Takes the place of a scene's motion. Anything may change from one time to the next."""

    function: Callable[[float], Any]
    gives_layers: bool = False

    @classmethod
    def of(cls, function: Callable[[float], Any]) -> FieldFunction:
        return cls(function, is_layered(function(0.0)))

    def first(self, seconds: float) -> Field:
        """At the start. If that has no balls, a later moment gives the dimensions."""
        moments = (self.layers(seconds * n / _LOOKS) for n in range(_LOOKS))
        filled = (layers for layers in moments if any(len(layer.field) for layer in layers))
        return self.layers(0.0, next(map(dim_of, filled), None))[0].field

    def layers(self, time: float, dim: int | None = None) -> tuple[Layer, ...]:
        found = self.function(time)
        if not (isinstance(found, Field) or self.gives_layers):
            raise TypeError(f"field({time:g}) must give a Field, not {checks.quoted(found)}")
        try:
            layers = as_layers(found)
        except (TypeError, ValueError) as error:
            raise type(error)(f"field({time:g}) must give a Field or layers: {error}") from None
        if dim is None:
            return layers
        layers = tuple(in_dim(layer, dim) for layer in layers)
        if (own := dim_of(layers)) != dim:
            raise ValueError(f"field({time:g}) is {own}D, but the scene starts in {dim}D")
        return layers
