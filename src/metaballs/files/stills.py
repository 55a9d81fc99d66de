"""An animation as numbered pictures, which take their names only once all are written."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from metaballs.files.frames import Frame, Job
from metaballs.files.images import image_format, write_image
from metaballs.files.output import drafting

_NUMBER = re.compile(r"\{(:\d*d?)?\}")


def is_numbered(path: Path) -> bool:
    return bool(_NUMBER.search(path.name))


def numbered(path: Path, number: int) -> Path:
    return path.with_name(_NUMBER.sub(lambda field: field[0].format(number), path.name))


def write_stills(frames: Iterable[Frame], path: Path, job: Job) -> None:
    kind = image_format(path)

    def write(task: tuple[Frame, Path]) -> None:
        frame, draft = task
        write_image(frame.pixels, draft, kind, frame.palette)

    with ExitStack() as drafts:
        tasks = (
            (frame, drafts.enter_context(drafting(numbered(path, number))))
            for number, frame in enumerate(frames)
        )
        for _ in job.map(write, tasks):
            pass
