"""Many frames to a mesh file each, or to one USD, on one machine or a cluster."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from metaballs import checks, messages
from metaballs.files.meshes.formats import mesh_format, save_mesh
from metaballs.files.meshes.usd import USD_FORMATS
from metaballs.files.output import PathLike, require_folder
from metaballs.files.patterns import Pattern, chosen, is_pattern
from metaballs.progress import progress_bar
from metaballs.scene.recipes import Recipe
from metaballs.scene.scene import Scene, up_axis
from metaballs.scene.sequences.fields import Frame, SceneFrame, settle
from metaballs.scene.sequences.file_frames import FileFrame, forget_file, frames_in
from metaballs.scene.sequences.resuming import Ledger, digest, exclusively
from metaballs.scene.sequences.runs import Run, Task
from metaballs.scene.storage.formats import SCENE_FORMATS


@dataclass(frozen=True)
class SequenceReport:
    """What became of each frame, by its number."""

    made: dict[int, int]
    """The count of triangles in each frame that this run made."""
    kept: list[int]
    """The frames that an earlier run had made already."""
    failed: dict[int, str]
    """What was wrong with each frame that could not be made."""
    radius: float | None
    """None where the balls have their own."""
    cell: float | None
    """None where no frame has any balls."""


def mesh_sequence(
    source: PathLike | Scene,
    output: PathLike,
    *,
    first: int | None = None,
    last: int | None = None,
    fps: float | None = None,
    up: str | None = None,
    unit: str | None = None,
    scheduler: str | None = None,
    say: Callable[[str], None] = messages.say,
    **settings: Any,
) -> SequenceReport:
    """Mesh every frame with one radius on one grid. Run again, it makes only what is out of date.

    A frame that cannot be made is reported, and does not stop the rest: see `failed` in the result.

    Args:
        source: Particle files, as in `"frame_{}.vtk"`, one file of many frames, or a moving 3D
            scene or its file.
        output: Mesh files, as in `"mesh_{}.ply"` or `"mesh_{:04d}.ply"`, or one USD file.
        first: The number of the first frame to make.
        last: The number of the last.
        fps: Frames a second. Left out, it is the scene's own, or 30.
        up: The axis that points up in the input. Left out, it is a scene's camera's, or z.
        unit: What a length of 1 is, as `Mesh.save` takes it.
        scheduler: The address of a Dask scheduler whose workers see the same files as we do.
        say: Takes each note and each failure as it comes.
        settings: Those of `metaballs mesh`, such as `fluid=True, radius=0.025, smooth=10`.
    """
    output, recipe = Path(output), Recipe(**settings)
    attributes = mesh_format(output, up or "z", unit).attributes
    joined, targets = not is_pattern(output), _targets(output)
    require_folder(output)

    if not isinstance(source, Scene) and Path(source).suffix.lower() in SCENE_FORMATS:
        source = Scene.load(source)
    if isinstance(source, Scene):
        source = source if fps is None else source.replace(fps=fps)
        frames, fps, up = _scene_frames(source), source.fps, up or up_axis(source)
        recipe = replace(recipe, bounds=source.box) if recipe.bounds is None else recipe
    else:
        # Workers have working folders of their own.
        files = frames_in(Path(source).absolute() if scheduler else source, recipe)
        _require_apart(source, files, targets)
        frames, up = dict(files), up or "z"
    fps = checks.positive("fps", 30 if fps is None else fps)
    tasks = [
        Task(int(digits), frame, targets.at(digits), frame.fingerprint())
        for digits, frame in chosen(frames, first, last).items()
    ]

    with progress_bar(), exclusively(output) if joined else nullcontext():
        # All the frames have a say, so that runs over different parts of them share a grid.
        asked, recipe = recipe, settle(list(frames.values()), recipe)
        for note in asked.chosen_in(recipe):
            say(note)
        # A USD's frames are turned and given their unit only as they are joined.
        ledger = Ledger(output, digest(recipe, () if joined else (up, unit)))
        run = Run(recipe, ledger, attributes, scheduler, say)
        if joined:
            run.make_usd(tasks, output, fps, up, unit)
        else:
            run.make(tasks, partial(save_mesh, up=up, unit=unit))
            _mention_outdated(ledger.outdated(), say)
    forget_file()
    made, failed = dict(sorted(run.made.items())), dict(sorted(run.failed.items()))
    kept = sorted({task.number for task in tasks} - made.keys() - failed.keys())
    return SequenceReport(made, kept, failed, recipe.radius, recipe.cell)


def _targets(output: Path) -> Pattern:
    """Where each frame goes. Those of one USD file wait in a hidden folder beside it."""
    if is_pattern(output):
        return Pattern(output)
    if output.suffix.lower() not in USD_FORMATS:
        raise ValueError(
            f"{str(output)!r} holds one mesh, and the input is a sequence; put {{}} in its name"
            " for the frame number, or write one .usdc file"
        )
    return Pattern(output.with_name(f".{output.name}.frames") / "{}")


def _mention_outdated(others: list[Path], say: Callable[[str], None]) -> None:
    if others:
        say(
            f"{len(others):,} more, such as {str(others[0])!r}, are from a run with other"
            " settings. They are not among these frames, so they are left as they were."
        )


def _scene_frames(scene: Scene) -> dict[str, Frame]:
    if scene.field.dim != 3:
        raise ValueError("a 2D scene has no mesh; render it, or give its balls a z")
    return {str(n): SceneFrame(scene, time) for n, time in enumerate(scene.times.tolist())}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _require_apart(source: PathLike, frames: dict[str, FileFrame], targets: Pattern) -> None:
    """Refuse outputs that would replace the inputs, or be read as inputs by the next run."""
    inputs = {_identity(frame.path) for frame in frames.values() if frame.path.exists()}
    folder = targets.path.parent
    beside = is_pattern(source) and folder.exists() and folder.samefile(Path(source).parent)
    for target in map(targets.at, frames):
        same = target.exists() and _identity(target) in inputs
        if same or (beside and Pattern(source).digits_of(target.name)):
            raise ValueError(
                f"the output {str(target)!r} is one of the inputs, or would pass for one;"
                " name another"
            )
