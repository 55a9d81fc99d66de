"""Names that hold a frame's number, and names that no file has yet."""

import itertools
import os
import re
from pathlib import Path

NUMBER = re.compile(r"\{(?::(\d*)d?)?\}")
"""`{}`, `{:04}` or `{:04d}`. Its group is the fewest digits, if any."""


def digits(number: int | str, width: str | None) -> str:
    """With no width, a number that is already digits keeps its padding."""
    return str(int(number)).zfill(int(width)) if width else str(number)


def is_numbered(path: Path) -> bool:
    """In the file's own name. `patterns.is_pattern` looks at its folders too."""
    return bool(NUMBER.search(path.name))


def numbered(path: Path, number: int | str) -> Path:
    return path.with_name(NUMBER.sub(lambda field: digits(number, field[1]), path.name))


def unused(path: Path, *, bare: bool = True) -> Path:
    """STEM, or STEM-2 and so on: a name that the user did not choose must not replace their file.

    Without `bare`, the first choice is STEM-1.
    """
    names = (
        path if bare and number == 1 else path.with_stem(f"{path.stem}-{number}")
        for number in itertools.count(1)
    )
    return next(name for name in names if not os.path.lexists(name))
