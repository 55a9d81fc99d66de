"""Any particle file, by its ending."""

import csv
from collections.abc import Sequence
from pathlib import Path

from metaballs.files.output import PathLike, by_ending
from metaballs.files.particles import Particles
from metaballs.files.ply import read_ply
from metaballs.files.tables import read_table

_TABLES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".pts", ".xyz", ".xyzr")
READERS = {".ply": read_ply} | dict.fromkeys(_TABLES, read_table)


def read(path: PathLike, *, columns: str | Sequence[str] | None = None) -> Particles:
    """The particles in a PLY file or a table of numbers. Of a mesh, they are its vertices.

    Args:
        columns: Names for a table's columns, such as `"id x y z radius"`, in place of its own.
    """
    reader = by_ending(path, READERS, "read")
    names = columns.replace(",", " ").split() if isinstance(columns, str) else columns
    try:
        if reader is read_table:
            return read_table(Path(path), names)
        if names is not None:
            raise ValueError("it names its own columns; leave columns out")
        return reader(Path(path))
    except UnicodeDecodeError:
        raise ValueError(
            f"cannot read {str(path)!r}: it is not UTF-8 text; save it as that"
        ) from None
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read {str(path)!r}: {error}") from None
