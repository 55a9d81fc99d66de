"""An animation as numbered pictures, which take their names only once all are written."""

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from metaballs.files.frames import Frame, Job
from metaballs.files.images import image_format, write_image
from metaballs.files.naming import numbered
from metaballs.files.output import drafting, require_folder


def write_stills(frames: Iterable[Frame], path: Path, job: Job) -> None:
    kind = image_format(path)

    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:

        def write(task: tuple[int, Frame]) -> None:
            number, frame = task
            require_folder(numbered(path, number))
            write_image(frame.pixels, Path(folder, str(number)), kind, frame.palette)

        for number in range(sum(1 for _ in job.map(write, enumerate(frames)))):
            with drafting(numbered(path, number)) as draft:
                shutil.move(Path(folder, str(number)), draft)
