"""The keys of a scene file, and the scene that they make. Every error names its key.

A file that one release wrote must open in all later ones. So the format only grows, by new keys,
new shapes and new names, and a change of meaning needs a new `VERSION` and a migration.
"""

import dataclasses
import difflib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any, Literal, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from metaballs import checks
from metaballs.colors import rgba
from metaballs.data.legends import Legend
from metaballs.field.falloffs import FALLOFFS
from metaballs.field.field import Field
from metaballs.field.sdf import SignedDistance
from metaballs.rendering.camera import Camera
from metaballs.rendering.layered.layer import Layer
from metaballs.rendering.styles.catalog import STYLES
from metaballs.rendering.viewport import DEFAULT_SIZE
from metaballs.scene.base import SceneBase
from metaballs.scene.motion.keyframes import Keyframes
from metaballs.scene.motion.kinds import MOTIONS
from metaballs.scene.storage.entries import SHAPES, Entry, Leaf, Shared, Sum, Table, Whole
from metaballs.scene.storage.sdfs import StoredArray, StoredSdf

VERSION = 1
NONE = "none"
"""Stands for a setting of `None`, which TOML cannot write."""

_SETTING = "setting"


def kinds_of(choices: Mapping[str, Any]) -> dict[str, type]:
    return {name: type(choice) for name, choice in choices.items()}


MOTION_KINDS = kinds_of(MOTIONS) | {Keyframes.name: Keyframes}


class Contents(Table):
    """A field, its motion and its look: those of a whole scene, or of one layer."""

    balls: list[dict[str, Any]] | None = None
    sdfs: list[dict[str, Any]] | None = None
    dim: Literal[2, 3] | None = None
    falloff: str | dict[str, Any] = "smooth"
    threshold: float = 1.0
    kind: str | None = None
    color_scale: dict[str, Any] | None = None
    motion: str | dict[str, Any] | None = None
    style: str | dict[str, Any] | None = None
    bounds: Any = None


class LayerTable(Contents):
    opacity: float = 1.0
    mesh: str | None = None
    color: Any = None
    """In place of the balls' own, or the mesh's."""


class Document(Contents):
    version: Whole = VERSION
    layers: list[dict[str, Any]] | None = None
    seconds: float | None = None
    fps: float = 30.0
    background: Any = None
    size: Whole | list[Whole] = DEFAULT_SIZE
    camera: dict[str, Any] | None = None
    turntable: bool = False
    legend: bool | dict[str, Any] | list[dict[str, Any]] = False


class LegendTable(Table):
    title: str
    colormap: Any
    range: list[float] | None = None
    center: float | None = None
    font: str | None = None


class CameraTable(Table):
    position: list[float] | None = None
    target: list[float] | None = None
    up: str | list[float] | None = None
    fov: float | None = None
    orthographic: bool | None = None
    azimuth: float | None = None
    elevation: float | None = None
    zoom: float | None = None


def _complaint(key: str, error: ValidationError) -> str:
    """The first of pydantic's errors, as in "balls[2].center[0] is 'x': should be a number"."""
    # A place starts with a key only in a table. Other words in it name the members of a union.
    keyed = error.title != _SETTING
    errors = error.errors()
    about_first = (e for e in errors if e["loc"][:keyed] == errors[0]["loc"][:keyed])
    # Of a union's members, the one that got furthest is the one that was meant.
    found = max(about_first, key=lambda e: len(e["loc"]))
    where = ".".join(str(name) for name in (key, *found["loc"][:keyed]) if name)
    where += "".join(f"[{step}]" for step in found["loc"] if isinstance(step, int))
    if found["type"] == "missing":
        return f"{where} is missing"
    wanted = found["msg"].removeprefix("Input ").replace(" after validation", "")
    return f"{where} is {checks.quoted(found['input'])}: {wanted[0].lower()}{wanted[1:]}"


