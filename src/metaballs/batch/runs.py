"""Making the frames that are out of date, and putting them in place.

A worker writes its frame in a draft folder of that frame's and that run's own, and only the process
that leads the run moves it into place and enters it in the ledger. So a worker may die at any
moment, runs may overlap, and a file that has its name is whole.
"""

import os
import re
import secrets
import shutil
import socket
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import psutil

from metaballs.batch.resuming import Ledger, digest
from metaballs.batch.settings import Frame, Recipe
from metaballs.batch.workers import work_here, work_on_cluster
from metaballs.data.meshes import MeshData
from metaballs.io.meshes.raw import EMPTY_MESH, load_raw, save_raw
from metaballs.io.meshes.usd import write_usd_sequence
from metaballs.io.output import move_into_place
from metaballs.messages import collected_notes
from metaballs.progress import report

MESHING = "Meshing frames"


class Task(NamedTuple):
    number: int
    frame: Frame
    target: Path
    source: str
    """The frame's fingerprint from before it was read, so that a change meanwhile shows later."""


class Made(NamedTuple):
    triangles: int
    notes: list[str]


def _draft(
    frame: Frame,
    recipe: Recipe,
    attributes: bool,
    save: Callable[[MeshData, Path], None],
    path: Path,
) -> Made:
    """A worker's job."""
    with collected_notes() as notes:
        data = recipe.mesh(frame.field(recipe, attributes)).data
    path.parent.mkdir(exist_ok=True)
    save(data, path)
    return Made(len(data.faces), notes)


def _run_name() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(4)}"


def _discard_abandoned(folder: Path) -> None:
    """The drafts of runs on this machine that were killed."""
    for draft in folder.glob(".draft-*"):
        owner = re.match(rf"\.draft-{re.escape(socket.gethostname())}-(\d+)-", draft.name)
        if owner and not psutil.pid_exists(int(owner[1])):
            shutil.rmtree(draft, ignore_errors=True)


@dataclass
class Run:
    """`made` and `failed` fill up as frames end, and mean what they do in `SequenceReport`."""

    recipe: Recipe
    ledger: Ledger
    attributes: bool
    scheduler: str | None
    say: Callable[[str], None]
    made: dict[int, int] = field(default_factory=dict)
    failed: dict[int, str] = field(default_factory=dict)
    name: str = field(default_factory=_run_name)
    said: set[str] = field(default_factory=set)
    """The readers' notes. One about a whole file comes with each of its frames."""

    def _draft_of(self, task: Task) -> Path:
        return (
            task.target.absolute().with_name(f".draft-{self.name}-{task.number}") / task.target.name
        )

    def make(self, tasks: list[Task], save: Callable[[MeshData, Path], None]) -> None:
        _discard_abandoned(tasks[0].target.parent)
        due = [task for task in tasks if not self.ledger.vouches_for(task.target, task.source)]
        jobs = [
            partial(_draft, task.frame, self.recipe, self.attributes, save, self._draft_of(task))
            for task in due
        ]
        outcomes = (
            work_on_cluster(jobs, self.scheduler) if self.scheduler and due else work_here(jobs)
        )
        try:
            with closing(outcomes):
                for done, (place, outcome) in enumerate(outcomes, len(tasks) - len(due) + 1):
                    self._finish(due[place], outcome)
                    report(MESHING, done, len(tasks))
        finally:
            for task in due:
                shutil.rmtree(self._draft_of(task).parent, ignore_errors=True)

    def _finish(self, task: Task, outcome: Made | BaseException) -> None:
        if not isinstance(outcome, BaseException):
            try:
                move_into_place(self._draft_of(task), task.target)
            except OSError as error:
                outcome = error
        shutil.rmtree(self._draft_of(task).parent, ignore_errors=True)
        if isinstance(outcome, BaseException):
            self.failed[task.number] = str(outcome) or type(outcome).__name__
            self.say(f"Frame {task.number} failed: {self.failed[task.number]}")
            if self.ledger.made(task.target):  # It is out of date, and would pass for this frame.
                task.target.unlink(missing_ok=True)
                self.say(
                    f"Deleted {str(task.target)!r}, which an earlier run made and is out of date."
                )
        else:
            self.ledger.add(task.target, task.source)
            self.made[task.number] = outcome.triangles
            for note in outcome.notes:
                if note not in self.said:
                    self.said.add(note)
                    self.say(note)

    def make_usd(
        self, tasks: list[Task], output: Path, fps: float, up: str, unit: str | None
    ) -> None:
        """The frames wait in a folder until all are there. One that failed is empty in the USD."""
        source = digest(fps, up, unit, [task.source for task in tasks])
        if self.ledger.vouches_for(output, source):
            return
        folder = tasks[0].target.parent
        folder.mkdir(exist_ok=True)
        self.make(tasks, save_raw)
        if len(self.failed) == len(tasks):
            return

        def meshes() -> Iterator[MeshData]:
            for done, task in enumerate(tasks):
                report("Writing USD", done, len(tasks))
                yield EMPTY_MESH if task.number in self.failed else load_raw(task.target)

        # Drafted in the folder, so that what a killed run leaves goes with it.
        write_usd_sequence(meshes(), folder / output.name, fps, up, unit)
        move_into_place(folder / output.name, output)
        if not self.failed:
            self.ledger.add(output, source)
            shutil.rmtree(folder)
