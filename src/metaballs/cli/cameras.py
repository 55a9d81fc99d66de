"""The options that say how a 3D scene is seen."""

from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

from cyclopts import Parameter

import metaballs as mb

_SIDE = "up", "azimuth", "elevation", "fov"
_QUICKEST_TURN = 4
"""In seconds. A film of a few frames would otherwise spin."""


def _parse_point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.split(","))
    except ValueError:
        raise ValueError(f"--target must be X,Y,Z, such as 0,0,1.5, not {text!r}") from None
    return x, y, z


def _on_floor(scene: mb.Scene, floor: bool | str) -> mb.Scene:
    """Every style gets it, since a layer of water brings a floor of its own."""
    from metaballs.rendering.styles.catalog import style_for
    from metaballs.rendering.styles.traced import Lit

    def floored(style: Any) -> Any:
        keeps = not isinstance(style, Lit) or (floor is True and style.floor)
        return style if keeps else replace(style, floor=floor)

    if not isinstance(style := style_for(scene.style, 3), Lit):
        raise ValueError(f"the style {style.name!r} has no shade; leave --floor out")
    if scene.is_layered:
        scene = scene.replace(field=[x.replace(style=floored(x.style)) for x in scene.layers])
    return scene.replace(style=floored(style))


def _is_sheet(scene: mb.Scene) -> bool:
    """Whether it is just balls at z = 0, as from a 2D solver."""
    field = scene.field
    plain = not scene.is_layered and field.extents is None and scene.camera is None
    return plain and not field.centers[:, 2].any()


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
    zoom: float | None = None
    """How many times as large things look. The default is 1, which shows the whole."""
    target: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """The point in the middle of the picture, as X,Y,Z."""
    orthographic: bool = False
    """Draw with no perspective."""
    floor: bool = False
    """Stand it on a floor, which shows only the shade that falls on it."""
    floor_color: str | None = None
    """Stand it on a tiled floor of this colour. 'none' takes water's floor away."""
    turntable: bool = False
    """Go once round it, in a seamless loop. A trajectory plays meanwhile."""

    @property
    def given(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if v is not None and v is not False}

    def side(self) -> mb.Camera | None:
        """The camera that a focus is seen from, if these options choose the side."""
        if not self.given.keys() & {"up", "azimuth", "elevation"}:
            return None
        return mb.Camera(**{name: value for name, value in self.given.items() if name in _SIDE})

    def without_side(self) -> CameraOptions:
        return self if self.side() is None else replace(self, **dict.fromkeys(_SIDE))  # type: ignore[arg-type]

    def applied(self, scene: mb.Scene) -> mb.Scene:
        from metaballs.scene.recordings import Recording

        if not (lens := self.given):
            return scene
        if scene.field.dim != 3:
            option = next(iter(lens)).replace("_", "-")
            raise ValueError(f"--{option} is for a 3D scene, and this one is 2D")
        shade, color = lens.pop("floor", False), lens.pop("floor_color", None)
        if shade or color:
            scene = _on_floor(scene, False if color == "none" else color or True)
        if self.target is not None:
            lens["target"] = _parse_point(self.target)
        if self.turntable and any(isinstance(track.motion, Recording) for track in scene.tracks):
            scene = scene.replace(seconds=max(scene.seconds, _QUICKEST_TURN))
        turntable = lens.pop("turntable", scene.turntable)
        if lens == {"up": "y"} and not turntable and _is_sheet(scene):
            lens |= {"azimuth": 0, "elevation": 0}
        if lens.keys() & {"azimuth", "elevation"}:
            lens["position"] = None
        camera = (scene.camera or mb.Camera()).replace(**lens) if lens else scene.camera
        return scene.replace(camera=camera, turntable=turntable)