@contextmanager
def _under(key: str) -> Iterator[None]:
    """Put this key before the message of an error."""
    try:
        yield
    except ValidationError as error:
        raise ValueError(_complaint(key, error)) from None
    except (ValueError, TypeError) as error:
        raise ValueError(f"{key}: {error}" if key else str(error)) from None


def _require_known(keys: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            near = difflib.get_close_matches(key.lower(), known, 1, 0.7)
            advice = f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(known)}"
            if key in Document.model_fields and "version" not in known:
                # In TOML, every line after a header belongs to that table.
                advice = "it is a key of the whole scene, so move it above the first [table]"
            raise ValueError(f"unknown key {key!r}; {advice}")


def _validated[Model: Table](kind: type[Model], table: dict[str, Any]) -> Model:
    _require_known(table, kind.model_fields)
    return kind.model_validate(table)


def _is_required(setting: dataclasses.Field[Any]) -> bool:
    return setting.default is dataclasses.MISSING and setting.default_factory is dataclasses.MISSING


def _choice(key: str, given: str | dict[str, Any] | None, kinds: Mapping[str, type]) -> Any:
    """A style, falloff or motion, from its name or from a table of its name and settings."""
    if given is None or (given == NONE and key != "falloff"):
        return None
    settings = {"name": given} if isinstance(given, str) else dict(given)
    with _under(key):
        if "name" not in settings:
            raise ValueError(f"name is missing; choose from {', '.join(kinds)}")
        kind = checks.named("name", settings.pop("name"), kinds, type)
        known = {setting.name: setting for setting in dataclasses.fields(kind) if setting.init}
        _require_known(settings, ["name", *known])
    config = ConfigDict(arbitrary_types_allowed=True, title=_SETTING)
    for name, hint in get_type_hints(kind).items():
        if name in settings:
            value = None if settings[name] == NONE else settings[name]
            with _under(f"{key}.{name}"):
                settings[name] = TypeAdapter(hint, config=config).validate_python(value)
        elif name in known and _is_required(known[name]):
            raise ValueError(f"{key}.{name} is missing")
    with _under(key):
        return kind(**settings)


def _camera(table: dict[str, Any] | None) -> Camera | None:
    if table is None:
        return None
    with _under("camera"):
        return Camera(**_validated(CameraTable, table).model_dump(exclude_none=True))


def _legend(key: str, table: dict[str, Any], folder: Path) -> Legend:
    with _under(key):
        legend = Legend(**_validated(LegendTable, table).model_dump())
    return legend.replace(font=folder / legend.font) if legend.font else legend


def _legends(given: Any, folder: Path) -> bool | list[Legend]:
    if isinstance(given, list):
        return [_legend(f"legend[{index}]", table, folder) for index, table in enumerate(given)]
    return given if isinstance(given, bool) else [_legend("legend", given, folder)]


def _group(
    key: str, tables: list[dict[str, Any]], kind: type[Sum], shared: Shared, dim: int | None
) -> Field:
    """The entries under this key, as one field."""
    fields: list[Field] = []
    for index, table in enumerate(tables):
        with _under(place := f"{key}[{index}]"):
            shape = checks.named("shape", table.get("shape", "ball"), SHAPES, type)
            entry: Entry = _validated(shape, table)
            if isinstance(entry, Leaf):
                field = entry.field(shared)
        if isinstance(entry, Sum):
            field = _group(f"{place}.balls", entry.balls, type(entry), shared, dim)
        if len(field):
            dim = dim or field.dim
            with _under(place):
                if field.dim != dim:
                    raise ValueError(f"it has {field.dim} coordinates, but the scene is {dim}D")
                fields.append(entry.finished(field))
    with _under(key):
        if fields:
            return reduce(kind.join, fields)
        return Field(checks.points("", [], dim or 2), **shared.options)


