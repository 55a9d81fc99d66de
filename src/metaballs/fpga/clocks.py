"""Settings for a PLL, which makes the core's clock from a board's crystal. All is in MHz."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

_TOLERANCE = 0.015
"""VESA allows 0.5%. An iCE40 makes some of the standard clocks only to about 1%."""


class Dividers(NamedTuple):
    before: int
    feedback: float
    after: int

    def output(self, crystal: float) -> float:
        return crystal / self.before * self.feedback / self.after


class Pll(NamedTuple):
    """The limits in a maker's data sheet."""

    slowest_input: float
    """After the first divider."""
    oscillator: tuple[float, float]
    feedbacks: Sequence[float]
    afters: Sequence[int]

    def nearest(self, crystal: float, wanted: float, ratio: int = 1) -> Dividers:
        """The last divider is a multiple of `ratio`, for a second output so many times as fast."""
        befores = range(1, int(crystal / self.slowest_input) + 1)
        best = min(
            (
                Dividers(before, feedback, after)
                for before, feedback in product(befores, self.feedbacks)
                if self.oscillator[0] <= crystal / before * feedback <= self.oscillator[1]
                for after in self.afters
                if after % ratio == 0
            ),
            key=lambda dividers: round(abs(dividers.output(crystal) - wanted), 6),
        )
        if abs(best.output(crystal) / wanted - 1) > _TOLERANCE:
            raise ValueError(
                f"this board cannot make a clock of {wanted:g} MHz: its nearest is"
                f" {best.output(crystal):.4g}; choose another video mode or count of lanes"
            )
        return best
