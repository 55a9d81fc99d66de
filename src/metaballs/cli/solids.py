"""Mesh files as a command's input."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from metaballs.cli.options import BallOptions
from metaballs.io.patterns import Pattern, is_pattern
from metaballs.io.solids.readers import MESH_READERS
from metaballs.io.stamps import stamp
from metaballs.messages import collected_notes, say

if TYPE_CHECKING:
    from metaballs.data.triangles import Triangles

_FACES = re.compile(rb"element\s+face\s+0*[1-9]")


def ending(path: Path) -> str:
    from metaballs.io.readers.source import unpacked_name

    return unpacked_name(path).suffix.lower()


class _Faces(NamedTuple):
    """What a PLY has. It is read once, to tell what it is and to be used as that."""

    valence: int = 0
    """The fewest faces that any edge has: 1 on the rim of a hole, and 0 with no faces."""
    triangles: Triangles | None = None
    notes: Sequence[str] = ()


@lru_cache(1)
def _read_faces(path: Path, _stamp: str) -> _Faces:
    from metaballs.io.readers.source import GZIP_START
    from metaballs.io.readers.streams import head_of

    if not (_FACES.search(head := head_of(path)) or head.startswith(GZIP_START)):
        return _Faces()
    from metaballs.io.solids.formats import read_triangles
    from metaballs.io.solids.topology import edges_of

    try:
        with collected_notes() as notes:
            triangles = read_triangles(path)
            valence = int(edges_of(triangles.faces).valences.min())
    except ValueError:  # Its points may still be whole. If not, their reader says why.
        return _Faces()
    return _Faces(valence, triangles, notes) if valence > 1 else _Faces(valence)


@cache
def _read_valence(path: Path, stamped: str) -> int:
    """It is kept for every file, and the triangles only for the last."""
    return _read_faces(path, stamped).valence


def _valence_of(path: Path, balls: BallOptions | None) -> int:
    """Faces count only if no option asks for balls. A sequence goes by its first file."""
    for_balls = balls is not None and balls.given.keys() - {"color"}
    if for_balls or ending(path) != ".ply":
        return 0
    if is_pattern(path):
        path = next(iter(Pattern(path).frames().values()))
    return _read_valence(path, stamp(path)) if path.is_file() else 0


def triangles_in(path: Path, up: str) -> Triangles:
    from metaballs.io.solids.formats import read_triangles

    faces = _read_faces(path, stamp(path)) if _valence_of(path, None) > 1 else _Faces()
    if faces.triangles is None or up != own_up(path):
        return read_triangles(path, up)
    for note in faces.notes:
        say(note)
    return faces.triangles


def has_holes(path: Path, balls: BallOptions) -> bool:
    """Whether it is a PLY that is taken for points only because its faces do not close."""
    return _valence_of(path, balls) == 1


def is_solid(path: Path, balls: BallOptions | None = None) -> bool:
    """Whether it is a mesh. A PLY is one if its faces close, unless an option asks for balls."""
    if ending(path) == ".ply":
        return _valence_of(path, balls) > 1
    return ending(path) in MESH_READERS


def points_hint(path: Path) -> str:
    """The end of a message that refuses a mesh, where its points would do."""
    return ", or for its points give --scan or --no-scan" if ending(path) == ".ply" else ""


def own_up(path: Path) -> str:
    """The `up` that leaves a mesh file's axes as they are."""
    from metaballs.io.meshes.formats import MESH_FORMATS

    return MESH_FORMATS[ending(path)].up
