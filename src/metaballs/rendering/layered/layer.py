"""Layers: several things in one picture, each with a look of its own."""

import dataclasses
import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.data.creases import CREASE, ROUGH_CREASE
from metaballs.data.legends import Legend
from metaballs.field.field import Field
from metaballs.field.shapes import skin
from metaballs.rendering.raytrace.prepared import Prepared, prepare
from metaballs.rendering.styles.base import Style
from metaballs.rendering.styles.catalog import STYLES, style_for


def _is_mesh(subject: object) -> bool:
    """Only a caller who has one has imported the meshers."""
    meshes = sys.modules.get("metaballs.meshing.mesh")
    return meshes is not None and isinstance(subject, meshes.Mesh)


@dataclass(frozen=True, eq=False)
class Layer:
    """One of the things in a picture.

    Args:
        subject: A field or a mesh. In a scene it may also be a scene, or a function from a time to
            a field.
        style: A style, or the name of one. Left out, it is the picture's.
        opacity: From 0 to 1: how much of what lies behind it is hidden.
        bounds: The `(low_corner, high_corner)` of what is drawn, where any side may be `None`. In
            3D the cut is capped, which shows a section.
        legend: What its colours stand for. Left out, it is a field's own.
    """

    subject: Any
    style: Any = None
    opacity: float = 1.0
    _: KW_ONLY
    bounds: Bounds = None
    legend: Legend | None = None

    def __post_init__(self) -> None:
        if not (self.is_still or callable(self.subject) or hasattr(self.subject, "at")):
            raise TypeError(
                f"a layer takes a Field or a Mesh, not {checks.quoted(self.subject)};"
                " make one with Field(centers) or cloud(particles)"
            )
        style = None if self.style is None else checks.named("style", self.style, STYLES, Style)
        vars(self).update(style=style, opacity=checks.between("opacity", self.opacity, 0, 1))
        if self.is_still:
            checks.box(self.bounds, self.field.dim)
            style_for(style, self.field.dim)

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)

    @property
    def is_still(self) -> bool:
        return isinstance(self.subject, Field) or _is_mesh(self.subject)

    @cached_property
    def field(self) -> Field:
        """What a still layer shows. A mesh is one part."""
        if not self.is_still:
            raise TypeError("a layer that moves is for a Scene; to draw one moment, give its field")
        if isinstance(mesh := self.subject, Field):
            return mesh if self.legend in (None, mesh.legend) else mesh.replace(legend=self.legend)
        if not len(mesh.faces):
            return Field(np.empty((0, 3)))
        crease = ROUGH_CREASE if mesh.tolerance is None else CREASE
        return skin(mesh.data, float(max(mesh.size)) / 50, crease=crease, legend=self.legend)

    def box(self, picture: Array) -> Array:
        """Its bounds within those of the picture."""
        return checks.box(self.bounds, self.field.dim).clip(*picture)

    def prepared(self, picture: Array) -> Prepared:
        """It is kept, so a still layer in a film is prepared once."""
        kept = vars(self).get("_prepared")
        if kept is None or not np.array_equal(kept.box, self.box(picture)):
            kept = vars(self)["_prepared"] = prepare(self.field, self.box(picture))
        return kept


def is_plain(layer: Layer) -> bool:
    """Whether it has no look of its own."""
    return layer.style is None and layer.opacity == 1 and layer.bounds is None


def is_layered(subject: object) -> bool:
    """Whether it is a mesh, a layer or a list of things to draw."""
    return isinstance(subject, Layer | list | tuple) or _is_mesh(subject)


def as_layers(subject: Any) -> tuple[Layer, ...]:
    """From a field, a mesh, a layer or a list of them."""
    listed = subject if isinstance(subject, list | tuple) else [subject]
    if not listed:
        raise ValueError("there is nothing to draw; give at least one field, mesh or layer")
    return tuple(each if isinstance(each, Layer) else Layer(each) for each in listed)


def dim_of(layers: Sequence[Layer]) -> int:
    """That of still layers. An empty field goes with either."""
    dims = {layer.field.dim for layer in layers if len(layer.field)} or {layers[0].field.dim}
    if len(dims) > 1:
        raise ValueError("the layers mix 2D and 3D; make the 2D ones solid with extruded")
    return dims.pop()
