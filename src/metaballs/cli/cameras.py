"""The options that say how a 3D scene is seen."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

from cyclopts import Parameter

import metaballs as mb


@Parameter(name="*", group="Camera (3D)")
@dataclass(frozen=True, kw_only=True)
class CameraOptions:
    up: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The axis that points up: z, unless it is set. Fluid solvers mostly use y."""
    azimuth: float | None = None
    """How many degrees round from the front the eye is. The default is 30."""
    elevation: float | None = None
    """How many degrees above the level the eye is. The default is 24."""
    fov: float | None = None
    """The vertical angle of view, in degrees. The default is 40."""
    orthographic: bool = False
    """Draw with no perspective."""
    floor: bool = False
    """Stand it on a floor, which shows only the shade that falls on it."""
    turntable: bool = False
    """Go once round it, in a seamless loop."""

    @property
    def given(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if v is not None and v is not False}

    def applied(self, scene: mb.Scene) -> mb.Scene:
        from metaballs.rendering.styles.catalog import style_for
        from metaballs.rendering.styles.traced import Lit

        if not (lens := self.given):
            return scene
        if scene.field.dim != 3:
            raise ValueError(f"--{next(iter(lens))} is for a 3D scene, and this one is 2D")
        if lens.pop("floor", False):
            if not isinstance(style := style_for(scene.style, 3), Lit):
                raise ValueError(f"the style {style.name!r} has no shade; leave --floor out")
            scene = scene.replace(style=replace(style, floor=True))
        turntable = lens.pop("turntable", scene.turntable)
        if lens.keys() & {"azimuth", "elevation"}:
            lens["position"] = None
        camera = (scene.camera or mb.Camera()).replace(**lens) if lens else scene.camera
        return scene.replace(camera=camera, turntable=turntable)
