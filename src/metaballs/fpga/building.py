"""Building for a board. Nothing is written unless the design fits and meets its clock."""

import os
import shlex
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from metaballs import checks
from metaballs.fpga import flows, vivado
from metaballs.fpga.boards import BOARDS, Board
from metaballs.fpga.design import FEW_BALLS, Design, require_design
from metaballs.fpga.flows import Reached, Use
from metaballs.fpga.timings import TIMINGS
from metaballs.fpga.tools import ToolError
from metaballs.io.output import PathLike, by_ending, drafting, require_folder, scratch

_ROUTABLE = 0.92
"""The share of a chip's logic that can be counted on to place and route."""
_SEEDS = 3
_LUCK = 0.9
"""Another placement may make up for reaching only this share of the clock."""


@dataclass(frozen=True, eq=False)
class Build:
    """What `build` made. Printed, it is the command's report."""

    design: Design
    board: Board
    files: list[Path]
    """The bitstream; or Vivado's script, and then its sources."""
    resources: dict[str, Use]
    megahertz: float | None
    """The fastest clock that nextpnr's timing analysis allows. Vivado finds the Arty's."""
    shift_megahertz: float | None = None
    """The same for the clock that sends DVI's bits."""

    def __str__(self) -> str:
        lines = [f"{self.files[0]}: {self.design}, for the {self.board.title}"]
        for name, (used, available) in self.resources.items():
            lines.append(f"  {name:<12}{used:>7,} of {available:,} ({used / available:.0%})")
        needed = self.design.megahertz
        clock = f"needs {needed:g} MHz (the PLL makes {self.board.clock(self.design):.5g})"
        reached = (
            "; Vivado checks it" if self.megahertz is None else f", reaches {self.megahertz:.1f}"
        )
        lines.append(f"  {'clock':<12}{clock}{reached}")
        if self.shift_megahertz:
            shift = flows.needed_clock(self.design, self.board) * self.design.shift_ratio
            lines.append(
                f"  {'DVI clock':<12}needs {shift:.1f} MHz, reaches {self.shift_megahertz:.1f}"
            )
        if self.board.dvi:
            sockets = "the GPDI socket and a Pmod VGA" if self.design.dvi else "a Pmod VGA only"
            lines.append(f"  {'video':<12}on {sockets}")
        return "\n".join([*lines, f"Next: {self.board.loading} {shlex.quote(str(self.files[0]))}"])


def build(design: Design, board: str | Board, path: PathLike) -> Build:
    """Make a bitstream, or for the Arty a Vivado project.

    A design that does not fit or misses its clock is a `ValueError` that says what would do.

    Args:
        design: The core. Without a buffer it may have one lane or two. Unless it says otherwise,
            a ULX3S sends DVI too, up to 1280x720.
        board: "icebreaker", "ulx3s" (the 85F), "ulx3s-45f", "ulx3s-25f", "ulx3s-12f" or "arty".
        path: A folder, which is made if need be; or the bitstream, ending in .bin for the
            iCEBreaker and .bit for the ULX3S.
    """
    require_design(design)
    board, path = checks.named("board", board, BOARDS, Board), Path(path)
    design = board.adopted(design)
    is_file = _names_bitstream(path, board)
    with scratch() as folder, ExitStack() as drafts:
        made = _made(design, board, folder)
        files = [path] if is_file else [path / file.name for file in made.files]
        files[0].parent.mkdir(exist_ok=True)
        for source, target in zip(made.files, files, strict=True):
            shutil.copyfile(source, drafts.enter_context(drafting(target)))
    return replace(made, files=files)


def _names_bitstream(path: Path, board: Board) -> bool:
    """Rather than a folder. A path that could not be written fails now, before the long work."""
    if path.is_dir():
        require_folder(path / f"{flows.NAME}{board.family.bitstream or '.tcl'}")
        return False
    require_folder(path)
    ending = board.family.bitstream
    if ending and path.suffix:
        return by_ending(path, {ending: True}, f"save a bitstream for the {board.title} as")
    if path.exists() or path.suffix.lower() in (".bin", ".bit"):
        raise ValueError(f"{os.fspath(path)!r} names a file; give a folder for the {board.title}")
    return False


