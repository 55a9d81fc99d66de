"""The styles that only a 3D field can have. Those that serve both are in `relief`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from metaballs.checks import between, switch
from metaballs.colors import Color, opaque_colors
from metaballs.formulas import materials
from metaballs.rendering.camera import Camera
from metaballs.rendering.raytrace.setup import Look, Measures
from metaballs.rendering.styles.base import Style, ink


def _floor(floor: Any) -> bool | Color:
    return ink(floor) if isinstance(floor, str | tuple | list) else switch("floor", floor)


@dataclass(frozen=True)
class Lit(Style):
    """What the lit styles share.

    Args:
        shadows: Whether it casts shadows.
        occlusion: Whether hollows, which less light reaches, are darker.
        light: Where the lamp is, in degrees clockwise from the top of the picture.
        color: For all balls, in place of their own.
        floor: In 3D, True for a floor that shows only the shade that falls on it, or a colour for
            one of faint tiles.
    """

    dims: ClassVar[tuple[int, ...]] = (3,)
    shadows: bool = True
    occlusion: bool = True
    light: float = -35.0
    color: Color = None
    floor: bool | Color = False

    def __post_init__(self) -> None:
        self._keep(
            shadows=switch("shadows", self.shadows),
            occlusion=switch("occlusion", self.occlusion),
            light=between("light", self.light, -360, 360),
            color=ink(self.color),
            floor=_floor(self.floor),
        )

    def _look(self, material: materials.Material, **more: Any) -> Look:
        if self.color is not None:
            opaque_colors(self.color)
        lighting = self.shadows, self.occlusion, self.floor, self.light
        return Look(material, *lighting, self.color, **more)


@dataclass(frozen=True)
class Matte(Lit):
    """Like clay, with no highlights."""

    name = "matte"

    def look(self, subject: Measures, camera: Camera) -> Look:
        return self._look(materials.Plastic(0.0))


@dataclass(frozen=True)
class Metal(Lit):
    """Polished, so that it mirrors its environment and itself."""

    name = "metal"

    def look(self, subject: Measures, camera: Camera) -> Look:
        return self._look(materials.Mirror(0.12), max_bounces=3)


@dataclass(frozen=True)
class Glass(Lit):
    """Clear, and coloured where it is thick. Only the true surface bends the light.

    Args:
        index: Of refraction: 1.33 is water's, and 1.5 glass's.
        tint: How strongly it takes the balls' colours.
    """

    name = "glass"
    index: float = 1.4
    tint: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._keep(
            index=between("index", self.index, 1, 3), tint=between("tint", self.tint, 0, 100)
        )

    def look(self, subject: Measures, camera: Camera) -> Look:
        lens = materials.Refractor(self.index, 0.9 * self.tint / subject.thickness)
        return self._look(lens, max_bounces=6)


@dataclass(frozen=True)
class Water(Glass):
    """Clear, deeper in colour with depth, and pale where it is spray, over a tiled floor."""

    name = "water"
    floor: bool | Color = "#c8ccd0"
    index: float = 1.333

    def look(self, subject: Measures, camera: Camera) -> Look:
        # By the size of the whole, as its own thickness would change from frame to frame.
        lens = materials.Refractor(self.index, 7 * self.tint / subject.size)
        return self._look(lens, max_bounces=6, usual="#8ad8ea", spray=True)


@dataclass(frozen=True)
class Depth(Style):
    """White where the surface is nearest, to black where it is farthest and behind it."""

    name = "depth"
    dims = (3,)

    def look(self, subject: Measures, camera: Camera) -> Look:
        return Look(materials.DepthShader(*subject.depths(camera)), background="black")
