"""The lights, the floor and the lens of one picture, as the kernels take them."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.blocks.grid import padded
from metaballs.colors import Color
from metaballs.field.transforms import direction
from metaballs.formulas.light import Paint
from metaballs.formulas.materials import Lighting, Material
from metaballs.formulas.paths import Floor, Lens
from metaballs.formulas.vectors import Vector
from metaballs.rays.tracers import Tracer
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.framing import Framing
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid
from metaballs.rendering.raytrace.prepared import Prepared
from metaballs.rendering.raytrace.subpixel import Specks

_WALLS = 0.85, 0.88, 0.92


class Look(NamedTuple):
    """What a style asks of the ray tracer."""

    material: Material
    shadows: bool = False
    occlusion: bool = False
    floor: bool = False
    light: float = -35.0
    color: Color = None
    max_bounces: int = 1
    """The most surfaces that one path meets."""
    outline: float = 0.0
    """Its width, as a share of the picture's longer side."""
    background: Color = "transparent"
    """Where the caller names none."""


class RenderSetup(NamedTuple):
    tracer: Tracer
    look: Look
    lens: Lens
    lighting: Lighting
    to_light: Vector
    """In the world's frame."""
    pyramid: OcclusionPyramid
    floor: Floor | None
    background: Paint
    prepared: Prepared

    @property
    def outline(self) -> float | None:
        """Its width in pixels."""
        return max(self.look.outline * max(self.lens.size), 1.0) if self.look.outline else None

    @property
    def specks(self) -> Specks | None:
        return self.prepared.specks(self.tracer, self.lens)


def _toward(turn: float, lean: float) -> Vector:
    """Degrees clockwise from the top of the picture, and away from the eye."""
    turn, lean = math.radians(turn), math.radians(lean)
    return math.sin(turn) * math.sin(lean), math.cos(turn) * math.sin(lean), math.cos(lean)


def lighting_for(light: float, background: Paint) -> Lighting:
    """The walls take on the background's colour, so that glass and metal belong in the picture."""
    share = 0.8 * background[3]
    red, green, blue = (w + (own - w) * share for w, own in zip(_WALLS, background, strict=False))
    return Lighting(_toward(light, 48), _toward(light + 135, 75), (red, green, blue))


def _floor(prepared: Prepared, up: Vector, to_light: Vector, shadows: bool) -> Floor:
    # A steeper lamp keeps the shadow close, and within the picture.
    steeper = direction(np.add(to_light, np.multiply(up, 0.8)), 3)
    point = np.multiply(up, -prepared.spheres.reach(np.negative(up)))
    return Floor(padded(point, 0.0), up, padded(steeper, 0.0), 0.3 * shadows, 0.6)


def render_setup(
    prepared: Prepared, look: Look, framing: Framing, background: Color
) -> RenderSetup:
    camera, size = framing
    tracer = prepared.tracer(look.color)
    lens, paint = camera.lens(*size), paint_of(background or look.background)
    lighting = lighting_for(look.light, paint)
    to_light = padded(np.array(lighting.key) @ lens.frame, 0.0)
    pyramid = prepared.pyramid if look.occlusion or look.floor else NO_PYRAMID
    stands = look.floor and pyramid is not NO_PYRAMID
    floor = _floor(prepared, camera.up, to_light, look.shadows) if stands else None
    return RenderSetup(tracer, look, lens, lighting, to_light, pyramid, floor, paint, prepared)
