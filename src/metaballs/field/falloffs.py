"""How a ball's effect fades with distance.

Each falloff is a function f(t) of the distance in radii, with f(1) = 1. So a radius is the
visible radius of a lone ball under all of them, and `reach`, the t at which f comes to 0, sets
how readily balls merge and nothing else.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from metaballs import checks
from metaballs.arrays import Array
from metaballs.formulas import curves
from metaballs.formulas.curves import Curve

LEAST_REACH = 1.01
"""Below this a falloff is a step, which float32 cannot place to 0.1%."""


class Falloff(ABC):
    name: ClassVar[str]

    @abstractmethod
    def fit(self, weights: Array) -> tuple[Curve, float]:
        """The curve for balls of these strengths in thresholds, and the t at which q is 1."""


@dataclass(frozen=True)
class FiniteSupport(Falloff):
    """A falloff that comes to 0 at `reach` radii."""

    reach: float = 2.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "reach", float(checks.numbers("reach", self.reach, LEAST_REACH)))


@dataclass(frozen=True)
class Smooth(FiniteSupport):
    """`(1 - t²/reach²) ** power`, scaled. Power 3 is Blender's, and 2 is POV-Ray's."""

    name = "smooth"
    power: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.power not in (2, 3):
            raise ValueError(f"power must be 2 or 3, not {self.power!r}")

    def fit(self, weights: Array) -> tuple[Curve, float]:
        curve = curves.CubeCurve() if self.power == 3 else curves.CubicCurve(0.0, 1.0, 0.0)
        return curve, self.reach


@dataclass(frozen=True)
class Wyvill(FiniteSupport):
    """The polynomial of Wyvill's soft objects."""

    name = "wyvill"

    def fit(self, weights: Array) -> tuple[Curve, float]:
        return curves.CubicCurve(0.0, 5 / 9, 4 / 9), self.reach


@dataclass(frozen=True)
class Spline(FiniteSupport):
    """The cubic spline of SPH fluids."""

    name = "spline"
    reach: float = 4.0

    def fit(self, weights: Array) -> tuple[Curve, float]:
        return curves.SplineCurve(), self.reach


@dataclass(frozen=True)
class Cone(FiniteSupport):
    """A straight line down to 0, which leaves a crease where a ball's reach ends."""

    name = "cone"

    def fit(self, weights: Array) -> tuple[Curve, float]:
        return curves.ConeCurve(), self.reach


@dataclass(frozen=True)
class Gaussian(Falloff):
    """`exp(-sharpness * (t² - 1))`, as in molecular surfaces. Less sharp is blobbier and slower."""

    name = "gaussian"
    sharpness: float = 1.5

    def __post_init__(self) -> None:
        if not 0 < checks.positive("sharpness", self.sharpness) <= 30:
            raise ValueError(f"sharpness must be at most 30, not {self.sharpness!r}")

    def fit(self, weights: Array) -> tuple[Curve, float]:
        # Even if every ball is cut off at one point, no more than 5e-4 thresholds are lost.
        rate = self.sharpness + math.log(max(abs(weights).sum(), 1) / 5e-4)
        return curves.GaussianCurve(rate), math.sqrt(rate / self.sharpness)


@dataclass(frozen=True)
class InfiniteSupport(Falloff):
    """`t ** -power`, under which every ball touches every point."""

    power: ClassVar[int]


@dataclass(frozen=True)
class Inverse(InfiniteSupport):
    """`1/t`, the demo effect."""

    name = "inverse"
    power = 1

    def fit(self, weights: Array) -> tuple[Curve, float]:
        return curves.InverseCurve(), 1.0


@dataclass(frozen=True)
class InverseSquare(InfiniteSupport):
    """`1/t²`, like gravity."""

    name = "inverse-square"
    power = 2

    def fit(self, weights: Array) -> tuple[Curve, float]:
        return curves.InverseSquareCurve(), 1.0


FALLOFFS: dict[str, Falloff] = {
    falloff.name: falloff
    for falloff in (Smooth(), Wyvill(), Spline(), Cone(), Gaussian(), Inverse(), InverseSquare())
}
