"""What every motion is.

A motion is a pure function of time, so any frame can be drawn alone, and the same seed gives the
same motion. With `loop`, a motion comes back to its start at the end of the scene, with no jump.
Times are in seconds, and lengths in the field's units.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from metaballs import checks
from metaballs.arrays import Array
from metaballs.field.field import Field

type Trajectory = Callable[[float], Array]
"""From a time to the centres, (N, dim)."""


class Motion(ABC):
    name: ClassVar[str]

    @property
    def seconds(self) -> float:
        """The length of a scene that sets none."""
        return 4.0

    @abstractmethod
    def trajectory(self, field: Field, seconds: float, view: Array) -> Trajectory:
        """For a scene of this length, whose bounds (2, dim) are infinite where it sets none."""

    def _settle(self, name: str, check: Callable[[str, Any], Any]) -> None:
        """Check an argument, and keep it in a form that cannot change. Its default may be None."""
        if (value := getattr(self, name)) is not None or getattr(type(self), name) is not None:
            object.__setattr__(self, name, _tuples(check(name, value)))


def _tuples(value: Any) -> Any:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


@dataclass(frozen=True, kw_only=True)
class Seeded(Motion):
    """A motion in which each ball's way is drawn by lot."""

    seed: int = 0
    loop: bool = True

    def __post_init__(self) -> None:
        self._settle("seed", partial(checks.whole, least=0))
        self._settle("loop", checks.switch)

    def _draws(self, field: Field, count: int) -> Array:
        """(count, N) in 0..1. A ball keeps its draws when others are added after it."""
        # NumPy promises that raw bits stay the same between versions, as a stored scene needs.
        bits = np.random.PCG64(self.seed).random_raw((len(field), count))
        return bits.T / 2.0**64

    def _closed(self, rates: Array, seconds: float) -> Array:
        """Cycles a second, which in a loop are rounded to fit it. What moved still moves."""
        if not self.loop:
            return rates
        return np.sign(rates) * np.maximum(np.rint(abs(rates) * seconds), 1) / seconds
