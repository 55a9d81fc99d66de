"""`metaballs fpga`."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import metaballs as mb
from metaballs.cli.options import Output, require_output
from metaballs.io.naming import is_numbered, unused
from metaballs.io.output import by_ending
from metaballs.messages import say

commands = App(name="fpga", help="A hardware core that draws a pixel on every clock.")

_ANIMATION_FRAMES = 60


@Parameter(name="*", group="Core")
@dataclass(frozen=True, kw_only=True)
class CoreOptions:
    balls: int = 8
    """How many."""
    video: Annotated[str, Parameter(name=["--video", "--size"])] = "640x480"
    """640x480, 800x600, 1024x768, 1280x720, 1280x1024 or 1920x1080, all at 60 Hz."""
    style: str | None = None
    """threshold, membrane or palette. Left out, it is a palette that glows."""
    colors: str | None = None
    """The palette's colour map, such as viridis."""
    threshold: float = 1.0
    """Inside is where the sum of r²/d² is above this."""
    buffer: str | None = None
    """Draw in a double buffer of WIDTHxHEIGHT, such as 180x90, and enlarge that to the screen."""
    lanes: int = 1
    """How many pixels are drawn on each clock: 1, 2, 4, 8 or 16."""
    interpolate: Annotated[bool | None, Parameter(negative="--no-interpolate")] = None
    """Share each unit among several balls, with block RAM. It is on for over 16 balls."""
    dvi: Annotated[bool | None, Parameter(negative="--no-dvi")] = None
    """Encode the video for a DVI or HDMI monitor too. A ULX3S build does so up to 1280x720."""
    seed: int = 0
    """Another one scatters the balls another way."""

    def design(self) -> mb.fpga.Design:
        style: str | mb.Style | None = self.style
        if self.colors is not None:
            if style not in (None, "palette"):
                raise ValueError(f"--colors goes with the palette style, not with {style!r}")
            style = mb.Palette(self.colors, top=1 if style else 2)
        sides = (self.buffer or "").lower().split("x")
        if self.buffer is not None and (len(sides) != 2 or not all(map(str.isdecimal, sides))):
            raise ValueError(f"--buffer must be like 180x90, not {self.buffer!r}")
        return mb.fpga.Design(
            self.balls,
            video=self.video.lower(),
            style=style,
            threshold=self.threshold,
            buffer=(int(sides[0]), int(sides[1])) if self.buffer else None,
            lanes=self.lanes,
            interpolate=self.interpolate,
            dvi=self.dvi,
            seed=self.seed,
        )


@commands.command
def verilog(*, output: Output, name: str = "metaballs", core: CoreOptions | None = None) -> None:
    """Write the core as one file of Verilog.

    Args:
        output: A .v file.
        name: The top module's.
    """
    design = (core or CoreOptions()).design()
    mb.fpga.verilog(design, output, name=name)
    print(f"{output}: {design}, for a clock of {design.megahertz:g} MHz")


@commands.command
def simulate(
    *,
    output: Output,
    frames: int | None = None,
    model: bool = False,
    core: CoreOptions | None = None,
) -> None:
    """Run the core clock by clock, and save what a monitor would show.

    Args:
        output: A picture, or an animation such as a .gif.
        frames: How many, at 60 a second. Left out, it is 1 where the ending can be a picture,
            and else 60.
        model: Use the NumPy model, which gives the same pixels sooner.
    """
    from metaballs.fpga.simulation import compiler
    from metaballs.io.animations.formats import ANIMATION_FORMATS
    from metaballs.io.images import IMAGE_FORMATS

    design = (core or CoreOptions()).design()
    require_output(output)
    moves = dict.fromkeys(ANIMATION_FORMATS, True) | dict.fromkeys(IMAGE_FORMATS, False)
    if by_ending(output, moves, "save frames as") or is_numbered(output):
        frames = _ANIMATION_FRAMES if frames is None else frames
    elif frames in (None, 1):
        frames = None
    if not model and not compiler():
        say("With no C++ compiler, each frame takes minutes. --model gives the same pixels sooner.")
    shown = (mb.fpga.model if model else mb.fpga.simulate)(design, 1 if frames is None else frames)
    if frames is None:
        (frame,) = shown
        frame.save(output)
        print(f"{output}: {design}")
    else:
        # A GIF cannot count sixtieths of a second, and would stutter if it dropped some frames.
        step = 2 if output.suffix.lower() == ".gif" and not is_numbered(output) else 1
        count = -(-frames // step)
        mb.animate(islice(shown, 0, None, step), output, 60 / step, count=count)
        print(f"{output}: {design}, {frames / 60:.3g} s")


@commands.command
def build(
    *,
    board: str,
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    core: CoreOptions | None = None,
) -> None:
    """Make a bitstream for a board, or for the Arty a Vivado project.

    Args:
        board: icebreaker, ulx3s (the 85F), ulx3s-45f, ulx3s-25f, ulx3s-12f or arty.
        output: A folder, or the bitstream's file. Left out, it is a new folder named for the board.
    """
    design = (core or CoreOptions()).design()
    print(mb.fpga.build(design, board.lower(), output or unused(Path(board.lower()))))
