"""A scene to whatever a file's ending names."""

import math
import os
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from metaballs.io.animations.formats import ANIMATION_FORMATS
from metaballs.io.animations.stills import drafting_each
from metaballs.io.depths import depth_format, save_depth
from metaballs.io.images import IMAGE_FORMATS
from metaballs.io.meshes.formats import MESH_FORMATS
from metaballs.io.meshes.usd import USD_FORMATS
from metaballs.io.naming import is_numbered, numbered
from metaballs.io.outlines.formats import OUTLINE_FORMATS
from metaballs.io.output import PathLike, by_ending, require_folder
from metaballs.meshing.cleanup_steps import CleanUp
from metaballs.messages import counted
from metaballs.progress import listening, report
from metaballs.scene.base import SceneBase, up_axis
from metaballs.scene.print_steps import PrintSteps
from metaballs.scene.recordings import Recording
from metaballs.scene.storage.formats import SCENE_FORMATS, save_scene

if TYPE_CHECKING:
    from metaballs.scene.animate import Animation

_BARELY = 1e-3
"""The share of a picture below which it looks blank."""
_TOO_LARGE_TO_POST = 15e6
"""In bytes."""


def _animated(
    scene: SceneBase, path: Path | None, device: str = "cpu", **options: Any
) -> Animation:
    from metaballs.scene.animate import animate

    frames = scene.frames(device=device)
    return animate(frames, path, scene.fps, count=len(scene.times), **options)


def _animation(scene: SceneBase, path: Path, **options: Any) -> str:
    animation = _animated(scene, path, **options)
    length = f"{animation.seconds:.3g} s" if scene.moves else "as the scene has no motion"
    made = f"{counted(animation.count, 'frame')}, {length}"
    if path.suffix.lower() == ".gif" and (size := path.stat().st_size) > _TOO_LARGE_TO_POST:
        return f"{made}; it is {size / 1e6:.0f} MB, and an .mp4 would be far smaller"
    return made


def _moving_mesh(scene: SceneBase, path: Path, **options: Any) -> str:
    from metaballs.scene.sequence import mesh_sequence

    if failed := mesh_sequence(scene, path, say=lambda _: None, **options).failed:
        number, problem = min(failed.items())
        raise ValueError(f"frame {number} could not be made: {problem}")
    return counted(len(scene.times), "frame")


def _picture(
    scene: SceneBase,
    path: Path,
    time: float = 0,
    depth: PathLike | None = None,
    device: str = "cpu",
    dpi: float | None = None,
) -> str:
    if depth is not None:
        depth_format(depth)
        require_folder(depth)
        if Path(depth).resolve() == path.resolve():
            raise ValueError(f"the picture and its depths are both {str(path)!r}; name another")
    picture = scene.render(time, depth=depth is not None or scene.field.dim == 3, device=device)
    picture.save(path, dpi)
    if depth is not None and picture.depth is not None:
        save_depth(picture.depth, depth)
    size = "{}x{}".format(*picture.size)
    if picture.depth is not None and (picture.depth < math.inf).mean() < _BARELY:
        return f"{size}, all but empty; balls under a pixel wide need a larger size or radius"
    return size


def _when(scene: SceneBase, time: float) -> str:
    return f" at {time:g} s" if scene.motion else ""


def _mesh(
    scene: SceneBase, path: Path, time: float = 0, up: str | None = None, **options: Any
) -> str:
    from metaballs.scene.mesh_export import export_mesh

    up, when = up or up_axis(scene), _when(scene, time)
    return export_mesh(scene.at(time), path, scene.box, up, when, **options)


def _outline(
    scene: SceneBase,
    path: Path,
    time: float = 0,
    cell: float | None = None,
    tolerance: float | None = None,
    **options: Any,
) -> str:
    from metaballs.meshing.outlines.outline import outline
    from metaballs.scene.mesh_export import no_surface

    result = outline(field := scene.at(time), cell, scene.box, tolerance=tolerance)
    if not result.loops:
        raise no_surface(field, scene.box, result.cell, _when(scene, time))
    result.save(path, **options)
    return counted(len(result.parents), "loop")


def _contours(
    scene: SceneBase,
    path: Path,
    time: float = 0,
    *,
    levels: Any,
    cell: float | None = None,
    tolerance: float | None = None,
    **options: Any,
) -> str:
    from metaballs.meshing.outlines.outline import outline

    result = outline(scene.at(time), cell, scene.box, tolerance=tolerance, levels=levels)
    if not (drawn := [len(lines) for lines in result.lines if lines]):
        listed = ", ".join(f"{level:g}" for level in result.levels)
        raise ValueError(f"the field crosses none of the levels {listed}; give others")
    result.save(path, **options)
    return f"{counted(sum(drawn), 'line')} at {counted(len(drawn), 'level')}"


def _scene_file(scene: SceneBase, path: Path, time: float | None = None) -> str:
    if time is not None:
        scene = scene.replace(field=scene.layers_at(time), motion=None)
    save_scene(scene, path)
    return f"a scene of {scene.contents()}"


def _web(scene: SceneBase, path: Path) -> str:
    from metaballs.scene.web_export import export_web

    return export_web(scene, path)


