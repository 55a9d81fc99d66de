"""A numbered file for each frame. They take their names only once all are written."""

import itertools
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from metaballs.data.frames import Frame
from metaballs.io.animations.deltas import Job
from metaballs.io.images import encoded, image_format
from metaballs.io.naming import numbered
from metaballs.io.output import move_into_place, require_folder, scratch


@contextmanager
def drafting_each(path: Path, numbers: Iterable[int | str] | None = None) -> Iterator[Path]:
    """A name with `{}`, to write from 0 up. If all goes well they become `path` with `numbers`."""
    with scratch(path.parent) as folder:
        yield (drafts := folder / f"{{}}{path.suffix}")
        wanted = itertools.islice(numbers or itertools.count(), len(list(folder.iterdir())))
        targets = [numbered(path, number) for number in wanted]
        for target in targets:
            require_folder(target)
        for place, target in enumerate(targets):
            move_into_place(numbered(drafts, place), target)


def write_stills(frames: Iterable[Frame], path: Path, job: Job) -> None:
    kind = image_format(path)
    with drafting_each(path) as drafts:

        def write(task: tuple[int, Frame]) -> None:
            place, frame = task
            numbered(drafts, place).write_bytes(encoded(frame.pixels, kind, frame.palette))

        for _ in job.map(write, enumerate(frames)):
            pass
