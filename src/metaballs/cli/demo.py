"""`metaballs demo`."""

import shutil
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli import melt
from metaballs.cli.scenes import SceneOptions


def demo(
    name: str = "lava",
    /,
    *,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    list: bool = False,
    options: SceneOptions | None = None,
) -> None:
    """Make a built-in scene. With no name, it is a lava lamp.

    Args:
        name: Which one.
        output: A picture, an animation, an outline or a mesh, or a .toml file to edit and give to
            `metaballs render`. Left out, it is NAME.gif, or NAME.glb for a 3D scene.
        list: Name and describe them all.
    """
    from metaballs.files.output import drafting
    from metaballs.scene.demos import DEMOS, demo_file, summary

    summaries = {each: summary(each) for each in DEMOS} | {melt.DEMO: melt.DEMO_SUMMARY}
    options = options or SceneOptions()
    if list:
        for each, text in sorted(summaries.items()):
            print(f"{each:<{2 + max(map(len, summaries))}}{text}")
        return
    if name not in summaries:
        raise ValueError(f"unknown demo {name!r}; choose from {', '.join(sorted(summaries))}")
    if name == melt.DEMO:
        return melt.melt_demo(output or _unused(Path(f"{name}.gif")), options)
    scene = mb.demo(name)
    output = output or _unused(Path(name).with_suffix(".gif" if scene.field.dim == 2 else ".glb"))
    if output.suffix.lower() == ".toml" and options == SceneOptions():
        with drafting(output) as draft:  # The file itself, for the sake of its comments.
            shutil.copyfile(demo_file(name), draft)
        print(f"{output}: the scene {name!r}, to edit")
    else:
        options.write(scene, output)


def _unused(path: Path) -> Path:
    """A name that the user did not choose must not replace a file of theirs."""
    stem, number = path.stem, 1
    while path.exists():
        number += 1
        path = path.with_stem(f"{stem}-{number}")
    return path
