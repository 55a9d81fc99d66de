"""Any outline file, by its ending."""

from collections.abc import Callable
from typing import IO, NamedTuple

from metaballs import checks
from metaballs.io.outlines.drawing import Drawing
from metaballs.io.outlines.dxf import write_dxf
from metaballs.io.outlines.geojson import write_geojson
from metaballs.io.outlines.svg import write_svg
from metaballs.io.output import PathLike, by_ending, drafting
from metaballs.io.units import MILLIMETRES, require_unit


class OutlineFormat(NamedTuple):
    write: Callable[[Drawing, IO[bytes]], None]
    up: str
    """The axis that its readers show pointing up."""
    filled: bool
    """Whether it is filled where the caller does not say."""
    washes: bool = False
    """Whether a piece may have many colours."""


OUTLINE_FORMATS = {
    ".svg": OutlineFormat(write_svg, "-y", filled=True, washes=True),
    ".dxf": OutlineFormat(write_dxf, "y", filled=False),
    ".geojson": OutlineFormat(write_geojson, "y", filled=True),
}


def outline_format(path: PathLike, unit: str = "mm", up: str = "-y") -> OutlineFormat:
    """Also the check that an outline could be saved with these settings."""
    if up not in ("-y", "y"):
        raise ValueError(f"an outline's up axis is '-y' or 'y', not {checks.quoted(up)}")
    require_unit(unit)
    return by_ending(path, OUTLINE_FORMATS, "save an outline as")


def save_outline(drawing: Drawing, path: PathLike, unit: str, up: str, filled: bool | None) -> None:
    kind = outline_format(path, unit, up)
    drawing = drawing._replace(filled=kind.filled if filled is None else filled)
    drawing = (drawing if up == kind.up else drawing.flipped()).scaled(MILLIMETRES[unit])
    with drafting(path) as draft, draft.open("wb") as stream:
        kind.write(drawing, stream)
