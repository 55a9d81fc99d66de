"""What the commands share: their options for a field, and how options are parsed and refused."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import metaballs as mb
from metaballs.io.output import PathLike, require_folder
from metaballs.messages import say
from metaballs.sources.recipes import BallRecipe

if TYPE_CHECKING:
    from metaballs.checks import Bounds

Output = Annotated[Path, Parameter(name=["--output", "-o"])]
BoundsText = Annotated[str | None, Parameter(allow_leading_hyphen=True)]


def require_output(output: Path, source: Path | None = None) -> None:
    require_folder(output)
    if source and output.exists() and source.exists() and output.samefile(source):
        raise ValueError(
            f"the output {str(output)!r} is the input, which would be lost; name another"
        )


def parse_bounds(text: str | None, option: str = "bounds") -> Bounds:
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
            f"--{option} must be LOW:HIGH, such as 0,0,0:4,4,4 or ,,0: and not {text!r}"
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
@dataclass(frozen=True, kw_only=True)
class BallOptions(BallRecipe):
    scan: Annotated[bool | None, Parameter(negative="--no-scan")] = None
    """Whether to make one solid through the points, and not a ball for each. Left out, that is
    done for one file of points that have no radii and lie on a surface."""
    colormap: str | None = None
    """The colours for --color-by: a cmap name such as viridis, a list such as navy,white,red, or
    categories such as A=tomato,B=teal."""
    hydrogens: Annotated[bool, Parameter(negative="--no-hydrogens")] = True
    """Whether to keep a molecule's hydrogens."""
    whole: Annotated[bool, Parameter(negative="--no-whole")] = True
    """Whether to join up the molecules that the sides of a simulation's box split."""
    periodic: Annotated[bool | None, Parameter(negative="--no-periodic")] = None
    """Whether the surface continues across the sides of the box, and is capped there. Left out,
    it does on the sides that the file calls periodic."""

    @property
    def given(self) -> dict[str, bool]:
        """The options that were set, as `refuse` takes them."""
        return {name: True for name, own in vars(self).items() if own != getattr(BallOptions, name)}

    def uncolored(self) -> BallOptions:
        return replace(self, color_by=None, color_range=None, colormap=None)

    def read(self, path: PathLike) -> mb.Particles:
        frames = self.open(path)
        if self.frame is None and len(frames) > 1:
            say(f"The file has {len(frames):,} frames. Using --frame 0.")
        particles = frames[self.frame or 0]
        if not len(particles):
            raise ValueError(f"{str(path)!r} has no points")
        return particles

    def field(self, particles: mb.Particles, *, attributes: bool = False) -> mb.Field:
        if self.suggests_scan(particles):
            say("The points have no radii and lie on a surface. Using --scan.")
            return replace(self, scan=True).field(particles, attributes=attributes)
        field = super().field(particles, attributes=attributes)
        if self.guesses_radius(particles):
            using = self.sized_as(self.settled(particles))
            say(f"The file has no radii. Using {using}, from its spacing.")
        span = field.legend.range if field.legend else None
        for note in self.chosen_in(replace(self, color_range=span)):
            say(note)
        return field


def refuse(subject: str, **options: object) -> None:
    """Fail if any of these options, which mean nothing to the subject, was given."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise ValueError(
                f"--{name.replace('_', '-')} does not apply to {subject}; leave it out"
            )
