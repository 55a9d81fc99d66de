"""The lamps, the floor and the lens of one picture, as the kernels take them."""

import math
from typing import NamedTuple

import numpy as np

from metaballs.blocks.grid import padded
from metaballs.colors import DEFAULT_COLOR, Color
from metaballs.field.field import Field
from metaballs.field.transforms import direction
from metaballs.formulas.light import Paint
from metaballs.formulas.paths import Floor, Lens
from metaballs.formulas.studio import Material, Studio
from metaballs.formulas.vectors import Vector
from metaballs.picture.palettes import paint_of
from metaballs.picture.studio.framing import Framing
from metaballs.picture.studio.occlusion import NO_HAZE, Haze
from metaballs.picture.studio.specks import Specks, specks_of
from metaballs.picture.studio.subject import Subject
from metaballs.rays.space import curve_for_rays
from metaballs.rays.tracer import Tracer

_WALLS = 0.85, 0.88, 0.92


class Look(NamedTuple):
    """What a style asks of the studio."""

    material: Material
    shadows: bool = False
    occlusion: bool = False
    floor: bool = False
    light: float = -35.0
    color: Color = None
    legs: int = 1
    """The most surfaces that one path meets."""
    outline: float = 0.0
    """Its width, as a share of the picture's longer side."""
    background: Color = "transparent"
    """Where the caller names none."""


class Stage(NamedTuple):
    tracer: Tracer
    look: Look
    lens: Lens
    studio: Studio
    toward_lamp: Vector
    """In the world's frame."""
    haze: Haze
    floor: Floor | None
    background: Paint
    field: Field

    @property
    def outline(self) -> float | None:
        """Its width in pixels."""
        return max(self.look.outline * max(self.lens.size), 1.0) if self.look.outline else None

    @property
    def specks(self) -> Specks | None:
        boxes = self.tracer.space.boxes
        return specks_of(self.field, boxes[0], self.lens) if len(boxes) else None


def _toward(turn: float, lean: float) -> Vector:
    """Degrees clockwise from the top of the picture, and away from the eye."""
    turn, lean = math.radians(turn), math.radians(lean)
    return math.sin(turn) * math.sin(lean), math.cos(turn) * math.sin(lean), math.cos(lean)


def _studio(light: float, background: Paint) -> Studio:
    """The walls take on the background's colour, so that glass and metal belong in the picture."""
    share = 0.8 * background[3]
    red, green, blue = (w + (own - w) * share for w, own in zip(_WALLS, background, strict=False))
    return Studio(_toward(light, 48), _toward(light + 135, 75), (red, green, blue))


def _floor(subject: Subject, up: Vector, toward_lamp: Vector, shadows: bool) -> Floor:
    # A steeper lamp keeps the shadow close, and within the picture.
    steeper = direction(np.add(toward_lamp, np.multiply(up, 0.8)), 3)
    point = np.multiply(up, -subject.spheres.reach(np.negative(up)))
    return Floor(padded(point, 0.0), up, padded(steeper, 0.0), 0.3 * shadows, 0.6)


def staged(subject: Subject, look: Look, framing: Framing, background: Color) -> Stage:
    camera, size = framing
    space = subject.colorless_space if look.color else subject.space
    tracer = Tracer(curve_for_rays(subject.field), space, paint_of(look.color or DEFAULT_COLOR)[:3])
    lens, paint = camera.lens(*size), paint_of(background or look.background)
    studio = _studio(look.light, paint)
    toward_lamp = padded(np.array(studio.key) @ lens.frame, 0.0)
    haze = subject.haze if look.occlusion or look.floor else NO_HAZE
    stands = look.floor and haze is not NO_HAZE
    floor = _floor(subject, camera.up, toward_lamp, look.shadows) if stands else None
    return Stage(tracer, look, lens, studio, toward_lamp, haze, floor, paint, subject.field)
