"""A scene to whatever a file's ending names."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from metaballs.files.animations import ANIMATION_FORMATS
from metaballs.files.images import IMAGE_FORMATS
from metaballs.files.meshes import MESH_FORMATS
from metaballs.files.outlines import OUTLINE_FORMATS
from metaballs.files.output import PathLike, by_ending, require_folder
from metaballs.files.stills import is_numbered
from metaballs.picture.animation import Animation, animate
from metaballs.scene.scene import Scene
from metaballs.scene.storage import SCENE_FORMATS, save_scene
from metaballs.surface.mesher import mesh
from metaballs.surface.outliner import outline


def _animated(scene: Scene, path: PathLike | None, **options: Any) -> Animation:
    count = len(scene.times)
    return animate(scene.frames(), path, fps=scene.fps, count=count, **options)


def _animation(scene: Scene, path: PathLike, time: float | None, **options: Any) -> str:
    if time is not None:
        raise ValueError(
            f"{os.fspath(path)!r} is an animation of the whole scene; leave time out, or save a"
            " picture such as a .png"
        )
    _animated(scene, path, **options)
    count = len(scene.times)
    return f"{count} frame{'s' * (count > 1)}, {count / scene.fps:.3g} s"


def _picture(scene: Scene, path: PathLike, time: float | None) -> str:
    picture = scene.render(time or 0)
    picture.save(path)
    return "{}x{}".format(*picture.size)


def _outline(
    scene: Scene, path: PathLike, time: float | None, cell: float | None = None, **options: Any
) -> str:
    result = outline(scene.at(time or 0), cell, scene.box)
    count = len(result.parents)
    _require_surface(scene, count)
    result.save(path, **options)
    return f"{count:,} loop{'s' * (count > 1)}"


def _mesh(
    scene: Scene, path: PathLike, time: float | None, cell: float | None = None, **options: Any
) -> str:
    result = mesh(scene.at(time or 0), cell, scene.box)
    _require_surface(scene, len(result.faces))
    result.save(path, **options)
    return f"{len(result.faces):,} triangles"


def _require_surface(scene: Scene, found: int) -> None:
    if not found:
        within = "" if scene.bounds is None else " within the bounds"
        raise ValueError(
            f"there is no surface to write: no sample{within} is above the threshold of"
            f" {scene.field.threshold:g}"
        )


def _scene_file(scene: Scene, path: PathLike, time: float | None) -> str:
    if time is not None:
        scene = scene.replace(field=scene.at(time), motion=None)
    save_scene(scene, path)
    return f"a scene of {len(scene.field):,} balls"


EXPORTS: dict[str, Callable[..., str]] = {
    ending: write
    for formats, write in (
        (ANIMATION_FORMATS, _animation),
        (IMAGE_FORMATS, _picture),
        (OUTLINE_FORMATS, _outline),
        (MESH_FORMATS, _mesh),
        (SCENE_FORMATS, _scene_file),
    )
    for ending in formats
}


def export(scene: Scene, path: PathLike, time: float | None = None, **options: Any) -> str:
    """Write the file, and say in a few words what it holds."""
    write = by_ending(path, EXPORTS, "save a scene as")
    require_folder(path)
    moving_webp = Path(path).suffix.lower() == ".webp" and scene.motion is not None and time is None
    if write is _picture and (moving_webp or is_numbered(Path(path))):
        write = _animation
    if write is _mesh and scene.field.dim == 2:
        raise ValueError(f"a 2D scene has no mesh; save its outline: {', '.join(OUTLINE_FORMATS)}")
    if write not in (_mesh, _scene_file) and scene.field.dim == 3:
        raise ValueError(f"a 3D scene cannot be drawn; save its mesh: {', '.join(MESH_FORMATS)}")
    if options and write in (_picture, _scene_file):
        raise ValueError(f"{os.fspath(path)!r} has no use for {' or '.join(options)}; leave it out")
    return write(scene, path, time, **options)


def for_notebook(scene: Scene) -> dict[str, Any]:
    """The MIME bundle of what the scene would save as."""
    if scene.field.dim == 3:
        shown: Any = mesh(scene.field, bounds=scene.box)
    else:
        shown = scene.render() if scene.motion is None else _animated(scene, None)
    bundle = dict(shown._repr_mimebundle_()) if hasattr(shown, "_repr_mimebundle_") else {}
    for method, kind in (("_repr_png_", "image/png"), ("_repr_html_", "text/html")):
        if hasattr(shown, method):
            bundle[kind] = getattr(shown, method)()
    return bundle | {"text/plain": repr(scene)}
