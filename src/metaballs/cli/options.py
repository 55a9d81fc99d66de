"""What the commands share: their options for a field, and their checks on an output."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

import metaballs as mb

if TYPE_CHECKING:
    from metaballs.checks import Bounds

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
BoundsText = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def require_output(output: Path, source: Path | None = None) -> None:
    from metaballs.files.output import require_folder

    require_folder(output)
    if source and output.exists() and source.exists() and output.samefile(source):
        raise ValueError(
            f"the output {str(output)!r} is the input, which would be lost; name another"
        )


def parse_bounds(text: str | None) -> "Bounds":
    """From "0,0,0:4,4,4". Any number, or a whole corner, may be left out."""
    if text is None or text == "pixels":
        return text
    try:
        low, high = (
            [float(x) if x.strip() else None for x in corner.split(",")] if corner else None
            for corner in text.split(":")
        )
    except ValueError:
        raise ValueError(
            f"--bounds must be LOW:HIGH, such as 0,0,0:4,4,4 or ,,0: and not {text!r}"
        ) from None
    return low, high


def parse_size(text: str | None) -> int | tuple[int, int] | None:
    if text is None:
        return None
    sides = text.lower().split("x")
    if len(sides) > 2 or not all(side.isdecimal() for side in sides):
        raise ValueError(f"--size must be the longer side, or be like 1920x1080, not {text!r}")
    return int(sides[0]) if len(sides) == 1 else (int(sides[0]), int(sides[1]))


@Parameter(name="*", group="Balls")
@dataclass(frozen=True)
class BallOptions:
    radius: float | None = None
    """For every ball. Left out, it is the file's own, or is chosen from the points' spacing."""
    falloff: str | None = None
    """smooth (the default), wyvill, spline, cone, gaussian, inverse or inverse-square."""
    reach: float | None = None
    """How many radii away a ball's effect ends. More makes balls merge more readily."""
    threshold: float | None = None
    """The value at the surface. The default is 1, and less makes the balls swell."""
    color: str | None = None
    """For every ball: a CSS name or hex."""
    columns: str | None = None
    """Names for a table's columns, such as 'id,x,y,z,radius'."""

    def read(self, path: Path) -> "mb.Particles":
        particles = mb.read(path, columns=self.columns)
        if not len(particles):
            raise ValueError(f"{str(path)!r} has no points")
        return particles

    def field(self, particles: "mb.Particles", *, attributes: bool = False) -> "mb.Field":
        given: dict[str, Any] = dict(
            falloff=self.falloff, reach=self.reach, threshold=self.threshold, colors=self.color
        )
        particles = particles if attributes else replace(particles, attributes={})
        field = mb.cloud(
            particles, self.radius, **{k: v for k, v in given.items() if v is not None}
        )
        if self.radius is None and particles.radii is None:
            say(f"The file has no radii. Using --radius {field.radii[0]:g}, from its spacing.")
        return field
