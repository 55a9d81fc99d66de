"""`metaballs demo`."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli import melt
from metaballs.cli.cameras import CameraOptions
from metaballs.cli.options import refuse
from metaballs.cli.scenes import SceneOptions
from metaballs.io.naming import unused

_QUALITY = 90
_QUALITY_OF_PALETTES = 70
"""Every pixel changes in every frame, and there are no edges to spoil."""
"""For a WebP that the user did not ask for, which would otherwise be lossless and large."""


def _ending(scene: mb.Scene) -> str:
    if not scene.moves:
        return ".glb" if scene.field.dim == 3 else ".png"
    # A GIF is many times as large where every pixel changes, and its transparent edges are hard.
    clear = scene.background in (None, "transparent") and not isinstance(scene.style, mb.Threshold)
    busy = scene.field.dim == 3 or isinstance(scene.style, mb.Palette | mb.Glow)
    return ".webp" if clear or busy else ".gif"


def demo(
    name: str = "lava",
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    list: bool = False,
    options: SceneOptions | None = None,
    camera: CameraOptions | None = None,
) -> None:
    """Make a built-in scene. With no name, it is a lava lamp.

    Args:
        name: Which one.
        output: A picture, an animation, a live page, a shader, an outline or a mesh, or a .toml
            file to edit and give to `metaballs render`.
            Left out, it is NAME.gif, or NAME.webp for a palette effect, a
            glow, a 3D scene or a transparent background, or NAME.glb or NAME.png for a still scene.
        list: Name and describe them all.
    """
    from metaballs.io.output import drafting
    from metaballs.scene.demos import DEMOS, demo_file, summary

    summaries = {each: summary(each) for each in DEMOS} | {melt.DEMO: melt.DEMO_SUMMARY}
    options, camera = options or SceneOptions(), camera or CameraOptions()
    if list:
        for each, text in sorted(summaries.items()):
            print(f"{each:<{2 + max(map(len, summaries))}}{text}")
        return
    if name not in summaries:
        raise ValueError(f"unknown demo {name!r}; choose from {', '.join(sorted(summaries))}")
    if name == melt.DEMO:
        refuse("an image", **camera.given)
        return melt.melt_demo(output or unused(Path(f"{name}.gif")), options)
    scene = mb.demo(name)
    if output is None:
        ending = ".gif" if options.matte else _ending(camera.applied(options.applied(scene)))
        output = unused(Path(name).with_suffix(ending))
        if output.suffix == ".webp" and options.quality is None:
            palette = isinstance(options.applied(scene).style, mb.Palette)
            options = replace(options, quality=_QUALITY_OF_PALETTES if palette else _QUALITY)
    if output.suffix.lower() == ".toml" and options == SceneOptions() and not camera.given:
        with drafting(output) as draft:  # The file itself, for the sake of its comments.
            shutil.copyfile(demo_file(name), draft)
        print(f"{output}: the scene {name!r}, to edit")
    else:
        options.write(scene, output, camera)
