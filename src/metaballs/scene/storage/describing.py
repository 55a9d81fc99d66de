"""A scene as the plain tables and lists of a scene file. No number is rounded."""

import dataclasses
import json
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.data.legends import Legend
from metaballs.field.csg_tree import COAT, TRIM, Grouping, count_of, is_history, negated
from metaballs.field.falloffs import FALLOFFS
from metaballs.field.field import Field
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.styles.catalog import STYLES
from metaballs.scene.base import SceneBase
from metaballs.scene.motion.base import Motion
from metaballs.scene.motion.field_function import FieldFunction
from metaballs.scene.motion.keyframes import Keyframes
from metaballs.scene.motion.trajectory import FIXED
from metaballs.scene.recordings import Recording
from metaballs.scene.storage.entries import NO_SDF
from metaballs.scene.storage.schema import MOTION_KINDS, NONE, VERSION, kinds_of
from metaballs.scene.storage.sdfs import stored

_MOST_LINES = 500
"""More balls than this are stored as one cloud, which is far quicker to read."""
_JOINS = {"|": "union", "&": "intersection", COAT: "coat", TRIM: "trim"}


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if not isinstance(value, str | int | float):
        raise ValueError(f"a scene file holds numbers, text and lists of them, not {value!r}")
    return value


def _color(color: Array) -> Any:
    """Hex where that loses nothing."""
    color = color[:3] if color[-1] == 1 else color
    levels = np.rint(color * 255).astype(np.uint8)
    if np.array_equal(levels / np.float32(255), color):
        return "#" + levels.tobytes().hex()
    return [float(str(channel)) for channel in color]


def _choice(what: str, choice: Any, kinds: Mapping[str, Any]) -> Any:
    """Its name and all its settings, so that a file keeps its look if a default changes."""
    if type(choice) not in kinds.values():
        raise ValueError(f"a scene file cannot hold the {what} {choice!r}, which is not built in")
    settings = {}
    for setting in dataclasses.fields(choice):
        value = getattr(choice, setting.name)
        if setting.init and not (value is None and setting.default is None):
            settings[setting.name] = NONE if value is None else _plain(value)
    return {"name": choice.name, **settings} if settings else choice.name


def _legend(legend: Legend) -> dict[str, Any]:
    return {
        name: value if isinstance(value, dict) else _plain(value)
        for name, value in vars(legend).items()
        if value is not None
    }


def _motion(scene: SceneBase) -> Any:
    motion = scene.motion
    if not isinstance(motion, Motion) or type(motion) not in MOTION_KINDS.values():
        # Code cannot be stored, but where it puts the balls in every frame can.
        times = [*scene.times, scene.seconds]
        fields = scene.sampled(times)
        whole = isinstance(motion, FieldFunction)
        try:
            motion = Keyframes(
                fields if whole else [f.centers for f in fields], times, "linear", False
            )
        except ValueError as error:
            raise ValueError(f"a scene file holds keyframes, and {error}") from None
    return _choice("motion", motion, MOTION_KINDS)


def _sdfs(field: Field) -> tuple[list[dict[str, Any]], list[int]]:
    """The different shapes of its parts, and each ball's number among them."""
    if field.sdfs is None:
        return [], []
    texts = {sdf: json.dumps(stored(sdf)) for sdf in dict.fromkeys(field.sdfs) if sdf}
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts.values()))}
    return [*map(json.loads, numbers)], [numbers[texts[s]] if s else NO_SDF for s in field.sdfs]


def _ball(field: Field, sdfs: list[int], row: int, sign: int) -> dict[str, Any]:
    ball = {"center": field.centers[row].tolist(), "radius": field.radii[row].item()}
    if sign * field.strengths[row] != 1:
        ball["strength"] = sign * field.strengths[row].item()
    if field.colors is not None:
        ball["color"] = _color(field.colors[row])
    if field.reach is not None:
        ball["reach"] = field.reach[row].item()
    if field.extents is not None and field.extents[row].any():
        ball["extents"] = field.extents[row].tolist()
    if field.axes is not None and (field.axes[row] != np.eye(field.dim)).any():
        ball["axes"] = field.axes[row].tolist()
    if field.tapers is not None and field.tapers[row] != 1:
        ball["taper"] = field.tapers[row].item()
    if sdfs and sdfs[row] != NO_SDF:
        ball["sdf"] = sdfs[row]
    attributes = {name: values[row].tolist() for name, values in field.attributes.items()}
    # Where no ball is fixed it stays an attribute, or it would be gone when the file is read.
    has_own_key = isinstance(attributes.get(FIXED), bool) and field.attributes[FIXED].any()
    if has_own_key and attributes.pop(FIXED):
        ball[FIXED] = True
    return ball | ({"attributes": attributes} if attributes else {})


