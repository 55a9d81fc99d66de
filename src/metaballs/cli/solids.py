"""Mesh files as a command's input."""

import re
from functools import lru_cache
from pathlib import Path

import metaballs as mb
from metaballs.cli.options import BallOptions
from metaballs.io.patterns import Pattern, is_pattern
from metaballs.io.stamps import stamp
from metaballs.messages import collected_notes

_MESHES = ".stl", ".obj", ".3mf", ".glb"
_FACES = re.compile(rb"element\s+face\s+0*[1-9]")


def ending(path: Path) -> str:
    from metaballs.io.readers.source import unpacked_name

    return unpacked_name(path).suffix.lower()


@lru_cache(16)
def _least_valence(path: Path, _stamp: str) -> int:
    """The fewest faces that any edge of a PLY has: 1 on the rim of a hole, and 0 with no faces."""
    from metaballs.io.readers.source import GZIP_START
    from metaballs.io.readers.streams import head_of

    if not (_FACES.search(head := head_of(path)) or head.startswith(GZIP_START)):
        return 0
    from metaballs.io.solids.formats import read_triangles
    from metaballs.io.solids.topology import edges_of

    try:
        with collected_notes():
            return int(edges_of(read_triangles(path).faces).valences.min())
    except ValueError:  # Its points may still be whole. If not, their reader says why.
        return 0


def _valence(path: Path, balls: BallOptions | None) -> int:
    """The faces count only if no option asks for balls. A sequence goes by its first file."""
    for_balls = balls is not None and balls.given.keys() - {"color"}
    if for_balls or ending(path) != ".ply":
        return 0
    if is_pattern(path):
        path = next(iter(Pattern(path).frames().values()))
    return _least_valence(path.absolute(), stamp(path)) if path.is_file() else 0


def has_holes(path: Path, balls: BallOptions) -> bool:
    """Whether it is a PLY that is taken for points only because its faces do not close."""
    return _valence(path, balls) == 1


def is_solid(path: Path, balls: BallOptions | None = None) -> bool:
    """Whether it is a mesh. A PLY is one if its faces close, unless an option asks for balls."""
    return ending(path) in _MESHES or _valence(path, balls) > 1


def points_hint(path: Path) -> str:
    """The end of a message that refuses a mesh, where its points would do."""
    return ", or for its points give --scan or --no-scan" if ending(path) == ".ply" else ""


def own_up(path: Path) -> str:
    """The `up` that leaves a mesh file's axes as they are."""
    from metaballs.io.meshes.formats import MESH_FORMATS

    return MESH_FORMATS[ending(path)].up


def if_multicolored(path: Path, up: str) -> mb.Mesh | None:
    """The file's own triangles, if it has colours that a part would blend into one."""
    from metaballs.io.solids.formats import read_triangles

    if ending(path) == ".stl":
        return None
    with collected_notes():
        colors = read_triangles(path).colors
    return None if colors is None or (colors == colors[0]).all() else mb.Mesh.load(path, up)
