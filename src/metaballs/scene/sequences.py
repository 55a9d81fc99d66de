"""Many frames to a mesh file each, or to one USD, on one machine or a cluster.

A worker writes its frame in a draft folder of that frame's own, and only the process that leads
the run puts it in place and enters it in the ledger. So a worker may die at any moment, and a
file that has its name is whole.
"""

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from metaballs import checks
from metaballs.files.meshes import mesh_format, save_mesh
from metaballs.files.output import PathLike, drafting, require_folder
from metaballs.files.reading import particle_format
from metaballs.files.solid import Solid
from metaballs.files.stash import NO_SOLID, stash, unstash
from metaballs.files.usd import USD_FORMATS, write_usd_sequence
from metaballs.progress import progress_bar, report
from metaballs.scene.crews import work_here, work_on_cluster
from metaballs.scene.frames import FileFrame, Frame, SceneFrame, settle
from metaballs.scene.ledger import Ledger, digest
from metaballs.scene.patterns import Pattern, chosen, is_pattern
from metaballs.scene.recipes import Recipe
from metaballs.scene.scene import Scene
from metaballs.scene.storage import SCENE_FORMATS

MESHING = "Meshing frames"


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


class _Task(NamedTuple):
    number: int
    frame: Frame
    target: Path
    source: str
    """The frame's fingerprint from before it was read, so that a change meanwhile shows later."""

    @property
    def draft(self) -> Path:
        return self.target.with_name(f".draft-{self.target.name}") / self.target.name


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def mesh_sequence(
    source: PathLike | Scene,
    output: PathLike,
    *,
    first: int | None = None,
    last: int | None = None,
    fps: float | None = None,
    up: str = "z",
    unit: str | None = None,
    scheduler: str | None = None,
    say: Callable[[str], None] = _to_stderr,
    **settings: Any,
) -> SequenceReport:
    """Mesh every frame with one radius on one grid. Run again, it makes only what is out of date.

    A frame that cannot be made is reported, and does not stop the rest: see `failed` in the result.

    Args:
        source: Particle files, as in `"frame_{}.vtk"`, or a moving 3D scene or its file.
        output: Mesh files, as in `"mesh_{}.ply"` or `"mesh_{:04d}.ply"`, or one USD file.
        first: The number of the first frame to make.
        last: The number of the last.
        fps: Frames a second. Left out, it is the scene's own, or 30.
        up: The axis that points up in the input.
        unit: What a length of 1 is, as `Mesh.save` takes it.
        scheduler: The address of a Dask scheduler whose workers see the same files as we do.
        say: Takes each note and each failure as it comes.
        settings: Those of `metaballs mesh`, such as `fluid=True, radius=0.025, smooth=10`.
    """
    output, recipe = Path(output), Recipe(**settings)
    attributes = mesh_format(output, up, unit).attributes
    joined = not is_pattern(output)
    if joined and output.suffix.lower() not in USD_FORMATS:
        raise ValueError(
            f"{str(output)!r} holds one mesh, and the input is a sequence; put {{}} in its name"
            " for the frame number, or write one .usdc file"
        )
    targets = Pattern(output.with_name(f".{output.name}.frames") / "{}" if joined else output)
    require_folder(output)

    if not isinstance(source, Scene) and Path(source).suffix.lower() in SCENE_FORMATS:
        source = Scene.load(source)
    if isinstance(source, Scene):
        source = source if fps is None else source.replace(fps=fps)
        frames, fps = _scene_frames(source), source.fps
        recipe = replace(recipe, bounds=source.box) if recipe.bounds is None else recipe
    else:
        frames = _file_frames(source, None if joined else targets, scheduler is not None)
    fps = checks.positive("fps", 30 if fps is None else fps)
    numbers = set(chosen([int(digits) for digits in frames], first, last))
    tasks = [
        _Task(int(digits), frame, targets.at(digits), frame.fingerprint())
        for digits, frame in frames.items()
        if int(digits) in numbers
    ]

    with progress_bar():
        # All the frames have a say, so that runs over different parts of them share a grid.
        asked = replace(recipe, bounds=checks.box(recipe.bounds, 3).tolist())
        recipe = settle(list(frames.values()), asked, attributes)
        if recipe.radius != asked.radius:
            say(f"The files have no radii. Using --radius {recipe.radius:g}, from the spacing.")
        saving = (up, unit) if not joined else ()
        run = _Run(recipe, Ledger(output, _digest_of(recipe, saving)), attributes, scheduler, say)
        if joined:
            run.make_usd(tasks, output, fps, up, unit)
        else:
            run.make(tasks, partial(save_mesh, up=up, unit=unit))
            if others := run.ledger.outdated():
                say(
                    f"{len(others):,} more, such as {str(others[0])!r}, are from a run with other"
                    " settings. They are not among these frames, so they are left as they were."
                )
    made, failed = dict(sorted(run.made.items())), dict(sorted(run.failed.items()))
    kept = sorted(numbers - made.keys() - failed.keys())
    return SequenceReport(made, kept, failed, recipe.radius, recipe.cell)


