"""Video timings: those of VESA DMT and CEA-861 at 60 Hz, or one's own."""

from dataclasses import dataclass
from typing import NamedTuple

from metaballs import checks

LARGEST = (1920, 1080)


class Sweep(NamedTuple):
    """One direction of the beam, in pixels or in lines."""

    visible: int
    front: int
    sync: int
    back: int
    positive: bool = False
    """Whether the sync pulse is high."""

    @property
    def blank(self) -> int:
        return self.front + self.sync + self.back

    @property
    def total(self) -> int:
        return self.visible + self.blank


@dataclass(frozen=True)
class Timing:
    megahertz: float
    """Millions of pixels a second."""
    across: Sweep
    down: Sweep

    def __post_init__(self) -> None:
        checks.positive("megahertz", self.megahertz)
        for sweep in (self.across, self.down):
            for name, length in zip(Sweep._fields[:4], sweep[:4], strict=True):
                checks.whole(name, length, 1)
        if self.across.visible > LARGEST[0] or self.down.visible > LARGEST[1]:
            raise ValueError("a screen can be up to {}x{}, not {}".format(*LARGEST, self))

    def __str__(self) -> str:
        return "{}x{}".format(*self.size)

    @property
    def size(self) -> tuple[int, int]:
        return self.across.visible, self.down.visible

    @property
    def fps(self) -> float:
        return self.megahertz * 1e6 / (self.across.total * self.down.total)


TIMINGS = {
    str(timing): timing
    for timing in (
        Timing(25.175, Sweep(640, 16, 96, 48), Sweep(480, 10, 2, 33)),
        Timing(40.0, Sweep(800, 40, 128, 88, True), Sweep(600, 1, 4, 23, True)),
        Timing(65.0, Sweep(1024, 24, 136, 160), Sweep(768, 3, 6, 29)),
        Timing(74.25, Sweep(1280, 110, 40, 220, True), Sweep(720, 5, 5, 20, True)),
        Timing(108.0, Sweep(1280, 48, 112, 248, True), Sweep(1024, 1, 3, 38, True)),
        Timing(148.5, Sweep(1920, 88, 44, 148, True), Sweep(1080, 4, 5, 36, True)),
    )
}
