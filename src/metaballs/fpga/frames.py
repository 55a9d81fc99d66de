"""A frame of video as it leaves the core, and the writes that go in before it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from metaballs import checks, limits
from metaballs.arrays import Array
from metaballs.fpga.arithmetic import WORD_BITS
from metaballs.fpga.design import Design, require_design
from metaballs.fpga.registers import REGISTER_BITS, REGISTERS, Write
from metaballs.fpga.timings import Timing
from metaballs.io.output import PathLike
from metaballs.rendering.picture import Picture

HSYNC, VSYNC, VISIBLE = 1, 2, 4

type Writes = Mapping[int, Iterable[Write]] | None
"""By the number of the first frame that they show in."""


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """The outputs at every pixel's time, blanking included. `np.asarray` gives the picture."""

    timing: Timing
    signals: Array
    """(lines, pixels, 4) uint8: red, green, blue, and the bits `HSYNC`, `VSYNC` and `VISIBLE`.

    The vertical blanking comes first, and the horizontal last.
    """
    tmds: Array | None = None
    """With DVI, (lines, pixels, 3) uint16: the words of red, green and blue for each of those."""

    def __repr__(self) -> str:
        return f"<Frame: {self.timing}>"

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.picture, dtype, copy=copy)

    def _repr_png_(self) -> bytes:
        return self.picture._repr_png_()

    @property
    def hsync(self) -> Array:
        return self.signals[..., 3] & HSYNC > 0

    @property
    def vsync(self) -> Array:
        return self.signals[..., 3] & VSYNC > 0

    @property
    def visible(self) -> Array:
        return self.signals[..., 3] & VISIBLE > 0

    @property
    def picture(self) -> Picture:
        """What a monitor shows."""
        pixels = self.signals[self.timing.down.blank :, : self.timing.across.visible].copy()
        pixels[..., 3] = 255
        return Picture(pixels, ((0, 0), self.timing.size))

    def save(self, path: PathLike) -> None:
        self.picture.save(path)


def schedule(design: Design, frames: int, writes: Writes) -> list[list[Write]]:
    """The writes before each frame, checked."""
    require_design(design)
    limits.FRAMES.check("the run", checks.whole("frames", frames, 1))
    planned: list[list[Write]] = [[] for _ in range(frames)]
    if not isinstance(writes, Mapping | None):
        raise TypeError(
            f"writes must map a frame's number to its writes, as in {{0: set_ball(0, x=9)}},"
            f" not {checks.quoted(writes)}"
        )
    for frame, some in (writes or {}).items():
        if frame not in range(frames):
            raise ValueError(f"there are writes for frame {frame!r}, but the last is {frames - 1}")
        planned[frame] = [_checked(design, Write(*write)) for write in some]
        if len(planned[frame]) > design.write_clocks:
            raise ValueError(
                f"frame {frame} has {len(planned[frame])} writes; there is time for"
                f" {design.write_clocks} between two frames"
            )
    return planned


def _checked(design: Design, write: Write) -> Write:
    ball, register = divmod(checks.whole("an address", write.address, 0), 1 << REGISTER_BITS)
    if ball >= design.count:
        raise ValueError(f"cannot write to ball {ball}: they are 0 to {design.count - 1}")
    if register >= len(REGISTERS):
        raise ValueError(f"cannot write to register {register}: they are 0 to {len(REGISTERS) - 1}")
    if checks.whole("a write's data", write.data, 0) >> WORD_BITS:
        raise ValueError(f"a write's data must fit {WORD_BITS} bits, and {write.data} does not")
    return Write(*map(int, write))
