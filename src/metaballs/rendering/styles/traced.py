"""The styles that only a 3D field can have. Those that serve both are in `relief`."""

from dataclasses import dataclass
from typing import Any, ClassVar

from metaballs.checks import between, switch
from metaballs.colors import Color, opaque_colors
from metaballs.formulas import materials
from metaballs.rendering.camera import Camera
from metaballs.rendering.raytrace.prepared import Prepared
from metaballs.rendering.raytrace.setup import Look
from metaballs.rendering.styles.base import Style, ink


@dataclass(frozen=True)
class Lit(Style):
    """What the lit styles share.

    Args:
        shadows: Whether it casts shadows.
        occlusion: Whether hollows, which less light reaches, are darker.
        light: Where the lamp is, in degrees clockwise from the top of the picture.
        color: For all balls, in place of their own.
        floor: In 3D, whether it stands on a floor, which shows only the shade that falls on it.
    """

    dims: ClassVar[tuple[int, ...]] = (3,)
    shadows: bool = True
    occlusion: bool = True
    light: float = -35.0
    color: Color = None
    floor: bool = False

    def __post_init__(self) -> None:
        self._keep(
            shadows=switch("shadows", self.shadows),
            occlusion=switch("occlusion", self.occlusion),
            light=between("light", self.light, -360, 360),
            color=ink(self.color),
            floor=switch("floor", self.floor),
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

    def look(self, prepared: Prepared, camera: Camera) -> Look:
        return self._look(materials.Plastic(0.0))


@dataclass(frozen=True)
class Metal(Lit):
    """Polished, so that it mirrors its environment and itself."""

    name = "metal"

    def look(self, prepared: Prepared, camera: Camera) -> Look:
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

    def look(self, prepared: Prepared, camera: Camera) -> Look:
        lens = materials.Refractor(self.index, 0.9 * self.tint / prepared.thickness)
        return self._look(lens, max_bounces=6)


@dataclass(frozen=True)
class Depth(Style):
    """White where the surface is nearest, to black where it is farthest and behind it."""

    name = "depth"
    dims = (3,)

    def look(self, prepared: Prepared, camera: Camera) -> Look:
        return Look(materials.DepthShader(*prepared.depths(camera)), background="black")
