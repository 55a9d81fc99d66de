"""A scene's data: its layers, how they move, and how they are shown. `scene` adds its files."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from metaballs import checks
from metaballs.arrays import Array
from metaballs.checks import Bounds
from metaballs.colors import Color
from metaballs.data.legends import Legend
from metaballs.field.field import Field, require_field
from metaballs.field.skins import skin_rows
from metaballs.field.strays import mention_strays, without_strays
from metaballs.io.axes import TO_Z_UP
from metaballs.messages import counted
from metaballs.progress import report
from metaballs.rendering.bounding_spheres import Spheres
from metaballs.rendering.camera import Camera, camera_or_default
from metaballs.rendering.layered.compositing import box_round
from metaballs.rendering.layered.layer import Layer, as_layers, dim_of, is_layered, is_plain
from metaballs.rendering.layered.stack import stacked
from metaballs.rendering.legends.choice import LegendChoice, checked_choice
from metaballs.rendering.picture import Picture
from metaballs.rendering.raytrace.framing import Framing, fit_camera
from metaballs.rendering.raytrace.prepared import Framed, prepare, spheres_round
from metaballs.rendering.render import has_floor, render, render_prepared
from metaballs.rendering.styles.base import Style, plain_color
from metaballs.rendering.styles.catalog import STYLES, style_for
from metaballs.rendering.targets import size_of
from metaballs.rendering.viewport import DEFAULT_SIZE, Size, margin_for, sides_of
from metaballs.scene.legends import film_legends
from metaballs.scene.motion.base import Motion, Seeded
from metaballs.scene.motion.field_function import FieldFunction, in_dim
from metaballs.scene.motion.kinds import MOTIONS
from metaballs.scene.recordings import Recording
from metaballs.scene.tracks import AnyMotion, Track, within

if TYPE_CHECKING:
    from metaballs.rendering.legends.sheet import Sheet

_MOST_LOOKS = 240
"""How many moments are looked at to frame a scene. Half as many are in 3D, where a look is slow."""


@dataclass(frozen=True, eq=False, repr=False, init=False)
class SceneBase:
    """All of `Scene` but its files, whose readers and writers take one of these."""

    field: Field
    motion: AnyMotion
    _: KW_ONLY
    seconds: float
    fps: float
    style: Style | None
    background: Color
    size: Size
    bounds: Bounds
    camera: Camera | None
    turntable: bool
    legend: bool | tuple[Legend, ...]
    tracks: tuple[Track, ...] = dataclasses.field(init=False)

    def __init__(
        self,
        field: Field | Layer | Sequence[Any] | Callable[[float], Any] | Any,
        motion: AnyMotion | str = None,
        *,
        seconds: float | None = None,
        fps: float | None = None,
        style: Style | str | None = None,
        background: Color = None,
        size: Size = DEFAULT_SIZE,
        bounds: Bounds = None,
        camera: Camera | None = None,
        turntable: bool = False,
        legend: LegendChoice = False,
    ) -> None:
        if isinstance(field, Motion):
            raise TypeError("a scene takes a field first, and then its motion")
        if not (is_layered(field) or _is_function(field)):
            require_field("Scene", field)
        layers = as_layers(field)
        reach = checks.positive("seconds", seconds or 4)
        starts, motions = map(list, zip(*_unpacked(layers, reach), strict=True))
        if motions[0] is None:
            motions[0] = _checked(motion)
        elif not isinstance(motion, FieldFunction | None):
            if isinstance(motions[0], FieldFunction):
                raise ValueError("a function that gives the fields is the motion; leave motion out")
            raise ValueError("the first layer has a motion of its own; leave motion out")
        dim = dim_of(starts)
        starts = [in_dim(layer, dim) for layer in starts]
        field, motion = starts[0].field, motions[0]
        films = [each.subject for each in layers if isinstance(each.subject, SceneBase)]
        films = [film for film in films if film.changes]
        if seconds is None:
            own = [motion.seconds] if isinstance(motion, Motion) else []
            seconds = max([film.seconds for film in films] or own or [4])
        fps = max([film.fps for film in films] or [30]) if fps is None else fps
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
            legend=checked_choice(legend),
        )
        tracks = (
            Track(*each, self.seconds, self.box) for each in zip(starts, motions, strict=True)
        )
        vars(self).update(tracks=tuple(tracks))
        # A length or a motion that will not do fails here, and not at the first frame.
        _ = self.times, [track.trajectory for track in self.tracks]

    def __repr__(self) -> str:
        moving = f"{self.seconds:g} s" if self.moves else "still"
        return f"<Scene: {self.contents()} in {self.field.dim}D, {moving}>"

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if k not in ("_still", "_sheets", "layers")}

    def contents(self) -> str:
        """What it holds, in a few words."""
        return summary(self.layers_at(0) if self.is_layered else [self.tracks[0].layer])

    def replace(self, **changes: Any) -> Self:
        """A copy with some of the constructor's arguments changed.

        `motion`, and a `field` that is not layers, are the first layer's.
        """
        if isinstance(self.motion, FieldFunction) and "field" in changes:
            changes.setdefault("motion", None)  # The function was the field.
        first = self.tracks[0].layer
        if is_layered(field := changes.get("field", self.field)):
            if not as_layers(field)[0].is_still:
                changes.setdefault("motion", None)
        elif field is self.field or self.is_layered:
            first = first if field is self.field else first.replace(subject=field)
            changes["field"] = [first, *map(self._as_layer, self.tracks[1:])]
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
    def layers(self) -> tuple[Layer, ...]:
        """All of them. The subject of one that moves is a scene."""
        return tuple(map(self._as_layer, self.tracks))

    def _as_layer(self, track: Track) -> Layer:
        if track.motion is None:
            return track.layer
        alone = type(self)(track.layer.field, track.motion, seconds=self.seconds, fps=self.fps)
        return track.layer.replace(subject=alone)

    @property
    def is_layered(self) -> bool:
        """Whether there is more to it than its field."""
        return len(self.tracks) > 1 or self.tracks[0].is_layered

    def require_one_field(self, what: str) -> None:
        if self.is_layered:
            raise ValueError(
                f"{what} holds one field, and cannot show layers; save a picture, an animation or"
                " a scene file, or give one field with no opacity, section or focus"
            )

    @property
    def changes(self) -> bool:
        """Whether any layer moves."""
        return any(track.motion is not None for track in self.tracks)

    @property
    def moves(self) -> bool:
        """Whether its balls or its camera do."""
        return self.changes or self.turntable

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
            found, overhang = [], 0.0
            for layers in self._looks(_MOST_LOOKS):
                styles = [self._flat_style(layer) for layer in layers]
                overhang = max(overhang, *(style.overhang for style in styles))
                if any(len(layer.field) for layer in layers):
                    found.append(box_round(layers, styles, box, 0))
            boxes = np.array(found or [box_round(layers, styles, box, 0)])
            low, high = boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)
            margin = margin_for(min(sides_of(self.size)), overhang) * (high - low).max()
            box = np.where(np.isfinite(box), box, [low - margin, high + margin])
        low, high = box.tolist()
        return tuple(low), tuple(high)

    def _flat_style(self, layer: Layer) -> Style:
        return (self.field.dim == 2 and (layer.style or self.style)) or STYLES["solid"]

    @cached_property
    def framing(self) -> Framing:
        """In 3D, the first frame's camera, with nothing left out, and every frame's size."""
        if not self.changes and self._is_fitted:
            mention_strays(self._still.strays)
        return self._framed(sides_of(self.size))

    def _framed(self, sides: tuple[int, ...]) -> Framing:
        floor = has_floor(prepared := self.prepared(0), style_for(self.style, 3))
        return fit_camera(prepared, self.camera or Camera(), sides, floor, self.turntable)

    def _looks(self, most: int) -> Iterator[list[Layer]]:
        """Enough of the frames to frame them all, less strays. Any file may hold a splash."""
        times = self.times if self.changes else self.times[:1]
        from_files = any(isinstance(track.motion, Recording) for track in self.tracks)
        step = 1 if from_files else math.ceil(len(times) / most)
        counts = []
        for done, time in enumerate(times[::step]):
            report("Framing", done, len(times[::step]))
            layers = self.layers_at(time)
            bulks = [without_strays(layer.field, layer.box(self.box)) for layer in layers]
            counts.append(sum(strays for _, strays in bulks))
            yield [
                layer.replace(subject=bulk) if strays else layer
                for layer, (bulk, strays) in zip(layers, bulks, strict=True)
            ]
        if self._is_fitted:
            mention_strays(max(counts), len(set(counts)) > 1)

    @property
    def _is_fitted(self) -> bool:
        """Whether the view is ours to choose."""
        return self.camera is None or self.camera.position is None

    @cached_property
    def _spheres(self) -> Spheres:
        looks = self._looks(_MOST_LOOKS // 2)
        # A still layer is the same in every look.
        still = {track.layer for track in self.tracks if track.motion is None}
        moving = (layer for layers in looks for layer in layers if layer not in still)
        return spheres_round(layer.prepared(self.box) for layer in chain(still, moving))

    @cached_property
    def _still(self) -> Framed:
        return self.prepared_from(self.layers_at(0))

    def prepared_from(self, layers: Sequence[Layer]) -> Framed:
        """In 3D, the layers of one moment, to be traced."""
        spheres = self._spheres if self.changes else None
        if len(layers) == 1 and is_plain(layers[0]):
            return prepare(layers[0].field, self.box, spheres)
        return stacked(layers, self.box, spheres)

    def prepared(self, time: float) -> Framed:
        return self.prepared_from(self.layers_at(time)) if self.changes else self._still

    def at(self, time: float) -> Field:
        """The field, or the first layer's, at this many seconds, which may be past the end."""
        return self.tracks[0].field(checks.number("time", time))

    def layers_at(self, time: float) -> list[Layer]:
        """All the layers at this many seconds, as `render` takes them."""
        time = checks.number("time", time)
        return [layer for track in self.tracks for layer in track.layers(time)]

    def sampled(self, times: ArrayLike) -> list[Field]:
        """The fields at times up to the end, which a function may have no frame for."""
        last = self.seconds * (1 - 1e-9 * isinstance(self.motion, FieldFunction))
        return [self.at(time) for time in np.minimum(times, last)]

    @cached_property
    def legends(self) -> tuple[Legend, ...]:
        """Those that `legend` asks for."""
        if isinstance(self.legend, tuple) or not self.legend:
            return self.legend or ()
        times = self.times if self.changes else self.times[:1]
        return film_legends(self.layers_at, times, style_for(self.style, self.field.dim))

    def _sheet(self, sides: tuple[int, ...]) -> tuple[Sheet, Framing | None]:
        """The legends in a picture of this size, and in 3D the view in the room that they leave."""
        from metaballs.rendering.legends.sheet import sheet_for  # It loads the text engine.

        if sides not in (kept := vars(self).get("_sheets", {})):
            legends, solid = self.legends, self.field.dim == 3
            if not solid:
                width, height = np.ptp(self.view, axis=0)
            elif len(sides) == 2 and not self._is_fitted:
                width, height = sides
            else:
                own = len(sides_of(self.size)) == 1
                width, height = (self.framing if own else self._framed((DEFAULT_SIZE,))).size
            whole = (sides[0], sides[-1]) if isinstance(self.bounds, str) else sides
            sheet = sheet_for(legends, whole, width / height, self.background)
            framing = self._framed(sheet.room) if solid else None
            if framing and not self._is_fitted:
                framing = Framing(framing.camera.reshaped(width / height, sheet.room), sheet.room)
            kept = {sides: (sheet, framing)}
            vars(self).update(_sheets=kept)
        return kept[sides]

    def _with_legends(self, time: float, depth: bool, out: Any, device: str) -> Picture:
        sheet, framing = self._sheet(sides_of(self.size) if out is None else size_of(out, None))
        if framing is None:
            return sheet.holding(self._flat(time, sheet.room, self.view, depth, None, device), out)
        return sheet.holding(self._traced(time, framing, depth, None, device), out)

    def render(
        self, time: float = 0.0, *, depth: bool = False, out: Any = None, device: str = "cpu"
    ) -> Picture:
        """One frame. With `out`, an array or a pygame Surface, it is drawn there, in that size."""
        if self.legend:
            return self._with_legends(time, depth, out, device)
        if self.field.dim == 2:
            bounds = self.bounds if isinstance(self.bounds, str) else self.view
            return self._flat(time, self.size if out is None else None, bounds, depth, out, device)
        framing = self.framing if out is None else self._framed(size_of(out, None))
        return self._traced(time, framing, depth, out, device)

    def _flat(
        self, time: float, size: Size | None, bounds: Bounds, depth: bool, out: Any, device: str
    ) -> Picture:
        return render(
            self.layers_at(time) if self.is_layered else self.at(time),
            size,
            bounds,
            style_for(self.style, 2),
            background=self.background,
            depth=depth,
            out=out,
            device=device,
        )

    def _traced(self, time: float, framing: Framing, depth: bool, out: Any, device: str) -> Picture:
        if self.turntable:
            framing = framing._replace(camera=framing.camera.orbited(360 * time / self.seconds))
        return render_prepared(
            self.prepared(time),
            framing,
            style_for(self.style, 3),
            self.background,
            depth=depth,
            device=device,
            out=out,
        )

    def frames(self, *, device: str = "cpu") -> Iterator[Picture]:
        """Every frame, each drawn when it is asked for."""
        return (self.render(time, device=device) for time in self.times)