def _made(design: Design, board: Board, folder: Path) -> Build:
    needed = flows.needed_clock(design, board)
    uses = flows.synthesize(design, board, folder)
    if any(used > available for used, available in uses.values()):
        raise _too_big(design, board, uses, folder)
    if not board.family.bitstream:
        return Build(design, board, vivado.project(design, board, folder), uses, None)
    try:
        reached = _routed(design, board, folder)
    except ToolError:
        if all(used <= _room(name, available) for name, (used, available) in uses.items()):
            raise
        raise _too_big(design, board, uses, folder) from None
    if reached.limit(design) < needed <= reached.core:
        raise ValueError(
            f"{design} misses timing on the {board.title}: DVI's clock reaches"
            f" {reached.shift:.1f} MHz and needs {needed * design.shift_ratio:.1f}. Try another"
            " --seed, fewer balls, a smaller screen or --no-dvi"
        )
    if reached.core < needed:
        raise ValueError(
            f"{design} misses timing on the {board.title}: it reaches {reached.core:.1f} MHz and"
            f" needs {needed:.4g}. {_faster(design, board, folder)}"
        )
    return Build(design, board, [flows.pack(board, folder)], uses, *reached)


def _routed(design: Design, board: Board, folder: Path) -> Reached:
    needed, best = flows.needed_clock(design, board), Reached(0.0)
    for seed in range(1, _SEEDS + 1):
        reached = flows.route(design, board, folder, seed)
        best = max(best, reached, key=lambda clocks: clocks.limit(design))
        # DVI's few fast paths are at the mercy of the placement, so any miss there may mend.
        if best.limit(design) >= needed or best.core < _LUCK * needed:
            break
    return best


def _room(resource: str, available: int) -> float:
    return available * (1 if resource == flows.RAM else _ROUTABLE)


def _too_big(design: Design, board: Board, uses: dict[str, Use], folder: Path) -> ValueError:
    """Each resource grows in a straight line with the units, from the least design of its kind."""
    many = design.interpolates and design.interpolate is None
    fewest, counts = replace(design, balls=FEW_BALLS + 1 if many else 1), {}
    least = flows.synthesize(fewest, board, folder)
    for name, (used, available) in uses.items():
        spare, growth = _room(name, available) - least[name].used, used - least[name].used
        if used > _room(name, available):
            added = design.units - fewest.units
            units = 0 if spare < 0 else fewest.units + int(spare * added / growth)
            counts[name] = units * (design.rounds if design.interpolates else 1)
    scarcest = min(counts, key=counts.__getitem__)
    if counts[scarcest]:
        advice = f"Use --balls {counts[scarcest]} or fewer"
    elif design.interpolates:
        advice = "Use --no-interpolate"
    elif scarcest == flows.RAM:
        advice = "No count of balls would: use a smaller buffer, or the threshold or membrane style"
    else:
        advice = "No count of balls would: use fewer lanes"
    used, available = uses[scarcest]
    return ValueError(
        f"{design} does not fit the {board.title}: it needs {used:,} {scarcest}, and there are"
        f" {available:,}. {advice}"
    )


def _faster(design: Design, board: Board, folder: Path) -> str:
    """Advice, found by building with fewer balls: a clock cannot be foreseen."""

    def clock(balls: int) -> float:
        flows.synthesize(fewer := replace(design, balls=balls), board, folder)
        return _routed(fewer, board, folder).limit(fewer)

    needed = flows.needed_clock(design, board)
    if (best := clock(1)) < needed:
        pixels = _LUCK * best * design.pixels_per_clock
        modes = [name for name, timing in TIMINGS.items() if timing.megahertz <= pixels]
        options = [f"--video {mode}" for mode in modes[-1:]]
        if design.buffer:
            options.append("no buffer")
        elif design.lanes == 1:
            options.append("--lanes 2, which halves the clock")
        remedy = " or ".join(options) or "a faster board"
        return f"No count of balls would do, as one reaches {best:.1f}. Try {remedy}"
    balls = design.count // 2
    while balls > 1 and clock(balls) < needed:
        balls //= 2
    return f"Use --balls {max(balls, 1)}, which meets it"