def _sdf(key: str, table: dict[str, Any]) -> SignedDistance:
    arrays = {}
    for name in ("vertices", "faces", "normals", "colors"):
        if isinstance(table.get(name), dict):
            with _under(f"{key}.{name}"):
                arrays[name] = _validated(StoredArray, table[name])
    with _under(key):
        return _validated(StoredSdf, table | arrays).sdf()


def _field(document: Contents, folder: Path) -> Field:
    if document.balls is None:
        raise ValueError("balls is missing")
    sdfs = [_sdf(f"sdfs[{index}]", table) for index, table in enumerate(document.sdfs or [])]
    options: dict[str, Any] = {
        "falloff": _choice("falloff", document.falloff, kinds_of(FALLOFFS)),
        "threshold": checks.positive("threshold", document.threshold),
    }
    field = _group("balls", document.balls, Sum, Shared(options, sdfs, folder), document.dim)
    if document.color_scale is not None:
        field = field.replace(legend=_legend("color_scale", document.color_scale, folder))
    return field.replace(kind=document.kind) if document.kind else field


def _refuse_beside(key: str, table: Contents, advice: str, *allowed: str) -> None:
    """The keys of a field would do nothing beside this one."""
    own = Contents.model_fields.keys() - {"style", "bounds", *allowed}
    if stray := sorted(own & table.model_fields_set):
        raise ValueError(f"{stray[0]} does not go with {key}; {advice}")


def _mesh(path: Path) -> Field:
    from metaballs.meshing.mesh import Mesh

    try:
        return Layer(Mesh.load(path)).field
    except OSError as error:
        raise ValueError(f"cannot open {error.filename!r}: {error.strerror}") from None


def _layer(given: dict[str, Any], seconds: float | None, folder: Path) -> Layer:
    table = _validated(LayerTable, given)
    if table.mesh is not None:
        _refuse_beside("mesh", table, "leave it out", "motion")
    field = _field(table, folder) if table.mesh is None else _mesh(folder / table.mesh)
    field = field if table.color is None else field.replace(colors=table.color)
    motion = _choice("motion", table.motion, MOTION_KINDS)
    with _under("motion"):
        subject = field if motion is None else SceneBase(field, motion, seconds=seconds)
    style = _choice("style", table.style, kinds_of(STYLES))
    return Layer(subject, style, table.opacity, bounds=table.bounds)


def _layers(document: Document, folder: Path) -> list[Layer]:
    _refuse_beside("layers", document, "move it into a layer")
    layers = []
    for index, table in enumerate(document.layers or []):
        with _under(f"layers[{index}]"):
            layers.append(_layer(table, document.seconds, folder))
    return layers


def scene_from[AnyScene: SceneBase](table: Any, kind: type[AnyScene], folder: Path) -> AnyScene:
    """The paths that it has start from `folder`."""
    if not isinstance(table, dict):
        raise ValueError(f"a scene is a table with the key 'balls', not {checks.quoted(table)}")
    # This comes first, as a later version may have keys that are unknown here.
    if (version := table.get("version", VERSION)) != VERSION:
        later = isinstance(version, int) and version > VERSION
        raise ValueError(
            f"version is {version!r}, and this release reads version {VERSION}"
            + ("; upgrade metaballs" if later else "")
        )
    with _under(""):
        document = _validated(Document, table)
    if document.background is not None:
        with _under("background"):
            rgba(document.background)
    scene = kind(
        _field(document, folder) if document.layers is None else _layers(document, folder),
        seconds=document.seconds,
        fps=document.fps,
        style=_choice("style", document.style, kinds_of(STYLES)),
        background=document.background,
        size=document.size,  # type: ignore[arg-type]
        bounds=document.bounds,
        camera=_camera(document.camera),
        turntable=document.turntable,
        legend=_legends(document.legend, folder),
    )
    if document.layers is not None:
        return scene
    motion = _choice("motion", document.motion, MOTION_KINDS)
    with _under("motion"):
        return scene.replace(motion=motion, seconds=document.seconds)