def _digest_of(recipe: Recipe, saving: tuple[Any, ...]) -> str:
    """Arrays are hashed whole: the `repr` of one leaves digits and rows out."""
    values = asdict(recipe).values()
    return digest(saving, [v.tolist() if isinstance(v, np.ndarray) else v for v in values])


def _scene_frames(scene: Scene) -> dict[str, Frame]:
    if scene.field.dim != 3:
        raise ValueError("a 2D scene has no mesh; render it, or give its balls a z")
    return {str(n): SceneFrame(scene, time) for n, time in enumerate(scene.times.tolist())}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _file_frames(source: PathLike, targets: Pattern | None, elsewhere: bool) -> dict[str, Frame]:
    """With `elsewhere`, the paths also hold in processes that have another working folder."""
    particle_format(source)
    pattern = Pattern(source)
    paths = pattern.frames()
    if targets:
        inputs = {_identity(path) for path in paths.values() if path.exists()}
        beside = pattern.path.parent.samefile(targets.path.parent)
        for target in map(targets.at, paths):
            same = target.exists() and _identity(target) in inputs
            if same or (beside and pattern.digits_of(target.name)):
                raise ValueError(
                    f"the output {str(target)!r} is one of the inputs, or would pass for one;"
                    " name another"
                )
    return {n: FileFrame(path.absolute() if elsewhere else path) for n, path in paths.items()}


def _draft(
    frame: Frame, recipe: Recipe, attributes: bool, save: Callable[[Solid, Path], None], path: Path
) -> int:
    """A worker's job. It gives the count of triangles."""
    solid = recipe.mesh(frame.field(recipe, attributes)).solid
    path.parent.mkdir(exist_ok=True)
    save(solid, path)
    return len(solid.faces)


class _Run:
    def __init__(
        self,
        recipe: Recipe,
        ledger: Ledger,
        attributes: bool,
        scheduler: str | None,
        say: Callable[[str], None],
    ) -> None:
        self.recipe, self.ledger, self.attributes = recipe, ledger, attributes
        self.scheduler, self.say = scheduler, say
        self.made: dict[int, int] = {}
        self.failed: dict[int, str] = {}

    def make(self, tasks: list[_Task], save: Callable[[Solid, Path], None]) -> None:
        due = [task for task in tasks if not self.ledger.vouches_for(task.target, task.source)]
        jobs = [
            partial(_draft, task.frame, self.recipe, self.attributes, save, task.draft.absolute())
            for task in due
        ]
        crew = work_on_cluster(jobs, self.scheduler) if self.scheduler and due else work_here(jobs)
        try:
            with closing(crew):
                for done, (place, outcome) in enumerate(crew, len(tasks) - len(due) + 1):
                    self._finish(due[place], outcome)
                    report(MESHING, done, len(tasks))
        finally:
            for task in due:
                shutil.rmtree(task.draft.parent, ignore_errors=True)

    def _finish(self, task: _Task, outcome: int | BaseException) -> None:
        if not isinstance(outcome, BaseException):
            try:
                with drafting(task.target) as draft:
                    shutil.move(task.draft, draft)
            except OSError as error:
                outcome = error
        shutil.rmtree(task.draft.parent, ignore_errors=True)
        if isinstance(outcome, BaseException):
            self.failed[task.number] = str(outcome) or type(outcome).__name__
            self.say(f"Frame {task.number} failed: {self.failed[task.number]}")
            if self.ledger.made(task.target):  # It is out of date, and would pass for this frame.
                task.target.unlink()
        else:
            self.ledger.add(task.target, task.source)
            self.made[task.number] = outcome

    def make_usd(
        self, tasks: list[_Task], output: Path, fps: float, up: str, unit: str | None
    ) -> None:
        """The frames wait in a folder until all are there. One that failed is empty in the USD."""
        source = digest(fps, up, unit, [task.source for task in tasks])
        if self.ledger.vouches_for(output, source):
            return
        folder = tasks[0].target.parent
        folder.mkdir(exist_ok=True)
        self.make(tasks, stash)
        if len(self.failed) == len(tasks):
            return

        def solids() -> Iterator[Solid]:
            for done, task in enumerate(tasks):
                report("Writing USD", done, len(tasks))
                yield NO_SOLID if task.number in self.failed else unstash(task.target)

        # Drafted in the folder, so that what a killed run leaves goes with it.
        write_usd_sequence(solids(), folder / output.name, fps, up, unit)
        with drafting(output) as draft:
            shutil.move(folder / output.name, draft)
        if not self.failed:
            self.ledger.add(output, source)
            shutil.rmtree(folder)
