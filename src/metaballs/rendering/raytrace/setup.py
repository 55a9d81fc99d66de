"""The lights, the floor and the lens of one picture, as the kernels take them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from metaballs.blocks.grid import padded
from metaballs.colors import Color
from metaballs.compute.threads import concurrently
from metaballs.field.transforms import direction
from metaballs.formulas.light import Paint
from metaballs.formulas.materials import Lighting, Material, Refractor
from metaballs.formulas.paths import Floor, Lens
from metaballs.formulas.vectors import Vector
from metaballs.rays.tracers import Tracer
from metaballs.rendering.camera import Camera
from metaballs.rendering.palettes import paint_of
from metaballs.rendering.raytrace.framing import Framing
from metaballs.rendering.raytrace.occlusion import NO_PYRAMID, OcclusionPyramid
from metaballs.rendering.raytrace.prepared import Framed, Prepared
from metaballs.rendering.raytrace.shadows import ShadowVolume, shadow_volume
from metaballs.rendering.raytrace.subpixel import Specks

_WALLS = 0.85, 0.88, 0.92


class Measures(Protocol):
    """What a style may ask about its subject."""

    @property
    def thickness(self) -> float: ...

    @property
    def size(self) -> float:
        """Half the sum of the sides of all that is in the picture, or in the film."""

    @property
    def depths(self) -> Callable[[Camera], tuple[float, float]]: ...


class Look(NamedTuple):
    """What a style asks of the ray tracer."""

    material: Material
    shadows: bool = False
    occlusion: bool = False
    floor: Any = False
    """True for the shade on a floor, or the colour of one that can be seen."""
    light: float = -35.0
    color: Color = None
    max_bounces: int = 1
    """The most surfaces that one path meets."""
    outline: float = 0.0
    """Its width, as a share of the picture's longer side."""
    background: Color = "transparent"
    """Where the caller names none."""
    usual: Color = None
    """Where the field has no colours."""
    spray: bool = False

    @property
    def is_simple(self) -> bool:
        """Whether one field can be drawn so without the integrator for layers."""
        return isinstance(self.floor, bool) and not self.spray


class RenderSetup(NamedTuple):
    tracer: Tracer
    look: Look
    lens: Lens
    lighting: Lighting
    to_light: Vector
    """In the world's frame."""
    pyramid: OcclusionPyramid
    shadows: ShadowVolume | None
    """Where shadows are soft."""
    floor: Floor | None
    floor_shadows: ShadowVolume | None
    background: Paint
    prepared: Prepared

    @property
    def outline(self) -> float | None:
        return outline_width(self.look, self.lens)

    @property
    def specks(self) -> Specks | None:
        return self.prepared.specks(self.lens)


def outline_width(look: Look, lens: Lens) -> float | None:
    """In pixels."""
    return max(look.outline * max(lens.size), 1.0) if look.outline else None


def _toward(turn: float, lean: float) -> Vector:
    """Degrees clockwise from the top of the picture, and away from the eye."""
    turn, lean = math.radians(turn), math.radians(lean)
    return math.sin(turn) * math.sin(lean), math.cos(turn) * math.sin(lean), math.cos(lean)


def lighting_for(light: float, background: Paint) -> Lighting:
    """The walls take on the background's colour, so that glass and metal belong in the picture."""
    share = 0.8 * background[3]
    red, green, blue = (w + (own - w) * share for w, own in zip(_WALLS, background, strict=False))
    return Lighting(_toward(light, 48), _toward(light + 135, 75), (red, green, blue))


def lamps(look: Look, lens: Lens, background: Paint) -> tuple[Lighting, Vector]:
    """And the way to the main one, in the world's frame."""
    lighting = lighting_for(look.light, background)
    return lighting, padded(np.array(lighting.key) @ lens.frame, 0.0)


def floor_under(prepared: Framed, up: Vector, to_light: Vector, shadows: bool) -> Floor:
    # A steeper lamp keeps the shadow close, and within the picture.
    steeper = direction(np.add(to_light, np.multiply(up, 0.8)), 3)
    point = np.multiply(up, -prepared.spheres.reach(np.negative(up)))
    return Floor(padded(point, 0.0), up, padded(steeper, 0.0), 0.3 * shadows, 0.6)


def render_setup(
    prepared: Prepared, look: Look, framing: Framing, background: Color
) -> RenderSetup:
    camera, size = framing
    lens, paint = camera.lens(*size), paint_of(background or look.background)
    clear = isinstance(look.material, Refractor)
    tracer = (prepared.as_glass(lens) if clear else prepared).tracer(look.color)
    lighting, to_light = lamps(look, lens, paint)
    pyramid, shadows, floor, on_floor = NO_PYRAMID, None, None, None
    if (look.occlusion or look.floor) and (occupancy := prepared.occupancy):
        soft = look.shadows and look.occlusion
        pyramid, shadows = concurrently(
            lambda: prepared.pyramid, lambda: shadow_volume(occupancy, to_light) if soft else None
        )
        if look.floor:
            floor = floor_under(prepared, camera.up, to_light, look.shadows)
            on_floor = shadow_volume(occupancy, floor.to_light, broad=True)
    lit = lighting, to_light, pyramid, shadows, floor, on_floor
    return RenderSetup(tracer, look, lens, *lit, paint, prepared)
