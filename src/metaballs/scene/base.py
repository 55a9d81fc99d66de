"""A scene's data: a field, how it moves, and how it is shown. `scene` adds loading and saving."""

import dataclasses
import math
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.colors import Color
from metaballs.field.extent import completed_box
from metaballs.field.field import Field, require_field
from metaballs.field.strays import mention_strays, without_strays
from metaballs.io.axes import TO_Z_UP
from metaballs.messages import counted
from metaballs.progress import report
from metaballs.rendering.bounding_spheres import Spheres
from metaballs.rendering.camera import Camera, camera_or_default
from metaballs.rendering.picture import Picture
from metaballs.rendering.raytrace.framing import Framing, fit_camera
from metaballs.rendering.raytrace.prepared import Prepared, prepare, spheres_round
from metaballs.rendering.render import render, render_prepared
from metaballs.rendering.styles.base import Style, plain_color
from metaballs.rendering.styles.catalog import STYLES, style_for
from metaballs.rendering.targets import size_of
from metaballs.rendering.viewport import DEFAULT_SIZE, Size, margin_for, sides_of
from metaballs.scene.motion.base import Motion, Seeded, Trajectory
from metaballs.scene.motion.field_function import FieldFunction
from metaballs.scene.motion.keyframes import Keyframes
from metaballs.scene.motion.kinds import MOTIONS
from metaballs.scene.motion.trajectory import trajectory_of
from metaballs.scene.recordings import Recording

_MOST_LOOKS = 240
"""How many moments are looked at to frame a scene. Half as many are in 3D, where a look is slow."""