class _Export(NamedTuple):
    write: Callable[..., str]
    what: str
    dims: tuple[int, ...]
    options: tuple[str, ...]

    @property
    def holds_layers(self) -> bool:
        return self.write in (_animation, _picture, _scene_file)


_ANIMATION = _Export(_animation, "an animation", (2, 3), ("matte", "quality", "device"))
_PICTURE = _Export(_picture, "a picture", (2, 3), ("time", "depth", "device", "dpi"))
_OUTLINE = _Export(
    _outline, "an outline", (2,), ("time", "cell", "tolerance", "unit", "up", "filled")
)
_CONTOURS = _Export(
    _contours,
    "a set of contours",
    (2,),
    ("time", "levels", "cell", "tolerance", "unit", "up", "stroke"),
)
_MESHING = "cell", "tolerance", "unit", "up", *(step.name for step in fields(CleanUp))
_PRINTING = [step.name for step in fields(PrintSteps)]
_MESH = _Export(_mesh, "a mesh", (3,), ("time", *_MESHING, *_PRINTING))
_MOVING_MESH = _Export(_moving_mesh, "a moving mesh", (3,), _MESHING)
EXPORTS = {
    **dict.fromkeys(ANIMATION_FORMATS, _ANIMATION),
    **dict.fromkeys(IMAGE_FORMATS, _PICTURE),
    **dict.fromkeys(OUTLINE_FORMATS, _OUTLINE),
    **dict.fromkeys(MESH_FORMATS, _MESH),
    ".html": _Export(_web, "a live page", (2, 3), ()),
    ".glsl": _Export(_web, "a shader", (2, 3), ()),
    **dict.fromkeys(SCENE_FORMATS, _Export(_scene_file, "a scene file", (2, 3), ("time",))),
}
_IF_MOVING = {".webp": _ANIMATION, **dict.fromkeys(USD_FORMATS, _MOVING_MESH)}
"""The formats that hold either one moment or all."""


def _export_for(scene: SceneBase, path: Path, options: dict[str, Any]) -> _Export:
    """What this path asks of this scene, or an error if they or the options do not suit."""
    kind = by_ending(path, EXPORTS, "save a scene as")
    if kind is _OUTLINE and "levels" in options:
        kind = _CONTOURS
    if is_numbered(path):
        if kind.write is _web:
            raise ValueError(f"{kind.what} holds every frame; take the braces out of {path.name!r}")
        if "time" in options:
            raise ValueError(f"{path.name!r} names a file for every frame; leave time out")
        kind = {_PICTURE: _ANIMATION, _MESH: _MOVING_MESH}.get(kind, kind)
    elif "time" not in options and (scene.moves if kind is _PICTURE else scene.changes):
        kind = _IF_MOVING.get(path.suffix.lower(), kind)
    dim, name = scene.field.dim, os.fspath(path)
    if dim not in kind.dims:
        endings = ", ".join(ending for ending, other in EXPORTS.items() if dim in other.dims)
        raise ValueError(f"{name!r} is {kind.what}, but the scene is {dim}D; use one of {endings}")
    if not kind.holds_layers:
        if scene.legend:
            raise ValueError(
                f"{name!r} is {kind.what}, which cannot hold a legend; save a picture or an"
                " animation, or leave the legend out (--no-legend)"
            )
        scene.require_one_field(f"{name!r} is {kind.what}, which")
    if unused := [option for option in options if option not in kind.options]:
        raise ValueError(f"{name!r} is {kind.what}, which has no use for {unused[0]}; leave it out")
    return kind


def export(scene: SceneBase, path: PathLike, **options: Any) -> str:
    """Write the file, and say in a few words what it holds. An option of None is left out."""
    path, options = Path(path), {k: v for k, v in options.items() if v is not None}
    if options.get("device") == "cpu":  # Which is where every kind of file is made by default.
        del options["device"]
    kind = _export_for(scene, path, options)
    require_folder(path)
    if kind is _MOVING_MESH or not is_numbered(path):
        return kind.write(scene, path, **options)
    with drafting_each(path, _numbers(scene)) as drafts:
        if kind is _ANIMATION:
            return kind.write(scene, drafts, **options)
        for place, time in enumerate(times := scene.times):
            report("Writing", place, len(times))
            with listening(None):
                kind.write(scene, numbered(drafts, place), time, **options)
    return counted(len(times), "file")


def _numbers(scene: SceneBase) -> tuple[str, ...] | None:
    """Frames that come one for one from particle files keep their numbers."""
    motion = scene.motion
    return (
        motion.digits if isinstance(motion, Recording) and len(motion) == len(scene.times) else None
    )


def for_notebook(scene: SceneBase) -> dict[str, Any]:
    """A MIME bundle of the scene's animation or picture."""
    # It is stored in the notebook, where a lossless loop would take five times the room.
    shown = _animated(scene, None, quality=90) if scene.moves else scene.render()
    bundle = {"text/plain": repr(scene)}
    for method, kind in (("_repr_png_", "image/png"), ("_repr_html_", "text/html")):
        if hasattr(shown, method):
            bundle[kind] = getattr(shown, method)()
    return bundle