def _entries(
    field: Field, sdfs: list[int], grouping: Grouping, first: int, sign: int
) -> list[dict[str, Any]]:
    """Those whose sum is the balls from `first` on. `sign` is -1 within an entry that carves."""
    if isinstance(grouping, int):
        return [_ball(field, sdfs, row, sign) for row in range(first, first + grouping)]
    if grouping[0] == "&" and sign * field.strengths[first] < 0:
        [union] = _entries(field, sdfs, negated(grouping), first, -sign)
        return [{"shape": "union", "carve": True} | union]
    firsts = accumulate(map(count_of, grouping[1:]), initial=first)
    parts = [_entries(field, sdfs, *part, sign) for part in zip(grouping[1:], firsts, strict=False)]
    if grouping[0] == "+":
        return [entry for part in parts for entry in part]
    balls = [part[0] if len(part) == 1 else {"shape": "sum", "balls": part} for part in parts]
    return [{"shape": _JOINS[grouping[0]], "balls": balls}]


def _needs_cloud(grouping: Grouping) -> bool:
    """Entries would nest too deep for a history, and pass over a union's part with no balls."""
    if isinstance(grouping, int):
        return grouping == 0
    return is_history(grouping) or any(map(_needs_cloud, grouping[1:]))


def _balls(field: Field, sdfs: list[int]) -> list[dict[str, Any]]:
    many = len(field) > _MOST_LINES or field.is_particle is not None
    if many or (field.grouping and _needs_cloud(field.grouping)):
        return [_cloud(field) | ({"sdfs": sdfs} if sdfs else {})]
    return _entries(field, sdfs, field.grouping or len(field), 0, 1)


def _column(values: Array) -> Any:
    """One number for all where they are all alike."""
    alike = values.ndim == 1 and len(values) and (values == values[0]).all()
    return values[0].item() if alike else values.tolist()


def _cloud(field: Field) -> dict[str, Any]:
    cloud: dict[str, Any] = {"shape": "cloud"}
    shapes = "extents", "axes", "tapers"
    for name in ("centers", "radii", "strengths", "reach", *shapes, "is_particle"):
        if (values := getattr(field, name)) is not None:
            cloud[name] = _column(values)
    if field.grouping:
        cloud["grouping"] = _plain(field.grouping)
    if field.colors is not None:
        cloud["colors"] = [_color(color) for color in field.colors]
    if field.attributes:
        cloud["attributes"] = {name: values.tolist() for name, values in field.attributes.items()}
    return cloud


def described(scene: SceneBase) -> dict[str, Any]:
    document: dict[str, Any] = {"version": VERSION, "size": _plain(scene.size)}
    if isinstance(scene.bounds, str):
        document["bounds"] = scene.bounds
    elif scene.bounds is not None:
        document["bounds"] = scene.box.tolist()
    if scene.style is not None:
        document["style"] = _choice("style", scene.style, kinds_of(STYLES))
    if scene.background is not None:
        document["background"] = _plain(scene.background)
    if scene.camera is not None:
        settings = dataclasses.asdict(scene.camera)
        document["camera"] = {k: _plain(v) for k, v in settings.items() if v is not None}
        if scene.camera.zoom == 1:
            del document["camera"]["zoom"]
    if scene.turntable:
        document["turntable"] = True
    if legends := scene.legends:  # Keyframes that change colours would lose the fields' own.
        own = scene.legend is True and not scene.changes
        document["legend"] = own or [*map(_legend, legends)]
    document |= {"seconds": scene.seconds, "fps": scene.fps}
    if scene.is_layered:
        return document | {"layers": [_layer(layer) for layer in scene.layers]}
    return document | _contents(scene)


def _layer(layer: Layer) -> dict[str, Any]:
    table: dict[str, Any] = {"opacity": layer.opacity}
    scene = SceneBase(layer.field) if layer.is_still else layer.subject
    if layer.style is not None:
        table["style"] = _choice("style", layer.style, kinds_of(STYLES))
    if layer.bounds is not None:
        table["bounds"] = checks.box(layer.bounds, scene.field.dim).tolist()
    return table | _contents(scene)


def _contents(scene: SceneBase) -> dict[str, Any]:
    """The field and the motion of a scene that has one layer."""
    field = scene.field
    document: dict[str, Any] = {}
    if isinstance(scene.motion, FieldFunction):  # It moves any ball, and so must its keyframes.
        if scene.motion.gives_layers:
            raise ValueError("a scene file cannot hold a function that gives layers; give one time")
        field = field.replace(attributes={n: a for n, a in field.attributes.items() if n != FIXED})
    if isinstance(scene.motion, Recording):
        raise ValueError("a scene file cannot hold a sequence of particle files; give one time")
    if (
        isinstance(scene.motion, Motion)
        or (scene.motion and len(field))
        or isinstance(scene.motion, FieldFunction)
    ):
        document["motion"] = _motion(scene)
    document["threshold"] = field.threshold
    document["falloff"] = _choice("falloff", field.falloff, kinds_of(FALLOFFS))
    if field.kind:
        document["kind"] = field.kind
    if field.legend:
        document["color_scale"] = _legend(field.legend)
    if not len(field):
        document["dim"] = field.dim
    sdfs, numbers = _sdfs(field)
    document["balls"] = _balls(field, numbers)
    return document | ({"sdfs": sdfs} if sdfs else {})
