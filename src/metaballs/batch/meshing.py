"""Many frames to a mesh file each, or to one USD, on one machine or a cluster."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from metaballs.batch.file_frames import FileFrame, forget_file
from metaballs.batch.resuming import Ledger, digest, exclusively
from metaballs.batch.runs import Run, Task
from metaballs.batch.settings import Frame, Recipe, settle
from metaballs.io.meshes.formats import mesh_format, save_mesh
from metaballs.io.meshes.usd import USD_FORMATS
from metaballs.io.output import PathLike
from metaballs.io.patterns import Pattern, chosen, is_pattern
from metaballs.progress import progress_bar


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
    """Of the grid that the frames share, or None where each is meshed to a tolerance."""


class Output(NamedTuple):
    path: Path
    """With `{}` for the frame's number, or one USD file."""
    fps: float
    up: str
    unit: str | None


def mesh_frames(
    frames: dict[str, Frame],
    limits: tuple[int | None, int | None],
    recipe: Recipe,
    saving: Output,
    scheduler: str | None,
    say: Callable[[str], None],
) -> SequenceReport:
    """Make those that are out of date, of the frames whose digits lie within the limits."""
    output, fps, up, unit = saving
    attributes = mesh_format(output, up, unit).attributes
    joined, targets = not is_pattern(output), targets_for(output)
    tasks = [
        Task(int(digits), frame, targets.at(digits), frame.fingerprint())
        for digits, frame in chosen(frames, *limits).items()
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


def targets_for(output: Path) -> Pattern:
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


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def require_apart(source: PathLike, frames: dict[str, FileFrame], targets: Pattern) -> None:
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