def _is_function(subject: object) -> bool:
    return callable(subject) and not isinstance(subject, Field | type)


def _checked(motion: AnyMotion | str) -> AnyMotion:
    if isinstance(motion, type):
        raise TypeError(f"motion is the class {motion.__name__}; write {motion.__name__}()")
    if isinstance(motion, Recording | FieldFunction | None) or callable(motion):
        return motion
    return checks.named("motion", motion, MOTIONS, Motion)


def _unpacked(layers: Sequence[Layer], seconds: float) -> Iterator[tuple[Layer, Any]]:
    """Each as a still layer and a motion. A scene gives its layers, with its style and bounds."""
    for layer in layers:
        if layer.is_still:
            yield layer, None
        elif isinstance(scene := layer.subject, SceneBase):
            for track in scene.tracks:
                own = track.layer
                if scene.style or scene.bounds is not None:
                    box = own.box(scene.box)
                    bounds = box if np.isfinite(box).any() else None
                    own = own.replace(style=own.style or scene.style, bounds=bounds)
                yield within(layer, own), track.motion
        else:
            function = FieldFunction.of(layer.subject)
            yield layer.replace(subject=function.first(seconds)), function


def summary(layers: Sequence[Layer]) -> str:
    """Still layers, in a few words. A molecule, a scan or a mesh is one part, and no ball."""
    if len(layers) > 1:
        return counted(len(layers), "layer")
    field = layers[0].field
    if len(field) == 1 and skin_rows(field):
        return f"1 {field.kind or 'mesh'}"
    parts = int(field.is_part.sum())
    balls = [counted(len(field) - parts, "ball")] if len(field) > parts or not parts else []
    return " and ".join(balls + [counted(parts, "part")] * bool(parts))


def up_axis(scene: SceneBase) -> str:
    """For a mesh file: the camera's, if that is along an axis, and otherwise z."""
    names = {Camera(up=name).up: name for name in TO_Z_UP}
    return names.get((scene.camera or Camera()).up, "z")
