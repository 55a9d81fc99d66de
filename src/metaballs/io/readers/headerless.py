"""Names for the columns of a table that has no header. What could be read two ways is an error."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from metaballs.arrays import Array
from metaballs.io.readers.columns import as_floats
from metaballs.io.readers.elements import is_elements
from metaballs.io.readers.source import Source

_FOURTH = {".pts": "intensity", ".xyzr": "radius", ".xyzrn": "radius"}
"""The formats that say what follows x, y and z."""


def ambiguous(cause: str, *readings: str) -> ValueError:
    """Each reading is the `columns` that would give it."""
    options = " or ".join(f"--columns {reading.replace(' ', ',')}" for reading in readings)
    return ValueError(f"{cause}. Name the columns in a header, or with {options} (columns=)")


def _is_words(column: Array) -> bool:
    """Whether no cell is a number. One bad cell among numbers is reported, and shifts nothing."""
    return column.dtype.kind in "bU" and not any(map(np.isfinite, map(_number, np.unique(column))))


def _number(cell: object) -> float:
    try:
        return float(str(cell))
    except ValueError:
        return np.nan


def _trio_names(trio: Array, taken: Sequence[str]) -> list[str]:
    trio = trio[:, np.isfinite(trio).all(axis=0)]
    if "nx" not in taken and np.allclose(np.linalg.norm(trio, axis=0), 1, atol=0.01):
        return ["nx", "ny", "nz"]
    levels = ((trio >= 0) & (trio <= 255) & (trio % 1 == 0)).all()
    return ["red", "green", "blue"] if "red" not in taken and levels else []


def _with_trios(names: list[str], numbers: list[Array]) -> list[str]:
    """With names for the rest too, if all of it is a normal, a colour or both."""
    more: list[str] = []
    for start in range(len(names), len(numbers) - 2, 3):
        more += _trio_names(np.array(numbers[start : start + 3]), more)
    return names + more if len(names + more) == len(numbers) else names


def _may_be_ids(numbers: list[Array], spare: bool) -> bool:
    """Whether the first column could as well number the rows. With `spare`, z would follow."""
    first, *others = table = np.array(numbers[:3])[:, np.isfinite(numbers[:3]).all(axis=0)]
    if len(others) < 2 or len(first) < 2 or (first % 1).any() or len(np.unique(first)) < len(first):
        return False
    counts, scattered = bool(np.ptp(first) == len(first) - 1), bool(np.diff(table, 2).any())
    fractions = bool(np.mean(np.array(others) % 1 != 0) > 0.5)
    if len(numbers) > 3 and not spare:  # A colour or a normal accounts for the rest.
        return (counts and len(first) >= 10 and scattered) or (fractions and len(first) > 2)
    return fractions or (scattered and (spare or counts)) or (spare and counts and len(first) >= 10)


def _inferred(columns: list[Array], source: Source) -> list[str]:
    label = ["element" if is_elements(columns[0]) else ""] if _is_words(columns[0]) else []
    label = label if len(columns) > 2 and len(columns[0]) else []
    rest = columns[len(label) :]
    while len(rest) > 2 and _is_words(rest[-1]):
        rest = rest[:-1]
    names = ["x", "y", "z"][: len(rest)]
    numbers = [as_floats(name, column) for name, column in zip(names, rest, strict=False)]
    numbers += [c if c.dtype.kind in "iuf" else np.full(len(c), 0.5) for c in rest[3:]]
    full = _with_trios(names, numbers)
    if fourth := _FOURTH.get(source.ending):
        if len(rest) > 3 and (fourth == "radius" or full == names):
            full = _with_trios([*names, fourth], numbers)
        return label + full

    spare, start = len(full) < len(rest), "label " * len(label)
    if not label and _may_be_ids(numbers, spare):
        cause = "no header names x and y, and its first column may be x or may number the rows"
        raise ambiguous(cause, "id x y z" if spare else "id x y", "x y z")
    if spare and not source.reading.radius_given and len(columns[0]):
        cause = f"no header names x and y, and nothing says what its column {len(label) + 4} is"
        cause += ", which may be a radius. With --radius it is an attribute"
        raise ambiguous(cause, f"{start}x y z radius", f"{start}x y z intensity")
    return label + full


def name_columns(
    columns: list[Array], names: Sequence[str] | None, source: Source
) -> dict[str, Array]:
    """A column without a name is called after its number."""
    names = _inferred(columns, source) if names is None else list(names)
    if len(names) > len(columns):
        raise ValueError(f"it has {len(columns)} columns, too few for the names {names}")
    if repeated := [name for name, count in Counter(names).items() if name and count > 1]:
        raise ValueError(f"it has two columns called {repeated[0]!r}")
    names += [""] * (len(columns) - len(names))
    return {
        name or f"column{n}": a for n, (name, a) in enumerate(zip(names, columns, strict=True), 1)
    }