@dataclass(frozen=True, eq=False, repr=False, init=False)
class SceneBase:
    """All of `Scene` but its files, whose readers and writers take one of these."""

    field: Field
    motion: Motion | Recording | FieldFunction | Callable[[float], ArrayLike] | None
    _: KW_ONLY
    seconds: float
    fps: float
    style: Style | None
    background: Color
    size: Size
    bounds: Bounds
    camera: Camera | None
    turntable: bool

    def __init__(
        self,
        field: Field | Callable[[float], Field],
        motion: Motion
        | Recording
        | FieldFunction
        | str
        | Callable[[float], ArrayLike]
        | None = None,
        *,
        seconds: float | None = None,
        fps: float = 30,
        style: Style | str | None = None,
        background: Color = None,
        size: Size = DEFAULT_SIZE,
        bounds: Bounds = None,
        camera: Camera | None = None,
        turntable: bool = False,
    ) -> None:
        if callable(field) and not isinstance(field, Field | type):
            if not isinstance(motion, FieldFunction | None):
                raise ValueError("a function that gives the fields is the motion; leave motion out")
            field = (motion := FieldFunction(field)).first(checks.positive("seconds", seconds or 4))
        if isinstance(field, Motion):
            raise TypeError("a scene takes a field first, and then its motion")
        require_field("Scene", field)
        assert isinstance(field, Field)
        if isinstance(motion, type):
            raise TypeError(f"motion is the class {motion.__name__}; write {motion.__name__}()")
        if not (isinstance(motion, Recording | FieldFunction | None) or callable(motion)):
            motion = checks.named("motion", motion, MOTIONS, Motion)
        if seconds is None:
            seconds = motion.seconds if isinstance(motion, Motion) else 4
        if field.dim == 2 and (camera or turntable):
            raise ValueError("a camera and a turntable are for a 3D scene, and this one is 2D")
        sides = sides_of(size)
        vars(self).update(
            field=field,
            motion=motion,
            seconds=checks.positive("seconds", seconds),
            fps=checks.positive("fps", fps),
            style=None if style is None else checks.named("style", style, STYLES, Style),
            background=None if background is None else plain_color(background),
            size=sides if len(sides) == 2 else sides[0],
            bounds=bounds,
            camera=None if camera is None else camera_or_default(camera),
            turntable=checks.switch("turntable", turntable),
        )
        # A length, bounds or a motion that will not do fail here, and not at the first frame.
        _ = self.times, self.box, self._trajectory

    def __repr__(self) -> str:
        moving = f"{self.seconds:g} s" if self.moves else "still"
        return f"<Scene: {counted(len(self.field), 'ball')} in {self.field.dim}D, {moving}>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            k: v for k, v in vars(self).items() if k not in ("_trajectory", "_morphing", "_still")
        }

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed."""
        if isinstance(self.motion, FieldFunction) and "field" in changes:
            changes.setdefault("motion", None)  # The function was the field.
        return dataclasses.replace(self, **changes)

    def reseeded(self, seed: int) -> Self:
        """A copy with another motion of the same kind."""
        if not isinstance(self.motion, Seeded):
            raise ValueError(f"a seed is for one of the motions {', '.join(MOTIONS)}; choose one")
        return self.replace(motion=dataclasses.replace(self.motion, seed=seed))

    @cached_property
    def box(self) -> Array:
        """The bounds as corners (2, dim), infinite on the sides that were left out."""
        if isinstance(self.bounds, str) and self.bounds == "pixels" and self.field.dim == 2:
            return np.array([(0.0, 0.0), np.broadcast_to(self.size, 2)])
        return checks.box(self.bounds, self.field.dim)

    @cached_property
    def _trajectory(self) -> Trajectory | None:
        field, motion = self.field, self.motion
        if motion is None or isinstance(motion, Recording | FieldFunction) or not len(field):
            return None
        return trajectory_of(field, motion, self.seconds, self.box)

    @cached_property
    def _morphing(self) -> Callable[[float], dict[str, Array]]:
        motion = self.motion
        return motion.morphing(self.seconds) if isinstance(motion, Keyframes) else lambda _: {}

    @property
    def moves(self) -> bool:
        """Whether its balls or its camera do."""
        return self.motion is not None or self.turntable

    @property
    def times(self) -> Array:
        """When each frame is. The end is left out, as in a loop it is the start again."""
        count = checks.frame_count(self.seconds, self.fps) if self.moves else 1
        return np.arange(count) * (self.seconds / count)

    @cached_property
    def view(self) -> tuple[tuple[float, ...], tuple[float, ...]]:
        """The bounds that every frame is drawn in, with no side left out."""
        box = self.box
        if not np.isfinite(box).all():
            style = self.style if self.style and self.field.dim == 2 else STYLES["solid"]
            faintest, overhang = style.faintest(self.field), style.overhang
            found = [completed_box(f, box, 0, faintest) for f in self._looks(_MOST_LOOKS) if len(f)]
            boxes = np.array(found or [completed_box(self.field, box)])
            low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
            margin = margin_for(min(sides_of(self.size)), overhang) * (high - low).max()
            box = np.where(np.isfinite(box), box, [low - margin, high + margin])
        low, high = box.tolist()
        return tuple(low), tuple(high)

    @cached_property
    def framing(self) -> Framing:
        """In 3D, the first frame's camera, with nothing left out, and every frame's size."""
        if self.motion is None and self._is_fitted:
            mention_strays(self._still.strays)
        return self._framed(sides_of(self.size))

    def _framed(self, sides: tuple[int, ...]) -> Framing:
        camera, floor = self.camera or Camera(), style_for(self.style, 3).floor
        return fit_camera(self.prepared(0), camera, sides, floor, self.turntable)

    def _looks(self, most: int) -> Iterator[Field]:
        """Enough of the frames to frame them all, less strays. Any file may hold a splash."""
        times = self.times if self.motion else self.times[:1]
        step = 1 if isinstance(self.motion, Recording) else math.ceil(len(times) / most)
        counts = []
        for done, time in enumerate(times[::step]):
            report("Framing", done, len(times[::step]))
            bulk, strays = without_strays(self.at(time), self.box)
            counts.append(strays)
            yield bulk
        if self._is_fitted:
            mention_strays(max(counts), len(set(counts)) > 1)

    @property
    def _is_fitted(self) -> bool:
        """Whether the view is ours to choose."""
        return self.camera is None or self.camera.position is None

    @cached_property
    def _spheres(self) -> Spheres:
        return spheres_round(prepare(f, self.box) for f in self._looks(_MOST_LOOKS // 2))

    @cached_property
    def _still(self) -> Prepared:
        return prepare(self.field, self.box)

    def prepared(self, time: float) -> Prepared:
        """In 3D, the field at this time, to be traced."""
        if self.motion is None:
            return self._still
        return prepare(self.at(time), self.box, self._spheres)

    def at(self, time: float) -> Field:
        """The field at this many seconds, which may be past the end."""
        time = checks.number("time", time)
        if isinstance(self.motion, Recording):
            return self.motion.at(time / self.seconds)
        if isinstance(self.motion, FieldFunction):
            return self.motion.at(time, self.field.dim)
        if self._trajectory is None:
            return self.field
        return self.field.replace(centers=self._trajectory(time), **self._morphing(time))

    def sampled(self, times: ArrayLike) -> list[Field]:
        """The fields at times up to the end, which a function may have no frame for."""
        last = self.seconds * (1 - 1e-9 * isinstance(self.motion, FieldFunction))
        return [self.at(time) for time in np.minimum(times, last)]

    def render(
        self, time: float = 0.0, *, depth: bool = False, out: Any = None, device: str = "cpu"
    ) -> Picture:
        """One frame. With `out`, an array or a pygame Surface, it is drawn there, in that size."""
        style, background = style_for(self.style, self.field.dim), self.background
        if self.field.dim == 2:
            field, size = self.at(time), self.size if out is None else None
            return render(
                field,
                size,
                self.bounds if isinstance(self.bounds, str) else self.view,
                style,
                background=background,
                depth=depth,
                out=out,
                device=device,
            )
        camera, size = self.framing if out is None else self._framed(size_of(out, None))
        if self.turntable:
            camera = camera.orbited(360 * time / self.seconds)
        return render_prepared(
            self.prepared(time),
            Framing(camera, size),
            style,
            background,
            depth=depth,
            device=device,
            out=out,
        )

    def frames(self, *, device: str = "cpu") -> Iterator[Picture]:
        """Every frame, each drawn when it is asked for."""
        return (self.render(time, device=device) for time in self.times)


def up_axis(scene: SceneBase) -> str:
    """For a mesh file: the camera's, if that is along an axis, and otherwise z."""
    names = {Camera(up=name).up: name for name in TO_Z_UP}
    return names.get((scene.camera or Camera()).up, "z")
