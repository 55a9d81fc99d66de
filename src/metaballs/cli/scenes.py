"""The scene in a command's input, and the options that change it and say how to write it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.options import BallOptions, BoundsText, parse_bounds, parse_size, say


def scene_in(path: Path, balls: BallOptions, *, flat: bool = True) -> "mb.Scene":
    """A scene file, or a still scene of a particle file. With `flat`, 3D particles lose their z."""
    from metaballs.scene.storage import SCENE_FORMATS

    if path.suffix.lower() in SCENE_FORMATS:
        scene = mb.Scene.load(path)
        field = scene.field
        if balls.falloff is not None:  # Each ball's own reach belongs to the old falloff.
            field = field.replace(reach=None)
        return scene.replace(field=balls.adjusted(field))
    particles = balls.read(path)
    if flat and not particles.positions[:, 2:].any():
        particles = replace(particles, positions=particles.positions[:, :2])
    # A molecule is recognised, and a radius chosen, while the points are still 3D.
    field = balls.field(particles)
    if flat and field.dim == 3:
        say("The points are 3D. Drawing them flat, as seen from above.")
        field = field.replace(centers=field.centers[:, :2] * (1, -1))
    return mb.Scene(field)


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
    quality: float | None = None
    """From 1 to 100, for an animated WebP or a video. Less gives a smaller file."""
    cell: float | None = None
    """The distance between the samples of an outline or a mesh."""
    unit: str | None = None
    """What a length of 1 is in an outline or a mesh: um, mm, cm, m or in."""
    lines: bool = False
    """Write an outline as lines to cut along, not filled. DXF always is."""

    def applied(self, scene: "mb.Scene") -> "mb.Scene":
        changes: dict[str, Any] = dict(
            style=self.style,
            background=self.background,
            size=parse_size(self.size),
            bounds=parse_bounds(self.bounds),
            seconds=self.seconds,
            fps=self.fps,
        )
        changes = {name: value for name, value in changes.items() if value is not None}
        if self.motion is not None:
            own = {"seconds": None} if scene.motion is None else {}
            changes = own | changes | {"motion": None if self.motion == "none" else self.motion}
        scene = scene.replace(**changes)
        return scene if self.seed is None else scene.reseeded(self.seed)

    def write(self, scene: "mb.Scene", output: Path) -> None:
        from metaballs.scene.exports import export

        made = export(
            self.applied(scene),
            output,
            time=self.time,
            matte=self.matte,
            quality=self.quality,
            cell=self.cell,
            unit=self.unit,
            filled=False if self.lines else None,
        )
        print(f"{output}: {made}")
