"""The options that change a scene, and say how to write it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.options import BoundsText, parse_bounds, parse_size


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@Parameter(name="*", group="Scene")
@dataclass(frozen=True)
class SceneOptions:
    style: str | None = None
    """solid, threshold, membrane, palette, glow or glossy."""
    background: str | None = None
    """A CSS name or hex, or 'transparent'."""
    size: str | None = None
    """The longer side in pixels, or WIDTHxHEIGHT."""
    bounds: BoundsText = None
    """What to show, as LOW:HIGH, such as '0,0:16,9', or 'pixels'."""
    motion: str | None = None
    """lava, bounce, orbit or none."""
    seed: int | None = None
    """Another one gives another motion of the same kind."""
    seconds: float | None = None
    """The length of the loop."""
    fps: float | None = None
    """Frames a second."""
    time: float | None = None
    """The moment, in seconds, of a picture, an outline or a mesh."""
    matte: str | None = None
    """The colour of the page that a transparent GIF will be shown on, for smooth edges."""
    cell: float | None = None
    """The distance between the samples of an outline or a mesh."""
    unit: str | None = None
    """What a length of 1 is in an outline or a mesh: um, mm, cm, m or in."""
    lines: bool = False
    """Write an outline as lines to cut along, not filled. DXF always is."""

    def applied(self, scene: "mb.Scene") -> "mb.Scene":
        changes = given(
            style=self.style,
            background=self.background,
            size=parse_size(self.size),
            bounds=parse_bounds(self.bounds),
            seconds=self.seconds,
            fps=self.fps,
        )
        if self.motion is not None:
            own = {"seconds": None} if scene.motion is None else {}
            changes = own | changes | {"motion": None if self.motion == "none" else self.motion}
        scene = scene.replace(**changes)
        return scene if self.seed is None else scene.reseeded(self.seed)

    def write(self, scene: "mb.Scene", output: Path) -> None:
        from metaballs.scene.exports import export

        options = dict(time=self.time, matte=self.matte, cell=self.cell, unit=self.unit)
        made = export(self.applied(scene), output, filled=False if self.lines else None, **options)
        print(f"{output}: {made}")
