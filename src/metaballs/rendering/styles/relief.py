"""The styles that serve a field of either kind. They give a 2D one a height."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from metaballs.blocks.csg import LENDS, intersections, is_summed
from metaballs.checks import between
from metaballs.colors import Color
from metaballs.field.field import Field
from metaballs.formulas import materials
from metaballs.formulas.relief import GlossyShader, NormalMapShader, Relief, ToonShader
from metaballs.formulas.shading import SMALL_CARVER, SumOptions
from metaballs.formulas.vectors import Vector
from metaballs.rendering.bulk import bulk_of
from metaballs.rendering.camera import Camera
from metaballs.rendering.plans import Plan, Shaded
from metaballs.rendering.raytrace.setup import Look, Measures
from metaballs.rendering.styles.base import Style
from metaballs.rendering.styles.flat import shaded_plan
from metaballs.rendering.styles.profiles import creaseless_curve, profile, sizes
from metaballs.rendering.styles.traced import Lit

_THROW = 0.85
"""How far a shadow reaches from a lamp on the horizon, in radii. A steep falloff has less."""
_LAMP, _HALFWAY = 50, 31
"""In degrees from the eye."""


def _relief(field: Field, sharpness: float) -> Relief:
    fading = profile(field.falloff)
    return Relief(sharpness, fading.gentle, fading.pace)


def _for_unlike_sizes(field: Field, own: Shaded) -> SumOptions:
    """With what it takes to light large and small balls that carve or trim one another."""
    options, radii, tree = own.options, own.sizes, field.balls.tree
    assert radii is not None
    if not options.linear and (carves := field.strengths < 0).any():
        spares = radii[carves].min() < SMALL_CARVER * radii[~carves].max(initial=0)
        options = options._replace(spares=float(spares))
    if tree is None or not (cuts := intersections(tree)).any():
        return options
    # Steepening must move neither an outline nor a colour.
    steepens = (own.colors is None or tree.nodes[cuts, LENDS].all()) and not is_summed(tree, cuts)
    trimmed = radii[~cuts[tree.owners]]
    uneven = trimmed.max(initial=0) > 2 * trimmed.min(initial=np.inf)
    return options._replace(steepens=float(steepens), uneven=float(uneven))


def _plan(
    shader: GlossyShader | ToonShader | NormalMapShader,
    field: Field,
    color: Color,
    sharpness: float,
    background: Color,
    light: Vector,
) -> Plan:
    throw, radii = _THROW * min(profile(field.falloff).pace, 1), sizes(field)
    lamp = throw * light[0], throw * light[1]
    plan = shaded_plan(shader, field, color, sharpness, background, radii, lamp, shader.relief)
    own = plan.painting
    assert isinstance(own, Shaded)
    own = own._replace(options=_for_unlike_sizes(field, own))
    return Plan(creaseless_curve(field), own, bulk=bulk_of(field, radii))


@dataclass(frozen=True)
class _LitInBoth(Lit):
    dims: ClassVar[tuple[int, ...]] = (2, 3)

    def faintest(self, field: Field) -> float:
        return math.sqrt(profile(field.falloff).faintest) if self.shadows else 1.0

    def _to_light(self, degrees_from_eye: float) -> Vector:
        turn, lean = math.radians(self.light), math.radians(degrees_from_eye)
        return math.sin(turn) * math.sin(lean), -math.cos(turn) * math.sin(lean), math.cos(lean)


@dataclass(frozen=True)
class Glossy(_LitInBoth):
    """Lit like a liquid.

    Args:
        shine: How bright the highlights are, from 0 to 1.
    """

    name = "glossy"
    shine: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(shine=between("shine", self.shine, 0, 1))

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        light, halfway = self._to_light(_LAMP), self._to_light(_HALFWAY)
        shades = 0.62 * self.shadows, 0.6 * self.occlusion
        shader = GlossyShader(_relief(field, sharpness), light, halfway, self.shine, *shades)
        return _plan(shader, field, self.color, sharpness, background, light)

    def look(self, subject: Measures, camera: Camera) -> Look:
        return self._look(materials.Plastic(self.shine))


@dataclass(frozen=True)
class Toon(_LitInBoth):
    """Three flat tones and an outline."""

    name = "toon"
    occlusion: bool = False

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        light, halfway = self._to_light(_LAMP), self._to_light(_HALFWAY)
        shades = 0.3 * self.shadows, 0.4 * self.occlusion
        shader = ToonShader(_relief(field, sharpness), light, halfway, *shades)
        return _plan(shader, field, self.color, sharpness, background, light)

    def look(self, subject: Measures, camera: Camera) -> Look:
        return self._look(materials.Cartoon(0.03), outline=1 / 300)


@dataclass(frozen=True)
class Normals(Style):
    """The normal, with -1 to 1 as 0 to 255 in red, green and blue.

    In 3D it is in world axes. In 2D it is a normal map: right, up, and toward the eye.
    """

    name = "normals"
    dims = (2, 3)

    def plan(self, field: Field, sharpness: float, background: Color) -> Plan:
        shader = NormalMapShader(_relief(field, sharpness))
        return _plan(shader, field, "white", sharpness, background, (0.0, 0.0, 1.0))

    def look(self, subject: Measures, camera: Camera) -> Look:
        return Look(materials.NormalShader())
