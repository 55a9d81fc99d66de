"""The scene in a command's input, and the options that change it and say how to write it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import metaballs as mb
from metaballs.cli.cameras import CameraOptions
from metaballs.cli.melt import is_image
from metaballs.cli.options import BallOptions, BoundsText, parse_bounds, parse_size, refuse
from metaballs.cli.solids import ending, is_solid, own_up, points_hint, triangles_in
from metaballs.io.patterns import is_pattern
from metaballs.messages import say

_DRAWINGS = ".svg", ".svgz"


def is_shape(path: Path, balls: BallOptions | None = None) -> bool:
    """Whether it is a mesh or a drawing. An image is for melting."""
    return ending(path) in _DRAWINGS or is_solid(path, balls)


def is_particles(path: Path) -> bool:
    """Whether it is not a scene file, a demo or a shape."""
    from metaballs.scene.storage.formats import SCENE_FORMATS

    return not (_is_demo(path) or path.suffix.lower() in SCENE_FORMATS or is_shape(path))


def _shape(path: Path, balls: BallOptions, as_written: bool) -> mb.Field:
    """`as_written` leaves the file's axes as they are."""
    if ending(path) in _DRAWINGS:
        return balls.adjusted(mb.part(path))
    return balls.adjusted(mb.part(triangles_in(path, own_up(path) if as_written else "z")))


def _is_demo(path: Path) -> bool:
    return not (path.suffix or path.exists() or is_pattern(path))


def scene_in(
    path: Path,
    balls: BallOptions,
    dim: int | None = None,
    film: bool = False,
    *,
    layered: bool = False,
    beside_others: bool = False,
    focus: str | None = None,
    camera: mb.Camera | None = None,
    **frames: Any,
) -> mb.Scene:
    """A scene file or a demo, a still scene of a shape or of particles, or a film of those.

    Particles have `dim` coordinates, if that is more than they need. With `film`, one file that
    holds many frames is a film too. `frames` is for a film. With `layered`, a molecule's ligands
    may be a layer, and a mesh keeps its colours. `beside_others`, a mesh keeps its file's
    coordinates, so that they line up.
    """
    from metaballs.batch.file_frames import frame_count
    from metaballs.scene.demos import demo_file
    from metaballs.scene.figures import Figure
    from metaballs.scene.recordings import dim_of, particle_field
    from metaballs.scene.storage.formats import SCENE_FORMATS

    if _is_demo(path):
        path = demo_file(str(path))
    stored = path.suffix.lower() in SCENE_FORMATS
    if not stored and is_image(path):
        raise ValueError(f"{str(path)!r} is an image; give it to metaballs melt")
    if (shape := is_shape(path, balls)) and is_pattern(path):
        raise ValueError(
            f"only particle files make a film; name one file in place of {str(path)!r}"
            f"{points_hint(path)}"
        )
    limits = [name for name in ("first", "last") if frames.get(name) is not None]
    film = bool(limits) or (film and balls.frame is None)
    if is_pattern(path) or (film and not (stored or shape) and frame_count(path, balls) > 1):
        scene = mb.Scene.from_files(path, focus=focus, camera=camera, **frames, **asdict(balls))
        for note in balls.chosen_in(scene.motion.recipe):  # type: ignore[union-attr, arg-type]
            say(note)
        return scene
    if limits:
        raise ValueError(f"--{limits[0]} is for a sequence; put {{}} in the input, or leave it out")
    if stored:
        scene = mb.Scene.load(path)
        if scene.is_layered and balls.given:
            refuse("a scene file with layers", **balls.given)
        field, motion = balls.adjusted(scene.field), scene.motion
        if isinstance(motion, mb.Keyframes):  # An option holds all through the scene.
            given = {"radii": balls.radius, "colors": balls.color}
            dropped: dict[str, Any] = {part: None for part in given if given[part] is not None}
            motion = replace(motion, **dropped)
        if balls.color is not None and scene.legend:
            say("The scene's legend is left out, as --color replaces its colours.")
            scene = scene.replace(legend=False)
        return scene.replace(field=field, motion=motion)
    if shape:
        return mb.Scene(_shape(path, balls, beside_others))
    particles = balls.read(path)
    if (layered or focus is not None) and (figure := Figure.of(particles, balls, focus, camera)):
        return mb.Scene(figure.layers(particles), **figure.settings)
    return mb.Scene(particle_field(particles, balls, dim or dim_of(particles, balls)))


