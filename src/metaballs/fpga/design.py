"""The one set of parameters from which both the hardware and its model are made."""

from bisect import bisect
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from metaballs import checks
from metaballs.fpga import arithmetic, knots
from metaballs.fpga.arithmetic import TermFormat
from metaballs.fpga.registers import REGISTER_BITS, Balls, scattered
from metaballs.fpga.shading import STYLES, Shading, shading
from metaballs.fpga.timings import TIMINGS, Timing
from metaballs.fpga.tmds import TMDS_BITS
from metaballs.messages import counted
from metaballs.rendering.styles.base import Style
from metaballs.rendering.styles.flat import Palette

_LATENCY = 64
"""More clocks than the pipelines take, apart from their share for each ball."""
FEW_BALLS = 16
"""Up to so many balls, a unit for each is small enough, and needs no RAM and no multipliers."""
_CEILINGS = (2**-8, 2**8)
_SHORTEST_ROW = 8
"""In clocks. The counters look this far ahead."""


@dataclass(frozen=True, eq=False)
class Design:
    """A core that draws the sum of r²/d².

    Args:
        balls: How many, scattered at random; or `Balls`, to place them.
        video: "640x480", "800x600", "1024x768", "1280x720", "1280x1024" or "1920x1080", all at
            60 Hz; or a `Timing`.
        style: "palette", "threshold" or "membrane"; or one of those styles with its settings.
            Left out, it is `Palette("magma", top=2)`.
        threshold: Inside is where the sum is above this.
        buffer: The width and height of a double buffer to draw in, which is enlarged to fit the
            screen. Left out, pixels are drawn just ahead of the beam and need none.
        lanes: How many pixels are drawn on each clock: 1, 2, 4, 8 or 16. With no buffer, the core
            gives that many at once, and its clock is that many times slower.
        interpolate: Whether to find each term at knots along a row, and draw lines between them.
            One unit then serves up to 16 balls, but needs block RAM and a multiplier. Left out, it
            is on for over 16 balls in one lane with no buffer.
        multipliers: Whether to start each row with two or three multipliers in a lane, in place
            of adders. They save about 700 LUTs. Interpolation always uses them.
        dvi: Whether to give each pixel's TMDS words too. Left out, `build` does so where the
            board's socket can carry the video mode, and nothing else does.
        seed: Picks the scatter.
    """

    balls: int | Balls = 8
    _: KW_ONLY
    video: str | Timing = "640x480"
    style: str | Style | None = None
    threshold: float = 1.0
    buffer: tuple[int, int] | None = None
    lanes: int = 1
    interpolate: bool | None = None
    multipliers: bool = False
    dvi: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        checks.whole("seed", self.seed, 0)
        for name in ("dvi", "interpolate"):
            if getattr(self, name) is not None:
                checks.switch(name, getattr(self, name))
        if checks.whole("lanes", self.lanes, 1) not in (1, 2, 4, 8, 16):
            raise ValueError(f"lanes must be 1, 2, 4, 8 or 16, not {self.lanes}")
        object.__setattr__(self, "lanes", int(self.lanes))
        if not _CEILINGS[0] <= self.ceiling <= _CEILINGS[1]:
            least, most = (limit / self.shading.top for limit in _CEILINGS)
            raise ValueError(
                f"threshold must be from {least:.2g} to {most:.3g} in this style,"
                f" not {self.threshold}"
            )
        self._check_lanes()
        if self._is_too_many(self.count):
            most = bisect(
                range(1, min(self.count, self.frame_clocks)), False, key=self._is_too_many
            )
            remedy = "a smaller buffer" if self.buffer else "a buffer, fewer lanes"
            raise ValueError(
                f"{self.count} balls take too long to set up for each row: one takes a clock."
                f" Use up to {most} balls, {remedy} or a larger screen"
            )
        if self.interpolate and (obstacle := self._against_interpolating()):
            raise ValueError(f"{self} cannot be interpolated: that needs {obstacle}")

    def __str__(self) -> str:
        parts = [f"{counted(self.count, 'ball')} at {self.timing}"]
        if self.buffer:
            parts.append("from a double buffer of {}x{}".format(*self.size))
        if self.lanes > 1:
            parts.append(f"in {self.lanes} lanes")
        if self.dvi:
            parts.append("with DVI")
        return " ".join(parts)

    def _check_lanes(self) -> None:
        widths = self.size[:1] if self.buffer else self.timing.across[:4]
        if any(width % self.lanes for width in widths):
            what = "the buffer's width" if self.buffer else f"each part of a line of {self.timing}"
            raise ValueError(
                f"{self.lanes} lanes do not divide {what} ({', '.join(map(str, widths))} pixels);"
                " use fewer"
            )
        if self.timing.across.visible < (least := _SHORTEST_ROW * self.pixels_per_clock):
            raise ValueError(f"the screen must be at least {least} wide, not {self.timing}")

    def _row_clocks(self, balls: int) -> int:
        return max(self.size[0] // self.lanes + 1, balls) if self.buffer else self.line_clocks

    def _free_clocks(self, balls: int) -> int:
        """What is left of the blanking after drawing, moving and the pipeline's delay."""
        idle = self.frame_clocks - self.size[1] * self._row_clocks(balls)
        blank = self.timing.down.blank * self.line_clocks
        return min(idle, blank) - 3 * balls - _LATENCY

    def _is_too_many(self, balls: int) -> bool:
        return balls > self._row_clocks(balls) or self._free_clocks(balls) < 1

    def _against_interpolating(self) -> str | None:
        if self.buffer or self.lanes > 1:
            return "one lane and no buffer"
        if self.count > (most := self.rounds * self.ball_clocks):
            return f"at most {most} balls" if most else "a longer line"
        if self._free_clocks(self.count) <= self._idle_clocks:
            return "a longer vertical blanking"
        return None

    @property
    def _idle_clocks(self) -> int:
        """Interpolation draws a line ahead, and takes two more to clear its RAM after a reset."""
        return 3 * self.line_clocks + _LATENCY

    @property
    def rounds(self) -> int:
        """How many balls a unit that interpolates has time for, in a line."""
        return self.line_clocks // self.ball_clocks

    @property
    def ball_clocks(self) -> int:
        """What a unit that interpolates spends on each ball, in each row."""
        return knots.ball_clocks(self.size[0])

    @cached_property
    def interpolates(self) -> bool:
        """`interpolate`, or what was chosen for it."""
        if self.interpolate is None:
            # A unit that interpolates is about as large as three that do not.
            return self.count > FEW_BALLS and not self._against_interpolating() and self.rounds > 3
        return self.interpolate

    @property
    def units(self) -> int:
        """How many a lane has."""
        return -(-self.count // self.rounds) if self.interpolates else self.count

    @property
    def balls_per_unit(self) -> int:
        return -(-self.count // self.units)

    @cached_property
    def count(self) -> int:
        """How many balls there are."""
        if isinstance(self.balls, Balls):
            return len(self.balls)
        return checks.whole("balls", self.balls, 1)

    @cached_property
    def start(self) -> Balls:
        """The balls of the first frame."""
        if isinstance(self.balls, Balls):
            return self.balls
        return scattered(self.count, self.size, self.seed)

    @cached_property
    def timing(self) -> Timing:
        return checks.named("video mode", self.video, TIMINGS, Timing)

    @cached_property
    def shading(self) -> Shading:
        if self.style is None:
            return shading(Palette("magma", top=2))
        return shading(checks.named("style", self.style, STYLES, Style))

    @cached_property
    def size(self) -> tuple[int, int]:
        """The width and height that the balls move in: the buffer's, or else the screen's."""
        if self.buffer is None:
            return self.timing.size
        if not isinstance(self.buffer, tuple | list) or len(self.buffer) != 2:
            raise ValueError(f"buffer must be (width, height), not {checks.quoted(self.buffer)}")
        width, height = (checks.whole("a side of the buffer", side, 1) for side in self.buffer)
        if width > self.timing.size[0] or height > self.timing.size[1]:
            raise ValueError(
                f"a buffer of {width}x{height} is larger than the screen, which is {self.timing}"
            )
        return width, height

    @property
    def window(self) -> tuple[int, int, int, int]:
        """Left, top, width and height of the picture on the screen. It keeps its shape."""
        (width, height), (across, down) = self.size, self.timing.size
        shown = min(across, width * down // height), min(down, height * across // width)
        return (across - shown[0]) // 2, (down - shown[1]) // 2, *shown

    @property
    def pixels_per_clock(self) -> int:
        """At the core's outputs."""
        return 1 if self.buffer else self.lanes

    @property
    def megahertz(self) -> float:
        """The clock that the core needs."""
        return self.timing.megahertz / self.pixels_per_clock

    @property
    def shift_ratio(self) -> int:
        """How many times as fast a board's fastest clock is: DVI's sends a bit on each edge."""
        return TMDS_BITS // 2 * self.pixels_per_clock if self.dvi else 1

    @property
    def line_clocks(self) -> int:
        return self.timing.across.total // self.pixels_per_clock

    @property
    def frame_clocks(self) -> int:
        return self.timing.down.total * self.line_clocks

    @property
    def write_clocks(self) -> int:
        """The register port is ready for at least so many clocks of each vertical blanking."""
        return self._free_clocks(self.count) - (self._idle_clocks if self.interpolates else 0)

    @property
    def row_clocks(self) -> int:
        """From drawing one row to drawing the next."""
        return self._row_clocks(self.count)

    @property
    def ceiling(self) -> float:
        """The value at which the sum saturates."""
        return checks.positive("threshold", self.threshold) * self.shading.top

    @property
    def level_bits(self) -> int:
        # With the fewest bits, their error and the lines' would together pass 2%.
        return arithmetic.level_bits(
            max(self.count, FEW_BALLS) if self.interpolates else self.count
        )

    @property
    def term_format(self) -> TermFormat:
        if not self.interpolates:
            return TermFormat(self.ceiling, self.level_bits, index_bits=6)
        # Cut off at twice the ceiling, a term puts no kink in a line that shows. Finer tables make
        # up for the lines' error.
        return TermFormat(2 * self.ceiling * knots.OVERSHOOT, self.level_bits + 1, index_bits=7)

    @property
    def address_bits(self) -> int:
        return REGISTER_BITS + max(1, (self.count - 1).bit_length())


def require_design(design: object) -> None:
    if not isinstance(design, Design):
        raise TypeError(f"design must be like mb.fpga.Design(balls=8), not {checks.quoted(design)}")