def _parse_levels(text: str | None) -> int | list[float] | None:
    if text is None:
        return None
    try:
        return int(text) if text.isdecimal() else [float(word) for word in text.split(",")]
    except ValueError:
        raise ValueError(
            f"--levels is a count, or values such as 0.5,1,1.5, not {text!r}"
        ) from None


@Parameter(name="*", group="Scene")
@dataclass(frozen=True)
class SceneOptions:
    style: str | None = None
    """solid, threshold, membrane, palette or glow in 2D. matte, metal, glass, water or depth in
    3D. glossy, toon or normals in both. With many inputs, it may be a list, as in water,matte."""
    background: str | None = None
    """A CSS name or hex, or 'transparent'."""
    size: str | None = None
    """The longer side in pixels, or WIDTHxHEIGHT."""
    bounds: BoundsText = None
    """What to show, as LOW:HIGH, such as 0,0:16,9, or pixels."""
    legend: Annotated[bool | None, Parameter(negative="--no-legend")] = None
    """Whether to draw a colour bar or a key for --color-by, beside the subject."""
    legend_title: str | None = None
    """In place of the attribute's name, such as "speed (m/s)". It implies --legend."""
    legend_font: Path | None = None
    """A font file, for names that are not Latin, Greek or Cyrillic. It implies --legend."""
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
    depth: Path | None = None
    """A .npy or .tif file for how far away each pixel of a 3D picture is."""
    dpi: float | None = None
    """The pixels to an inch at which a picture prints."""
    matte: str | None = None
    """The colour of the page that a transparent GIF will be shown on, for smooth edges."""
    quality: float | None = None
    """From 1 to 100, for a GIF, an animated WebP or a video. Less gives a smaller file."""
    cell: float | None = None
    """The distance between the samples of an outline or a mesh."""
    tolerance: float | None = None
    """The most that an outline or a mesh may stray from the true surface."""
    unit: str | None = None
    """What a length of 1 is in an outline or a mesh: um, mm, cm, m or in."""
    lines: bool = False
    """Write an outline as lines to cut along, not filled. DXF always is."""
    levels: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None
    """Write an outline as contour lines for a plotter: a count, or values such as 0.5,1,1.5."""
    stroke: float | None = None
    """The width of contour lines in an SVG, in millimetres."""
    device: str = "cpu"
    """What draws a picture or an animation: cpu, gpu, cuda, vulkan or metal."""

    def applied(self, scene: mb.Scene) -> mb.Scene:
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
        scene = self._with_legend(scene.replace(**changes))
        return scene if self.seed is None else scene.reseeded(self.seed)

    def _with_legend(self, scene: mb.Scene) -> mb.Scene:
        if self.legend is False:
            refuse("--no-legend", legend_title=self.legend_title, legend_font=self.legend_font)
            return scene.replace(legend=False)
        if self.legend_title is None and self.legend_font is None:
            return scene.replace(legend=scene.legend or True) if self.legend else scene
        legends = scene.replace(legend=scene.legend or True).legends
        first, *rest = (each.replace(font=self.legend_font or each.font) for each in legends)
        title = first.title if self.legend_title is None else self.legend_title
        return scene.replace(legend=[first.replace(title=title), *rest])

    def write(
        self, scene: mb.Scene, output: Path, camera: CameraOptions, up: str | None = None
    ) -> None:
        from metaballs.scene.exports import export

        made = export(
            camera.applied(self.applied(scene)),
            output,
            time=self.time,
            depth=self.depth,
            dpi=self.dpi,
            matte=self.matte,
            quality=self.quality,
            cell=self.cell,
            tolerance=self.tolerance,
            unit=self.unit,
            up=up,
            filled=False if self.lines and self.levels is None else None,
            levels=_parse_levels(self.levels),
            stroke=self.stroke,
            device=self.device,
        )
        print(f"{output}: {made}")
